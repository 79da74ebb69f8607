"""The posterior of the unknown weights of a logistic or softmax leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from bnlang.leaves.linear import Term
from bnlang.leaves.special import LOG_TWO_PI
from bnlang.leaves.target import pattern_blocks
from bnlang.regions.rows import Array, Floats

_ROWS_TO_TRY = 2000


@dataclass(frozen=True)
class OpenLogit:
    """One state's logit over the leaf's formulas, less `centre`. Its unknown weights are `means` + `sds` × z."""

    terms: tuple[Term, ...]
    columns: list[int]
    known: Floats
    means: Floats
    sds: Floats
    centre: Floats

    @property
    def signs(self) -> Floats:
        return np.array([term.sign for term in self.terms], float)

    def as_written(self, z: Floats) -> Floats:
        """The unknown weights on the terms as written, with the centring moved into the intercept."""
        weights: Floats = self.means + self.sds * z
        shift = self.known @ self.centre + weights @ (self.signs * self.centre[self.columns])
        return weights - np.outer(shift, self.signs * [term.written is None for term in self.terms])

    def in_rows(self, terms: Array) -> tuple[Floats, Floats]:
        """The logit of each row at z = 0, and a row for each z with its effect on them."""
        centred = (terms - self.centre).T
        features = centred[self.columns] * self.signs[:, None]
        return self.known @ centred + self.means @ features, features * self.sds[:, None]


class LogitTarget:
    """The posterior of z, whose prior is a standard normal."""

    log_constant = 0.0
    tail_rates: Floats | None = None

    def __init__(self, logits: Sequence[OpenLogit], terms: Array, outcomes: Array, weights: Floats) -> None:
        terms, observed = _tallied(terms, (outcomes == np.arange(len(logits))[:, None]) * weights)
        ends = list(accumulate((len(logit.columns) for logit in logits), initial=0))
        self._logits, self._unknowns = logits, [slice(*pair) for pair in pairwise(ends)]
        self._weights = observed.sum(axis=0)
        self.dimension, self.cases = ends[-1], float(weights.sum())
        self.patterns = len(terms) * (1 if len(logits) == 2 else len(logits))
        offsets, features = map(list, zip(*(logit.in_rows(terms) for logit in logits), strict=True))
        if len(logits) == 2:
            # Only the second logit less the first matters.
            offsets, features = [offsets[1] - offsets[0]], [np.concatenate([-features[0], features[1]])]
            observed = observed[1:]
        self._offsets, self._features = np.array(offsets), features
        # The observed logits enter linearly, so they are summed once.
        self._observed_offset = (observed * self._offsets).sum()
        self._observed = np.concatenate([each @ seen for each, seen in zip(features, observed, strict=True)])

    def log_density(self, points: Floats, with_gradient: bool) -> tuple[Floats, Floats]:
        log_prior = -((points * points).sum(axis=1) + self.dimension * LOG_TWO_PI) / 2
        values, gradient = log_prior + points @ self._observed + self._observed_offset, self._observed - points
        normalisers = self._binary_normalisers if len(self._logits) == 2 else self._normalisers
        for block in pattern_blocks(len(self._weights), len(points) * len(self._features)):
            values -= normalisers(points, block, gradient if with_gradient else None)
        return values, gradient

    def _binary_normalisers(self, points: Floats, block: slice, gradient: Floats | None) -> Floats:
        features, weights = self._features[0][:, block], self._weights[block]
        logits = points @ features
        logits += self._offsets[0, block]
        logs = np.abs(logits)
        np.exp(np.negative(logs, out=logs), out=logs)
        logs += 1
        np.log(logs, out=logs)
        logs += np.maximum(logits, 0)
        if gradient is not None:
            logits -= logs
            gradient -= np.exp(logits, out=logits) @ (features * weights).T
        total: Floats = logs @ weights
        return total

    def _normalisers(self, points: Floats, block: slice, gradient: Floats | None) -> Floats:
        """The sum of these rows' log normalisers at each point. Their slopes are taken from `gradient`."""
        weights = self._weights[block]
        logits = np.empty((len(self._features), len(points), len(weights)))
        for unknowns, features, out in zip(self._unknowns, self._features, logits, strict=True):
            np.matmul(points[:, unknowns], features[:, block], out=out)
        logits += self._offsets[:, None, block]
        top = logits.max(axis=0)
        logits -= top
        odds = np.exp(logits, out=logits)
        sums = odds.sum(axis=0)
        if gradient is not None:
            odds *= weights / sums
            for unknowns, features, chances in zip(self._unknowns, self._features, odds, strict=True):
                gradient[:, unknowns] -= chances @ features[:, block].T
        total: Floats = (top + np.log(sums)) @ weights
        return total

    def numbers(self, points: Floats) -> Floats:
        pairs = zip(self._logits, self._unknowns, strict=True)
        return np.hstack([logit.as_written(points[:, unknowns]) for logit, unknowns in pairs])

    def log_probs(self, points: Floats, which: Array, terms: Array, outcomes: Array) -> Floats:
        logits = np.empty((len(self._logits), *which.shape))
        for logit, unknowns, out in zip(self._logits, self._unknowns, logits, strict=True):
            offsets, features = logit.in_rows(terms)
            out[:] = offsets[:, None]
            for z, feature in zip(points.T[unknowns], features, strict=True):
                out += z.take(which) * feature[:, None]
        logits -= logits.max(axis=0)
        logs: Floats = logits[outcomes, np.arange(len(outcomes))] - np.log(np.exp(logits).sum(axis=0))
        return logs

    def prior_means(self) -> Floats:
        means: Floats = self.numbers(np.zeros((1, self.dimension)))[0]
        return means


def _tallied(terms: Array, observed: Floats) -> tuple[Array, Floats]:
    """Rows with the same terms as one, with the count of each outcome, unless a sample shows that few repeat."""
    keys = np.ascontiguousarray(terms).view(f"V{terms.dtype.itemsize * terms.shape[1]}").ravel()
    sample = keys[:: max(1, len(keys) // _ROWS_TO_TRY)]
    if len(np.unique(sample)) >= 0.98 * len(sample):
        return terms, observed
    _, examples, patterns = np.unique(keys, return_index=True, return_inverse=True)
    return terms[examples], np.array([np.bincount(patterns, counts) for counts in observed])
