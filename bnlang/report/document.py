"""A report as a list of blocks, and its rendering as terminal text or HTML. Text in blocks is never markup."""

from collections.abc import Iterable, Sequence
from html import escape
from textwrap import fill
from typing import NamedTuple

from bnlang.diagnostics.wording import display_width, padded, printable

FORMAT_VERSION = 1
"""Of every JSON result."""
_LINE_WIDTH = 100
_WIDEST_ALIGNED = 60


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    alignment: str
    """`<` or `>` for each column."""


type Block = Heading | Paragraph | Table


def to_terminal(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append(_terminal_table(block) + "\n\n")
        elif isinstance(block, Heading):
            parts.append(printable(block.text) + "\n")
        else:
            parts.append(
                fill(printable(block.text), _LINE_WIDTH, break_long_words=False, break_on_hyphens=False) + "\n\n"
            )
    return "".join(parts).rstrip("\n")


def _terminal_table(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [min(_WIDEST_ALIGNED, max(map(display_width, column))) for column in zip(*rows, strict=True)]

    def cell(text: str, width: int, side: str) -> str:
        return padded(text, width) if side == "<" else " " * (width - display_width(text)) + text

    return "\n".join(("  " + "  ".join(map(cell, row, widths, table.alignment, strict=False))).rstrip() for row in rows)


def html_text(text: str) -> str:
    return escape(printable(text))


def to_html(blocks: Iterable[Block], picture: str = "") -> str:
    """A fragment for a notebook. The picture is markup, and comes first."""
    parts = [picture]
    for block in blocks:
        if isinstance(block, Table):
            body = "".join(_html_row(row, block.alignment, "td") for row in block.rows)
            parts.append(
                f"<table><thead>{_html_row(block.header, block.alignment, 'th')}</thead><tbody>{body}</tbody></table>"
            )
        else:
            tag = "h4" if isinstance(block, Heading) else "p"
            parts.append(f"<{tag}>{html_text(block.text)}</{tag}>")
    # The classes stop a notebook from reading `$...$` in a name as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"


def _html_row(cells: Sequence[str], alignment: str, tag: str) -> str:
    sides = ("left" if side == "<" else "right" for side in alignment)
    pairs = zip(map(html_text, cells), sides, strict=True)
    return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for cell, side in pairs) + "</tr>"
