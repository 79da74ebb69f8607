"""XML as a tree of elements that know where they stand."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from bnlang.diagnostics import Reporter, Span
from bnlang.formats.scanner import Scanner, name_at
from bnlang.syntax import tree

MAX_DEPTH = 100

# JavaBayes writes this line in capitals, which XML forbids, and the encoding that it names is already dealt with.
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*>", re.IGNORECASE | re.ASCII)
_START_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*"|'[^']*')*+>""")
_BETWEEN_NUMBERS = r"<!--(?s:.*?)(?:-->|\Z)|<!\[CDATA\[|\]\]>|&#(?:x0*[9aAdD]|9|1[03]);"
_NO_STRINGS = "(?!)"


@dataclass
class Element:
    tag: str
    """In lower case, as are the names of the attributes."""
    attributes: dict[str, str]
    span: Span
    """The start tag."""
    end: int = 0
    pieces: list[str] = field(default_factory=list)
    children: list[Element] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def content(self) -> Span:
        return Span(self.span.end, max(self.span.end, self.end))

    @property
    def name(self) -> tree.Name:
        return name_at(self.text.strip(), self.content)

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def optional(self, tag: str, reporter: Reporter) -> Element | None:
        found = self.all(tag)
        if found[1:]:
            raise reporter.fault("duplicate", f"this `<{self.tag}>` has a second `<{tag}>`", found[1].span, "keep one")
        return found[0] if found else None

    def one(self, tag: str, reporter: Reporter) -> Element:
        if found := self.optional(tag, reporter):
            return found
        raise reporter.fault("syntax", f"this `<{self.tag}>` has no `<{tag}>`", self.span, "add one")

    def refuse_others(self, tags: tuple[str, ...], reporter: Reporter) -> None:
        """For an element in which anything unknown might be part of the network."""
        for child in self.children:
            if child.tag not in tags:
                message = f"`<{child.tag}>` cannot be read inside `<{self.tag}>`"
                reporter.add("unsupported", message, child.span, "check its spelling, or remove it")


def read_xml(reporter: Reporter, root_tag: str, format_name: str) -> tuple[Element, Scanner]:
    """The root, and a scanner for the lists of numbers."""
    root = _Builder(reporter).root()
    if root.tag != root_tag:
        message = f"the root element is `<{root.tag}>`, so this is another schema than {format_name}"
        help = "export the network as XMLBIF 0.3 (`.xml`), XDSL (`.xdsl`) or NET (`.net`), and name it so"
        raise reporter.fault("unsupported", message, root.span, help)
    return root, Scanner(reporter, _BETWEEN_NUMBERS, _NO_STRINGS)


class _Builder:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter, self._text = reporter, reporter.source.text
        self._content = _DECLARATION.sub(lambda found: " " * len(found[0]), self._text).encode()
        self._open = [Element("", {}, Span(0, 0))]
        self._bytes_passed = self._characters_passed = 0
        self._parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = lambda text: self._open[-1].pieces.append(text)
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity

    def root(self) -> Element:
        try:
            self._parser.Parse(self._content, True)
        except expat.ExpatError as error:
            at = len(self._content[: max(0, self._parser.ErrorByteIndex)].decode(errors="ignore"))
            message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
            help = "check that tags pair up, that text has `&lt;` and `&amp;`, and that the file is not cut short"
            raise self._reporter.fault("syntax", message, Span(at, at + 1), help) from None
        return self._open[0].children[0]

    def _offset(self) -> int:
        """Expat counts bytes, and spans count characters."""
        index = self._parser.CurrentByteIndex
        self._characters_passed += len(self._content[self._bytes_passed : index].decode())
        self._bytes_passed = index
        return self._characters_passed

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        start = self._offset()
        found = _START_TAG.match(self._text, start)
        span = Span(start, found.end() if found else start)
        if len(self._open) > MAX_DEPTH:
            raise self._reporter.fault("too-large", f"this is nested more than {MAX_DEPTH} deep", span, "flatten it")
        element = Element(tag.lower(), {name.lower(): value for name, value in attributes.items()}, span)
        self._open[-1].children.append(element)
        self._open.append(element)

    def _end(self, _tag: str) -> None:
        self._open.pop().end = self._offset()

    def _refuse_entity(self, name: str, *_details: object) -> None:
        at = self._offset()
        help = "write its text in place: an entity can read other files, or grow without bound"
        raise self._reporter.fault("unsupported", f"the XML entity `{name}` is not read", Span(at, at + 1), help)
