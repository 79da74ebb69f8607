"""Deterministic leaves: the child is a state, the truth of a condition, or the value of a formula."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from bnlang.diagnostics.record import each
from bnlang.leaves.leaf import Leaf
from bnlang.leaves.reader import Reader, on_state, split_arguments
from bnlang.regions.conditions import Condition, holds
from bnlang.regions.formulas import (
    BINARY,
    UNARY,
    Constant,
    Formula,
    Operation,
    Renaming,
    Value,
    same_number,
    variables_of,
)
from bnlang.regions.rows import Array, Floats, Rows
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.printer import text_of
from bnlang.syntax.walk import call, ungrouped

_MOST_VALUE_PAIRS = 1_000_000


@dataclass(frozen=True, eq=False)
class Exactly(Leaf):
    child: Variable
    formula: Formula
    written: tree.Expression
    state_values: tuple[float, ...] = ()
    """For a discrete child, the value of the formula that stands for each state."""

    family = "exactly"
    size = 0
    is_point_mass = True

    @cached_property
    def inputs(self) -> tuple[Variable, ...]:
        return variables_of([self.formula])

    @property
    def shape(self) -> Hashable:
        return "exactly", self.written

    @property
    def undefined_when(self) -> Condition | None:
        if self.child.is_real:
            return None
        possible = _possible_values(self.formula)
        if possible is not None and _nearest(possible, self.state_values)[1].all():
            return None
        return holds(lambda formula: _NoState(formula, self.state_values), self.formula)

    def _values(self, rows: Rows) -> Array:
        numbers = self.formula.numbers(rows)
        return numbers if self.child.is_real else _nearest(numbers, self.state_values)[0].astype(self.child.dtype)

    def log_prob(self, rows: Rows) -> Floats:
        given, wanted = rows[self.child.name], self._values(rows)
        if not self.child.is_real:
            return np.where(given == wanted, 0.0, -np.inf)
        # NaN tells the caller that the formula has no value, which is not the same as a mismatch.
        return np.where(np.isfinite(wanted), np.where(same_number(given, wanted), 0.0, -np.inf), np.nan)

    def sample(self, rows: Rows, generator: np.random.Generator) -> Array:
        return self._values(rows)

    def unknown(self) -> Leaf:
        return self

    def spell(self, digits: int | None = None) -> tree.Expression:
        return call("exactly", self.written)


def _nearest(numbers: Array, state_values: tuple[float, ...]) -> tuple[Array, Array]:
    """The code of the state nearest to each number, and whether the number is that state's."""
    order = np.argsort(state_values)
    ascending = np.array(state_values)[order]
    rank = np.searchsorted((ascending[1:] + ascending[:-1]) / 2, numbers)
    return order[rank], same_number(numbers, ascending[rank])


@dataclass(frozen=True)
class _NoState(Formula):
    subject: Formula
    state_values: tuple[float, ...]

    def evaluate(self, rows: Rows) -> Array:
        return ~_nearest(self.subject.numbers(rows), self.state_values)[1]

    def renamed(self, renaming: Renaming) -> Self:
        return replace(self, subject=self.subject.renamed(renaming))

    def reads(self) -> Iterator[Variable]:
        return self.subject.reads()


def _possible_values(formula: Formula) -> Floats | None:
    """A set that holds every value of the formula, found term by term; None if it is infinite or too large."""
    if isinstance(formula, Condition):
        return np.array([0.0, 1.0])
    if isinstance(formula, Constant):
        return np.array([formula.value])
    if isinstance(formula, Value):
        return np.array(formula.by_state) if formula.by_state else None
    assert isinstance(formula, Operation)
    values, *others = map(_possible_values, formula.operands)
    with np.errstate(all="ignore"):
        if values is not None and not others:
            return UNARY[formula.operators[0]](values)
        for operator, other in zip(formula.operators, others, strict=False):
            if values is None or other is None or len(values) * len(other) > _MOST_VALUE_PAIRS:
                return None
            values = np.unique(BINARY[operator](values[:, None], other))
    return values


