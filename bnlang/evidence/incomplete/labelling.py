"""Gives all particles one labelling of the latent variables.

The states of a latent variable, or the sign of a real one, can often be swapped without changing the model. A mean
over all such labellings would say nothing, so each particle is turned to agree best with a reference.
"""

from itertools import combinations

import numpy as np

from bnlang.evidence.incomplete.imputer import Imputer
from bnlang.evidence.incomplete.problem import Problem
from bnlang.evidence.incomplete.selection import Completion
from bnlang.leaves.leaf import Leaf, Learnable
from bnlang.leaves.noisy import Noisy
from bnlang.leaves.normal import Normal
from bnlang.regions.formulas import Constant
from bnlang.regions.rows import Array, Floats
from bnlang.regions.variable import Variable

_MOVES_TO_SETTLE = 30


class Labelling:
    def __init__(self, problem: Problem, multiplicity: Floats) -> None:
        self._problem, self._multiplicity = problem, multiplicity
        self._references: dict[Variable, Floats] | None = None

    def align(self, imputer: Imputer, completion: Completion, weights: Floats, is_first: bool) -> None:
        """Leaves with no closed form need time to follow the first turn, which may be a large one."""
        if self._references is None:
            swappable = [each for each in self._problem.units.latents if self._is_swappable(each, imputer, completion)]
            best = np.eye(1, len(weights), int(weights.argmax()))[0]
            self._references = {each: self._profile(each, imputer, completion) @ best for each in swappable}
            turned = self._turned(imputer, completion)
            self._references = {each: self._profile(each, imputer, turned) @ weights for each in swappable}
        if self._references:
            imputer.adopt(self._multiplicity, self._turned(imputer, completion), _MOVES_TO_SETTLE if is_first else 1)

    def _turned(self, imputer: Imputer, completion: Completion) -> Completion:
        for variable, reference in (self._references or {}).items():
            agreement = np.einsum("su,tup->stp", reference, self._profile(variable, imputer, completion))
            change = np.where(agreement[0, 0] < 0, -1, 1) if variable.is_real else _best_labels(agreement)
            completion = self._swapped(variable, imputer, completion, change)
        return completion

    def _places(self, variable: Variable, imputer: Imputer) -> tuple[Array, Array, Array, Array]:
        """The selected items that have the variable: their positions, units, codes or slots, and strides."""
        items, (codes, strides) = imputer.selection(self._multiplicity).items, self._problem.units.latents[variable]
        positions = np.flatnonzero(codes[items] >= 0)
        having = items[positions]
        return positions, self._problem.units.unit_of_item[having], codes[having], strides[having]

    def _profile(self, variable: Variable, imputer: Imputer, completion: Completion) -> Floats:
        """By state, unit and particle: the real value, or how often the state is taken, scaled by the copies."""
        positions, units, codes, _ = self._places(variable, imputer)
        if variable.is_real:
            return completion.values.take(np.unique(imputer.reals.first_value[units] + codes), axis=0)[None]
        distinct, row = np.unique(units, return_inverse=True)
        profile = np.zeros((variable.size, len(distinct), completion.counts.shape[1]))
        np.add.at(profile, (codes, row), completion.counts[positions])
        scaled: Floats = profile / np.sqrt(self._multiplicity[distinct, None])
        return scaled

    def _swapped(self, variable: Variable, imputer: Imputer, completion: Completion, change: Array) -> Completion:
        """`change` is each particle's sign, or by state and particle the new state."""
        positions, units, codes, strides = self._places(variable, imputer)
        counts, values = completion.counts.copy(), completion.values.copy()
        if variable.is_real:
            values[np.unique(imputer.reals.first_value[units] + codes)] *= change
        else:
            moved = positions[:, None] + (change[codes] - codes[:, None]) * strides[:, None]
            counts[moved, np.arange(counts.shape[1])] = completion.counts[positions]
        return Completion(counts, values)

    def _is_swappable(self, variable: Variable, imputer: Imputer, completion: Completion) -> bool:
        """Whether nothing in the model or the prior tells its labellings apart."""
        units, particles = self._problem.units, completion.counts.shape[1]
        if not len(self._places(variable, imputer)[0]) or any(
            _anchors(site.rule.leaf, variable, is_varying)
            for group, is_varying in ((units.fixed, False), (units.varying, True))
            for touches in group
            if variable in touches.cpd.family
            for site in touches.cpd.sites
        ):
            return False
        states = np.arange(variable.size)
        # A swap and a rotation generate every permutation.
        orders = [np.array(-1)] if variable.is_real else [np.roll(states, 1), np.r_[states[1::-1], states[2:]]]
        changes = [order if variable.is_real else np.tile(order[:, None], particles) for order in orders]
        logs = [
            imputer.adopt(self._multiplicity, each, moves=0)
            for each in (*(self._swapped(variable, imputer, completion, change) for change in changes), completion)
        ]
        return all(np.allclose(log, logs[-1], rtol=1e-7, atol=1e-6) for log in logs)


def _anchors(leaf: Leaf, variable: Variable, is_varying: bool) -> bool:
    """Whether a leaf that the check of the evidence does not cover may tell labellings apart."""
    if isinstance(leaf, Learnable) and leaf.parameters:
        is_plain = not isinstance(leaf, Noisy) and leaf.shape == leaf.unknown().shape
        return leaf.is_estimated and variable in leaf.inputs and not is_plain
    is_centred = isinstance(leaf, Normal) and leaf.child is variable and leaf.mean.offset == Constant(0.0)
    return is_varying and not is_centred


def _best_labels(agreement: Floats) -> Array:
    """By state and particle, the reference state to call it, improved by swaps until none helps."""
    size, _, count = agreement.shape
    labels, particles = np.tile(np.arange(size)[:, None], count), np.arange(count)
    for _ in range(size):
        for first, second in combinations(range(size), 2):
            kept = agreement[labels[first], first, particles] + agreement[labels[second], second, particles]
            crossed = agreement[labels[second], first, particles] + agreement[labels[first], second, particles]
            labels[[first, second]] = np.where(crossed > kept, labels[[second, first]], labels[[first, second]])
    return labels
