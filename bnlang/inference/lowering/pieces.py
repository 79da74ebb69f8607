"""The factors into which CPDs are lowered, and the collection that lowering adds to."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlang.inference.contraction.cover import Wide
from bnlang.inference.limits import check_cost
from bnlang.leaves.special import safe_log
from bnlang.regions.rows import Array, Floats, Rows, flat_index, grid, grid_size
from bnlang.regions.variable import Variable

SMALL_TABLE = 1 << 8
_LARGE_TABLE = 1 << 22
_WORTH_SPARSE = 2048
_CELLS_AN_ENTRY = 16
"""A sparse entry is stored with several indices, in two orders."""


@dataclass(frozen=True, eq=False)
class Piece:
    """A factor over some variables, of which any child is the last. Real ones must have values."""

    variables: tuple[Variable, ...]
    score: Callable[[Rows], Floats]
    written: Floats | None = None
    """Its probabilities, where they already exist as an array."""

    @classmethod
    def of_table(cls, variables: tuple[Variable, ...], table: Floats) -> Piece:
        return cls(variables, lambda rows: safe_log(table.take(flat_index(rows, variables))), table)

    @cached_property
    def logs(self) -> Floats:
        return self.score(grid(self.variables)) if self.written is None else safe_log(self.written)

    @cached_property
    def table(self) -> Floats:
        return np.exp(self.logs) if self.written is None else self.written

    def logs_by_row(self, hidden: Sequence[Variable], rows: Rows) -> Floats:
        """[configuration of the hidden variables, row]."""
        return self.score(crossed(hidden, rows)).reshape(-1, rows.size)


class Function(NamedTuple):
    """The last variable has the state that `codes` lists for each configuration of the others. All are hidden."""

    variables: tuple[Variable, ...]
    codes: Array


class Spanning(NamedTuple):
    """A whole CPD, of the last variable given the others. All are hidden."""

    variables: tuple[Variable, ...]
    cpd: Wide


type Factor = Piece | Function | Spanning


def crossed(hidden: Sequence[Variable], rows: Rows) -> Rows:
    """Every configuration of the hidden variables beside every row. Rows change fastest."""
    if not hidden:
        return rows
    cases = grid(hidden)
    columns = {variable.name: cases[variable.name].repeat(rows.size) for variable in hidden}
    return Rows(columns, cases.size * rows.size, fetch=lambda name: np.tile(rows[name], cases.size))


def certain(flags: Array) -> Floats:
    return np.where(flags, 0.0, -np.inf)


class Factors:
    """`known` names the variables that have a value in every row. A second try favours tables over structure."""

    def __init__(self, known: Collection[str], is_second_try: bool = False, explained: Rows | None = None) -> None:
        self.known, self.is_second_try = known, is_second_try
        self.small = _LARGE_TABLE if is_second_try else SMALL_TABLE
        """Up to this many cells, nothing is taken apart."""
        self.explained = explained
        """A row, if the factors are for finding its most probable explanation rather than for summing."""
        self.factors: list[Factor] = []
        self._helpers = self._entries = 0

    def hidden(self, variables: Iterable[Variable]) -> list[Variable]:
        return [variable for variable in variables if variable.name not in self.known]

    def is_small(self, variables: Iterable[Variable]) -> bool:
        return grid_size([variable for variable in self.hidden(variables) if not variable.is_real]) <= self.small

    def helper(self, size: int) -> Variable:
        self._helpers += 1
        # No name in a spec can hold a line end.
        return Variable(f"\n{self._helpers}", ("",) * size)

    def computed(self, read: Sequence[Variable], size: int, codes: Callable[[Rows], Array]) -> Variable:
        """A helper whose state is computed from variables that may be known."""
        helper = self.helper(size)
        self.factors.append(Piece((*read, helper), lambda rows: certain(codes(rows) == rows[helper.name])))
        return helper

    def copy(self, variable: Variable) -> Variable:
        """The variable if it is hidden, and else a hidden helper that equals it."""
        if variable.name not in self.known:
            return variable
        return self.computed([variable], variable.size, lambda rows: rows[variable.name])

    def listed(self, parents: Sequence[Variable], size: int, codes: Array) -> Variable:
        """A helper with a state listed for each configuration of hidden parents."""
        helper = self.helper(size)
        self._entries += len(codes)
        check_cost(self._entries * _CELLS_AN_ENTRY, 0)
        if len(codes) * size > _WORTH_SPARSE and size > 2:
            self.factors.append(Function((*parents, helper), codes))
        else:
            self.factors.append(Piece.of_table((*parents, helper), (codes[:, None] == np.arange(size)).astype(float)))
        return helper
