"""A document's values, each with its place, and the limits on them. A scalar is kept as the text that was written."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from bnlang.compiler.front import MAX_SPEC_BYTES
from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.record import AbandonedError
from bnlang.syntax.tokens import MAX_NESTING

MAX_DEPTH = 2 * MAX_NESTING + 10
"""A block of the language is a list of mappings."""
MAX_VALUES = 2_000_000
SHORTEN_IT = "use ranges, loops, trees or rules in place of long tables, and keep data in a data file"


class Text(str):
    span: Span


class Items(list[Any]):
    span: Span


class Fields(dict[str, Any]):
    """Its keys are `Text`."""

    span: Span


class Null:
    span: Span


type Value = Text | Items | Fields | Null


def too_deep(reporter: Reporter, span: Span) -> AbandonedError:
    message = f"this is nested more than {MAX_DEPTH} deep"
    return reporter.fault("too-large", message, span, "flatten it; nothing may contain itself")


class Assembler:
    """Builds the values from a reader's steps, and gives up as soon as a limit is passed."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._open: list[tuple[Items, bool]] = []
        """The values so far of each open collection, and whether it is a mapping."""
        self._values = self._characters = 0
        self.roots: list[Value] = []

    @property
    def awaits_field_value(self) -> bool:
        return bool(self._open) and self._open[-1][1] and len(self._open[-1][0]) % 2 == 1

    def scalar(self, text: str | None, span: Span) -> Value:
        if text and not text.isascii() and any("\ud800" <= char <= "\udfff" for char in text):
            help = "write the character itself, or both halves of its escape"
            raise self._reporter.fault("syntax", "this text holds half of a surrogate pair", span, help)
        self._spend(len(text or ""), span)
        return self._add(Null() if text is None else Text(text), span)

    def open(self, is_mapping: bool, span: Span) -> None:
        if len(self._open) == MAX_DEPTH:
            raise too_deep(self._reporter, span)
        self._spend(0, span)
        items = Items()
        items.span = span
        self._open.append((items, is_mapping))

    def close(self, end: int) -> Value:
        items, is_mapping = self._open.pop()
        return self._add(self._fields(items) if is_mapping else items, Span(items.span.start, end))

    def repeat(self, value: Value) -> None:
        """Add a copy of a value, which counts towards the limits like any other."""
        if isinstance(value, Text | Null):
            self.scalar(value if isinstance(value, Text) else None, value.span)
            return
        self.open(isinstance(value, Fields), value.span)
        parts: Iterable[Any] = chain(*value.items()) if isinstance(value, Fields) else value
        for part in parts:
            self.repeat(part)
        self.close(value.span.end)

    def _add(self, value: Value, span: Span) -> Value:
        value.span = span
        (self._open[-1][0] if self._open else self.roots).append(value)
        return value

    def _spend(self, characters: int, span: Span) -> None:
        self._values += 1
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_SPEC_BYTES:
            message = f"a document may hold up to {MAX_VALUES:,} values and {MAX_SPEC_BYTES:,} characters"
            raise self._reporter.fault("too-large", message, span, SHORTEN_IT)

    def _fields(self, items: Items) -> Fields:
        fields, inherited = Fields(), Fields()
        seen: dict[str, Span] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            bases = value if isinstance(value, Items) else [value]
            if not isinstance(key, Text):
                help = "put it in quotes: YAML gives `?`, `[` and `{` a meaning"
                self._reporter.add("syntax", "a key must be a word or a number", key.span, help)
            elif key in seen:
                related = [(seen[key], "first here")]
                self._reporter.add("duplicate", f"the key `{key}` appears twice", key.span, "keep one", related=related)
            elif key == "<<" and all(isinstance(base, Fields) for base in bases):
                seen[key] = key.span
                inherited.update(*base.items() for base in reversed(bases))
            else:
                seen[key] = key.span
                fields[key] = value
        fields.update((key, value) for key, value in inherited.items() if key not in seen)
        return fields
