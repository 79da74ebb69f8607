"""The best graphs of a component, in order.

The graphs are split into groups by a variable having, or not having, one parent set. In each group, one pass up the
subsets gives the best graph. One pass down gives the best in which a variable has other parents, and so the runner-up.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from bnlang.evidence.families.component import Component
from bnlang.regions.conditions import positions
from bnlang.regions.rows import Floats

Graph = tuple[int, ...]
"""Each variable's parent set, by its index."""

_TABLES_A_VARIABLE = 4


class _Allowed(NamedTuple):
    """The parent sets that a group leaves to one variable."""

    variable: int
    only: int | None = None
    barred: frozenset[int] = frozenset()

    def without(self, index: int) -> _Allowed:
        return self._replace(barred=self.barred | {index})


_Group = tuple[_Allowed, ...]


class _Search:
    def __init__(self, component: Component, scores: Sequence[Floats]) -> None:
        self._component, self._all_scores = component, scores
        # Groups differ in few variables, so they share most of these tables.
        self._best_parents = lru_cache(_TABLES_A_VARIABLE * component.size)(self._table)

    def _scores(self, allowed: _Allowed) -> Floats:
        scores = self._all_scores[allowed.variable].copy()
        if allowed.only is not None:
            scores[: allowed.only] = scores[allowed.only + 1 :] = -np.inf
        scores[list(allowed.barred)] = -np.inf
        return scores

    def _table(self, allowed: _Allowed) -> Floats:
        return self._component.over_subsets(allowed.variable, self._scores(allowed), np.maximum, -np.inf)

    def _traced(self, group: _Group, inside: Floats, before: Floats) -> Graph:
        remaining, graph = len(before) - 1, [0] * len(group)
        while remaining:
            as_sink = {v: before[remaining ^ 1 << v] + inside[v, remaining ^ 1 << v] for v in positions(remaining)}
            sink = max(as_sink, key=as_sink.__getitem__)
            remaining ^= 1 << sink
            fitting = np.where(self._component.masks[sink] & ~remaining, -np.inf, self._scores(group[sink]))
            graph[sink] = int(fitting.argmax())
        return tuple(graph)

    def explore(self, group: _Group, best: Graph | None) -> tuple[Graph, list[float]]:
        """The best graph, unless it is known, and for each variable the top score of a graph that differs there."""
        inside = np.array([self._best_parents(allowed) for allowed in group])
        before = self._component.best_within(inside)
        best = best or self._traced(group, inside, before)
        # Reversing a table takes each set to its complement, so this scores the variables that come after a set.
        after = self._component.best_within(inside[:, ::-1])[::-1]
        rivals = []
        for variable, (allowed, index) in enumerate(zip(group, best, strict=True)):
            others = self._best_parents(allowed.without(index))
            earlier, own, later = (table.reshape(-1, 2, 1 << variable) for table in (before, others, after))
            rivals.append(float((earlier[:, 0] + own[:, 0] + later[:, 1]).max()))
        return best, rivals


def best_graphs(component: Component, scores: Sequence[Floats]) -> Iterator[tuple[float, Graph]]:
    search, order = _Search(component, scores), count()
    waiting: list[tuple[float, int, _Group, Graph, int]] = []

    def queue(group: _Group, known: Graph | None = None) -> Graph:
        best, rivals = search.explore(group, known)
        if (score := max(rivals)) > -np.inf:
            heapq.heappush(waiting, (-score, next(order), group, best, rivals.index(score)))
        return best

    graph = queue(tuple(map(_Allowed, range(component.size))))
    while True:
        yield sum(float(each[index]) for each, index in zip(scores, graph, strict=True)), graph
        if not waiting:
            return
        _, _, group, best, at = heapq.heappop(waiting)
        queue((*group[:at], _Allowed(at, only=best[at]), *group[at + 1 :]), best)
        graph = queue((*group[:at], group[at].without(best[at]), *group[at + 1 :]))
