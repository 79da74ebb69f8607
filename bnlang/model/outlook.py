"""What can be said of a formula when its variables are confined to a box."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnlang.regions.conditions import Below, Gate, Holds, InStates, positions
from bnlang.regions.formulas import BINARY, UNARY, Constant, Formula, Operation, Value
from bnlang.regions.space import Space
from bnlang.regions.variable import Variable

_MOST_VALUE_PAIRS = 4096


class Prospect(NamedTuple):
    values: frozenset[float] | None
    """A set that holds every value of the formula; None if it is infinite or large."""
    reads: frozenset[Variable] = frozenset()
    """The variables with which the value may change."""

    @property
    def constant(self) -> float | None:
        return next(iter(self.values)) if self.values and len(self.values) == 1 else None


def _prospect(values: Iterable[float] | None, reads: Iterable[Variable]) -> Prospect:
    distinct = None if values is None else frozenset(values)
    return Prospect(distinct) if distinct and len(distinct) == 1 else Prospect(distinct, frozenset(reads))


@dataclass(frozen=True)
class Outlook:
    """A box of a space that is cut at every threshold in use, with the real variables whose very value is known."""

    space: Space
    box: int
    values: Mapping[Variable, float]

    def cells(self, variable: Variable) -> int:
        return self.space.axes[variable].cells(self.box)

    def varies(self, variable: Variable) -> bool:
        return variable not in self.values if variable.is_real else self.cells(variable).bit_count() > 1

    def reads(self, formulas: Iterable[Formula]) -> frozenset[Variable]:
        return frozenset().union(*[self.of(formula).reads for formula in formulas])

    def of(self, formula: Formula) -> Prospect:
        match formula:
            case InStates():
                return self._test(formula.variable, formula.mask)
            case Constant():
                return _prospect([formula.value], ())
            case Value(variable=variable) if variable.is_real:
                return _prospect([self.values[variable]] if variable in self.values else None, [variable])
            case Value(variable=variable):
                return _finite([formula.by_state[code] for code in positions(self.cells(variable))], [variable])
            case Below():
                cut = self.space.axes[formula.variable].cut_index[formula.limit, formula.inclusive]
                return self._test(formula.variable, (2 << cut) - 1)
            case Gate():
                return self._gate(formula)
            case Holds():
                comparison = self.of(formula.comparison)
                return _prospect(comparison.values or (0.0, 1.0), comparison.reads)
            case Operation():
                return self._operation(formula)
        return Prospect(None, frozenset(formula.reads()))

    def _test(self, variable: Variable, passing: int) -> Prospect:
        cells = self.cells(variable)
        return _prospect([1.0] * bool(cells & passing) + [0.0] * bool(cells & ~passing), [variable])

    def _gate(self, gate: Gate) -> Prospect:
        operands = [self.of(operand) for operand in gate.operands]
        undecided = [operand for operand in operands if operand.constant is None]
        counts = ((2 << len(undecided)) - 1) << sum(operand.constant == 1 for operand in operands)
        truths = [1.0] * bool(counts & gate.accepted) + [0.0] * bool(counts & ~gate.accepted)
        return _prospect(truths, (*operand.reads for operand in undecided))

    def _operation(self, operation: Operation) -> Prospect:
        (values, first_reads), *others = map(self.of, operation.operands)
        reads = set(first_reads)
        with np.errstate(all="ignore"):
            if not others:
                return _finite(values and UNARY[operation.operators[0]](np.array([*values])).tolist(), reads)
            for operator, right in zip(operation.operators, others, strict=True):
                if _decides(operator, right.values, values):
                    values, reads = right.values, set(right.reads)
                elif not _decides(operator, values, right.values):
                    values = _combined(operator, values, right.values)
                    reads |= right.reads
        return _prospect(values, reads)


def _finite(values: list[float] | frozenset[float] | None, reads: Iterable[Variable]) -> Prospect:
    return _prospect(values if values and np.isfinite([*values]).all() else None, reads)


def _combined(operator: str, left: frozenset[float] | None, right: frozenset[float] | None) -> frozenset[float] | None:
    if not left or not right or len(left) * len(right) > _MOST_VALUE_PAIRS:
        return None
    results = BINARY[operator](np.array([*left])[:, None], np.array([*right])).astype(float)
    return _finite(results.ravel().tolist(), ()).values


def _decides(operator: str, one: frozenset[float] | None, other: frozenset[float] | None) -> bool:
    """Whether the result is always this one operand."""
    if operator == "*":
        return one == frozenset([0.0])
    if operator in ("max", "min") and one and other:
        return min(one) >= max(other) if operator == "max" else max(one) <= min(other)
    return False
