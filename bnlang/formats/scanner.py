"""Reads the text formats that are made of words, quoted strings, brackets and comments."""

import re

from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.record import AbandonedError
from bnlang.syntax import tree
from bnlang.syntax.names import name_node, unquote

STRING = r'"[^"\n]*"'
ESCAPED_STRING = r'"(?:[^"\\]++|\\(?s:.))*+(?:"|\\?\Z)'
"""It may run over several lines. One that never ends takes the rest, so that the rest is not searched again."""
C_COMMENTS = r"//[^\n]*|/\*(?s:.*?)(?:\*/|(?P<unclosed>\Z))"

_SPACE = re.compile(r"\s*")
_WORD = re.compile(rf'{STRING}|[^\s,"]+|"')
_ITEM = re.compile(rf'{ESCAPED_STRING}|[^\s,"()]+|"')
_PHRASE = re.compile(r"[^\s,](?:[^,]*[^\s,])?")
_PUNCTUATION = frozenset('"(){}[]|,;')
_LONGEST_QUOTED = 40
_MOST_DIGITS = 18

Stretch = tuple[int, int]
"""A `Span` as a match gives it, for the places of which a file has a great many."""


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == '"' else word


def name_at(text: str, span: Span) -> tree.Name:
    return tree.Name(text, name_node(text).quoted, span=span)


class Scanner:
    """A cursor over a text whose comments are blanked out, so that every offset is still the source's."""

    def __init__(self, reporter: Reporter, comments: str, string: str = STRING, symbols: str = "") -> None:
        """Comments do not start inside a `string`. Like brackets, `symbols` are tokens by themselves."""
        self.reporter = reporter
        self.position = 0
        self._next_token = re.compile(rf'\s*+({string}|[^\s"(){{}}\[\]|,;{symbols}]+|\S)')
        text = reporter.source.text
        # Finding one character is far quicker than the pattern, and generated files seldom have comments.
        has_comments = comments != C_COMMENTS or "/" in text
        self.text = re.sub(f"{string}|{comments}", self._blanked, text) if has_comments else text

    def _blanked(self, match: re.Match[str]) -> str:
        if match.lastgroup == "unclosed":
            self.reporter.add("syntax", "this comment never ends", Span(*match.span()), "close it with `*/`")
        return match[0] if match[0][0] == '"' else re.sub(r"[^\n]+", lambda line: " " * len(line[0]), match[0])

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass over the pattern, if it comes next."""
        if found := pattern.match(self.text, self._next_start()):
            self.position = found.end()
        return found

    def matches(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """Pass over the pattern as often as it comes. It must itself allow the space before it."""
        matches, match, text, position = [], pattern.match, self.text, self.position
        while found := match(text, position):
            position = found.end()
            matches.append(found)
        self.position = position
        return matches

    def skip_to(self, pattern: re.Pattern[str]) -> None:
        found = pattern.search(self.text, self.position)
        self.position = found.start() if found else len(self.text)

    def _next_start(self) -> int:
        space = _SPACE.match(self.text, self.position)
        return space.end() if space else self.position

    def peek(self) -> str:
        """The next token, or nothing at the end."""
        found = self._next_token.match(self.text, self.position)
        return found[1] if found else ""

    def take(self) -> Span:
        """Pass over the next token."""
        found = self._next_token.match(self.text, self.position)
        if not found:
            return Span(self.position, self.position)
        self.position = found.end()
        return Span(*found.span(1))

    def accept(self, token: str) -> bool:
        """Pass over this keyword or symbol, in any letter case, if it comes next."""
        found = self._next_token.match(self.text, self.position)
        if not found or found[1].lower() != token:
            return False
        self.position = found.end()
        return True

    def expect(self, token: str, help: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"`{token}`", help)

    def unexpected(self, wanted: str, help: str) -> AbandonedError:
        token, start = self.peek(), self._next_start()
        found = f"`{token[:_LONGEST_QUOTED]}`" if token else "the end of the file"
        span = Span(start, start + len(token)) if token else Span(max(0, self.position - 1), self.position)
        return self.reporter.fault("syntax", f"expected {wanted}, found {found}", span, help)

    def name(self, help: str) -> tree.Name:
        token = self.peek()
        if not token or token in _PUNCTUATION:
            raise self.unexpected("a name", help)
        return name_at(_unquoted(token), self.take())

    def count(self, wanted: str, help: str) -> tuple[int, Span]:
        token = self.peek()
        if not token.isdecimal() or len(token) > _MOST_DIGITS:
            raise self.unexpected(wanted, help)
        return int(token), self.take()

    def items(self, stretch: Stretch) -> list[tree.Name]:
        """The words and strings of a list, however it is nested in round brackets."""
        found = _ITEM.finditer(self.text, *stretch)
        return [
            tree.Name(unquote(item[0]) if item[0][0] == '"' else item[0], span=Span(*item.span())) for item in found
        ]

    def words(self, stretch: Stretch, pattern: re.Pattern[str] = _WORD) -> list[tree.Name]:
        """The items of a list that has commas, spaces or both between them."""
        found = pattern.finditer(self.text, *stretch)
        return [tree.Name(_unquoted(word[0]), span=Span(*word.span())) for word in found]

    def labels(self, stretch: Stretch, count: int) -> list[tree.Name]:
        """Like `words`, but where the commas alone give so many items, an item may hold spaces with no quotes."""
        text = self.text[stretch[0] : stretch[1]]
        return self.words(stretch, _PHRASE if '"' not in text and text.count(",") == count - 1 else _WORD)
