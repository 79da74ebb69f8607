"""Indices, ranges and `for` loops, within a limit on how much they may produce."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bnlang.diagnostics import Error, Reporter, Span
from bnlang.diagnostics.record import AbandonedError
from bnlang.syntax import tree
from bnlang.syntax.printer import text_of
from bnlang.syntax.walk import descendants, is_word, rewrite

MAX_EXPANSION = 2_000_000
_LARGEST_INDEX = 10**15


class Expander:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._produced = 0

    def spend(self, amount: int, span: Span) -> None:
        """Count items that the text implies but does not write out. Past the limit, compiling stops."""
        self._produced += amount
        if self._produced > MAX_EXPANSION:
            message = f"this spec expands to more than {MAX_EXPANSION:,} items"
            self._reporter.add("too-large", message, span, "use shorter ranges and loops, or split up nested formulas")
            raise Error(*self._reporter.diagnostics)

    def integer(self, node: tree.Expression) -> int:
        value = None
        match node:
            case tree.Number() if node.text.removeprefix("-").isdecimal() and len(node.text) < 20:
                value = int(node.text)
            case tree.Group():
                value = self.integer(node.inner)
            case tree.Prefix(operator="-"):
                value = -self.integer(node.operand)
            case tree.Chain() if set(node.operators) <= {"+", "-", "*"}:
                value = self.integer(node.operands[0])
                for operator, other in zip(node.operators, map(self.integer, node.operands[1:]), strict=True):
                    value = value * other if operator == "*" else value + other if operator == "+" else value - other
                    if abs(value) > _LARGEST_INDEX:
                        break
        if value is None or abs(value) > _LARGEST_INDEX:
            help = "an index is made of whole numbers up to 10^15, loop indices, `+`, `-` and `*`"
            raise self._reporter.fault("bad-range", f"`{text_of(node)}` is not an index", node.span, help)
        return value

    def _range(self, first: tree.Expression, last: tree.Expression | None, span: Span, may_be_empty: bool) -> range:
        start = self.integer(first)
        end = start if last is None else self.integer(last)
        if start < 0:
            raise self._reporter.fault("bad-range", f"the index {start} is negative", span, "count from 0 or 1")
        if end < start and not may_be_empty:
            raise self._reporter.fault(
                "bad-range", f"the range {start}..{end} is empty", span, "put the lower end first"
            )
        self.spend(max(0, end - start), span)
        return range(start, end + 1)

    def names(self, node: tree.Expression) -> list[tree.Name]:
        """The names that a reference stands for."""
        if isinstance(node, tree.Name):
            return [node]
        if not isinstance(node, tree.Indexed):
            help = "quote a name that is a number, and give a loop's index a name of its own"
            raise self._reporter.fault("unknown-variable", f"expected a name, found `{text_of(node)}`", node.span, help)
        indices = self._range(node.first, node.last, node.span, may_be_empty=False)
        return [tree.Name(f"{node.stem.text}{index}", node.stem.quoted, span=node.span) for index in indices]

    def all_names(self, nodes: Iterable[tree.Expression]) -> list[tree.Name]:
        return [*self.names(node) for node in nodes]

    def name(self, node: tree.Expression) -> tree.Name:
        if isinstance(node, tree.Indexed) and node.last is not None:
            help = (
                "a range stands in a list; to combine its members, use `any(...)`, `all(...)`, `count(...)` or "
                "`sum(...)`"
            )
            raise self._reporter.fault("bad-range", "expected one name, found a range", node.span, help)
        return self.names(node)[0]

    def copies(self, node: tree.Expression) -> list[tree.Expression]:
        """A copy of the expression for each index of its ranges, which run together. A call keeps its own ranges."""
        if isinstance(node, tree.Name | tree.Indexed):
            return list(self.names(node))
        parts = list(descendants(node))
        ranges = {part: self.names(part) for part in parts if isinstance(part, tree.Indexed) and part.last is not None}
        if not ranges or any(isinstance(part, tree.Call) for part in parts):
            return [node]
        if len({len(names) for names in ranges.values()}) > 1:
            raise self._reporter.fault(
                "bad-range", "these ranges differ in length", node.span, "make them equally long"
            )
        self.spend(len(parts) * len(next(iter(ranges.values()))), node.span)
        choices = (dict(zip(ranges, names, strict=True)) for names in zip(*ranges.values(), strict=True))
        return [rewrite(node, partial(_chosen, choice)) for choice in choices]

    def unrolled(self, statements: Iterable[tree.Statement], is_nested: bool = False) -> Iterator[tree.Statement]:
        for statement in statements:
            if not isinstance(statement, tree.Loop):
                yield statement
                continue
            with suppress(AbandonedError):
                # The bounds of an inner loop may come from an outer index, and then it may rightly be empty.
                indices = self._range(statement.first, statement.last, statement.index.span, may_be_empty=is_nested)
                self.spend(len(indices) * sum(1 for _ in descendants(statement)), statement.index.span)
                for index in indices:
                    bind = partial(self._bind, statement.index.text, index)
                    yield from self.unrolled([rewrite(inner, bind) for inner in statement.body], is_nested=True)

    def _bind(self, word: str, index: int, node: tree.Node) -> tree.Node | None:
        if is_word(node, word):
            return tree.Number(str(index), span=node.span)
        if isinstance(node, tree.Loop) and node.index.text == word:
            message = f"`{word}` is already the index of an outer loop"
            raise self._reporter.fault("duplicate", message, node.index.span, "give this index another name")
        if not isinstance(node, tree.Indexed):
            return None
        bind = partial(self._bind, word, index)
        bound = replace(node, first=rewrite(node.first, bind), last=node.last and rewrite(node.last, bind))
        is_settled = bound.last is None and not any(isinstance(part, tree.Name) for part in descendants(bound.first))
        return self.name(bound) if is_settled else bound


def _chosen(choice: dict[tree.Indexed, tree.Name], node: tree.Node) -> tree.Node | None:
    return choice.get(node) if isinstance(node, tree.Indexed) else None
