"""Checked conditions: formulas whose value is true or false."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bnlang.regions.formulas import Constant, Formula, OfVariable, Operation, Renaming, Value, variables_of
from bnlang.regions.rows import Array, Rows, grid
from bnlang.regions.variable import Variable

_MOST_POINTS = 200
"""How far one weighted or many-valued term of a tally may range."""


class Condition(Formula):
    """A formula that evaluates to an array of bools."""


def bits_of(flags: Iterable[object]) -> int:
    """The integer whose bit i is set where flag i is true."""
    return int("".join(["1" if flag else "0" for flag in flags])[::-1] or "0", 2)


def flags_of(bits: int, count: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)


def positions(bits: int) -> Iterator[int]:
    """The set bits, lowest first."""
    digits = bin(bits)[:1:-1]
    position = digits.find("1")
    while position >= 0:
        yield position
        position = digits.find("1", position + 1)


@dataclass(frozen=True)
class InStates(OfVariable, Condition):
    """Bit c of `mask` is set if the state with code c meets the test."""

    mask: int

    def evaluate(self, rows: Rows) -> Array:
        column = rows[self.variable.name]
        if self.mask.bit_count() == 1:
            equal: Array = column == self.mask.bit_length() - 1
            return equal
        return flags_of(self.mask, self.variable.size).take(column)


@dataclass(frozen=True)
class Below(OfVariable, Condition):
    """A real variable is under the limit, or with `inclusive` also at it."""

    limit: float
    inclusive: bool

    def evaluate(self, rows: Rows) -> Array:
        column = rows[self.variable.name]
        return column <= self.limit if self.inclusive else column < self.limit


@dataclass(frozen=True)
class Holds(Condition):
    """A comparison between formulas."""

    comparison: Formula

    def evaluate(self, rows: Rows) -> Array:
        return self.comparison.evaluate(rows)

    def renamed(self, renaming: Renaming) -> Self:
        return replace(self, comparison=self.comparison.renamed(renaming))

    def reads(self) -> Iterator[Variable]:
        return self.comparison.reads()


@dataclass(frozen=True)
class Gate(Condition):
    """True when the number k of true operands has bit k set in `accepted`.

    This one form is `and`, `or`, `xor`, `not` and `count(...) >= k`.
    """

    operands: tuple[Condition, ...]
    accepted: int

    def evaluate(self, rows: Rows) -> Array:
        size = len(self.operands)
        count = np.zeros(rows.size, np.min_scalar_type(size))
        for operand in self.operands:
            count += operand.evaluate(rows).view(np.uint8)
        if self.accepted.bit_count() == 1:
            equal: Array = count == self.accepted.bit_length() - 1
            return equal
        return flags_of(self.accepted, size + 1).take(count)

    def renamed(self, renaming: Renaming) -> Self:
        return replace(self, operands=tuple(operand.renamed(renaming) for operand in self.operands))

    def reads(self) -> Iterator[Variable]:
        for operand in self.operands:
            yield from operand.reads()


ALWAYS = Gate((), 1)
NEVER = Gate((), 0)


def all_of(operands: Iterable[Condition]) -> Condition:
    kept = tuple([operand for operand in operands if operand is not ALWAYS])
    return ALWAYS if not kept else kept[0] if len(kept) == 1 else Gate(kept, 1 << len(kept))


def any_of(operands: Iterable[Condition]) -> Condition:
    kept = tuple(operands)
    return kept[0] if len(kept) == 1 else Gate(kept, (2 << len(kept)) - 2)


def odd_of(operands: Iterable[Condition]) -> Condition:
    kept = tuple(operands)
    return Gate(kept, bits_of(count % 2 for count in range(len(kept) + 1)))


def negated(condition: Condition) -> Condition:
    if isinstance(condition, InStates):
        return InStates(condition.variable, condition.mask ^ ((1 << condition.variable.size) - 1))
    if isinstance(condition, Gate):
        return Gate(condition.operands, condition.accepted ^ ((2 << len(condition.operands)) - 1))
    return Gate((condition,), 1)


def in_configuration(variables: Iterable[Variable], codes: Iterable[int]) -> Condition:
    return all_of([InStates(variable, 1 << code) for variable, code in zip(variables, codes, strict=True)])


def holds(test: Callable[[Formula], Formula], subject: Formula) -> Condition:
    """The condition that `test(subject)` is true, in a form that proofs handle quickly where there is one.

    The test may read no variable but through its subject.
    """
    read = variables_of([subject])
    if not read:
        return _comparison(test(subject))
    if len(read) == 1 and not read[0].is_real:
        return InStates(read[0], bits_of(test(subject).evaluate(grid(read))))
    if (tally := tally_of(subject)) and tally.conditions:
        numbers = np.arange(len(tally.conditions) + 1.0) + tally.start
        truths = test(Value(Variable("tally"))).evaluate(Rows({"tally": numbers}, len(numbers)))
        return Gate(tally.conditions, bits_of(truths))
    return Holds(test(subject))


def _comparison(formula: Formula) -> Condition:
    """Proofs need every `Holds` to read a variable."""
    if next(formula.reads(), None):
        return Holds(formula)
    return ALWAYS if formula.evaluate(Rows({}, 1))[0] else NEVER


def compared(first: Formula, operator: str, second: Formula) -> Condition:
    """A comparison of formulas over discrete values. Rounding is forgiven, so just one of `<`, `=` and `>` holds."""

    def test(left: Formula, right: Formula) -> Formula:
        return Operation(("beyond", operator), (left, right, Constant(0.0)))

    if isinstance(second, Constant):
        return holds(lambda subject: test(subject, second), first)
    difference = Operation(("-",), (first, second))
    if tally_of(difference):
        return holds(lambda subject: test(subject, Constant(0.0)), difference)
    return holds(lambda comparison: comparison, test(first, second))


class Tally(NamedTuple):
    """A number plus a count of true conditions. A condition that is worth three points is listed three times."""

    start: float
    conditions: tuple[Condition, ...]

    def times(self, factor: float) -> Tally | None:
        if self.conditions and factor % 1:
            return None
        # Counting tests and not terms keeps tallies inside tallies from doubling at each level.
        if abs(factor) > 1 and abs(factor) * sum(1 for each in self.conditions for _ in each.reads()) > _MOST_POINTS:
            return None
        copies = int(abs(factor)) if self.conditions else 0
        if factor >= 0:
            return Tally(self.start * factor, self.conditions * copies)
        return Tally((self.start + len(self.conditions)) * factor, tuple(map(negated, self.conditions)) * copies)


def tally_of(formula: Formula) -> Tally | None:
    """The formula as a tally, if it adds up discrete terms in small whole steps, as a points score does."""
    if isinstance(formula, Condition):
        return Tally(0, (formula,))
    if isinstance(formula, Constant):
        return Tally(formula.value, ())
    if isinstance(formula, Value):
        values = formula.by_state
        if not values or any(value % 1 for value in values) or max(values) - min(values) > _MOST_POINTS:
            return None
        steps = range(int(min(values)), int(max(values)))
        reached = (InStates(formula.variable, bits_of(value > step for value in values)) for step in steps)
        return Tally(min(values), tuple(reached))
    if not isinstance(formula, Operation) or not set(formula.operators) <= {"+", "-", "*"}:
        return None
    parts = [part for operand in formula.operands if (part := tally_of(operand))]
    if len(parts) < len(formula.operands):
        return None
    if "*" in formula.operators:
        *factors, last = sorted(parts, key=lambda part: len(part.conditions))
        is_linear = set(formula.operators) == {"*"} and not factors[-1].conditions
        return last.times(math.prod(factor.start for factor in factors)) if is_linear else None
    signs = [1, *(1 if operator == "+" else -1 for operator in formula.operators)]
    terms = [term for part, sign in zip(parts, signs, strict=True) if (term := part.times(sign))]
    return Tally(sum(term.start for term in terms), tuple(*term.conditions for term in terms))


def is_provable(condition: Condition) -> bool:
    """Whether real variables appear only in thresholds, so that the condition is a union of cells."""
    if isinstance(condition, Gate):
        return all(map(is_provable, condition.operands))
    return not isinstance(condition, Holds) or not any(variable.is_real for variable in condition.reads())


def thresholds(formulas: Iterable[Formula]) -> Iterator[Below]:
    """The tests of real variables, at any depth."""
    pending = list(formulas)
    while pending:
        match formula := pending.pop():
            case Below():
                yield formula
            case Gate() | Operation():
                pending += formula.operands
            case Holds():
                pending.append(formula.comparison)


def reads_real_value(formula: Formula) -> bool:
    """Whether the formula uses the value of a real variable, other than to test it."""
    if isinstance(formula, Operation):
        return any(map(reads_real_value, formula.operands))
    return isinstance(formula, Value) and formula.variable.is_real


def assuming(condition: Condition, variable: Variable, code: int) -> Condition:
    """The condition in the cases where the variable has this state. It no longer reads the variable."""
    if isinstance(condition, Gate):
        return Gate(tuple([assuming(operand, variable, code) for operand in condition.operands]), condition.accepted)
    if variable not in condition.reads():
        return condition
    if isinstance(condition, InStates):
        return ALWAYS if condition.mask >> code & 1 else NEVER
    assert isinstance(condition, Holds)
    return _comparison(_formula_assuming(condition.comparison, variable, code))


def _formula_assuming(formula: Formula, variable: Variable, code: int) -> Formula:
    if isinstance(formula, Condition):
        return assuming(formula, variable, code)
    if isinstance(formula, Operation):
        return replace(formula, operands=tuple(_formula_assuming(part, variable, code) for part in formula.operands))
    return Constant(formula.by_state[code]) if isinstance(formula, Value) and formula.variable is variable else formula
