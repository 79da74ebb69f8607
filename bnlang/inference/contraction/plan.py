"""A planned sum. One pass gives the total, and one pass back gives every posterior, as value × slope ÷ total."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnlang.inference.contraction.arithmetic import Arithmetic
from bnlang.inference.contraction.cover import Cover, Pick
from bnlang.inference.contraction.sparse import Sparse
from bnlang.inference.contraction.steps import Axes, Codes, CoverSum, Nodes, Product, SparseProduct, Step
from bnlang.inference.contraction.tree import cheapest_tree
from bnlang.regions.rows import Floats


class Pass(NamedTuple):
    arithmetic: Arithmetic
    values: Nodes
    kept: list[Any]
    totals: list[Floats]
    """One for each unconnected part."""


class _Reading:
    """Sums a node's posterior down to some of its variables."""

    def __init__(self, axes: Axes, wanted: Axes, sizes: Sequence[int]) -> None:
        self._shape = (*[sizes[variable] for variable in axes], -1)
        self._order = (*map(axes.index, wanted), *[at for at, each in enumerate(axes) if each not in wanted], len(axes))
        cells = math.prod([sizes[variable] for variable in wanted])
        self._grouped = cells, math.prod(self._shape[:-1]) // cells, -1

    def read(self, value: Floats, slope: Floats, arithmetic: Arithmetic) -> Floats:
        shares = arithmetic.to_plain(arithmetic.times(value.reshape(self._shape), slope.reshape(self._shape)))
        grouped = shares.transpose(self._order).reshape(self._grouped)
        posterior: Floats = grouped[:, 0] if self._grouped[1] == 1 else np.add.reduce(grouped, 1)
        return posterior


class Plan:
    """`scopes` has the axes of each array, and `questions` the sets of variables whose posteriors are wanted."""

    def __init__(
        self,
        scopes: Sequence[Axes],
        sizes: Sequence[int],
        special: Mapping[int, Sparse | Cover],
        questions: Sequence[Axes],
        rows: int,
    ) -> None:
        self._sizes, self._special, self._questions = sizes, special, questions
        # An array of ones over a question brings its variables together.
        plain = {frozenset(scope) for node, scope in enumerate(scopes) if node not in special}
        alone = {*scope for scope in plain}
        extra = [each for each in questions if (frozenset(each) not in plain if len(each) > 1 else {*each} - alone)]
        self._given, self._scopes = len(scopes), [*scopes, *extra]
        self._tree = cheapest_tree([frozenset(scope) for scope in self._scopes], sizes, special, rows)
        self.cells, self.effort = self._tree.cells, self._tree.effort
        self._blanks: dict[Arithmetic, Nodes] = {}

    @cached_property
    def _layout(self) -> tuple[list[Step], list[Axes]]:
        tree, sizes = self._tree, self._sizes
        axes: list[Axes] = [*self._scopes, *map(tuple, tree.scopes[len(self._scopes) :])]
        steps: list[Step] = []
        for result, operands, cover in tree.joins:
            kept = tree.scopes[result]
            special = self._special.get(operands[0] if cover is None else cover)
            if isinstance(special, Cover):
                steps.append(CoverSum(result, operands, axes, kept, sizes, special))
            elif special:
                steps.append(SparseProduct(result, operands, axes, kept, sizes).with_ones(special))
            else:
                steps.append(Product(result, operands, axes, kept, sizes))
        return steps, axes

    @cached_property
    def _readings(self) -> tuple[dict[int, list[tuple[int, _Reading]]], list[bool]]:
        """The questions to answer at each node, the smallest that holds them, and the nodes whose slopes that takes."""
        tree, (steps, axes) = self._tree, self._layout
        holders: dict[int, list[int]] = {}
        for node in sorted(range(len(axes)), key=tree.node_cells.__getitem__):
            if node not in self._special:
                for variable in axes[node]:
                    holders.setdefault(variable, []).append(node)
        readings: dict[int, list[tuple[int, _Reading]]] = {}
        for index, question in enumerate(self._questions):
            if question:
                node = next(node for node in holders[question[0]] if tree.scopes[node].issuperset(question))
                readings.setdefault(node, []).append((index, _Reading(axes[node], question, self._sizes)))
        wanted = [node in readings for node in range(len(axes))]
        for step in steps:
            wanted[step.result] |= any(map(wanted.__getitem__, step.operands))
        return readings, wanted

    def _blank(self, arithmetic: Arithmetic) -> Nodes:
        """The nodes' values before any array is given."""
        if arithmetic not in self._blanks:
            tree = self._tree
            values: Nodes = [None] * len(tree.scopes)
            for node in (*range(self._given, len(self._scopes)), *tree.ones):
                values[node] = np.full((tree.node_cells[node], 1), arithmetic.one)
            for join in tree.joins if self._special else ():
                for node in join.operands[1:]:
                    if isinstance(sparse := self._special.get(node), Sparse):
                        values[node] = sparse.dense(self._scopes[node], self._sizes, arithmetic)
            self._blanks[arithmetic] = values
        return list(self._blanks[arithmetic])

    def forward(self, arrays: Mapping[int, Floats], arithmetic: Arithmetic) -> Pass:
        values = self._blank(arithmetic)
        for node, array in arrays.items():
            values[node] = array
        kept = [step.forward(values, arithmetic) for step in self._layout[0]]
        return Pass(arithmetic, values, kept, [values[root].reshape(-1) for root in self._tree.roots])

    def posteriors(self, done: Pass) -> list[Floats]:
        """For each question, [configuration, row]. The pass is used up."""
        (readings, wanted), arithmetic = self._readings, done.arithmetic
        answers: list[Floats] = [np.ones((1, 1))] * len(self._questions)
        slopes: Nodes = [None] * len(wanted)
        for root, total in zip(self._tree.roots, done.totals, strict=True):
            slopes[root] = arithmetic.over(arithmetic.one, total)
        for step in reversed(self._layout[0]):
            kept = done.kept.pop()
            if wanted[step.result]:
                step.backward(kept, slopes, wanted, arithmetic)
                slopes[step.result] = done.values[step.result] = None
                for node in step.operands:
                    for index, reading in readings.get(node, ()):
                        answers[index] = reading.read(done.values[node], slopes[node], arithmetic)
        return answers

    @property
    def widest_choice(self) -> int:
        """The most options among which `choose` picks at one step."""
        return max((step.options for step in self._layout[0]), default=0)

    def choose(self, done: Pass, count: int, pick: Pick) -> Codes:
        """So many configurations of all the variables, after a pass over one row in logarithms."""
        codes: Codes = {}
        for step, kept in zip(reversed(self._layout[0]), reversed(done.kept), strict=True):
            step.choose(kept, codes, count, pick)
        return codes
