"""YAML text to values. Only the parser's events are used, so no tag builds an object and `no` stays a word."""

import re
from typing import Any

lazy import yaml

from bnlang.diagnostics import NOWHERE, Reporter, Span
from bnlang.formats.documents.values import Assembler, Fields, Items, Value, too_deep

MAX_ALIASED_VALUES = 200_000

_NULLS = ("null", "Null", "NULL", "~")
_PLAIN_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map"))}
_KNOWN_SLIPS = (
    (r"^ *\t", "indent with spaces, not tabs"),
    (r"^```", "remove the lines of Markdown's code fence"),
    (r"\xa0", "there is a no-break space here: type an ordinary one"),
)
_QUOTING_HELP = "check the indentation, and quote text that holds `: `, `,`, `?`, `*` or brackets"


def read_yaml(reporter: Reporter) -> Value:
    text = reporter.source.text
    if stray := yaml.reader.Reader.NON_PRINTABLE.search(text):
        help = "remove it, or write it as an escape in double quotes"
        raise reporter.fault("syntax", f"YAML does not allow the character {stray[0]!a}", Span(*stray.span()), help)
    try:
        roots = _assemble(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), reporter)
    except yaml.MarkedYAMLError as error:
        at, context = (Span(m.index, m.index + 1) if m else NOWHERE for m in (error.problem_mark, error.context_mark))
        if "nesting depth" in str(error.problem):
            # The C scanner looks ahead, and may reach a limit of its own first.
            raise too_deep(reporter, at) from None
        lines = "\n".join(reporter.source.place(span).text for span in (at, context) if span != NOWHERE)
        help = next((help for slip, help in _KNOWN_SLIPS if re.search(slip, lines, re.MULTILINE)), _QUOTING_HELP)
        related = [(context, error.context or "")] if context != at else []
        raise reporter.fault("syntax", f"this is not YAML: {error.problem}", at, help, related=related) from None
    # A `---` after the document opens an empty one.
    roots = [root for root in roots if root.span.start < root.span.end]
    if not roots:
        raise reporter.fault("bad-form", "the document is empty", NOWHERE, "start it with `bnlang: 1`")
    if len(roots) > 1:
        raise reporter.fault("bad-form", "a second document starts here", roots[1].span, "keep one spec in a file")
    return roots[0]


def _assemble(events: Any, reporter: Reporter) -> list[Value]:
    assembler = Assembler(reporter)
    anchors: dict[str | None, Value] = {}
    open_anchors: list[str | None] = []
    aliased = 0
    for event in events:
        span = Span(event.start_mark.index, event.end_mark.index)
        if getattr(event, "tag", None) not in _PLAIN_TAGS:
            help = "write plain lists, mappings and text; quote text that starts with `!`"
            raise reporter.fault("unsupported", f"a spec has no use for the tag `{event.tag}`", span, help)
        if isinstance(event, yaml.ScalarEvent):
            # `as: null` must not name a leaf, while `null` among states is a label.
            is_null = not event.style and (not event.value or (event.value in _NULLS and assembler.awaits_field_value))
            anchors[event.anchor] = assembler.scalar(None if is_null else event.value, span)
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            open_anchors.append(event.anchor)
            assembler.open(isinstance(event, yaml.MappingStartEvent), span)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchors[open_anchors.pop()] = assembler.close(span.end)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                help = f"put `&{event.anchor}` on a value that ends above this, or quote the text"
                raise reporter.fault("unknown-name", f"`*{event.anchor}` has no anchor before it", span, help)
            aliased += _size(anchors[event.anchor])
            if aliased > MAX_ALIASED_VALUES:
                message = f"aliases may repeat up to {MAX_ALIASED_VALUES:,} values in all"
                raise reporter.fault("too-large", message, span, "use a domain, a loop or several children in one CPD")
            assembler.repeat(anchors[event.anchor])
    return assembler.roots


def _size(value: Value) -> int:
    parts = value.values() if isinstance(value, Fields) else value if isinstance(value, Items) else ()
    return 1 + sum([_size(part) for part in parts])
