"""Tells the names of variables, domains and models from states, columns and keywords that are spelt the same."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from bnlang.compiler.priors import PRIOR_TARGETS
from bnlang.regions.formulas import COMPARISONS
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.walk import is_word, ungrouped


class Mention(NamedTuple):
    kind: Literal["variable", "domain", "model"]
    node: tree.Reference
    declares: bool = False


class Mentions:
    """The compiler cannot list these: it reads a repeated test once, and skips whatever follows a fault."""

    def __init__(self, variables_of: Callable[[tree.Node], list[Variable]]) -> None:
        self._variables_of = variables_of
        self._indices: list[str] = []
        self._reads_columns = False

    def in_file(self, file: tree.File) -> Iterator[Mention]:
        return self._in_statements(file.statements)

    def _in_statements(self, statements: Iterable[tree.Statement]) -> Iterator[Mention]:
        for statement in statements:
            self._reads_columns = isinstance(statement, tree.Computed | tree.Data)
            yield from self._in_statement(statement)

    def _in_statement(self, node: tree.Statement) -> Iterator[Mention]:
        match node:
            case tree.Domain():
                yield Mention("domain", node.name, declares=True)
            case tree.Declaration():
                yield from (Mention("variable", name, declares=True) for name in node.names)
                if isinstance(node.states.members, tree.Name):
                    yield Mention("domain", node.states.members)
            case tree.Computed():
                yield Mention("variable", node.name, declares=True)
                # In its own formula, the name means the data's column.
                own = self._variables_of(node.name)
                found = self._in(node.formula)
                yield from (each for each in found if each.node != node.name and self._variables_of(each.node) != own)
            case tree.Model():
                yield Mention("model", node.name, declares=True)
                yield from [Mention("model", node.base)] if node.base else []
                yield from self._in_statements(node.body)
            case tree.Loop():
                self._indices.append(node.index.text)
                yield from self._in_statements(node.body)
                self._indices.pop()
            case tree.Cpd():
                yield from self._in(*(child.name for child in node.children), *node.parents)
                yield from self._in_form(node.form, node)
            case tree.Prior():
                for line in node.lines:
                    yield from self._in_prior_line(line) if isinstance(line, tree.PriorLine) else ()
            case tree.Counts():
                yield from self._in(*node.names)
            case tree.Data():
                for option in node.options:
                    if is_word(option.key, "intervened") and isinstance(option.value, tree.Braces):
                        yield from self._in(*(part for a in option.value.arguments for part in (a.key, a.value)))
                    elif is_word(option.key, "where"):
                        yield from self._in(option.value)

    def _in_prior_line(self, line: tree.PriorLine) -> Iterator[Mention]:
        named = (target for target in line.targets if not any(is_word(target, word) for word in PRIOR_TARGETS))
        yield from self._in(*named, *line.region)
        if is_word(line.targets[0], "models") and isinstance(line.distribution, tree.Braces):
            keys = (argument.key for argument in line.distribution.arguments)
            yield from (Mention("model", key) for key in keys if isinstance(key, tree.Name))

    def _in_form(self, form: tree.Outcome | tree.Block | None, cpd: tree.Cpd) -> Iterator[Mention]:
        if isinstance(form, tree.Block):
            for line in form.lines:
                if isinstance(line, tree.Line):
                    yield from self._in(*line.guard) if form.kind != "table" else ()
                    yield from self._in_form(line.result, cpd)
        elif form:
            yield from self._in(*form.per)
            if isinstance(form.leaf, tree.Call) and form.leaf.function == "exactly":
                yield from self._in_exactly(form.leaf, cpd)
            elif not isinstance(form.leaf, tree.Name):
                yield from self._in(form.leaf.mean if isinstance(form.leaf, tree.Worth) else form.leaf)

    def _in_exactly(self, call: tree.Call, cpd: tree.Cpd) -> Iterator[Mention]:
        for value in (ungrouped(argument.value) for argument in call.arguments):
            if isinstance(value, tree.Call) and value.function in ("max", "min"):
                yield from self._in_exactly(value, cpd)
            elif not (isinstance(value, tree.Name) and self._is_state(value, cpd.children[0].name)):
                yield from self._in(value)

    def _in(self, *nodes: tree.Node | None) -> Iterator[Mention]:
        for node in nodes:
            match node:
                case tree.Name() | tree.Indexed():
                    if self._variables_of(node) and not any(is_word(node, index) for index in self._indices):
                        yield Mention("variable", node)
                case tree.Chain() if node.operators[0] in COMPARISONS:
                    yield from self._in_comparison(node)
                case tree.Membership() if isinstance(ungrouped(node.subject), tree.Name | tree.Indexed):
                    yield from self._in(node.subject)
                case tree.Call() if node.function.startswith("noisy_"):
                    yield from self._in(*(each.key for each in node.arguments if not is_word(each.key, "leak")))
                case tree.Argument():
                    # Any other key is a state or the name of an option, and `missing:` takes a label.
                    yield from () if self._reads_columns and node.key else self._in(node.value)
                case tree.Node():
                    for part in vars(node).values():
                        yield from self._in(*part) if type(part) is tuple else self._in(part)

    def _in_comparison(self, chain: tree.Chain) -> Iterator[Mention]:
        operands = [ungrouped(operand) for operand in chain.operands]
        yield from self._in(operands[0])
        for operator, (left, right) in zip(chain.operators, pairwise(operands), strict=True):
            is_column = self._reads_columns and isinstance(left, tree.Name) and not self._has_states(left)
            is_label = is_column and operator in ("=", "!=") and isinstance(right, tree.Name)
            if not (is_label or self._is_state(right, left)):
                yield from self._in(right)

    def _has_states(self, node: tree.Node) -> bool:
        return any(variable.states for variable in self._variables_of(node))

    def _is_state(self, label: tree.Node, owner: tree.Node) -> bool:
        """For a label that could also be a variable."""
        names = [variable.name for variable in self._variables_of(label)[:1]]
        return any(name in variable.codes for name in names for variable in self._variables_of(owner)[:1])
