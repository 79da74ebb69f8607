"""Source text, and places in it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class Span(NamedTuple):
    """The characters from `start` up to `end`."""

    start: int
    end: int


NOWHERE = Span(-1, -1)


class Place(NamedTuple):
    """A marked stretch of one line. Lines and columns count from 1."""

    line: int
    column: int
    width: int
    text: str


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    def normalised(self) -> Source:
        """As the parser reads it: with no byte-order mark, and with line feeds for line ends."""
        return Source(self.name, self.text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))

    @property
    def line_end(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column - 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def place(self, span: Span) -> Place:
        line = self.line_of(span.start)
        start = self._line_starts[line - 1]
        end = self._line_starts[line] - 1 if line < len(self._line_starts) else len(self.text)
        return Place(line, span.start - start + 1, max(1, min(span.end, end) - span.start), self.text[start:end])
