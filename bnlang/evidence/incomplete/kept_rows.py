"""The rows that have values to sum out. Unlike complete rows, they have no small summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnlang.diagnostics import Diagnostic, Error
from bnlang.regions.rows import Array, Floats, Rows, distinct
from bnlang.regions.variable import Variable

MAX_KEPT_CELLS = 50_000_000


@dataclass(frozen=True)
class KeptRows:
    rows: Rows
    """With weights."""
    intervened: Mapping[str, Array]
    indices: Array
    """The position of each among all the rows used."""


class RowKeeper:
    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = variables
        self._parts: list[KeptRows] = []

    def add(self, rows: Rows, intervened: Mapping[str, Array], indices: Array) -> None:
        self._parts.append(self._without_repeats(KeptRows(rows, intervened, indices)))
        if sum(part.rows.size for part in self._parts) * len(self._variables) > MAX_KEPT_CELLS:
            message = f"the rows with missing or latent values hold over {MAX_KEPT_CELLS:,} cells"
            raise Error(Diagnostic("too-large", message, help="use a sample of the rows, or fewer variables"))

    def finish(self) -> KeptRows | None:
        parts = self._parts
        if len(parts) < 2:
            return parts[0] if parts else None
        columns = {v.name: np.concatenate([part.rows[v.name] for part in parts]) for v in self._variables}
        weights = np.concatenate([part.rows.cases for part in parts])
        intervened = {
            name: np.concatenate([part.intervened.get(name, np.zeros(part.rows.size, bool)) for part in parts])
            for name in {name: None for part in parts for name in part.intervened}
        }
        indices = np.concatenate([part.indices for part in parts])
        return self._without_repeats(KeptRows(Rows(columns, len(weights), weights), intervened, indices))

    def _without_repeats(self, kept: KeptRows) -> KeptRows:
        """Equal rows become one, and rows are sorted, so that their order in the file changes no estimate."""
        flags = [kept.intervened[name].view(np.uint8) for name in sorted(kept.intervened)]
        examples, cases, first = merged(kept.rows, kept.indices, self._variables, flags)
        columns = {variable.name: kept.rows[variable.name][examples] for variable in self._variables}
        intervened = {name: each[examples] for name, each in kept.intervened.items()}
        return KeptRows(Rows(columns, len(examples), cases), intervened, first)


def merged(
    rows: Rows, indices: Array, variables: Sequence[Variable], flags: Sequence[Array] = ()
) -> tuple[Array, Floats, Array]:
    """For each set of rows that agree on the variables and flags: one of them, their cases, and their least index."""
    examples, groups = distinct_values(rows, variables, flags)
    first = indices[examples]
    np.minimum.at(first, groups, indices)
    return examples, np.bincount(groups, rows.cases).astype(np.float64), first


def distinct_values(rows: Rows, variables: Sequence[Variable], flags: Sequence[Array] = ()) -> tuple[Array, Array]:
    """`distinct` for rows that may hold real and missing values."""
    columns, sizes = list(flags), [2] * len(flags)
    for variable in variables:
        column = np.unique(rows[variable.name], return_inverse=True)[1] if variable.is_real else rows[variable.name]
        columns.append(column)
        sizes.append((variable.size or rows.size) + 1)
    return distinct(columns, sizes, rows.size)
