"""The DSC files of Microsoft Belief Networks and bnlearn."""

import re

from bnlang.diagnostics import Reporter, Span
from bnlang.formats.blocks import Readers, check_count, read_attributes, read_blocks, read_head, skip_block
from bnlang.formats.draft import Draft
from bnlang.formats.keyed_rows import NUMBERS, KeyedReader, Probability
from bnlang.formats.scanner import C_COMMENTS, ESCAPED_STRING, Scanner
from bnlang.syntax import tree

_LIST = rf'\{{((?:{ESCAPED_STRING}|[^{{}}";]++)*+)\}}'
_ATTRIBUTE = re.compile(rf'(\w++)\s*+(?:[:=]|is\b)\s*+((?:{ESCAPED_STRING}|{_LIST}|[^;:"{{}}]++)*+);')
_TYPE = re.compile(rf"discrete\s*\[\s*([0-9]{{1,18}})\s*\]\s*(?:(?:=|choices)?\s*{_LIST}\s*)?", re.IGNORECASE)
_ROW = re.compile(rf"\s*+\(([^();{{}}]*+)\)\s*+[:=]?{NUMBERS}")
_DEFAULT = re.compile(rf"default\s*+[:=]?{NUMBERS}", re.IGNORECASE)
_ONLY_ROW = re.compile(rf"(?=[-+.\d]){NUMBERS}")
_FUNCTION = re.compile(r"function\s*[:=]\s*(\w+)\s*;", re.IGNORECASE)
_NEXT_BLOCK = re.compile(r"(?<![^\s}])(?:node\s|probability\s*\()", re.IGNORECASE)

_NODE_HELP = 'write `node Rain { type : discrete [ 2 ] = { "no", "yes" }; }`'
_TABLE_HELP = "write `probability ( Wet | Rain ) { (0) : 0.9, 0.1; (1) : 0.3, 0.7; }`"


def read(reporter: Reporter) -> Draft:
    return _Reader(Scanner(reporter, C_COMMENTS, ESCAPED_STRING)).read()


class _Reader(KeyedReader):
    def read(self) -> Draft:
        readers: Readers = {
            "node": lambda: self.read_variable(self._states, _NODE_HELP),
            "probability": self._probability,
            **dict.fromkeys(("belief", "network"), self._network),
            # These say how to edit and show the network, and what repairs cost.
            **dict.fromkeys(("properties", "partitions", "service"), lambda: skip_block(self.scanner)),
        }
        read_blocks(self.draft, readers, _NEXT_BLOCK, _NODE_HELP)
        self.define_all()
        return self.draft

    def _network(self) -> None:
        self.scanner.accept("network")
        if self.scanner.peek() not in ("{", "node"):
            self.scanner.name('write `belief network "name"`')
        if self.scanner.peek() == "{":
            skip_block(self.scanner)

    def _states(self, name: tree.Name) -> list[tree.Name]:
        written = read_attributes(self.scanner, _NODE_HELP, _ATTRIBUTE).get("type")
        if not written or not (found := _TYPE.fullmatch(self.scanner.text, *written)):
            message = f"{name.text} has no `type` that lists its states"
            raise self.reporter.fault("bad-domain", message, written or name.span, _NODE_HELP)
        count, span = int(found[1]), Span(*found.span(1))
        states = self.draft.numbered(count, span) if found[2] is None else self.scanner.items(found.span(2))
        check_count(self.reporter, name, states, count, span)
        return states

    def _probability(self) -> None:
        block = Probability(*read_head(self.scanner, _TABLE_HELP), keys_are_positions=True)
        self.read_body(block, _ROW, self._other_entry, _TABLE_HELP)

    def _other_entry(self, block: Probability) -> None:
        scanner = self.scanner
        if found := scanner.match(_DEFAULT) or (not block.parents and scanner.match(_ONLY_ROW)):
            block.defaults.append(found.span(1))
        elif found := scanner.match(_FUNCTION):
            block.set_function(found[1], Span(*found.span()), self.reporter)
        elif not scanner.accept(";"):
            raise scanner.unexpected("a complete row or `}`", _TABLE_HELP)
