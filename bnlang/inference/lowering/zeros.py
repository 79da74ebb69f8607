"""Uses one row's zeros: states that they rule out, variables that they settle, and parents that cease to matter."""

from collections.abc import Collection, Sequence

import numpy as np

from bnlang.inference.lowering.pieces import Factor, Piece
from bnlang.regions.rows import Array, Floats, Rows, flat_index, grid_size
from bnlang.regions.variable import Variable

_MOST_CELLS = 1 << 22
_ROUNDING = 1e-14


def _constant(variables: Sequence[Variable], logs: Floats) -> Piece:
    return Piece(tuple(variables), lambda rows: logs.take(flat_index(rows, variables)))


class Support:
    """The states that are left once every piece has struck out those for which it has only zeros."""

    def __init__(self, factors: Sequence[Factor], known: Collection[str], row: Rows) -> None:
        self._others: list[Factor] = []
        self._tables: list[tuple[list[Variable], Floats]] = []
        self._children: list[Variable] = []
        for factor in factors:
            hidden = [variable for variable in factor.variables if variable.name not in known]
            if isinstance(factor, Piece) and grid_size(hidden) <= _MOST_CELLS:
                hidden.sort(key=lambda variable: variable.size == 1)
                shape = [variable.size for variable in hidden if variable.size > 1]
                self._tables.append((hidden[: len(shape)], factor.logs_by_row(hidden, row).reshape(shape)))
                self._children.append(factor.variables[-1])
            else:
                self._others.append(factor)
        self._left: dict[Variable, Array] = {}
        self.is_empty = not self._propagate()

    def _propagate(self) -> bool:
        users: dict[Variable, list[int]] = {}
        for index, (variables, _) in enumerate(self._tables):
            for variable in variables:
                users.setdefault(variable, []).append(index)
                self._left[variable] = np.arange(variable.size)
        pending = dict.fromkeys(index for index, (_, logs) in enumerate(self._tables) if logs.min() == -np.inf)
        has_zeros = set(pending)
        while pending:
            variables, logs = self._tables[pending.popitem()[0]]
            possible = logs[np.ix_(*(self._left[variable] for variable in variables))] > -np.inf
            if not possible.any():
                return False
            for axis, variable in enumerate(variables):
                kept = np.moveaxis(possible, axis, 0).reshape(possible.shape[axis], -1).any(axis=1)
                if not kept.all():
                    self._left[variable] = self._left[variable][kept]
                    pending.update(dict.fromkeys(has_zeros.intersection(users[variable])))
        return True

    @property
    def live(self) -> dict[Variable, Array]:
        """The states that are left, of the variables that have lost some."""
        return {} if self.is_empty else {each: left for each, left in self._left.items() if len(left) < each.size}

    def factors(self) -> list[Factor]:
        """Factors with the same product for this row, and fewer links between variables."""
        if self.is_empty:
            return [_constant([], np.array([-np.inf]))]
        factors = list(self._others)
        for variable, left in self._left.items():
            factors.append(Piece.of_table((variable,), np.bincount(left, minlength=variable.size).astype(float)))
        for (variables, logs), child in zip(self._tables, self._children, strict=True):
            needed = list(variables)
            for axis, variable in reversed(list(enumerate(variables))):
                left = self._left[variable]
                # Splitting a hidden child from its own distribution would leave numbers that sum to more than 1.
                if (len(left) == 1 or variable is not child) and (parts := _separated(logs.take(left, axis), axis)):
                    own = np.full(variable.size, -np.inf)
                    own[left], logs = parts
                    factors += [_constant([variable], own)] if own[left].any() else []
                    del needed[axis]
            if (top := float(logs.max())) > 0:
                factors.append(_constant([], np.array([top])))
            factors.append(_constant(needed, logs - max(top, 0)))
        return factors


def _separated(logs: Floats, axis: int) -> tuple[Floats, Floats] | None:
    """The logarithms as a term of one axis plus a term of the others, if that fits, as in a noisy-OR that is off."""
    lines = np.moveaxis(logs, axis, -1)
    *place, state = np.unravel_index(lines.argmax(), lines.shape)
    own, others = lines[tuple(place)] - lines.max(), np.asarray(lines[..., state])
    return (own, others) if np.allclose(lines, others[..., None] + own, rtol=_ROUNDING, atol=_ROUNDING) else None
