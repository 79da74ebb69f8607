"""What may be written at the cursor. It works from tokens, since a statement that is being typed rarely parses."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Literal, NamedTuple

from lark import Token

from bnlang.compiler.distributions import USAGE as PRIORS
from bnlang.compiler.priors import PRIOR_TARGETS
from bnlang.diagnostics import Reporter, Source, Span
from bnlang.diagnostics.record import AbandonedError
from bnlang.leaves.families import FAMILIES
from bnlang.lsp.symbols import Symbols
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.builder import span_of
from bnlang.syntax.parser import parse, tokenise
from bnlang.syntax.printer import label_text, name_text
from bnlang.syntax.slips import STATEMENTS
from bnlang.syntax.tokens import opens_set

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"?|#.*|[\w.]+')
_BLOCKS = ("table", "tree", "rules", "rules first")
_DECLARING = ("VARIABLE", "INPUT", "LATENT", "DOMAIN")


class Offer(NamedTuple):
    text: str
    kind: Literal["variable", "state", "keyword", "form", "name"]
    detail: str = ""


def completions(symbols: Symbols, offset: int) -> tuple[Span, list[Offer]]:
    """The word to replace, and what to put there."""
    place = symbols.source.place(Span(offset, offset))
    start, span = offset - place.column + 1, Span(offset, offset)
    for word in _WORD.finditer(place.text):
        if word.start() < offset - start <= word.end():
            is_closed = len(word[0]) > 1 and word[0][0] == word[0][-1] == '"'
            span = Span(start + word.start(), start + word.end() if is_closed else offset)
            if word[0].startswith("#"):
                return span, []
    with suppress(AbandonedError):
        return span, _Cursor(symbols, span.start).offers()
    return span, []


class _Cursor:
    def __init__(self, symbols: Symbols, offset: int) -> None:
        self._symbols = symbols
        self._heads: list[list[Token]] = []
        """The head of each block around the cursor, outermost first."""
        self._line: list[Token] = []
        """The cursor's statement, so far."""
        text = symbols.source.text
        # A word at the cursor holds open a block that has no `}` yet.
        tokens = tokenise(Reporter(Source("", f"{text[:offset]}_ {text[offset:]}"))).items
        are_sets: list[bool] = []
        for index, token in enumerate(tokens):
            if span_of(token).start >= offset:
                break
            if token.type == "OPEN_BRACE":
                are_sets.append(opens_set(tokens, index))
                if not are_sets[-1]:
                    self._heads, self._line = [*self._heads, self._line], []
                    continue
            if token.type == "CLOSE_BRACE" and are_sets and not are_sets.pop():
                self._line = self._heads.pop()
            self._line.append(token)
            if token.type == "_END":
                self._line = []

    def offers(self) -> list[Offer]:
        kinds = [token.type for token in self._line]
        last, block = kinds[-1] if kinds else "", self._block()
        if kinds and kinds[0] in _DECLARING and "EQUALS" not in kinds:
            domains = _offers(map(name_text, self._symbols.declared("domain")), "name")
            return domains + _offers(("bool", "real", "ordered"), "keyword") if last == "COLON" else []
        if kinds[:1] == ["MODEL"]:
            return _offers(map(name_text, self._symbols.declared("model")), "name") if last == "_EXTENDS" else []
        if last == "TILDE":
            return _offers(PRIORS if block == "PRIOR" else (*_BLOCKS, *FAMILIES, "?"), "form")
        if last == "ARROW":
            return [] if block == "COUNTS" else _offers(("?", *FAMILIES), "form")
        if tested := self._tested(kinds):
            return _states(tested)
        if block in ("TABLE", "COUNTS") and "ARROW" not in kinds:
            column = _outside_sets(kinds).count("COMMA")
            catch_all = _offers(["otherwise"] * (block == "TABLE" and not kinds), "keyword")
            return _states(self._parents()[column : column + 1]) + catch_all
        is_in_form = block in ("TABLE", "TREE", "RULES") or "TILDE" in kinds
        variables = (self._parents() if is_in_form else []) or self._symbols.variables.values()
        keywords = PRIOR_TARGETS if block == "PRIOR" else ("otherwise",) if is_in_form else STATEMENTS
        named = [Offer(name_text(variable.name), "variable", variable.description) for variable in variables]
        return named + _offers(() if kinds else keywords, "keyword")

    def _block(self) -> str:
        """The keyword of the innermost table, tree, rules, prior or counts."""
        for head in reversed(self._heads):
            kinds = [token.type for token in head]
            if "TILDE" in kinds[:-1]:
                return kinds[kinds.index("TILDE") + 1]
            if kinds[:1] in (["PRIOR"], ["COUNTS"]):
                return kinds[0]
        return ""

    def _parents(self) -> list[Variable]:
        """Of the CPD around the cursor, or the columns of the counts."""
        for head in (*self._heads, self._line):
            kinds = [token.type for token in head]
            if kinds[:1] == ["COUNTS"]:
                return self._listed(head[1:])
            if "TILDE" in kinds and "BAR" in kinds:
                return self._listed(head[kinds.index("BAR") + 1 : kinds.index("TILDE")])
        return []

    def _tested(self, kinds: list[str]) -> list[Variable]:
        """The variable of a test that awaits a state: `A = `, `A < ` or `A not in {a, `."""
        outer = _outside_sets(kinds)
        if outer[-1:] in (["EQUALS"], ["COMPARE"]):
            end = len(kinds) - 1
        elif outer[-2:] == ["_IN", "OPEN_BRACE"]:
            end = len(kinds) - kinds[::-1].index("_IN") - 1 - (outer[-3:-2] == ["NOT"])
        else:
            return []
        start = end - 1
        if kinds[start] == "CLOSE_BRACKET" and "OPEN_BRACKET" in kinds[:end]:
            start = max(at for at in range(end) if kinds[at] == "OPEN_BRACKET") - 1
        return self._listed(self._line[start:end])[:1]

    def _listed(self, tokens: Sequence[Token]) -> list[Variable]:
        text = " ".join(token.value for token in tokens)
        statements = parse(Reporter(Source("", text))).statements
        children = (*each.children for each in statements if isinstance(each, tree.Cpd))
        return [*self._symbols.variables_of(child.name) for child in children]


def _outside_sets(kinds: list[str]) -> list[str]:
    """The tokens without whatever stands inside braces."""
    depths = accumulate((kind == "OPEN_BRACE") - (kind == "CLOSE_BRACE") for kind in kinds)
    return [kind for kind, depth in zip(kinds, depths, strict=True) if depth <= (kind == "OPEN_BRACE")]


def _states(variables: Iterable[Variable]) -> list[Offer]:
    return [Offer(label_text(state), "state", variable.name) for variable in variables for state in variable.states]


def _offers(texts: Iterable[str], kind: Literal["keyword", "form", "name"]) -> list[Offer]:
    return [Offer(text, kind) for text in texts]
