"""Variables that could lie on one cycle. Different components choose their parents independently.

A set of a component's variables is an integer with a bit for each, and tables have an entry for every set.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from bnlang.model.choices import Parents
from bnlang.regions.rows import Array, Floats


def component_names(parent_sets: Mapping[str, Parents]) -> list[list[str]]:
    """The strongly connected components of the graph that has every possible edge."""
    names = list(parent_sets)
    index = {name: position for position, name in enumerate(names)}
    edges = [(index[p.name], index[name]) for name in names for p in parent_sets[name] if p.name in index]
    graph = csr_array((np.ones(len(edges)), np.array(edges, int).reshape(-1, 2).T), shape=(len(names), len(names)))
    groups: dict[int, list[str]] = {}
    for name, label in zip(names, connected_components(graph, connection="strong")[1].tolist(), strict=True):
        groups.setdefault(label, []).append(name)
    return list(groups.values())


@dataclass(frozen=True)
class Component:
    names: Sequence[str]
    parent_sets: Sequence[Sequence[Parents]]

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def masks(self) -> list[Array]:
        """For each variable and each of its parent sets, the parents that are in the component."""
        bits = {name: 1 << position for position, name in enumerate(self.names)}
        return [np.array([sum([bits.get(p.name, 0) for p in each]) for each in sets]) for sets in self.parent_sets]

    @cached_property
    def levels(self) -> list[Array]:
        """The sets of each size."""
        sizes = np.bitwise_count(np.arange(1 << self.size))
        return [np.flatnonzero(sizes == size) for size in range(self.size + 1)]

    def over_subsets(self, variable: int, values: Array, combine: np.ufunc, nothing: float) -> Array:
        """For each set, the values of the variable's parent sets that fit inside it, combined."""
        table = np.full(1 << self.size, nothing, values.dtype)
        combine.at(table, self.masks[variable], values)
        for without, with_bit in halves(table):
            combine(with_bit, without, out=with_bit)
        return table

    def tables(self, values: Sequence[Array], combine: np.ufunc, nothing: float) -> Array:
        """`over_subsets`, with a row for each variable."""
        return np.array([self.over_subsets(variable, each, combine, nothing) for variable, each in enumerate(values)])

    @cached_property
    def _removals(self) -> list[tuple[Array, Array]]:
        """For each level, by member and set: the set without the member, and its place in a table for each variable."""
        removals = []
        for sets in self.levels[1:]:
            members = self.members_of(sets)
            rests = sets ^ 1 << members
            removals.append((rests, members << self.size | rests))
        return removals

    def members_of(self, sets: Array) -> Array:
        """A column of variables for each of some sets of one size."""
        return np.nonzero(sets[:, None] >> np.arange(self.size) & 1)[1].reshape(len(sets), -1).T.copy()

    def best_within(self, best_parents: Floats) -> Floats:
        """For each set, the top score of a graph on it, given each variable's top score inside each set."""
        best, flat = np.zeros(1 << self.size), best_parents.ravel()
        for sets, (rests, places) in zip(self.levels[1:], self._removals, strict=True):
            best[sets] = (best.take(rests) + flat.take(places)).max(axis=0)
        return best


def halves(table: Array) -> Iterator[tuple[Array, Array]]:
    """For each bit, views of the entries without it and of the matching ones with it."""
    for bit in range(len(table).bit_length() - 1):
        paired = table.reshape(-1, 2, 1 << bit)
        yield paired[:, 0], paired[:, 1]
