"""A plan that leaves out the states which are known to have probability 0."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bnlang.inference.contraction.arithmetic import Arithmetic
from bnlang.inference.contraction.cover import Cover, Pick
from bnlang.inference.contraction.plan import Pass, Plan
from bnlang.inference.contraction.sparse import Sparse
from bnlang.inference.contraction.steps import Axes, Codes
from bnlang.regions.rows import Array, Floats


class LivePlan(Plan):
    """Takes and gives arrays over all states, and works on the `live` ones."""

    def __init__(
        self,
        scopes: Sequence[Axes],
        sizes: Sequence[int],
        special: Mapping[int, Sparse | Cover],
        questions: Sequence[Axes],
        rows: int,
        live: Mapping[int, Array],
    ) -> None:
        untouched = {*scopes[node] for node in special}
        self._live = {variable: states for variable, states in live.items() if variable not in untouched}
        self._full_sizes = sizes
        fewer = [len(self._live[at]) if at in self._live else size for at, size in enumerate(sizes)]
        super().__init__(scopes, fewer, special, questions, rows)
        self._taken = {at: self._live_cells(each) for at, each in enumerate(scopes) if self._live.keys() & each}
        self._spread = {at: self._live_cells(each) for at, each in enumerate(questions) if self._live.keys() & each}
        self.cells += sum(size for size, _ in self._spread.values())

    def _live_cells(self, scope: Axes) -> tuple[int, Array]:
        shape = [self._full_sizes[variable] for variable in scope]
        states = [self._live.get(variable, np.arange(size)) for variable, size in zip(scope, shape, strict=True)]
        return math.prod(shape), np.ravel_multi_index(np.ix_(*states), shape).ravel()

    def forward(self, arrays: Mapping[int, Floats], arithmetic: Arithmetic) -> Pass:
        fewer = {node: arrays[node].reshape(size, -1)[cells] for node, (size, cells) in self._taken.items()}
        return super().forward({**arrays, **fewer}, arithmetic)

    def posteriors(self, done: Pass) -> list[Floats]:
        answers = super().posteriors(done)
        for index, (size, cells) in self._spread.items():
            whole = np.zeros((size, answers[index].shape[1]))
            whole[cells], answers[index] = answers[index], whole
        return answers

    def choose(self, done: Pass, count: int, pick: Pick) -> Codes:
        codes = super().choose(done, count, pick)
        return codes | {variable: states[codes[variable]] for variable, states in self._live.items()}
