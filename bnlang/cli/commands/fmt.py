"""Give spec files the canonical layout."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
lazy from difflib import unified_diff

from bnlang.cli.folders import on_each_spec
from bnlang.cli.output import print_json, print_text, report_diagnostics
from bnlang.compiler.front import collector_paused, read_source
from bnlang.diagnostics import Diagnostic, Error, Source
from bnlang.diagnostics.files import decoding_fault, write_text
from bnlang.diagnostics.wording import printable
from bnlang.formats.files import is_foreign
from bnlang.syntax.formatter import formatted

_STANDARD_INPUT = Path("-")


def add_arguments(parser: ArgumentParser) -> None:
    help = "a spec, a folder of .bn files, or - to copy standard input to standard output"
    parser.add_argument("files", type=Path, metavar="FILE", nargs="+", help=help)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file would change")
    parser.add_argument("--diff", action="store_true", help="as --check, and show the changes")


def run(options: Namespace) -> int:
    is_trial = options.check or options.diff
    changed: list[str] = []
    output: list[str] = []

    def format_one(path: Path) -> tuple[()]:
        source = _read(path)
        with collector_paused():
            text = formatted(source)
        if path == _STANDARD_INPUT and not is_trial:
            output.append(text)
        elif text != source.text and options.diff:
            output.extend(_difference(source, text))
        elif text != source.text:
            if not is_trial:
                write_text(path, text)
            output.append(f"{printable(source.name)}: {'would be ' * is_trial}reformatted\n")
        changed.extend([source.name] * (text != source.text))
        return ()

    faults = on_each_spec(options.files, format_one)
    is_ok = not faults and not (is_trial and changed)
    if options.json:
        diagnostics = [fault.to_json() for fault in faults]
        print_json({"ok": is_ok, "diagnostics": diagnostics, "changed": changed, "text": "".join(output)})
    else:
        print_text("".join(output))
        report_diagnostics(faults, as_json=False)
    return int(not is_ok)


def _read(path: Path) -> Source:
    if is_foreign(path):
        help = "write it as a `.bn` file with `bnlang convert`"
        raise Error(Diagnostic("file", "only bnlang's own language can be formatted", str(path), help=help))
    if path != _STANDARD_INPUT:
        return read_source(path)
    try:
        return Source("<stdin>", sys.stdin.buffer.read().decode("utf-8"))
    except UnicodeDecodeError as error:
        raise decoding_fault("<stdin>", error) from None


def _difference(source: Source, text: str) -> Iterator[str]:
    # `splitlines` would also split at separators inside names and comments.
    old, new = (re.findall(r".*\n|.+", each) for each in (source.text, text))
    for line in unified_diff(old, new, source.name, source.name):
        yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"
