"""What leaves need to know of the data. Each kind holds many leaves at once, and merges across batches."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from bnlang.regions.formulas import Formula
from bnlang.regions.rows import Array, Floats, Rows, split_by

_ROWS_A_BLOCK = 1 << 13


class Statistics(ABC):
    @classmethod
    @abstractmethod
    def merged(cls, parts: Sequence[Self], targets: Array, count: int) -> Self:
        """`count` leaves, in which leaf i of the parts, laid end to end, is added to leaf `targets[i]`."""

    @abstractmethod
    def take(self, leaves: Array) -> Self:
        """The statistics of these leaves, which are in rising order."""


def _added(values: Array, targets: Array, count: int) -> Floats:
    total = np.zeros((count, *values.shape[1:]))
    np.add.at(total, targets, values)
    return total


@dataclass(frozen=True)
class Sums(Statistics):
    """Numbers that add up, a row for each leaf: the counts of the states, or a log likelihood."""

    values: Floats

    @classmethod
    def merged(cls, parts: Sequence[Self], targets: Array, count: int) -> Self:
        return cls(_added(np.concatenate([part.values for part in parts]), targets, count))

    def take(self, leaves: Array) -> Self:
        return type(self)(self.values[leaves])


@dataclass(frozen=True)
class Moments(Statistics):
    """For each leaf, the number of cases, and the mean and centred scatter matrix of some columns."""

    cases: Floats
    mean: Floats
    scatter: Floats

    @classmethod
    def of(
        cls,
        formulas: Sequence[Formula],
        rows: Rows,
        leaves: Array | None = None,
        count: int = 1,
        pairs: Collection[tuple[int, int]] = (),
    ) -> Self:
        """If pairs of columns are given, only those entries of the scatter matrix are meaningful."""
        width = len(formulas)
        pairs = pairs or list(combinations_with_replacement(range(width), 2))
        moments = cls(np.zeros(count), np.zeros((count, width)), np.zeros((count, width, width)))
        for leaf, selection in split_by(np.empty(0) if leaves is None else leaves, count):
            subset = rows.take(selection)
            if subset.size:
                found = _moments([formula.numbers(subset) for formula in formulas], subset.weights, pairs)
                moments.cases[leaf], moments.mean[leaf], moments.scatter[leaf] = found
        return moments

    @classmethod
    def merged(cls, parts: Sequence[Self], targets: Array, count: int) -> Self:
        cases = np.concatenate([part.cases for part in parts])
        means: Floats = np.concatenate([part.mean for part in parts])
        total = _added(cases, targets, count)
        # About one part's mean, so that a constant column keeps a scatter of exactly 0.
        origin = np.zeros((count, means.shape[1]))
        origin[targets[cases > 0]] = means[cases > 0]
        shift = _added(cases[:, None] * (means - origin[targets]), targets, count) / np.maximum(total, 1)[:, None]
        apart = means - origin[targets] - shift[targets]
        scatter = np.concatenate([part.scatter for part in parts])
        scatter += cases[:, None, None] * apart[:, :, None] * apart[:, None, :]
        return cls(total, origin + shift, _added(scatter, targets, count))

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """One leaf that holds all the cases of one-leaf parts."""
        return parts[0] if len(parts) == 1 else cls.merged(parts, np.zeros(len(parts), int), 1)

    def take(self, leaves: Array) -> Self:
        return type(self)(self.cases[leaves], self.mean[leaves], self.scatter[leaves])

    def columns(self, which: Sequence[int]) -> Self:
        chosen = list(which)
        return type(self)(self.cases, self.mean[:, chosen], self.scatter[:, chosen][:, :, chosen])

    @property
    def variance(self) -> Floats:
        """The sample variance of each column in each leaf; 0 for a single case."""
        return np.maximum(np.diagonal(self.scatter, axis1=1, axis2=2), 0) / np.maximum(self.cases - 1, 1)[:, None]


def _moments(
    columns: Sequence[Floats], weights: Floats | None, pairs: Collection[tuple[int, int]]
) -> tuple[float, Floats, Floats]:
    """Sums of products, in blocks that fit the cache, about an origin among the data so that 1e8 ± 1 loses nothing."""
    size, width = len(columns[0]), len(columns)
    origin = _origin(columns, weights)
    sums, products = np.zeros(width), np.zeros(len(pairs))
    ones = np.ones(min(size, _ROWS_A_BLOCK))
    for start in range(0, size, _ROWS_A_BLOCK):
        rows = slice(start, start + _ROWS_A_BLOCK)
        block = [column[rows] - at if at else column[rows] for column, at in zip(columns, origin.tolist(), strict=True)]
        weighted = block if weights is None else [column * weights[rows] for column in block]
        sums += [column.dot(ones[: len(column)]) for column in weighted]
        products += [weighted[first].dot(block[second]) for first, second in pairs]
    cases = float(size if weights is None else weights.sum())
    firsts, seconds = np.array(list(pairs)).T
    scatter = np.zeros((width, width))
    scatter[firsts, seconds] = scatter[seconds, firsts] = products - sums[firsts] * sums[seconds] / cases
    return cases, origin + sums / cases, scatter


def _origin(columns: Sequence[Floats], weights: Floats | None) -> Floats:
    """A typical value of each column, or 0 where that is near enough and saves a pass."""
    if weights is not None:
        return np.array([column[0] + np.average(column - column[0], weights=weights) for column in columns])
    sample = np.sort([column[:: max(1, len(column) // 64)] for column in columns])
    low, middle, high = sample[:, np.arange(1, 4) * sample.shape[1] // 4].T
    origin: Floats = np.where(np.abs(middle) < 16 * (high - low), 0.0, middle)
    return origin


@dataclass(frozen=True)
class Cases(Statistics):
    """The rows themselves, for families with no smaller summary: each row's leaf, terms, outcome and weight."""

    count: int
    leaves: Array
    terms: Array
    outcomes: Array
    weights: Floats

    @classmethod
    def of(cls, terms: Sequence[Formula], outcomes: Array, rows: Rows, leaves: Array, count: int) -> Self:
        values = np.array([term.evaluate(rows) for term in terms]).T
        return cls(count, leaves, values, outcomes, rows.cases)

    @classmethod
    def merged(cls, parts: Sequence[Self], targets: Array, count: int) -> Self:
        starts = np.cumsum([0, *(part.count for part in parts)])
        return cls(
            count,
            np.concatenate([targets[start:][part.leaves] for start, part in zip(starts, parts, strict=False)]),
            np.concatenate([part.terms for part in parts]),
            np.concatenate([part.outcomes for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def take(self, leaves: Array) -> Self:
        kept = np.isin(self.leaves, leaves)
        renumbered = np.searchsorted(leaves, self.leaves[kept])
        return type(self)(len(leaves), renumbered, self.terms[kept], self.outcomes[kept], self.weights[kept])

    def by_leaf(self) -> list[tuple[Array, Array, Floats]]:
        """The terms, outcomes and weights of each leaf."""
        selections = dict(split_by(self.leaves, self.count))
        chosen = [selections.get(leaf, slice(0)) for leaf in range(self.count)]
        return [(self.terms[rows], self.outcomes[rows], self.weights[rows]) for rows in chosen]
