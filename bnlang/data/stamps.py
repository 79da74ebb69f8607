"""Tells whether files are still as they were."""

import os
from collections.abc import Iterable
from pathlib import Path

from bnlang.diagnostics import Diagnostic, Error


class Stamps:
    """Paths that are not regular files are left out."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._stamps = {path: stamp for path in paths if (stamp := _stamp(path))}

    @property
    def files(self) -> list[Path]:
        return list(self._stamps)

    def changed(self) -> list[Path]:
        return [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]

    def check(self) -> None:
        if changed := self.changed():
            help = "run this again, and leave the file alone until the work is done"
            raise Error(Diagnostic("file", f"{changed[0]} has changed since it was opened", help=help))


def _stamp(path: Path) -> tuple[int, int] | None:
    if not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, this answers for any name
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns
