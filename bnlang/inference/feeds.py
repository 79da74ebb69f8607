"""Turns pieces into the arrays that a plan multiplies, with the rows' values filled in."""

from collections.abc import Collection
from functools import cache, cached_property

import numpy as np

from bnlang.inference.lowering.pieces import Piece
from bnlang.regions.rows import Array, Floats, Rows, flat_index, grid_size
from bnlang.regions.variable import Variable

_WORTH_A_TABLE = 1 << 14
_FEW_STATES = 128


class Feed:
    def __init__(self, piece: Piece, known: Collection[str]) -> None:
        self.piece = piece
        self.hidden = [variable for variable in piece.variables if variable.name not in known]
        self.known = [variable for variable in piece.variables if variable.name in known]
        self.is_likelihood = bool(self.known) and piece.variables[-1] is self.known[-1]
        self.is_table = piece.written is not None or not self.known or 0 < grid_size(piece.variables) <= _WORTH_A_TABLE

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        """Where in the table each hidden and each known configuration starts."""
        axes = [variable for variable in self.piece.variables if variable.size > 1]
        cells = np.arange(grid_size(axes)).reshape([variable.size for variable in axes])
        hidden, known = (
            cells[tuple([slice(None) if each in part else 0 for each in axes])].ravel()
            for part in (self.hidden, self.known)
        )
        return hidden[:, None], known

    def sliced(self, table: Floats, rows: Rows) -> Floats:
        """The piece's table or its logarithms, as [configuration of the hidden variables, row]."""
        if not self.known:
            return table
        hidden, known = self._cells
        entries: Floats = table.take(hidden + known.take(flat_index(rows, self.known)))
        return entries

    def logs(self, rows: Rows) -> Floats:
        if self.is_table:
            return self.sliced(self.piece.logs, rows).reshape(grid_size(self.hidden), -1)
        return self.piece.logs_by_row(self.hidden, rows)


def allowed_states(variable: Variable, rows: Rows) -> Floats:
    """[state, row]: 1 for the state that a row has, and for every state where its cell is missing."""
    column = rows[variable.name]
    if variable.size > _FEW_STATES:
        return np.where((np.arange(variable.size)[:, None] == column) | (column == variable.size), 1.0, 0.0)
    return _allowed_by_cell(variable.size).take(column, axis=1)


@cache
def _allowed_by_cell(size: int) -> Floats:
    return np.column_stack([np.eye(size), np.ones(size)])
