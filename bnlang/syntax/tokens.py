"""Prepares the lexer's tokens for the parser: pairs brackets, and drops line ends at which a statement runs on."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from lark import Token

from bnlang.diagnostics import Reporter, Span
from bnlang.syntax import tree
from bnlang.syntax.builder import span_of
from bnlang.syntax.repairs import mend_braces

MAX_NESTING = 100
MAX_EXPRESSION_NESTING = 30
"""Each bracket can hold nine levels of the tree, and deep nodes cannot be hashed or compared."""

_CLOSER_OF = {"OPEN_BRACE": "CLOSE_BRACE", "OPEN_PAREN": "CLOSE_PAREN", "OPEN_BRACKET": "CLOSE_BRACKET"}
_CLOSERS = frozenset(_CLOSER_OF.values())
_RUNS_ON = {
    *("COMMA", "ARROW", "TILDE", "BAR", "COLON", "DOTS", "EQUALS", "COMPARE"),
    *("PLUS", "MINUS", "STAR", "SLASH", "AND", "OR", "XOR", "NOT", "_IN"),
}
_ENDS_NEGATION = frozenset({"AND", "OR", "XOR", "COMMA", "ARROW", "TILDE", "COLON"})
_BEFORE_SET = _RUNS_ON | {"_END", *_CLOSER_OF}


def allow_deep_nesting() -> None:
    """Trees are walked recursively for as long as a model lives, deeper than Python allows by default."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 42 * MAX_NESTING))


@dataclass(frozen=True)
class Tokens:
    items: list[Token]
    """The tokens. The last is a line end."""
    closers: dict[int, int]
    """The index of each opening bracket's partner. A bracket that is never closed has no entry."""
    comments: tuple[tree.Comment, ...]
    blank_lines: tuple[int, ...]


def gather(stream: Iterable[Token], reporter: Reporter) -> list[Token]:
    """All the tokens, unless so many brackets are open that no repair could help. Lexing the rest would be slow."""
    tokens: list[Token] = []
    opened: list[Token] = []
    for token in stream:
        tokens.append(token)
        if token.type in _CLOSER_OF:
            opened.append(token)
            if len(opened) > 10 * MAX_NESTING:
                raise _too_deep(opened[MAX_NESTING], reporter)
        elif opened and token.type in _CLOSERS:
            opened.pop()
    return tokens


def _too_deep(token: Token, reporter: Reporter) -> Exception:
    message = f"this is nested more than {MAX_NESTING} deep"
    return reporter.fault("too-large", message, span_of(token), "close the brackets above, or flatten them")


def prepare(lexed: list[Token], reporter: Reporter) -> Tokens:
    tokens = mend_braces(lexed, reporter)
    closers, blocks = _pair(tokens, reporter)
    _check_expression_depth(tokens, closers, blocks, reporter)
    kept: list[Token] = []
    comments, blank_lines = [], []
    new_index: dict[int, int] = {}
    partners = set(closers.values())
    inline_until = -1
    previous = "_END"
    line_is_empty = True
    for index, token in enumerate(tokens):
        kind = token.type
        if kind == "_END" and token.value != ";":
            start = span_of(token).start
            if text := token.value.rstrip():
                comments.append(tree.Comment(text, Span(start, start + len(text)), trailing=not line_is_empty))
            elif line_is_empty:
                blank_lines.append(start)
            line_is_empty = True
            if (index < inline_until or previous in _RUNS_ON) and index < len(tokens) - 1:
                continue
        else:
            line_is_empty = False
            if kind in _CLOSER_OF or index in partners:
                new_index[index] = len(kept)
                if index not in blocks:
                    inline_until = max(inline_until, closers.get(index, -1))
        kept.append(token)
        previous = kind
    kept_closers = {new_index[opener]: new_index[closer] for opener, closer in closers.items()}
    return Tokens(kept, kept_closers, tuple(comments), tuple(blank_lines))


def _pair(tokens: list[Token], reporter: Reporter) -> tuple[dict[int, int], set[int]]:
    closers: dict[int, int] = {}
    blocks: set[int] = set()
    open_indices: list[int] = []
    for index, token in enumerate(tokens):
        kind = token.type
        if kind in _CLOSER_OF:
            if kind == "OPEN_BRACE" and not opens_set(tokens, index):
                blocks.add(index)
            open_indices.append(index)
            if len(open_indices) > MAX_NESTING:
                raise _too_deep(token, reporter)
        elif kind in _CLOSERS:
            # A closing bracket of an outer pair ends the inner ones that were left open, but never a block.
            for depth in reversed(range(len(open_indices))):
                opener = open_indices[depth]
                if _CLOSER_OF[tokens[opener].type] == kind:
                    closers[opener] = index
                    del open_indices[depth:]
                    break
                if opener in blocks:
                    break
    return closers, blocks


def _check_expression_depth(tokens: list[Token], closers: dict[int, int], blocks: set[int], reporter: Reporter) -> None:
    """Brackets, `not` and signs each count as a level."""
    outer: dict[int, tuple[int, int]] = {}
    depth = nots = signs = 0
    previous = ""
    for index, token in enumerate(tokens):
        kind = token.type
        if kind == "_END":
            continue
        if kind == "NOT":
            nots = nots + 1 if previous == "NOT" else max(nots, 1)
        elif kind in _ENDS_NEGATION or index in blocks:
            nots = 0
        elif index in closers:
            outer[closers[index]] = depth, nots
            depth, nots = depth + nots + signs + 1, 0
        elif index in outer:
            depth, nots = outer.pop(index)
        signs = signs + 1 if kind == "MINUS" else 0
        if depth + nots + signs > MAX_EXPRESSION_NESTING:
            message = f"this expression is nested more than {MAX_EXPRESSION_NESTING} deep"
            raise reporter.fault(
                "too-large", message, span_of(token), "give part of it its own variable with `exactly`"
            )
        previous = kind


def opens_set(tokens: list[Token], index: int) -> bool:
    """Whether the `{` here opens a set, as opposed to a block."""
    previous = tokens[index - 1].type
    if previous != "ORDERED":
        return previous in _BEFORE_SET
    # `ordered` is also a plain name or state, and may end the head of a block.
    earlier = (tokens[at].type for at in reversed(range(index - 1)) if tokens[at].type != "_END")
    head = list(islice(earlier, 3))
    return head[:1] == ["COLON"] or head[::2] == ["EQUALS", "DOMAIN"]
