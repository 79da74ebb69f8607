"""Sums over all acyclic graphs of a component, each counted once, by inclusion and exclusion over their sinks.

With A(v, R) the total weight of v's parent sets inside R, the total weight of the graphs on a set S is
H(S) = Σ (−1)^(|T| + 1) H(R) Π_{v in T} A(v, R), over the ways to split S into R and a non-empty T.
Every term is the weight of some of the graphs on S. So terms are scaled by the best of those graphs, none overflows,
and what cancels is at most 2^|S| times the result.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics.progress import tracked
from bnlang.evidence.families.component import Component, halves
from bnlang.regions.rows import Array, Floats

_TERMS_A_BLOCK = 1 << 17
_PRIMES = tuple((1 << 31) - gap for gap in (1, 19, 61, 69, 85, 99, 105, 151, 159, 171, 225, 249, 295, 325, 379, 399))


class _Block(NamedTuple):
    """Some sets R of one size. Arrays run over the subsets T of the other variables, and then over these sets."""

    sets: Array
    others: Array

    def spread(self, start: Array, steps: Array, combine: np.ufunc, modulus: int = 0) -> Array:
        """The start, combined with the step of each variable in T."""
        terms = np.empty((1 << len(steps), len(self.sets)), start.dtype)
        terms[0] = start
        for bit, step in enumerate(steps):
            fresh = combine(terms[: 1 << bit], step, out=terms[1 << bit : 2 << bit])
            if modulus:
                # NumPy divides by one number several times faster than it takes remainders.
                fresh -= fresh // modulus * modulus
        return terms

    @property
    def unions(self) -> Array:
        return self.spread(self.sets, 1 << self.others, np.add)

    @property
    def signs(self) -> Floats:
        """0 for the empty T."""
        sizes = np.bitwise_count(np.arange(1 << len(self.others)))
        return np.where(sizes % 2, 1.0, -np.sign(sizes).astype(float))[:, None]


def _blocks(component: Component, sizes: Sequence[int], description: str) -> Iterator[_Block]:
    for size in tracked(sizes, description):
        level, step = component.levels[size], max(1, _TERMS_A_BLOCK >> (component.size - size))
        for sets in (level[start : start + step] for start in range(0, len(level), step)):
            yield _Block(sets, component.members_of(~sets))


def count_graphs(component: Component) -> int:
    """Exactly, from its remainders by enough primes."""
    counts = component.tables([np.ones(len(masks), np.int64) for masks in component.masks], np.add, 0)
    bound, total, modulus = math.prod(map(len, component.masks)), 0, 1
    for prime in _PRIMES:
        if modulus > bound:
            break
        graphs = np.eye(1, 1 << component.size)[0]
        for block in _blocks(component, range(component.size), "Counting graphs"):
            start = graphs[block.sets].astype(np.int64) % prime
            terms = block.spread(start, counts[block.others, block.sets], np.multiply, prime)
            # Sums of up to 2^20 remainders are still whole numbers as floats.
            np.add.at(graphs, block.unions.ravel(), (terms * block.signs).ravel())
        total += modulus * ((int(graphs[-1]) - total) * pow(modulus, -1, prime) % prime)
        modulus *= prime
    return total


class GraphSum:
    def __init__(self, component: Component, scores: Sequence[Floats]) -> None:
        self._component = component
        # Without each variable's best score, logs stay small and keep their digits.
        self._scores = [each - each.max() for each in scores]
        self._log_a = component.tables(self._scores, np.logaddexp, -np.inf)
        best = component.best_within(component.tables(self._scores, np.maximum, -np.inf))
        scale = np.where(np.isfinite(best), best, 0.0)
        scaled = np.eye(1, 1 << component.size)[0]
        self._log_h = np.full(len(scaled), -np.inf)
        with np.errstate(divide="ignore"):
            for block in _blocks(component, range(component.size), "Summing over graphs"):
                self._log_h[block.sets] = np.log(scaled[block.sets]) + scale[block.sets]
                unions = block.unions
                np.add.at(scaled, unions.ravel(), self._terms(block, scale[unions]).ravel())
        self._log_h[-1] = math.log(scaled[-1]) + scale[-1]
        self.log_total = float(self._log_h[-1]) + math.fsum(each.max() for each in scores)

    def _terms(self, block: _Block, log_scales: Floats) -> Floats:
        logs = block.spread(self._log_h[block.sets], self._log_a[block.others, block.sets], np.add)
        terms: Floats = np.exp(np.subtract(logs, log_scales, out=logs), out=logs) * block.signs
        return terms

    @cached_property
    def posteriors(self) -> list[Floats]:
        """For each variable, the posterior probability of each parent set: the derivative of log H by its score."""
        component, log_h = self._component, np.where(np.isfinite(self._log_h), self._log_h, 0.0)
        # The probability that a set holds the parents of all its members, and the derivative by each log A(v, R).
        closed, by_log_a = np.eye(1, len(log_h), len(log_h) - 1)[0], np.zeros(self._log_a.shape)
        for block in _blocks(component, range(component.size)[::-1], "Weighing edges"):
            unions = block.unions
            terms = self._terms(block, log_h[unions]) * closed[unions]
            for bit in reversed(range(len(block.others))):
                by_log_a[block.others[bit], block.sets] = terms[1 << bit :].sum(axis=0)
                terms = terms[: 1 << bit] + terms[1 << bit :]
            closed[block.sets] = terms[0]
        return [
            self._spread_down(*each) for each in zip(by_log_a, self._log_a, self._scores, component.masks, strict=True)
        ]

    def _spread_down(self, weights: Floats, log_a: Floats, scores: Floats, masks: Array) -> Floats:
        """Share each set's weight among the parent sets inside it, by ratios that are never above 1."""
        for (without, with_bit), (smaller, larger) in zip(halves(weights), halves(log_a), strict=True):
            without += with_bit * np.exp(smaller - np.maximum(larger, -1e300))
        shares: Floats = np.clip(weights[masks] * np.exp(scores - log_a[masks]), 0, 1)
        return shares
