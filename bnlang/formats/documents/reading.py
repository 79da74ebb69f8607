"""From YAML, JSON or a dict to a checked program."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bnlang.compiler.front import MAX_SPEC_BYTES, collector_paused, compile_tree
from bnlang.diagnostics import NOWHERE, Diagnostic, Error, Reporter, Source
from bnlang.formats.documents.from_json import read_json
from bnlang.formats.documents.from_python import NAME, SEPARATOR, read_python
from bnlang.formats.documents.from_yaml import read_yaml
from bnlang.formats.documents.outline import to_dict
from bnlang.formats.documents.transcript import Translated
from bnlang.formats.documents.translation import translate
from bnlang.formats.documents.validation import validate
from bnlang.formats.documents.values import SHORTEN_IT, Fields, Value
from bnlang.formats.files import suffix_of
from bnlang.model.program import Program
from bnlang.syntax.parser import parse


@dataclass(frozen=True)
class Document:
    source: Translated

    def compile(self, folder: Path) -> Program:
        reporter = Reporter(self.source)
        try:
            with reporter.raising():
                return compile_tree(parse(reporter), reporter, folder)
        except Error as error:
            # A document's sections come in any order.
            faults = sorted(error.diagnostics, key=lambda each: (each.line or 0, each.column or 0))
            raise Error(*(replace(each, paste=tuple(self._pasted(each))) for each in faults)) from None

    def _pasted(self, diagnostic: Diagnostic) -> Iterator[str]:
        """The lines that fill a gap, as items of the document's list."""
        for line in diagnostic.paste:
            guard, arrow, leaf = line.rpartition(" -> ")
            if diagnostic.code != "rule-gap" or not arrow:
                yield line
                continue
            when = guard
            if diagnostic.help.startswith("add a row"):
                table = parse(Reporter(Source("", f"x ~ table {{ {guard} -> ? }}")))
                when = to_dict(table)["cpds"][0]["table"][0]["when"]
            item = json.dumps({"when": when, "leaf": leaf}, ensure_ascii=False)
            yield f"{item}," if self.source.name == NAME or _is_json(self.source) else f"- {item}"


def read(reporter: Reporter) -> Document:
    """The reporter's source is JSON if its name says so, and otherwise YAML."""
    if len(reporter.source.text) > MAX_SPEC_BYTES:
        raise reporter.fault("too-large", f"a spec may hold up to {MAX_SPEC_BYTES // 10**6} MB", NOWHERE, SHORTEN_IT)
    # Empty JSON gets the message for an empty document, and not one about commas.
    is_json = _is_json(reporter.source) and reporter.source.text.strip()
    return _document(read_json(reporter) if is_json else read_yaml(reporter), reporter)


def compile_mapping(mapping: Mapping[str, Any], folder: Path) -> Program:
    """Raises `Error`. Each message starts with the path of keys to the fault."""
    value, listing = read_python(mapping)
    reporter = Reporter(listing)
    try:
        with collector_paused(), reporter.raising():
            program = _document(value, reporter).compile(folder)
    except Error as error:
        raise Error(*map(_with_path, error.diagnostics)) from None
    return replace(program, warnings=tuple(map(_with_path, program.warnings)))


def _is_json(source: Source) -> bool:
    return suffix_of(Path(source.name)) == ".json"


def _document(value: Value, reporter: Reporter) -> Document:
    validate(value, reporter)
    assert isinstance(value, Fields)
    return Document(translate(value, reporter))


def _with_path(diagnostic: Diagnostic) -> Diagnostic:
    if not diagnostic.place:
        return diagnostic
    return replace(diagnostic, message=f"{diagnostic.place.text.partition(SEPARATOR)[0]}: {diagnostic.message}")
