"""Reading and checking BIF files, beside pyAgrum."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bnlang
from benchmarks.harness import Line, agree, best_of, corpus_file, unzipped

_GOALS = {"diabetes": 2.0, "barley": None, "pathfinder": None, "munin": None, "pigs": None, "alarm": None}


def _checked(path: Path) -> tuple[bnlang.Model, tuple[bnlang.Diagnostic, ...]]:
    """All that `bnlang check` does."""
    spec = bnlang.load(path)
    return spec.model(), spec.warnings


def _line(path: Path, goal: float | None) -> Line:
    import pyagrum

    seconds, (model, _) = best_of(lambda: _checked(path))
    peer_seconds, network = best_of(lambda: pyagrum.loadBN(str(path)))
    for name, cpd in model.cpds.items():
        theirs = network.cpt(name)
        # pyAgrum's array has its variables last first, and keeps single precision.
        axes = [theirs.names[::-1].index(variable.name) for variable in (*cpd.parents, cpd.child)]
        agree(float(np.abs(cpd.table() - theirs.toarray().transpose(axes)).max()), 0.0, "pyAgrum", 1e-6)
    return Line(
        f"read and check {path.name} ({path.stat().st_size / 1e6:.1f} MB)", seconds, "pyAgrum", peer_seconds, goal
    )


def bif() -> Iterator[Line]:
    for name, goal in _GOALS.items():
        with unzipped(corpus_file(f"bif/{name}.bif.gz")) as path:
            yield _line(path, goal)


ROWS = {"bif": bif}
