"""A weighted sum of terms, any of whose weights may be unknown: a Gaussian's mean, or a logit."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlang.diagnostics.record import each
from bnlang.leaves.reader import Reader, bare_terms
from bnlang.regions.conditions import reads_real_value
from bnlang.regions.formulas import Constant, Formula, Operation, variables_of
from bnlang.regions.rows import Floats, Rows
from bnlang.syntax import tree
from bnlang.syntax.names import number_node
from bnlang.syntax.printer import text_of
from bnlang.syntax.walk import ungrouped

ONE = Constant(1.0)


@dataclass(frozen=True)
class Term:
    """sign × weight × formula. The intercept's formula is `ONE`, and it has no `written` form."""

    weight: float | None
    formula: Formula = ONE
    written: tree.Expression | None = None
    name: str | None = None
    sign: int = 1

    @property
    def label(self) -> str:
        return text_of(ungrouped(self.written)) if self.written else "intercept"

    @property
    def is_real(self) -> bool:
        return reads_real_value(self.formula)


@dataclass(frozen=True)
class Linear:
    terms: tuple[Term, ...]

    @cached_property
    def open_terms(self) -> tuple[Term, ...]:
        return tuple(term for term in self.terms if term.weight is None)

    @property
    def has_open_intercept(self) -> bool:
        return any(term.written is None for term in self.open_terms)

    @property
    def shape(self) -> Hashable:
        return tuple((term.weight, term.written is None, term.name, term.sign) for term in self.terms)

    @cached_property
    def offset(self) -> Formula:
        """The sum of the known terms."""
        known = [Operation(("*",), (Constant(t.sign * t.weight), t.formula)) for t in self.terms if t.weight]
        return Operation(("+",) * len(known), (Constant(0.0), *known)) if known else Constant(0.0)

    def evaluate(self, rows: Rows) -> Floats:
        """The sum of the known terms, as a new array."""
        total = np.full(rows.size, sum(t.sign * t.weight for t in self.terms if t.weight and t.written is None), float)
        for term in self.terms:
            if term.weight and term.written:
                total += term.sign * term.weight * term.formula.numbers(rows)
        return total

    def filled(self, numbers: Iterator[float]) -> Linear:
        return Linear(tuple(replace(t, weight=next(numbers), name=None) if t.weight is None else t for t in self.terms))

    def opened(self) -> Linear:
        return Linear(tuple(replace(term, weight=None) for term in self.terms))

    def spell(self, digits: int | None) -> tree.Expression:
        summands: list[tree.Expression] = []
        operators = []
        for term in self.terms:
            value = term.sign * (1.0 if term.weight is None else term.weight)
            weight: tree.Expression = number_node(abs(value) if summands else value, digits)
            if term.weight is None:
                weight = tree.Unknown(term.name) if summands or value > 0 else tree.Prefix("-", tree.Unknown(term.name))
            operators.append("-" if value < 0 else "+")
            summands.append(tree.Chain((weight, term.written), ("*",)) if term.written else weight)
        return summands[0] if len(summands) == 1 else tree.Chain(tuple(summands), tuple(operators[1:]))


def bare_linear(reader: Reader) -> Linear:
    terms = (
        Term(None, formula, tree.Group(node) if isinstance(node, tree.Chain) else node)
        for node, formula in bare_terms(reader)
    )
    return Linear((Term(None), *terms))


def read_linear(node: tree.Expression, reader: Reader) -> Linear:
    summands = [(sign, copy) for sign, summand in _summands(node, 1) for copy in reader.expand(summand)]
    terms = each(lambda summand: _read_term(*summand, reader), summands)
    constants = [term for term in terms if term.written is None]
    if len(constants) > 1:
        if any(term.weight is None for term in constants):
            raise reader.reporter.fault("bad-leaf", "this sum has two intercepts", node.span, "keep one of them")
        intercept = sum(term.sign * (term.weight or 0.0) for term in constants)
        if not math.isfinite(intercept):
            raise reader.reporter.fault("bad-number", "this sum is not a finite number", node.span, "use smaller units")
        terms = [Term(intercept), *(term for term in terms if term.written)]
    return Linear(tuple(terms))


def _summands(node: tree.Expression, sign: int) -> Iterator[tuple[int, tree.Expression]]:
    inner = ungrouped(node)
    if isinstance(inner, tree.Chain) and inner.operators[0] in "+-":
        for operator, operand in zip(("+", *inner.operators), inner.operands, strict=True):
            yield from _summands(operand, -sign if operator == "-" else sign)
    else:
        yield sign, node


def _read_term(sign: int, node: tree.Expression, reader: Reader) -> Term:
    inner = ungrouped(node)
    is_product = isinstance(inner, tree.Chain) and inner.operators[0] in "*/"
    factors = (
        zip(("*", *inner.operators), inner.operands, strict=True)
        if is_product and isinstance(inner, tree.Chain)
        else [("*", node)]
    )
    unknown: tree.Unknown | None = None
    constants: list[tuple[str, tree.Expression]] = []
    varying: list[tuple[str, tree.Expression]] = []
    for operator, factor in factors:
        while isinstance(factor, tree.Prefix) and factor.operator == "-":
            sign, factor = -sign, factor.operand
        if isinstance(factor, tree.Unknown) and operator == "*" and unknown is None:
            unknown = factor
        else:
            (varying if variables_of([reader.formula(factor)]) else constants).append((operator, factor))
    if unknown is None:
        weight = reader.number(_product(constants)) if constants else 1.0
    elif constants and not varying:
        raise reader.reporter.fault("bad-leaf", "an unknown intercept stands alone", node.span, "write `?`")
    else:
        weight, varying = None, varying + constants
    written = _product(varying) if varying else None
    return Term(weight, reader.formula(written) if written else ONE, written, unknown.name if unknown else None, sign)


def _product(factors: list[tuple[str, tree.Expression]]) -> tree.Expression:
    span = factors[0][1].span
    if factors[0][0] == "/":
        factors = [("*", tree.Number("1")), *factors]
    if len(factors) > 1:
        return tree.Chain(tuple(node for _, node in factors), tuple(op for op, _ in factors[1:]), span=span)
    only = factors[0][1]
    return tree.Group(only, span=span) if isinstance(only, tree.Chain | tree.Membership | tree.Prefix) else only
