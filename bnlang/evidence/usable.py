"""Which rows say something about a CPD without any value being summed out."""

from collections.abc import Collection

import numpy as np

from bnlang.data.dataset import Batch
from bnlang.regions.rows import Array
from bnlang.regions.variable import Variable


def usable_rows(batch: Batch, needed: Collection[Variable], child: Variable | None = None) -> Array:
    """The indices of the rows that happened, have all the needed values, and did not have the child set by hand."""
    rows = batch.rows
    if any(variable.is_latent for variable in needed):
        return np.zeros(0, np.intp)
    unusable = np.zeros(rows.size, bool) if rows.weights is None else rows.weights == 0
    for variable in needed:
        if variable.name in batch.gaps:
            unusable |= variable.is_missing(rows[variable.name])
    if child and child.name in batch.intervened:
        unusable |= batch.intervened[child.name]
    return np.flatnonzero(~unusable)
