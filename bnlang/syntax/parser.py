"""Drives the Lark parser, and carries on after a syntax error so that one run reports them all."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedToken

from bnlang.diagnostics import Reporter
from bnlang.diagnostics.fixes import suggested
from bnlang.syntax import tree
from bnlang.syntax.builder import Builder, span_of
from bnlang.syntax.mends import mends
from bnlang.syntax.slips import STATEMENTS, Slip, explain, report_hidden_code
from bnlang.syntax.tokens import Tokens, allow_deep_nesting, gather, prepare

MAX_SYNTAX_ERRORS = 50

_STATEMENT_KEYWORDS = frozenset(map(str.upper, STATEMENTS))
_FORM_KEYWORDS = frozenset({"TABLE", "TREE", "RULES", "FIRST", "ORDERED"})
_SOFT_KEYWORDS = _STATEMENT_KEYWORDS | _FORM_KEYWORDS | {"_EXTENDS", "_OF", "_PER", "_AS", "_WORTH", "_IS", "MISSING"}
_BLOCK_KEYWORDS = frozenset({"MODEL", "TABLE", "RULES", "TREE", "PRIOR", "COUNTS"})
_AFTER_CHILD = frozenset({"BAR", "TILDE", "COMMA", "EQUALS", "OPEN_BRACKET", "_END", "CLOSE_BRACE"})


def grammar_text() -> str:
    return (files("bnlang.grammar") / "bn.lark").read_text(encoding="utf-8")


@cache
def _lark() -> Lark:
    # Lark's default cache is in the shared temporary folder, where another user could plant a file.
    cache_file: str | bool = False
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bnlang"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache_file = str(folder / "parser-tables")
    return Lark(grammar_text(), parser="lalr", lexer="basic", transformer=Builder(), cache=cache_file)


def tokenise(reporter: Reporter) -> Tokens:
    # `Lark.lex` would build its scanner afresh for each text.
    lexer: Any = _lark().parse_interactive(reporter.source.text + "\n").lexer_thread
    return prepare(gather(lexer.lex(None), reporter), reporter)


def parse(reporter: Reporter) -> tree.File:
    """The tree of the reporter's source. A statement with a syntax error is reported and becomes `Broken`."""
    allow_deep_nesting()
    tokens = tokenise(reporter)
    file = _Driver(tokens, reporter).run()
    return replace(file, comments=tokens.comments, blank_lines=tokens.blank_lines)


class _Driver:
    def __init__(self, tokens: Tokens, reporter: Reporter) -> None:
        self._items, self._closers = tokens.items, tokens.closers
        self._reporter = reporter
        self._parser: Any = _lark().parse_interactive("")
        self._state = self._parser.parser_state
        self._actions = self._state.parse_conf.states
        self._depths = {0: len(self._state.state_stack)}
        """For each token at which a statement could start, the depth of the parser's stack there."""
        self._blocks: list[int] = []
        """The braces that the parser took to open blocks."""
        self._errors = 0

    def run(self) -> tree.File:
        items, feed = self._items, self._state.feed_token
        index = 0
        while index < len(items):
            token = items[index]
            kind = token.type
            if kind in _SOFT_KEYWORDS and not self._is_keyword(index):
                token.type = "NAME"
            if kind == "BROKEN":
                index = self._recover(index)
                continue
            try:
                feed(token)
            except UnexpectedToken:
                index = self._recover(index)
                continue
            index += 1
            if kind in ("_END", "OPEN_BRACE") and self._may_take("BROKEN"):
                self._depths[index] = len(self._state.state_stack)
                self._blocks += [index - 1] * (kind == "OPEN_BRACE")
        file: tree.File = feed(Token.new_borrow_pos("$END", "", items[-1]), is_end=True)
        return file

    def _may_take(self, kind: str) -> bool:
        return kind in self._actions[self._state.position]

    def _is_keyword(self, index: int) -> bool:
        kind = self._items[index].type
        if not self._may_take(kind):
            return False
        return kind not in _STATEMENT_KEYWORDS or self._items[index + 1].type not in _AFTER_CHILD

    def _recover(self, index: int) -> int:
        """Report the error, put `Broken` in place of its statement, and return the index to go on from."""
        items, closers = self._items, self._closers
        enclosing = [opener for opener in self._blocks if index <= closers.get(opener, -1)]
        start, end = self._statement_around(index, enclosing[-1] if enclosing else -1)
        if not report_hidden_code(items[start], items[index], self._reporter):
            self._report(start, index, end, self._kind_of(enclosing))
        self._errors += 1
        if self._errors == MAX_SYNTAX_ERRORS:
            message = f"stopped after {MAX_SYNTAX_ERRORS} syntax errors"
            help = "correct those so far, and check that this is a spec"
            raise self._reporter.fault("too-large", message, span_of(items[end]), help)
        depth = self._depths[start]
        del self._state.state_stack[depth:], self._state.value_stack[depth - 1 :]
        words = tuple(token.value.strip('"') for token in items[start:end])
        broken = Token("BROKEN", words, span_of(items[start]).start, end_pos=span_of(items[max(start, end - 1)]).end)
        self._state.feed_token(broken)
        return end

    def _report(self, start: int, index: int, end: int, block: str) -> None:
        items, closers, source = self._items, self._closers, self._reporter.source
        unclosed = [items[at] for at in range(start, index) if items[at].type.startswith("OPEN") and at not in closers]
        slip = Slip(block, items[start:index], items[index], items[index + 1 : end], self._parser.accepts(), unclosed)
        message, span, help = explain(slip)
        fixes = mends(source, span_of(slip.token).start, block) or suggested(source, span_of(items[start]), help)
        self._reporter.add("syntax", message, span, str(help), fixes=fixes)

    def _statement_around(self, index: int, opener: int) -> tuple[int, int]:
        """The first token of the statement that holds this token, and the token that ends it."""
        last = self._closers.get(opener, len(self._items) - 1)
        start = end = opener + 1
        while end < last and (self._items[end].type != "_END" or end < index):
            if self._items[end].type == "_END":
                start = end + 1
            end = self._closers.get(end, end) + 1
        return start, end

    def _kind_of(self, enclosing: list[int]) -> str:
        """The keyword of the innermost block that has one. A level of a tree has none, and a loop changes nothing."""
        for opener in reversed(enclosing):
            for index in reversed(range(opener)):
                if self._items[index].type in _BLOCK_KEYWORDS:
                    return str(self._items[index].value)
                if index in self._depths:
                    break
        return "top"