def read_exactly(node: tree.Expression, reader: Reader) -> Leaf:
    child, reporter = reader.child, reader.reporter
    written = node if isinstance(node, tree.Call) else tree.Call("exactly", (), span=node.span)
    (value,), _ = split_arguments(reporter, written, "exactly(A xor B)", 1)
    if child.is_real:
        return Exactly(child, reader.formula(value), value)
    inner = ungrouped(value)
    if _is_state(inner, reader):
        return Exactly(child, Constant(reader.state(child, inner)), value, tuple(range(child.size)))
    if _picks_a_label(inner, reader):
        ranks = child.ranks or tuple(map(float, range(child.size)))
        return Exactly(child, _label_formula(inner, reader, ranks, is_compared=False), value, ranks)
    formula = reader.formula(value)
    if child.numbers is not None and (not isinstance(formula, Condition) or reader.on in (None, child.on)):
        return Exactly(child, formula, value, child.numbers)
    if not isinstance(formula, Condition) and reader.on is None:
        message = f"this formula gives a number, and the states of {child.name} are not numbers"
        raise reporter.fault("bad-leaf", message, value.span, "give the child numeric labels, or use rules")
    return Exactly(child, formula, value, (0.0, 1.0) if on_state(reader, node, "exactly(condition)") else (1.0, 0.0))


def _is_state(node: tree.Expression, reader: Reader) -> bool:
    if isinstance(node, tree.Number):
        return node.text in reader.child.codes or reader.child.numbers is None
    if not isinstance(node, tree.Name):
        return False
    if node.text in reader.parents and node.text in reader.child.codes:
        message = f"`{node.text}` is both a parent and a state of {reader.child.name}"
        raise reader.reporter.fault("bad-leaf", message, node.span, "rename one, or write the probabilities out")
    return node.text in reader.child.codes or not reader.is_variable(node)


def _picks_a_label(node: tree.Expression, reader: Reader) -> bool:
    """Whether this is a parent, or a `max` or `min`, whose states pass to the child by label and not as numbers."""
    if isinstance(node, tree.Call):
        return node.function in ("max", "min") and reader.child.numbers is None
    if not isinstance(node, tree.Name | tree.Indexed):
        return False
    parent = reader.parent(node)
    as_numbers = parent.numbers is not None and (reader.child.numbers is not None or reader.on is not None)
    return not parent.is_real and not as_numbers


def _label_formula(node: tree.Expression, reader: Reader, ranks: tuple[float, ...], is_compared: bool) -> Formula:
    """The rank, among the child's states, of the label that the expression picks; NaN if the child lacks it."""
    child, reporter = reader.child, reader.reporter
    if isinstance(node, tree.Call) and node.function in ("max", "min") and node.arguments:
        if child.ranks is None:
            help = f"declare the states of {child.name} `ordered`, lowest first"
            raise reporter.fault("bad-condition", f"`{node.function}` needs ordered states", node.span, help)
        operands = [ungrouped(copy) for argument in node.arguments for copy in reader.expand(argument.value)]
        parts = each(lambda operand: _label_formula(operand, reader, ranks, is_compared=True), operands)
        return parts[0] if len(parts) == 1 else Operation((node.function,) * (len(parts) - 1), tuple(parts))
    if _is_state(node, reader):
        return Constant(ranks[reader.state(child, node)])
    parent = reader.parent(node)
    by_state = tuple(ranks[child.codes[state]] if state in child.codes else np.nan for state in parent.states)
    in_own_order = [rank for _, rank in sorted(zip(parent.ranks or (), by_state, strict=False))]
    if is_compared and (parent.ranks is None or not all(low < high for low, high in pairwise(in_own_order))):
        message = f"the states of {text_of(node)} are not ordered like those of {child.name}"
        raise reporter.fault("bad-condition", message, node.span, "give both the same `ordered` domain")
    return Value(parent, by_state)
