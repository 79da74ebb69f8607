"""`.bn` text that remembers the place in a document that each piece came from."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bnlang.diagnostics import Reporter, Source, Span
from bnlang.diagnostics.source import Place
from bnlang.formats.documents.fragments import Flaw, parsed, reference_node
from bnlang.formats.documents.values import Text, Value
from bnlang.syntax import tree
from bnlang.syntax.names import label_number, quote
from bnlang.syntax.printer import text_of

_LINE_ENDS = str.maketrans("\r\n", "  ")


@dataclass(frozen=True, eq=False)
class Translated(Source):
    """Its text and spans are those of the translation, and its lines and places are those of the document."""

    document: Source
    starts: list[int]
    origins: list[Span]
    """For the piece at each start. One that is as long as its origin matches it character by character."""

    def _origin(self, offset: int) -> Span:
        index = max(0, bisect_right(self.starts, offset) - 1)
        start, origin = self.starts[index], self.origins[index]
        end = self.starts[index + 1] if index + 1 < len(self.starts) else len(self.text)
        at = origin.start + offset - start
        return Span(at, at + 1) if self.text[start:end] == self.document.text[origin.start : origin.end] else origin

    def line_of(self, offset: int) -> int:
        return self.document.line_of(self._origin(offset).start)

    def place(self, span: Span) -> Place:
        first, last = self._origin(span.start), self._origin(max(span.start, span.end - 1))
        return self.document.place(Span(first.start, max(first.end, last.end)))


class Transcript:
    """Writes the pieces of a translation. Text from the document gets in only through the methods that check it."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._pieces: list[str] = []
        self._starts: list[int] = []
        self._origins: list[Span] = []
        self._length = 0

    def source(self) -> Translated:
        document = self.reporter.source
        return Translated(document.name, "".join(self._pieces), document, self._starts, self._origins)

    def put(self, text: str, origin: Value | Span | None = None) -> None:
        """Text with no origin takes that of the piece before it."""
        self._starts.append(self._length)
        self._origins.append(
            origin if isinstance(origin, Span) else self._origins[-1] if origin is None else origin.span
        )
        self._pieces.append(text)
        self._length += len(text)

    def each(self, write: Callable[[Any], object], items: Iterable[Any]) -> None:
        for index, item in enumerate(items):
            if index:
                self.put(", ")
            write(item)

    def name(self, text: Text) -> None:
        self.put(text_of(reference_node(text)), text)

    def title(self, text: Text) -> None:
        """The name of a domain, model, prior or index, where brackets have no meaning."""
        node = reference_node(text)
        self.put(text_of(node) if isinstance(node, tree.Name) and text != "ordered" else quote(text), text)

    def label(self, text: Text) -> None:
        self.put(text_of(reference_node(text, is_label=True)), text)

    def formula(self, value: Text, is_condition: bool = False) -> None:
        if label_number(value) is not None:
            self.put(value, value)
            return
        text = value.strip().translate(_LINE_ENDS)
        origin = self._find(text, value.span)
        if isinstance(flaw := parsed(text, is_condition), Flaw):
            span = Span(origin.start + flaw.span.start, origin.start + flaw.span.end) if origin else value.span
            self.reporter.add(flaw.code, flaw.message, span, flaw.help)
        else:
            self.put(text, origin or value)

    def atom(self, value: Text) -> None:
        """A formula in a place where operators need brackets."""
        is_bare = isinstance(parsed(value.strip().translate(_LINE_ENDS)), tree.Group | tree.Call | tree.Prefix)
        self.put("" if is_bare else "(", value)
        self.formula(value)
        self.put("" if is_bare else ")", value)

    def _find(self, text: str, span: Span) -> Span | None:
        """Where the text stands as it is. Escapes and folded lines leave only the place of the whole string."""
        start = self.reporter.source.text.find(text, *span)
        return Span(start, start + len(text)) if start >= 0 else None
