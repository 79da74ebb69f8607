"""A CPD given as disjoint boxes, summed over parents that are independent, in time linear in the boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnlang.inference.contraction.arithmetic import LOGS, Arithmetic
from bnlang.inference.contraction.cover import Pick
from bnlang.inference.limits import CostError
from bnlang.regions.rows import Array, Floats

_NEVER = -1e200
"""Stands for log 0 inside a matrix product, where 0 × −∞ would be undefined."""
_SMALLEST_REST = 1e-6
_SCATTERED = "the cases that `otherwise` takes are too scattered to list"


class Chances(NamedTuple):
    """Logarithms, with a column for each case."""

    states: list[Floats]
    tests: list[Floats]
    boxes: Floats
    rest: Floats
    scale: Floats


@dataclass(frozen=True, eq=False)
class BoxTable:
    tests: Sequence[Array]
    """For each parent, the distinct sets of states that boxes allow, as [test, state] flags."""
    choices: Array
    """[box, parent]: the number of the test."""
    log_weights: Floats
    """[box, outcome]."""
    log_rest: Floats | None
    """The weights of the cases outside all boxes, if there are any. They are found by subtraction, so only sum."""

    @property
    def cells(self) -> int:
        return 2 * len(self.choices) + 2 * sum(tests.size for tests in self.tests)

    @property
    def operations(self) -> int:
        return len(self.choices) * sum(map(len, self.tests)) + self.log_weights.size

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *map(len, self.tests)])

    @cached_property
    def _incidence(self) -> Floats:
        incidence = np.zeros((len(self.choices), self._starts[-1]))
        np.put_along_axis(incidence, self.choices + self._starts[:-1], 1.0, axis=1)
        return incidence

    def apply(self, messages: Sequence[Floats], arithmetic: Arithmetic) -> tuple[Floats, Chances]:
        totals = [arithmetic.plus.reduce(message) for message in messages]
        states = [each - np.maximum(total, _NEVER) for each, total in zip(messages, totals, strict=True)]
        tests = [
            arithmetic.plus.reduce(np.where(allowed[:, :, None], each, -np.inf), 1)
            for allowed, each in zip(self.tests, states, strict=True)
        ]
        boxes = self._incidence @ np.maximum(np.concatenate(tests), _NEVER)
        boxes[boxes <= _NEVER] = -np.inf
        chances = Chances(states, tests, boxes, self._rest(states, boxes), np.sum(totals, axis=0))
        return self._outcomes(chances, arithmetic), chances

    def _rest(self, states: list[Floats], boxes: Floats) -> Floats:
        if self.log_rest is None:
            return np.full(boxes.shape[1], -np.inf)
        can_fail = [~allowed @ (each > -np.inf) for allowed, each in zip(self.tests, states, strict=True)]
        is_settled = (self._incidence @ np.concatenate(can_fail) == 0).any(axis=0)
        rest = 1 - np.exp(boxes).sum(axis=0)
        # A small difference of large numbers has no digits left.
        if (~is_settled & (rest < _SMALLEST_REST)).any():
            raise CostError(_SCATTERED)
        return np.log(np.where(is_settled, 0, rest))

    def _outcomes(self, chances: Chances, arithmetic: Arithmetic) -> Floats:
        logs = arithmetic.product(self.log_weights.T[None, :, :, None], chances.boxes[None, :, None])[0, :, 0]
        if self.log_rest is not None:
            logs = np.logaddexp(logs, self.log_rest[:, None] + chances.rest)
        total: Floats = logs + chances.scale
        return total

    def posteriors(self, chances: Chances, log_slopes: Floats) -> list[Floats]:
        if (repeats := log_slopes.shape[1] // len(chances.scale)) > 1:
            chances = Chances(*(_repeated(part, repeats) for part in chances))
        log_slopes = log_slopes + chances.scale
        worth = LOGS.product(self.log_weights[None, :, :, None], log_slopes[None, :, None])[0, :, 0]
        flows, everywhere = np.exp(chances.boxes + worth), np.zeros(1)
        if self.log_rest is not None:
            rest_worth = np.logaddexp.reduce(self.log_rest[:, None] + log_slopes)
            everywhere = np.exp(np.where(chances.rest > -np.inf, rest_worth, -np.inf))
            flows -= np.exp(chances.boxes) * everywhere
        by_test = np.split(self._incidence.T @ flows, self._starts[1:-1])
        posteriors = []
        for allowed, states, tests, flow in zip(self.tests, chances.states, chances.tests, by_test, strict=True):
            within = np.exp(np.where(allowed[:, :, None], states - np.maximum(tests, _NEVER)[:, None], -np.inf))
            posteriors.append(np.maximum((within * flow[:, None]).sum(axis=0) + np.exp(states) * everywhere, 0))
        return posteriors

    def choose(self, chances: Chances, cases: Array, outcomes: Array, pick: Pick) -> list[Array]:
        if self.log_rest is not None:
            raise CostError(_SCATTERED)
        boxes = pick((chances.boxes[:, cases] + self.log_weights[:, outcomes]).T)
        return [
            pick(np.where(allowed[choice], states[:, cases].T, -np.inf))
            for allowed, states, choice in zip(self.tests, chances.states, self.choices[boxes].T, strict=True)
        ]


def _repeated(part: Any, repeats: int) -> Any:
    return [_repeated(each, repeats) for each in part] if isinstance(part, list) else part.repeat(repeats, axis=-1)
