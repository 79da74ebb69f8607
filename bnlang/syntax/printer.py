"""Prints a syntax tree in the one canonical layout, with its comments."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import assert_never

from bnlang.diagnostics import NOWHERE
from bnlang.diagnostics.wording import display_width, padded
from bnlang.syntax import tree
from bnlang.syntax.breaks import keep_breaks
from bnlang.syntax.names import label_node, name_node, quote

_INDENT = "  "
_WIDEST_ALIGNED = 80

Item = tree.Statement | tree.Line | tree.PriorLine | tree.CountRow


def text_of(node: tree.Expression | tree.Argument | tree.Child | tree.Choice | tree.States | tree.Outcome) -> str:
    """The text of a node that fits on one line."""
    match node:
        case tree.Name():
            return quote(node.text) if node.quoted else node.text
        case tree.Number():
            return node.text
        case tree.Vector():
            return f"[{comma_list(node.items)}]"
        case tree.Unknown():
            return "?" + (node.name or "")
        case tree.Wildcard():
            return "*"
        case tree.Indexed():
            return f"{text_of(node.stem)}[{text_of(node.first)}{'..' + text_of(node.last) if node.last else ''}]"
        case tree.Argument():
            return f"{text_of(node.key)}: {text_of(node.value)}" if node.key else text_of(node.value)
        case tree.Call():
            return f"{node.function}({comma_list(node.arguments)})"
        case tree.Braces():
            return "{" + comma_list(node.arguments) + "}"
        case tree.Group():
            return f"({text_of(node.inner)})"
        case tree.Prefix():
            return ("not " if node.operator == "not" else "-") + text_of(node.operand)
        case tree.Chain():
            return _chain_text(node)
        case tree.Membership():
            return f"{text_of(node.subject)} {'not in' if node.negated else 'in'} {text_of(node.members)}"
        case tree.IsMissing():
            return f"{text_of(node.subject)} is {'not ' if node.negated else ''}missing"
        case tree.Worth():
            return f"{text_of(node.mean)} worth {text_of(node.cases)}"
        case tree.Child():
            return f"{text_of(node.name)} = {text_of(node.state)}" if node.state else text_of(node.name)
        case tree.Choice():
            return f"{'at most ' + node.most.text if node.most else 'any'} of ({comma_list(node.options)})"
        case tree.States():
            return ("ordered " if node.ordered else "") + text_of(node.members)
        case tree.Outcome():
            return text_of(node.leaf) + (f" per {comma_list(node.per)}" if node.per else "") + _as(node.name)
        case _:
            assert_never(node)


def name_text(name: str) -> str:
    return text_of(name_node(name))


def label_text(label: str) -> str:
    return text_of(label_node(label))


def comma_list(nodes: Iterable[tree.Expression | tree.Argument | tree.Child | tree.Choice]) -> str:
    return ", ".join([text_of(node) for node in nodes])


def _chain_text(chain: tree.Chain) -> str:
    is_fraction = chain.operators == ("/",) and all(isinstance(operand, tree.Number) for operand in chain.operands)
    space = "" if is_fraction else " "
    rest = zip(chain.operators, chain.operands[1:], strict=True)
    return text_of(chain.operands[0]) + "".join([f"{space}{op}{space}{text_of(operand)}" for op, operand in rest])


def _as(name: tree.Reference | None) -> str:
    return f" as {text_of(name)}" if name else ""


def head_text(cpd: tree.Cpd) -> str:
    return comma_list(cpd.children) + (f" | {comma_list(cpd.parents)}" if cpd.parents else "")


def print_file(file: tree.File, written: str = "") -> str:
    """Given the text that the tree was parsed from, a statement that runs on keeps its line breaks."""
    printer = _Printer(file, written)
    printer.items(file.statements, "")
    printer.comments_before(float("inf"), "")
    return printer.text()


@dataclass
class _Row:
    """One output line. Neighbours that have several cells are aligned in columns."""

    indent: str
    cells: Sequence[str]
    comment: str = ""


class _Printer:
    def __init__(self, file: tree.File, written: str) -> None:
        self.written = written
        self.comments = deque(file.comments)
        self.blank_lines = file.blank_lines
        self.rows: list[_Row] = []
        self.position = 0

    def text(self) -> str:
        lines = []
        for (indent, is_aligned), group in groupby(self.rows, key=lambda row: (row.indent, len(row.cells) > 1)):
            rows = list(group)
            texts = _aligned([row.cells for row in rows]) if is_aligned else ["".join(row.cells) for row in rows]
            for text, row in zip(texts, rows, strict=True):
                lines.append((indent + (f"{text}  {row.comment}" if text else row.comment)).rstrip() + "\n")
        return "".join(lines)

    def comments_before(self, offset: float, indent: str) -> None:
        while self.comments and self.comments[0].span.start < offset:
            comment = self.comments.popleft()
            if comment.trailing and self.rows and self.rows[-1].cells and not self.rows[-1].comment:
                self.rows[-1].comment = comment.text
            else:
                self._blank_before(comment.span.start)
                self.rows.append(_Row(indent, (), comment.text))
            self.position = max(self.position, comment.span.end)

    def _blank_before(self, offset: int) -> None:
        """Keep one empty line where the source had any, except at the top of a file or block."""
        had_blank = bisect_left(self.blank_lines, self.position) < bisect_left(self.blank_lines, offset)
        if had_blank and self.rows and not "".join(self.rows[-1].cells).endswith("{"):
            self.rows.append(_Row("", ()))
        self.position = max(self.position, offset)

    def items(self, items: Iterable[Item], indent: str, in_columns: bool = False) -> None:
        for item in items:
            if item.span != NOWHERE:
                self.comments_before(item.span.start, indent)
                self._blank_before(item.span.start)
            self._item(item, indent, in_columns)
            self.position = max(self.position, item.span.end)

    def _item(self, item: Item, indent: str, in_columns: bool) -> None:
        match item:
            case tree.Line(result=tree.Block() as level):
                self._block(comma_list(item.guard) or "otherwise", level.lines, item, indent)
            case tree.Line(result=tree.Outcome() as outcome):
                guard = _cells(item.guard) if in_columns and item.guard else [comma_list(item.guard) or "otherwise"]
                self._add(item, indent, *guard, f"-> {text_of(outcome)}")
            case tree.CountRow():
                self._add(item, indent, *_cells(item.cells), f"-> {text_of(item.count)}")
            case tree.PriorLine():
                target = comma_list(item.targets) + (f" | {comma_list(item.region)}" if item.region else "")
                self._add(item, indent, target, f"~ {text_of(item.distribution)}")
            case tree.Cpd(form=tree.Block() as block):
                head = f"{head_text(item)} ~ {block.kind}"
                self._block(head, block.lines, item, indent, _as(block.name), in_columns=block.kind == "table")
            case tree.Model():
                head = f"model {text_of(item.name)}" + (f" extends {text_of(item.base)}" if item.base else "")
                self._block(head, item.body, item, indent)
            case tree.Loop():
                head = f"for {text_of(item.index)} in {text_of(item.first)}..{text_of(item.last)}"
                self._block(head, item.body, item, indent)
            case tree.Prior():
                self._block(f"prior {text_of(item.name)}" if item.name else "prior", item.lines, item, indent)
            case tree.Counts():
                self._block(f"counts {comma_list(item.names)}", item.rows, item, indent)
            case _:
                self._add(item, indent, _simple_statement(item))

    def _add(self, item: Item, indent: str, *cells: str) -> None:
        runs_on = self.written.find("\n", *item.span) >= 0
        lines, end = keep_breaks(" ".join(cells), self.written, item.span.start) if runs_on else ([], 0)
        if len(lines) < 2:
            self.rows.append(_Row(indent, cells))
            return
        self.rows += [_Row(indent + _INDENT * level, [code] if code else (), note) for level, code, note in lines]
        while self.comments and self.comments[0].span.start < end:
            self.comments.popleft()
        self.position = end

    def _block(
        self, head: str, body: Iterable[Item], whole: Item, indent: str, tail: str = "", in_columns: bool = False
    ) -> None:
        self._add(whole, indent, head + " {")
        self.items(body, indent + _INDENT, in_columns)
        self.comments_before(whole.span.end, indent + _INDENT)
        self.rows.append(_Row(indent, ["}" + tail]))


def _simple_statement(item: Item) -> str:
    match item:
        case tree.Cpd(form=tree.Outcome() as outcome):
            return f"{head_text(item)} ~ {text_of(outcome)}"
        case tree.Cpd():
            return head_text(item)
        case tree.Domain():
            return f"domain {text_of(item.name)} = {text_of(item.states)}"
        case tree.Declaration():
            return f"{item.role} {comma_list(item.names)} : {text_of(item.states)}"
        case tree.Computed():
            return f"{item.role} {text_of(item.name)} = {text_of(item.formula)}"
        case tree.Data():
            return f"data {text_of(item.path)}" + (f" ({comma_list(item.options)})" if item.options else "")
    raise ValueError("a tree with syntax errors cannot be printed")


def _cells(nodes: Sequence[tree.Expression]) -> list[str]:
    return [text_of(node) + "," for node in nodes[:-1]] + [text_of(nodes[-1])]


def _aligned(rows: list[Sequence[str]]) -> list[str]:
    """Lines whose last cells start in one column. The cells before them line up where there are several."""
    count = max(map(len, rows)) - 1
    widths = [_column_width(row[column] for row in rows if len(row) > count) for column in range(count)]
    starts = [
        " ".join(map(padded, row[:-1], widths, strict=False)) if len(row) > count else " ".join(row[:-1])
        for row in rows
    ]
    start_width, end_width = _column_width(starts), _column_width(row[-1] for row in rows)
    return [
        f"{padded(start, start_width)} {padded(row[-1], end_width)}" for start, row in zip(starts, rows, strict=True)
    ]


def _column_width(cells: Iterable[str]) -> int:
    return max((width for width in map(display_width, cells) if width <= _WIDEST_ALIGNED), default=0)
