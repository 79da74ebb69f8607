"""What every benchmark shares.

A module of this package lists its rows in `ROWS`, a dict from a name to a function that yields lines of the table.
Each function checks that the answers agree before it reports a time.
"""

import gzip
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
CORPUS = Path(os.environ.get("BNLANG_CORPUS", ROOT.parent / "shared" / "corpus"))
RSCRIPT = shutil.which(os.environ.get("BNLANG_RSCRIPT", "Rscript"))


class UnavailableError(Exception):
    """A peer or an input is not installed, so the row is skipped."""


class Line(NamedTuple):
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    goal: float | None = None
    """The least acceptable ratio of the peer's time to ours."""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    def __str__(self) -> str:
        goal = "" if self.goal is None else f"{self.goal:.3g}× {'met' if self.ratio >= self.goal else 'MISSED'}"
        return (
            f"| {self.work} | {self.seconds:.3g} | {self.peer} {self.peer_seconds:.3g} | {self.ratio:.3g}× | {goal} |"
        )


HEADER = "| work | bnlang, s | fastest peer, s | ratio | goal |\n|---|---|---|---|---|"


def best_of[T](work: Callable[[], T], repeats: int = 5, patience: float = 4.0) -> tuple[float, T]:
    """The shortest wall time of a few runs, and the result. Slow work is run fewer times."""
    times: list[float] = []
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if len(times) == repeats or sum(times) > patience:
            return min(times), result


def agree(ours: float, theirs: float, peer: str, tolerance: float = 1e-9) -> None:
    if not abs(ours - theirs) <= tolerance * max(1.0, abs(theirs)):
        raise AssertionError(f"bnlang gives {ours!r}, and {peer} gives {theirs!r}")


def corpus_file(name: str) -> Path:
    if not (CORPUS / name).is_file():
        raise UnavailableError(f"{name} is not in the corpus; set BNLANG_CORPUS")
    return CORPUS / name


def networks(names: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """From the folder BNLANG_MORE_NETWORKS or the corpus. One that is in neither is left out."""
    for name in names:
        other = Path(os.environ.get("BNLANG_MORE_NETWORKS", "")) / f"{name}.bif.gz"
        try:
            yield name.upper(), other if other.is_file() else corpus_file(f"bif/{name}.bif.gz")
        except UnavailableError as reason:
            print(f"left out: {reason}", file=sys.stderr)


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """A plain copy, which peers can read, in a temporary folder of its own."""
    with TemporaryDirectory() as folder:
        plain = Path(folder, path.stem)
        plain.write_bytes(gzip.decompress(path.read_bytes()))
        yield plain


def output_of(command: Sequence[object]) -> str:
    return subprocess.run(
        [str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT
    ).stdout


def rscript() -> str:
    if RSCRIPT is None:
        raise UnavailableError("R with bnlearn and data.table is not installed; set BNLANG_RSCRIPT")
    return RSCRIPT


def peer_python() -> str:
    if not (python := os.environ.get("BNLANG_PEER_PYTHON")):
        raise UnavailableError("PyBNesian and compiled-knowledge need Python 3.12; set BNLANG_PEER_PYTHON")
    return python
