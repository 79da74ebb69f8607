"""Encoded rows, and the ways to index their configurations."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnlang.regions.variable import Variable

type Array = NDArray[Any]
type Floats = NDArray[np.floating[Any]]

SMALL_GRID = 1 << 18
"""Up to this many configurations, one array with a cell for each beats working row by row."""
_ROWS_WORTH_BYTES = 1 << 14


class Rows:
    """Columns by name: state codes for discrete variables, floats for real ones. `weights` are counts of cases."""

    def __init__(
        self,
        columns: Mapping[str, Array],
        size: int,
        weights: Floats | None = None,
        fetch: Callable[[str], Array] | None = None,
    ) -> None:
        """`fetch` supplies any other column when it is first read."""
        self.size = size
        self.weights = weights
        self._columns = dict(columns)
        self._fetch = fetch

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns and self._fetch:
            self._columns[name] = self._fetch(name)
        return self._columns[name]

    def __setitem__(self, name: str, column: Array) -> None:
        self._columns[name] = column

    @property
    def cases(self) -> Floats:
        """How many cases each row stands for."""
        return np.ones(self.size) if self.weights is None else self.weights

    @property
    def names(self) -> list[str]:
        """The columns that were given or have been read."""
        return list(self._columns)

    def take(self, selection: Array | slice) -> Rows:
        """Some of the rows, by index or slice. A column is copied only when it is read."""
        size = len(range(self.size)[selection]) if isinstance(selection, slice) else len(selection)
        weights = None if self.weights is None else self.weights[selection]
        return Rows({}, size, weights, lambda name: self[name][selection])

    def blocks(self, size: int) -> list[Rows]:
        return [self.take(slice(start, start + size)) for start in range(0, self.size, size)]


def reuse_temporaries(most_bytes: int) -> None:
    """Once glibc has freed a block this large, it stops handing smaller ones back to the system between passes."""
    np.empty(most_bytes, np.uint8)


def grid_size(variables: Sequence[Variable]) -> int:
    return math.prod([variable.size for variable in variables])


def is_small(variables: Sequence[Variable]) -> bool:
    """Whether the variables are all discrete, with few configurations."""
    return 0 < grid_size(variables) <= SMALL_GRID


def grid(variables: Sequence[Variable], cells: Array | None = None, weights: Floats | None = None) -> Rows:
    """The configurations with these flat indices, or all of them. The first variable changes slowest."""
    rest = np.arange(grid_size(variables)) if cells is None else cells
    # Narrow integers divide faster.
    rest = rest.astype(np.uint32) if grid_size(variables) < 1 << 32 else rest
    columns = {}
    for variable in reversed(variables):
        before, rest = rest, rest // variable.size
        codes = before - rest * variable.size
        columns[variable.name] = codes.astype(variable.dtype)
    return Rows(columns, len(rest), weights)


def flat_index(rows: Rows, variables: Sequence[Variable]) -> Array:
    """The position of each row in `grid(variables)`, in the narrowest type that holds it."""
    return _combine([rows[variable.name] for variable in variables], [v.size for v in variables], rows.size)


def _combine(columns: Sequence[Array], sizes: Sequence[int], length: int) -> Array:
    if 1 in sizes:
        kept = [position for position, size in enumerate(sizes) if size > 1]
        columns, sizes = [columns[position] for position in kept], [sizes[position] for position in kept]
    if len(columns) < 2:
        return columns[0] if columns else np.zeros(length, np.uint8)
    total = math.prod(sizes)
    runs = _runs_within_a_byte(sizes) if total >= 256 and length >= _ROWS_WORTH_BYTES else []
    if 0 < len(runs) < len(sizes):
        return _combine(
            [_combine(columns[r], sizes[r], length) for r in runs], [math.prod(sizes[r]) for r in runs], length
        )
    index = columns[0].astype(np.min_scalar_type(total) if total < 1 << 32 else np.int64)
    for column, size in zip(columns[1:], sizes[1:], strict=True):
        index *= size
        np.add(index, column, out=index, casting="unsafe")
    return index


def _runs_within_a_byte(sizes: Sequence[int]) -> list[slice]:
    """Arithmetic on bytes is quickest, so neighbouring columns are combined in them first."""
    starts, product = [], 256
    for position, size in enumerate(sizes):
        product *= size
        if product >= 256:
            starts.append(position)
            product = size
    return [slice(start, end) for start, end in pairwise([*starts, len(sizes)])]


def distinct(columns: Sequence[Array], sizes: Sequence[int], length: int) -> tuple[Array, Array]:
    """One row index for each distinct configuration, in sorted order, and the configuration of each row."""
    keys: list[Array] = []
    key_sizes: list[int] = []
    for column, size in zip(columns, sizes, strict=True):
        if math.prod(key_sizes) * size >= 1 << 62:
            # Renumber the configurations seen so far, so that any number of columns fits in one integer.
            examples, groups = distinct(keys, key_sizes, length)
            keys, key_sizes = [groups], [len(examples)]
        keys.append(column)
        key_sizes.append(size)
    index, total = _combine(keys, key_sizes, length), math.prod(key_sizes)
    if total == 1:
        return np.arange(min(1, length)), index
    if total > 4 * length + 64:
        _, examples, groups = np.unique(index, return_index=True, return_inverse=True)
        return examples, groups
    example_of = np.full(total, -1)
    example_of[index] = np.arange(length)
    seen = example_of >= 0
    return example_of[seen], (seen.cumsum() - 1).take(index)


def split_by(groups: Array, count: int) -> Iterator[tuple[int, Array | slice]]:
    """Each group that has rows, with a selection of them."""
    if count == 1:
        yield 0, slice(None)
        return
    order = np.argsort(groups.astype(np.min_scalar_type(count), copy=False), kind="stable")
    sizes = np.bincount(groups, minlength=count)
    ends = sizes.cumsum()
    for group in np.flatnonzero(sizes).tolist():
        yield group, order[ends[group] - sizes[group] : ends[group]]
