"""Reads conditions, formulas and numbers over the variables that one place may use."""

import math
from collections.abc import Iterable

import numpy as np

from bnlang.compiler.context import Context
from bnlang.compiler.lookup import Lookup
from bnlang.diagnostics.record import each
from bnlang.diagnostics.wording import choices, listing
from bnlang.regions.conditions import (
    Below,
    Condition,
    Holds,
    InStates,
    all_of,
    any_of,
    bits_of,
    compared,
    is_provable,
    negated,
    odd_of,
    reads_real_value,
)
from bnlang.regions.formulas import COMPARISONS, UNARY, Constant, Formula, Operation, Value
from bnlang.regions.rows import Rows
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.printer import label_text, text_of
from bnlang.syntax.walk import descendants, ungrouped

_JOINS = {"and": all_of, "or": any_of, "xor": odd_of}
_GATES = {"all": (all_of, False), "any": (any_of, False), "nand": (all_of, True), "nor": (any_of, True)}
_FOLDS = {"sum": "+", "count": "+", "max": "max", "min": "min"}
_PAIRS = ("pow", "mod")
_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_COST_OF_READING = 4
_NUMBER_HELP = "write a number such as `0.25` or `1/4`"

ARITHMETIC = ("+", "-", "*", "/")
TAKE_CONDITIONS = (*_JOINS, *_GATES, "count")
"""The operators and functions whose operands are conditions."""


