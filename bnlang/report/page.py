"""A full report as sections of parts, and its rendering as one HTML page or as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bnlang.diagnostics.wording import printable
from bnlang.report.document import Block, Heading, Paragraph, Table, html_text

_POWER = re.compile(r"(?<![\w.])10\^(-?\d+(?:\.\d+)?(?:e\+\d+)?)")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=](?!\d)", re.IGNORECASE)


class Panel(NamedTuple):
    title: str
    svg: str
    """Markup, in which all of the user's text is already escaped."""
    notes: Sequence[str] = ()


class Figure(NamedTuple):
    kind: str
    """`graphs`, `graphs broad`, `wide`, `charts` or `densities`, which sets the panels' size."""
    panels: Sequence[Panel]
    caption: str
    numbers: Table | None = None
    """The same content where there are no pictures."""


class Bars(NamedTuple):
    """A table with a bar beside each row, from -1 to 1."""

    table: Table
    lengths: Sequence[float]


class Fold(NamedTuple):
    """Parts that a reader opens on request."""

    summary: str
    parts: Sequence[Block | Figure]


type Part = Block | Figure | Bars | Fold


class Section(NamedTuple):
    anchor: str
    title: str
    parts: Sequence[Part]


class Page(NamedTuple):
    title: str
    subtitle: str
    headline: str
    cautions: Sequence[str]
    has_winner: bool
    sections: Sequence[Section]


def _typeset(text: str) -> Markup:
    return Markup(_POWER.sub(lambda power: f"10<sup>{power[1].replace('-', '−')}</sup>", html_text(text)))


def to_html_page(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("bnlang.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(typeset=_typeset, printable=printable, kind=lambda part: type(part).__name__)
    return environment.get_template("report.html").render(page=page)


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _markdown(parts: Iterable[Part]) -> Iterator[str]:
    for part in parts:
        match part:
            case Heading():
                yield f"### {_escaped(part.text)}"
            case Paragraph():
                yield _escaped(part.text)
            case Table():
                header, *rows = (list(map(_escaped, row)) for row in (part.header, *part.rows))
                rule = [":--" if side == "<" else "--:" for side in part.alignment]
                yield "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
            case Bars():
                yield from _markdown([part.table])
            case Figure():
                yield from _markdown([part.numbers] if part.numbers else [])
            case Fold():
                if inner := list(_markdown(part.parts)):
                    yield from (f"### {_escaped(part.summary)}", *inner)


def to_markdown(page: Page) -> str:
    lines = [f"# {_escaped(page.title)}", _escaped(page.subtitle), f"**{_escaped(page.headline)}**"]
    lines += map(_escaped, page.cautions)
    for section in page.sections:
        lines += [f"## {section.title}", *_markdown(section.parts)]
    return "\n\n".join(lines) + "\n"
