"""Reports misplaced braces and mends them, so that one such slip does not spoil the statements around it."""

from typing import NamedTuple

from lark import Token

from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.fixes import Fix, inserting
from bnlang.syntax.builder import span_of
from bnlang.syntax.slips import report_hidden_code

_HEAD_ENDINGS = frozenset(
    {
        "NAME",
        "QUOTED",
        "NUMBER",
        "CLOSE_BRACKET",
        "CLOSE_PAREN",
        "OTHERWISE",
        "TABLE",
        "TREE",
        "RULES",
        "FIRST",
        "PRIOR",
    }
)
_TOP_LEVEL = frozenset({"MODEL", "PRIOR", "DOMAIN", "VARIABLE", "INPUT", "COUNTS", "DATA"})


def mend_braces(tokens: list[Token], reporter: Reporter) -> list[Token]:
    lacking = 0
    breaks: set[int] = set()
    for index, token in enumerate(tokens):
        if token.type == "OPEN_BRACE":
            lacking += 1
            if _is_below_its_head(tokens, index):
                breaks.add(index - 1)
        elif token.type == "CLOSE_BRACE" and lacking:
            lacking -= 1
    for index in breaks:
        help = "move it to the end of the line above"
        brace, head_end = span_of(tokens[index + 1]), span_of(tokens[index - 1]).end
        comment = reporter.source.text[head_end : brace.start].rstrip()
        fix = Fix("Move `{` up", Span(head_end, brace.end), " {" + comment)
        reporter.add("syntax", "a block opens on the same line as its head", brace, help, fixes=[fix])
    if breaks:
        tokens = [token for index, token in enumerate(tokens) if index not in breaks]
    return _close_blocks(tokens, lacking, reporter) if lacking else tokens


def _is_below_its_head(tokens: list[Token], index: int) -> bool:
    """Whether this `{` stands alone on its line, below one that could head a block."""
    is_alone = index > 1 and tokens[index - 1].type == tokens[index + 1].type == "_END"
    return is_alone and tokens[index - 2].type in _HEAD_ENDINGS


class _Open(NamedTuple):
    brace: Token
    indent: int
    is_flat: bool
    """Whether its lines are not indented, so that their indentation says nothing."""

    def ends_before(self, first: Token, second: Token) -> bool:
        """Whether the line that starts with these tokens seems to be outside the block."""
        indent = first.column or 0
        if first.type == "CLOSE_BRACE":
            return indent < self.indent
        is_declaration = first.type in _TOP_LEVEL and second.type in ("NAME", "QUOTED", "OPEN_BRACE")
        return indent < self.indent or (indent == self.indent and (is_declaration or not self.is_flat))


def _closing(block: _Open, last: Token, reporter: Reporter) -> Fix:
    """A `}` after the last token: on its line if the `{` is, and else on the next."""
    title, end = f"Add `}}` after line {last.line}", span_of(last).end
    if block.brace.line == last.line:
        return inserting(title, end, "}")
    place = reporter.source.place(span_of(last))
    return inserting(title, reporter.source.offset(place.line, len(place.text) + 1), "\n" + "}".rjust(block.indent))


def _close_blocks(tokens: list[Token], lacking: int, reporter: Reporter) -> list[Token]:
    """Report each `{` that has no `}` and supply one, at the place that the indentation suggests."""
    result: list[Token] = []
    opened: list[_Open] = []
    indent = 0
    last = tokens[0]

    def close() -> None:
        block = opened.pop()
        if not report_hidden_code(block.brace, result[-1], reporter):
            help, fix = f"add `}}` after line {last.line}", _closing(block, last, reporter)
            reporter.add("syntax", "this `{` is never closed", span_of(block.brace), help, fixes=[fix])
        result.insert(-1, Token.new_borrow_pos("CLOSE_BRACE", "}", result[-1]))

    for index, token in enumerate(tokens):
        if token.type != "_END" and (index == 0 or tokens[index - 1].value.endswith("\n")):
            indent = token.column or 0
            while lacking and opened and opened[-1].ends_before(token, tokens[index + 1]):
                close()
                lacking -= 1
        if token.type == "OPEN_BRACE":
            inside = next((tokens[at] for at in range(index + 1, len(tokens)) if tokens[at].type != "_END"), token)
            is_flat = inside.line != token.line and inside.column == indent
            opened.append(_Open(token, indent, is_flat))
        elif token.type == "CLOSE_BRACE" and opened:
            opened.pop()
        if token.type != "_END":
            last = token
        result.append(token)
    while opened:
        close()
    return result