class Scope(Lookup):
    """With `must_be_provable`, conditions are limited to those whose coverage can be proved."""

    def __init__(self, context: Context, allowed: Iterable[Variable], owner: str, must_be_provable: bool) -> None:
        super().__init__(context, allowed, owner)
        self._must_be_provable = must_be_provable
        self._tests: dict[tuple[str, ...], Condition] = {}

    def states(self, variable: Variable, members: tree.Braces) -> InStates:
        codes = each(lambda node: self.state(variable, node), self._members(members))
        return InStates(variable, sum(1 << code for code in set(codes)))

    def _members(self, members: tree.Braces | tree.Call) -> list[tree.Expression]:
        if not members.arguments or any(argument.key for argument in members.arguments):
            help = "write them with commas between them, and no `name:`"
            raise self.reporter.fault("bad-condition", "expected a list of items", members.span, help)
        return [*self.expand(argument.value) for argument in members.arguments]

    def number(self, node: tree.Expression) -> float:
        if isinstance(node, tree.Number):
            value = float(node.text)
        elif not isinstance(node, tree.Name) and isinstance(formula := self.formula(node), Constant):
            value = formula.value
        else:
            message = f"expected a number, found `{text_of(node)}`"
            raise self.reporter.fault("bad-number", message, node.span, _NUMBER_HELP)
        return self._finite(value, node)

    def _finite(self, value: float, node: tree.Expression) -> float:
        if not math.isfinite(value):
            help = "check for a division by 0, or an exponent past 308"
            raise self.reporter.fault("bad-number", f"`{text_of(node)}` is not a finite number", node.span, help)
        return value

    # Conditions

    def guard(self, nodes: Iterable[tree.Expression]) -> Condition:
        return all_of(each(self.condition, nodes))

    def condition(self, node: tree.Expression) -> Condition:
        # Long rule lists repeat a few simple tests, which are read once.
        key = _simple_test(node)
        if key is None:
            return self._condition(node)
        if key not in self._tests:
            self._tests[key] = self._condition(node)
        return self._tests[key]

    def _condition(self, node: tree.Expression) -> Condition:
        match node:
            case tree.Group():
                return self.condition(node.inner)
            case tree.Prefix(operator="not"):
                return negated(self.condition(node.operand))
            case tree.Chain() if node.operators[0] in _JOINS:
                return _JOINS[node.operators[0]](each(self.condition, node.operands))
            case tree.Chain() if node.operators[0] in COMPARISONS:
                for middle in node.operands[1:-1]:
                    self._read_again(middle, 1)
                steps = zip(node.operands[:-1], node.operators, node.operands[1:], strict=True)
                return all_of(each(lambda step: self._comparison(*step, node), steps))
            case tree.Membership():
                inside = self._membership(node)
                return negated(inside) if node.negated else inside
            case tree.Call() if node.function in _GATES:
                join, is_negated = _GATES[node.function]
                gate = join(each(self.condition, self._members(node)))
                return negated(gate) if is_negated else gate
            case tree.Name() | tree.Indexed():
                variable = self.parent(node)
                if variable.on is not None:
                    return InStates(variable, 1 << variable.on)
                example = "> 0" if variable.is_real else f"= {label_text(variable.states[-1])}"
                message = f"{variable.name} is not a switch, so it cannot stand alone as a condition"
                raise self.reporter.fault("bad-condition", message, node.span, f"test it: `{text_of(node)} {example}`")
        help = "compare it with something, as in `count(A, B, C) >= 2`"
        if isinstance(node, tree.IsMissing):
            help = "`is missing` belongs in the `where` of a data line"
        elif isinstance(node, tree.Call):
            self.formula(node)
        raise self.reporter.fault("bad-condition", f"`{text_of(node)}` is not a condition", node.span, help)

    def _membership(self, node: tree.Membership) -> Condition:
        subject = ungrouped(node.subject)
        if isinstance(subject, tree.Name | tree.Indexed):
            return self.states(self.parent(subject), node.members)
        members = self._members(node.members)
        self._read_again(subject, len(members) - 1)
        return any_of(each(lambda member: self._comparison(subject, "=", member, node), members))

    def _read_again(self, node: tree.Expression, times: int) -> None:
        """Charge for a formula that several comparisons read, since nesting them multiplies the work."""
        if not isinstance(node, tree.Name):
            self.context.expander.spend(times * _COST_OF_READING * sum(1 for _ in descendants(node)), node.span)

    def _comparison(
        self, left: tree.Expression, operator: str, right: tree.Expression, whole: tree.Expression
    ) -> Condition:
        left, right = ungrouped(left), ungrouped(right)
        for extreme, sign, bound in ((left, operator, right), (right, _MIRRORED[operator], left)):
            if test := self._extreme_against_bound(extreme, sign, bound, whole):
                return test
        if isinstance(left, tree.Name | tree.Number) and not self.is_variable(left) and self.is_variable(right):
            is_state = left.text in self.context.variable(right).codes
            if is_state or isinstance(left, tree.Number):
                left, operator, right = right, _MIRRORED[operator], left
        if isinstance(left, tree.Name | tree.Indexed) and not (variable := self.parent(left)).is_real:
            if isinstance(right, tree.Indexed):
                right = self.context.expander.name(right)
            if isinstance(right, tree.Name | tree.Number):
                if right.text in variable.codes or not self.is_variable(right):
                    return self._against_label(variable, operator, right, whole)
                if variable.numbers is None and not (other := self.parent(right)).is_real:
                    return self._against_variable(variable, operator, other, whole)
        first, second = each(self.formula, (left, right))
        if isinstance(first, Constant):
            first, operator, second = second, _MIRRORED[operator], first
        if isinstance(first, Constant):
            raise self.reporter.fault("bad-condition", "this comparison reads no variable", whole.span, "put one in it")
        return self._between_formulas(first, operator, second, whole)

    def _extreme_against_bound(
        self, call: tree.Expression, operator: str, bound: tree.Expression, whole: tree.Expression
    ) -> Condition | None:
        """`max(A, B) >= high` as `A >= high or B >= high`, which suits ordered states and reals, and needs no table."""
        if not isinstance(call, tree.Call) or call.function not in ("max", "min") or self.is_variable(bound):
            return None
        members = self._members(call)
        if not isinstance(bound, tree.Name | tree.Number) or not all(map(self.is_variable, members)):
            return None

        def test(sign: str) -> Condition:
            join = any_of if sign.startswith(">") == (call.function == "max") else all_of
            return join(each(lambda member: self._comparison(member, sign, bound, whole), members))

        if operator not in ("=", "!="):
            return test(operator)
        if any(variable.is_real for variable in each(self.parent, members)):
            return None
        equal = all_of([test(">="), test("<=")])
        return equal if operator == "=" else negated(equal)

    def _between_formulas(self, first: Formula, operator: str, second: Formula, whole: tree.Expression) -> Condition:
        is_real = reads_real_value(first) or reads_real_value(second)
        if is_real and operator in ("=", "!="):
            message = f"a real variable cannot be tested with `{operator}`"
            raise self.reporter.fault("bad-condition", message, whole.span, "use `<`, `<=`, `>` or `>=`")
        if isinstance(first, Value) and first.variable.is_real and isinstance(second, Constant):
            below = Below(first.variable, second.value + 0.0, inclusive=operator in ("<=", ">"))
            return below if operator in ("<", "<=") else negated(below)
        result = Holds(Operation((operator,), (first, second))) if is_real else compared(first, operator, second)
        if self._must_be_provable and not is_provable(result):
            help = "give the formula its own variable with `exactly(...)`, and test that"
            message = "here a real variable can only be compared, on its own, with a number"
            raise self.reporter.fault("bad-condition", message, whole.span, help)
        return result

    def _ranks(self, variable: Variable, whole: tree.Expression) -> tuple[float, ...]:
        if variable.ranks is None:
            help = f"declare them `ordered`, lowest first, or test `{variable.name} in {{...}}`"
            raise self.reporter.fault("bad-condition", f"the states of {variable.name} have no order", whole.span, help)
        return variable.ranks

    def _against_label(
        self, variable: Variable, operator: str, label: tree.Name | tree.Number, whole: tree.Expression
    ) -> Condition:
        if operator in ("=", "!="):
            equal = InStates(variable, 1 << self.state(variable, label))
            return equal if operator == "=" else negated(equal)
        values = self._ranks(variable, whole)
        if isinstance(label, tree.Number) and label.text not in variable.codes and variable.numbers:
            values, bound = variable.numbers, self.number(label)
        else:
            bound = values[self.state(variable, label)]
        return InStates(variable, bits_of(COMPARISONS[operator](np.array(values), bound)))

    def _against_variable(self, left: Variable, operator: str, right: Variable, whole: tree.Expression) -> Condition:
        if operator in ("=", "!=") and (shared := [state for state in left.states if state in right.codes]):
            pairs = ([InStates(variable, 1 << variable.codes[state]) for variable in (left, right)] for state in shared)
            equal = any_of(map(all_of, pairs))
            return equal if operator == "=" else negated(equal)
        if left.states != right.states:
            message = f"{left.name} and {right.name} have different states, so they cannot be compared"
            raise self.reporter.fault("bad-condition", message, whole.span, "give them one domain")
        return compared(Value(left, self._ranks(left, whole)), operator, Value(right, self._ranks(right, whole)))

    # Formulas

    def formula(self, node: tree.Expression) -> Formula:
        match node:
            case tree.Number():
                return Constant(self.number(node))
            case tree.Group():
                return self.formula(node.inner)
            case tree.Name() | tree.Indexed():
                return self._value(self.parent(node), node)
            case tree.Prefix(operator="-"):
                return self._operation(("*",), [Constant(-1.0), self.formula(node.operand)], node)
            case tree.Chain() if node.operators[0] in ARITHMETIC:
                return self._operation(node.operators, each(self.formula, node.operands), node)
            case tree.Call() if node.function not in _GATES:
                return self._call(node)
            case tree.Chain() | tree.Prefix() | tree.Membership() | tree.Call() | tree.IsMissing():
                return self.condition(node)
        help = "a `?` stands for a whole probability, weight or spread" if isinstance(node, tree.Unknown) else ""
        message = f"expected a number or a formula, found `{text_of(node)}`"
        raise self.reporter.fault("bad-number", message, node.span, help or _NUMBER_HELP)

    def _value(self, variable: Variable, node: tree.Expression) -> Formula:
        if variable.on is not None:
            return InStates(variable, 1 << variable.on)
        if not variable.is_real and variable.numbers is None:
            message = f"{variable.name} has no numeric value: its states are {listing(variable.states)}"
            help = f"use a test as a term: `({text_of(node)} = {label_text(variable.states[-1])})`"
            raise self.reporter.fault("bad-condition", message, node.span, help)
        return Value(variable, variable.numbers or ())

    def _call(self, node: tree.Call) -> Formula:
        function = node.function
        if function not in (*_FOLDS, *_PAIRS, *UNARY):
            help = choices(function, [*_FOLDS, *_GATES, *_PAIRS, *UNARY], "the functions include")
            raise self.reporter.fault("unknown-name", f"`{function}` is not a function", node.span, help)
        read = self.condition if function in TAKE_CONDITIONS else self.formula
        operands: list[Formula] = each(read, self._members(node))
        if function in _FOLDS:
            operators = (_FOLDS[function],) * (len(operands) - 1)
            return self._operation(operators, operands, node) if operators else operands[0]
        if len(operands) != (wanted := 2 if function in _PAIRS else 1):
            usage = f"write `{function}({', '.join('xy'[:wanted])})`"
            raise self.reporter.fault(
                "bad-condition", f"`{function}` has the wrong number of arguments", node.span, usage
            )
        return self._operation((function,), operands, node)

    def _operation(self, operators: tuple[str, ...], operands: list[Formula], node: tree.Expression) -> Formula:
        operation = Operation(operators, tuple(operands))
        if all(isinstance(operand, Constant) for operand in operands):
            return Constant(self._finite(float(operation.evaluate(Rows({}, 1))[0]), node))
        return operation


def _simple_test(node: tree.Expression) -> tuple[str, ...] | None:
    """A key for `A`, `not A` and `A = a`."""
    if type(node) is tree.Chain:
        left, right = node.operands[0], node.operands[-1]
        if type(left) is tree.Name and len(node.operands) == 2 and isinstance(right, tree.Name | tree.Number):
            return left.text, node.operators[0], right.text, type(right).__name__
    elif type(node) is tree.Name:
        return (node.text,)
    elif type(node) is tree.Prefix and type(node.operand) is tree.Name:
        return node.operator, node.operand.text
    return None
