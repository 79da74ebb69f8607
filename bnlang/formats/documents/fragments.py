"""What a document's strings mean. Each is parsed alone, so that none can reach into the statements around it."""

import re
from functools import lru_cache
from typing import NamedTuple

from bnlang.diagnostics import Error, Reporter, Source, Span
from bnlang.syntax import tree
from bnlang.syntax.names import label_node, name_node
from bnlang.syntax.parser import parse

_MAY_BE_REFERENCE = re.compile(r'[\w.]+\[.+\]|".*["\]]')
_BEFORE_CONDITION, _AFTER_CONDITION = "x ~ rules { ", " -> ?\n}"
_BEFORE_FORMULA, _AFTER_FORMULA = "x ~ rules { otherwise -> ", "\n}"


class Flaw(NamedTuple):
    code: str
    message: str
    span: Span
    """Within the string."""
    help: str


def reference_node(text: str, is_label: bool = False) -> tree.Expression:
    """A string is a name as it stands, unless all of it is an indexed or a quoted name."""
    if _MAY_BE_REFERENCE.fullmatch(text) and isinstance(node := parsed(text), tree.Name | tree.Indexed):
        return node
    return label_node(text) if is_label else name_node(text)


@lru_cache(maxsize=1024)
def parsed(text: str, is_condition: bool = False) -> tree.Expression | Flaw:
    """A line's one formula, or the first of its tests. The text holds no line end and no space at its ends."""
    before, after = (_BEFORE_CONDITION, _AFTER_CONDITION) if is_condition else (_BEFORE_FORMULA, _AFTER_FORMULA)
    noun = "condition" if is_condition else "expression"
    reporter = Reporter(Source("", before + text + after))
    try:
        with reporter.raising():
            statement = parse(reporter).statements[0]
    except Error as error:
        return _flaw(error, text, len(before), noun)
    assert isinstance(statement, tree.Cpd)
    assert isinstance(statement.form, tree.Block)
    nodes: tuple[tree.Expression, ...] = ()
    if statement.form.lines and isinstance(line := statement.form.lines[0], tree.Line):
        nodes = line.guard if is_condition or not isinstance(line.result, tree.Outcome) else (line.result.leaf,)
    end = nodes[-1].span.end - len(before) if nodes and nodes[0].span.start == len(before) else 0
    if nodes and end == len(text):
        return nodes[0]
    rest = text[end:].lstrip()
    help = "give `per` and `as` as keys of their own" if re.match(r"(per|as)\b", rest) else "remove the rest"
    return Flaw("syntax", f"a string holds one {noun} and nothing else", Span(len(text) - len(rest), len(text)), help)


def _flaw(error: Error, text: str, offset: int, noun: str) -> Flaw:
    """The parser's first fault, in words that do not speak of the statement around the string."""
    fault = error.diagnostics[0]
    place = fault.place
    start = place.column - 1 - offset if place and place.line == 1 else len(text)
    general_help = "write it as in a `.bn` file, with `and` between tests and double quotes around names with symbols"
    if not place or not 0 <= start < len(text):
        help = "finish it; inside YAML's `{ }` or `[ ]`, quote text that holds a comma"
        return Flaw("syntax", f"this {noun} is incomplete", Span(0, len(text)), help)
    span = Span(start, min(start + place.width, len(text)))
    message = f"unexpected `{text[start : span.end]}` in this {noun}" if "found" in fault.message else fault.message
    return Flaw(fault.code, message, span, general_help if "->" in fault.help or "`~" in fault.help else fault.help)
