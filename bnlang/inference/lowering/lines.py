"""A real child as a line in its hidden real parents, plus Gaussian noise."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlang.inference.limits import InexactError
from bnlang.inference.lowering.leaves import MEAN_AND_SD
from bnlang.leaves.leaf import Leaf
from bnlang.model.cpd import CPD
from bnlang.regions.formulas import Constant, Formula, Operation, Value, variables_of
from bnlang.regions.rows import Array, Floats, Rows, split_by
from bnlang.regions.variable import Variable

_Parts = dict[Variable | None, Formula]
"""The slope on each hidden real variable, and under None the offset."""


class Line(NamedTuple):
    offset: Formula
    slopes: dict[Variable, Formula]
    sd: float


@dataclass(frozen=True, eq=False)
class Lines:
    cpd: CPD
    lines: list[Line]
    choose: Callable[[Rows], Array]
    """The line of each row."""
    chosen_by: tuple[Variable, ...]

    @cached_property
    def parents(self) -> list[Variable]:
        return list({parent: None for line in self.lines for parent in line.slopes})

    @cached_property
    def shaped_by(self) -> tuple[Variable, ...]:
        """What its slopes and noise depend on."""
        return (*self.chosen_by, *variables_of(*line.slopes.values() for line in self.lines))

    @cached_property
    def reads(self) -> tuple[Variable, ...]:
        """All that it depends on, but for its hidden real parents."""
        return tuple(dict.fromkeys((*self.shaped_by, *variables_of(line.offset for line in self.lines))))

    def numbers(self, rows: Rows) -> Floats:
        """The offset, the sd and each slope, with a column for each row."""
        numbers = np.zeros((2 + len(self.parents), rows.size))
        for index, selection in split_by(self.choose(rows), len(self.lines)):
            line, chosen = self.lines[index], rows.take(selection)
            numbers[0, selection], numbers[1, selection] = line.offset.numbers(chosen), line.sd
            for place, parent in enumerate(self.parents, 2):
                if parent in line.slopes:
                    numbers[place, selection] = line.slopes[parent].numbers(chosen)
        if not np.isfinite(numbers).all():
            raise self.cpd.undefined()
        return numbers


def line_of(leaf: Leaf, hidden: Collection[Variable]) -> Line:
    """Raises `InexactError` unless the leaf is linear Gaussian in these real variables."""

    def parts_of(formula: Formula) -> _Parts:
        read = [variable for variable in formula.reads() if variable in hidden]
        if not read:
            return {None: formula}
        if isinstance(formula, Value):
            return {formula.variable: Constant(1.0)}
        if isinstance(formula, Operation) and {"+", "-"}.issuperset(formula.operators):
            terms: dict[Variable | None, list[tuple[str, Formula]]] = {}
            for operator, operand in zip(("+", *formula.operators), formula.operands, strict=True):
                for key, part in parts_of(operand).items():
                    terms.setdefault(key, []).append((operator, part))
            return {
                key: Operation(tuple(sign for sign, _ in each), (Constant(0.0), *(part for _, part in each)))
                for key, each in terms.items()
            }
        if isinstance(formula, Operation) and {"*", "/"}.issuperset(formula.operators):
            operands = formula.operands
            at, *more = (at for at, each in enumerate(operands) if any(map(hidden.__contains__, each.reads())))
            if not more and ("*", *formula.operators)[at] == "*":
                return {
                    key: replace(formula, operands=(*operands[:at], part, *operands[at + 1 :]))
                    for key, part in parts_of(operands[at]).items()
                }
        raise InexactError(leaf.child.name, read[0].name)

    if type(leaf) not in MEAN_AND_SD:
        raise InexactError(leaf.child.name, next((each.name for each in leaf.inputs if each in hidden), "itself"))
    mean, sd = MEAN_AND_SD[type(leaf)](leaf)
    parts = parts_of(mean)
    return Line(parts.get(None, Constant(0.0)), {key: part for key, part in parts.items() if key}, sd)
