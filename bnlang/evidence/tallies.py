"""Counts the configurations of many small discrete families, in few passes over the rows."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np
lazy from scipy.sparse import csr_array

from bnlang.evidence.packing import packed
from bnlang.model.cpd import CPD
from bnlang.regions.rows import Array, Rows, flat_index, grid, grid_size
from bnlang.regions.variable import Variable

_ROWS_A_BLOCK = 1 << 20
_ROWS_WORTH_A_TALLY = 1 << 10
_ROWS_WORTH_A_SPARSE_ROW = 1 << 17
_COUNTS_WORTH_LOADING_SCIPY = 8_000_000
_ROWS_A_JOINT_CELL = 8
_MOST_JOINT_CELLS = (1 << 16) - 1


class Tally:
    """The counts of the families of some CPDs, which stand in for the rows. All come from one joint table."""

    def __init__(self, cpds: Sequence[CPD], may_load_scipy: bool) -> None:
        self._may_load_scipy = may_load_scipy
        # The first family is the largest, and is summed most quickly from the fastest axes.
        self._variables = list({variable: None for cpd in cpds for variable in reversed(cpd.family)})[::-1]
        self.counts = {cpd: np.zeros([variable.size for variable in cpd.family]) for cpd in cpds}

    def add(self, rows: Rows) -> None:
        for block in rows.blocks(_ROWS_A_BLOCK):
            joint = self._joint(block)
            for cpd, counts in self.counts.items():
                counts += _margin(joint, self._variables, cpd.family)

    def _joint(self, rows: Rows) -> Array:
        cells, size = flat_index(rows, self._variables), grid_size(self._variables)
        if not self._may_load_scipy or rows.size < _ROWS_WORTH_A_SPARSE_ROW or rows.weights is not None:
            return np.bincount(cells, rows.weights, size)
        # A sparse row adds up its duplicates in half the time, and frees the interpreter lock, but checks no index.
        assert cells.max() < size
        ones, ends = _ones(_ROWS_A_BLOCK)[: rows.size], np.array([0, rows.size], np.int32)
        return csr_array((ones, cells, ends), shape=(1, size)).toarray()

    def rows(self, cpd: CPD) -> Rows:
        cells = np.flatnonzero(self.counts[cpd] > 0)
        return grid(cpd.family, cells, self.counts[cpd].take(cells))


def tallies(cpds: Sequence[CPD], batch_size: int) -> list[Tally]:
    """For the CPDs whose families are discrete, and have fewer configurations than a batch has rows."""
    families = {
        cpd: cpd.family
        for cpd in cpds
        if batch_size >= _ROWS_WORTH_A_TALLY and 0 < 2 * grid_size(cpd.family) <= min(batch_size, _ROWS_A_BLOCK)
    }
    most_bits = math.log2(min(_MOST_JOINT_CELLS, max(1, batch_size / _ROWS_A_JOINT_CELL)))
    groups = packed(families, lambda variable: math.log2(variable.size), most_bits)
    return [Tally(group, batch_size * len(groups) >= _COUNTS_WORTH_LOADING_SCIPY) for group in groups]


@cache
def _ones(size: int) -> Array:
    return np.ones(size, np.int32)


def _margin(joint: Array, variables: Sequence[Variable], wanted: Sequence[Variable]) -> Array:
    """Sums the slowest axes first, so that the large sums run over long stretches of memory."""
    kept: list[Variable] = []
    for is_wanted, run in groupby(variables, wanted.__contains__):
        if is_wanted:
            kept += run
        else:
            joint = joint.reshape(grid_size(kept), grid_size(list(run)), -1).sum(axis=1, dtype=joint.dtype)
    return joint.reshape([variable.size for variable in kept]).transpose([kept.index(each) for each in wanted])
