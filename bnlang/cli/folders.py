"""Finds the specs in folders."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bnlang.api.arguments import CallError
from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.files import reading


def on_each_spec(paths: Iterable[Path], work: Callable[[Path], Iterable[Diagnostic]]) -> list[Diagnostic]:
    """Do the work on every spec once, whatever faults the others have, and gather the diagnostics."""
    diagnostics: list[Diagnostic] = []

    def gathered[T](job: Callable[[Path], Iterable[T]], items: Iterable[Path]) -> Iterator[T]:
        for item in dict.fromkeys(items):
            try:
                yield from job(item)
            except CallError:
                raise
            except Error as error:
                diagnostics.extend(error.diagnostics)

    for diagnostic in gathered(work, gathered(_specs_at, paths)):
        diagnostics.append(diagnostic)
    return diagnostics


def _specs_at(path: Path) -> list[Path]:
    """A file, or the `.bn` files at any depth of a folder. Hidden entries and links to folders are passed over."""
    if not os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        return [path]
    if found := _inside(path):
        return found
    raise Error(Diagnostic("file", f"{path} holds no `.bn` files", str(path), help="name a spec, or a folder of specs"))


def _inside(folder: Path) -> list[Path]:
    found = []
    with reading(folder):
        for entry in sorted(entry for entry in folder.iterdir() if not entry.name.startswith(".")):
            if entry.is_dir():
                found += [] if entry.is_symlink() else _inside(entry)
            elif entry.suffix.lower() == ".bn":
                found.append(entry)
    return found
