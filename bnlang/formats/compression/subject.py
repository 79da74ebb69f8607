"""A table that is being compressed, and the forms that are proposed for it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bnlang.formats.compression.numbers import Row, shortest
from bnlang.model.cpd import CPD
from bnlang.regions.boxes import Axis
from bnlang.regions.rows import Array
from bnlang.syntax import tree
from bnlang.syntax.names import label_node, name_node, number_node
from bnlang.syntax.walk import call

_LEAST_COMPLEMENT = 1e-4
"""`bernoulli(p)` leaves 1 − p to arithmetic, which loses the digits of a smaller one."""


class Proposal(NamedTuple):
    form: tree.Outcome | tree.Block
    parameters: int
    on: int | None = None
    """The state that the head names, for a two-state child that is not a switch."""
    ordered: frozenset[str] = frozenset()
    """The variables that must be declared `ordered` for it."""


class Subject:
    def __init__(self, cpd: CPD) -> None:
        self.child, self.parents = cpd.child, cpd.parents
        self.axes = [Axis(parent, (), 0) for parent in cpd.parents]
        rows, shape = cpd.table().reshape(-1, cpd.child.size), [parent.size for parent in cpd.parents]
        self.table = rows.reshape(*shape, cpd.child.size)
        distinct, inverse = np.unique(rows, axis=0, return_inverse=True)
        known: dict[Row, int] = {}
        merged = np.array([known.setdefault(shortest(row), len(known)) for row in distinct.tolist()])
        self.rows = list(known)
        self.cases: Array = merged[inverse.ravel()].reshape(shape)
        """For each configuration of the parents, the position of its row in `rows`."""
        self.used = varying(self.cases)
        self.leaves = [tree.Outcome(self._leaf(row)) for row in self.rows]
        self.costs = [0 if self._certain(row) is not None else self.child.size - 1 for row in self.rows]

    def _certain(self, row: Row) -> int | None:
        """The state for `exactly`, in which a parent's name would be ambiguous."""
        if len(row) == 1 or row.count(0) < len(row) - 1:
            return None
        code = row.index(max(row))
        return None if any(parent.name == self.child.states[code] for parent in self.parents) else code

    def _leaf(self, row: Row) -> tree.Expression:
        if (code := self._certain(row)) is not None:
            return call("exactly", label_node(self.child.states[code]))
        on = self.child.on
        if on is not None and abs(sum(row) - 1) < 1e-13 and row[1 - on] >= _LEAST_COMPLEMENT:
            return call("bernoulli", number_node(row[on]))
        return tree.Name("uniform") if len(set(row)) == 1 < len(row) else vector(row)

    def statement(self, proposal: Proposal) -> tree.Cpd:
        state = None if proposal.on is None else label_node(self.child.states[proposal.on])
        parents = tuple(name_node(parent.name) for parent in self.parents)
        return tree.Cpd((tree.Child(name_node(self.child.name), state),), parents, proposal.form)


def vector(values: Iterable[float]) -> tree.Vector:
    return tree.Vector(tuple(map(number_node, values)))


def varying(cases: Array) -> list[int]:
    """The axes along which the array changes."""
    return [axis for axis in range(cases.ndim) if (cases != cases.take([0], axis)).any()]


def mask_of(codes: Iterable[int]) -> int:
    return sum(1 << int(code) for code in codes)


def joined(operator: str, operands: Iterable[tree.Expression]) -> tree.Expression:
    """With brackets round any other connective, and none round this one."""
    parts: list[tree.Expression] = []
    operands = list(operands)
    if len(operands) == 1:
        return operands[0]
    for operand in operands:
        if not isinstance(operand, tree.Chain) or operand.operators[0] not in ("and", "or", "xor"):
            parts.append(operand)
        else:
            parts += operand.operands if operand.operators[0] == operator else [tree.Group(operand)]
    return tree.Chain(tuple(parts), (operator,) * (len(parts) - 1))
