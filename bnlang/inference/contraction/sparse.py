"""An array of zeros and ones, stored as the places of its ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnlang.inference.contraction.arithmetic import Arithmetic
from bnlang.regions.rows import Array, Floats


def flat_codes(codes: Mapping[int, Array], variables: Sequence[int], sizes: Sequence[int], length: int) -> Array:
    index = np.zeros(length, np.intp)
    for variable in variables:
        index = index * sizes[variable] + codes[variable]
    return index


@dataclass(frozen=True, eq=False)
class Sparse:
    codes: Mapping[int, Array]
    """For each variable, its state at each of the ones."""
    cells: int

    def dense(self, scope: Sequence[int], sizes: Sequence[int], arithmetic: Arithmetic) -> Floats:
        values = np.full([*(sizes[variable] for variable in scope), 1], arithmetic.zero)
        values[tuple(self.codes[variable] for variable in scope)] = arithmetic.one
        return values


class SparseMatrices:
    """Ones at [batch, i, k], as the left operand of `Arithmetic.product`."""

    def __init__(self, batch: Array, i: Array, k: Array, height: int) -> None:
        lines = batch * height + i
        order = np.argsort(lines, kind="stable")
        self._batch, self._k, self._lines, self._height = batch[order], k[order], lines[order], height
        self._starts = np.flatnonzero(np.diff(self._lines, prepend=-1))

    def product(self, right: Floats, arithmetic: Arithmetic) -> Floats:
        result = np.full((len(right) * self._height, *right.shape[2:]), arithmetic.zero)
        result[self._lines[self._starts]] = arithmetic.plus.reduceat(right[self._batch, self._k], self._starts)
        return result.reshape(len(right), self._height, *right.shape[2:])

    def candidates(self, batch: Array, i: Array) -> Array:
        """For each (batch, i), the k of its ones, with −1 as padding."""
        first, end = (np.searchsorted(self._lines, batch * self._height + i, side) for side in ("left", "right"))
        places = first[:, None] + np.arange((end - first).max())
        padded: Array = np.where(places < end[:, None], self._k.take(places, mode="clip"), -1)
        return padded
