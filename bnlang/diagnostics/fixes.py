"""Edits that mend a fault, for an editor to offer."""

from collections.abc import Callable
from typing import NamedTuple

from bnlang.diagnostics.source import Source, Span
from bnlang.diagnostics.wording import Suggestion


class Fix(NamedTuple):
    """Put `replacement` in place of a span of the normalised source. An empty span is an insertion."""

    title: str
    span: Span
    replacement: str


def replacing(span: Span, replacement: str) -> Fix:
    return Fix(f"Write `{replacement.strip()}`", span, replacement)


def inserting(title: str, offset: int, text: str) -> Fix:
    return Fix(title, Span(offset, offset), text)


def suggested(source: Source, span: Span, help: str, spell: Callable[[str], str] | None = None) -> list[Fix]:
    """The fix that follows a suggestion. Without `spell` to quote names, only a plain one is offered."""
    if not isinstance(help, Suggestion):
        return []
    word, nearest, written = help.word, help.nearest, source.text[span.start : span.end]
    if not written.endswith('"'):
        # Of `bernouli(0.2)` or `Falt[t]`, only the part before the bracket is at fault.
        written = written.partition("(")[0].partition("[")[0].rstrip()
        index = word[len(written) :]
        if not (written and word.startswith(written) and nearest.endswith(index)):
            return []
        nearest = nearest.removesuffix(index)
    if nearest == written or not (spell or nearest.isidentifier()):
        return []
    return [replacing(Span(span.start, span.start + len(written)), spell(nearest) if spell else nearest)]
