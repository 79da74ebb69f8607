"""Real leaves as weighted sums with exact fractions for weights, so that a zero is never an effect of rounding."""

import math
from fractions import Fraction

from bnlang.leaves.exactly import Exactly
from bnlang.model.outlook import Outlook
from bnlang.model.relevance import Relevance
from bnlang.regions.conditions import InStates
from bnlang.regions.formulas import Formula, Operation, Value
from bnlang.regions.variable import Variable

type Sum = dict[Formula | None, Fraction]
"""The weight of each part that is not itself a sum. None is the constant."""

_LARGEST_DENOMINATOR = 100_000


def exact(number: float, slack: float = 0.0) -> Fraction:
    """The fraction that the author meant: a simple one that rounds to the number, or else its decimal."""
    decimal, simple = Fraction(repr(float(number))), Fraction(number).limit_denominator(_LARGEST_DENOMINATOR)
    fits = math.isclose(simple, number, rel_tol=slack)
    return simple if fits and simple.denominator < decimal.denominator else decimal


def as_sum(formula: Formula, outlook: Outlook) -> Sum:
    if isinstance(formula, Operation) and len(formula.operands) > 1 and (total := _folded(formula, outlook)):
        return total
    constant = outlook.of(formula).constant
    return {formula: Fraction(1)} if constant is None else {None: exact(constant)}


def _folded(operation: Operation, outlook: Outlook) -> Sum | None:
    total, *others = (as_sum(operand, outlook) for operand in operation.operands)
    for operator, other in zip(operation.operators, others, strict=True):
        if operator == "*" and total.keys() == {None}:
            total, other = other, total
        if operator in ("+", "-"):
            add(total, other, Fraction(1 if operator == "+" else -1))
        elif other.keys() == {None} and (operator == "*" or (operator == "/" and other[None])):
            factor = other[None] if operator == "*" else 1 / other[None]
            total = {part: weight * factor for part, weight in total.items()}
        else:
            return None
    return total


def add(total: Sum, other: Sum, factor: Fraction) -> None:
    for part, weight in other.items():
        total[part] = total.get(part, Fraction()) + factor * weight


def reveals_linearly(relevance: Relevance, parent: Variable) -> bool:
    """Whether a real child is a multiple of this parent, plus a formula of the others."""
    if not relevance.only_leaf:
        return False
    response, outlook = relevance.only_leaf
    if not isinstance(response.leaf, Exactly):
        return False
    weights = as_sum(response.leaf.formula, outlook)
    parts = [part for part, weight in weights.items() if part and weight and parent in outlook.of(part).reads]
    if len(parts) != 1 or not isinstance(parts[0], Value | InStates):
        return False
    return parent.is_real or len(outlook.of(parts[0]).values or ()) == outlook.cells(parent).bit_count()
