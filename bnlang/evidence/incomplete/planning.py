"""Shares an amount of work between particles, steps and sweeps.

Work is counted from the problem's size, in rough nanoseconds, and never by a clock: a seed gives one answer.
"""

import math

import numpy as np

from bnlang.evidence.incomplete.gaussian_guide import GaussianGuide
from bnlang.evidence.incomplete.problem import Problem
from bnlang.evidence.incomplete.real_values import CANDIDATES
from bnlang.evidence.incomplete.smc import Plan
from bnlang.regions.rows import Floats

TEAMS = 2
"""Teams of islands run side by side, each with its own order of the units."""
_ISLANDS_A_TEAM = 8
_SMALLEST_ISLAND, _LARGEST_ISLAND = 12, 4000
_MOST_NUMBERS_A_TEAM = 3e7
_PER_CALL = 60_000
"""The overhead of handling one site or one run of units."""


class Planner:
    def __init__(self, problem: Problem, guide: GaussianGuide, multiplicity: Floats, cases: int) -> None:
        units, blocks = problem.units, problem.blocks
        self._copies = float(multiplicity.sum())
        self._numbers = float((units.sizes * (1 + units.reals**2)).sum())
        scoring = sum(blocks[block].cost * len(view.leaves) for block, view in problem.views)
        self._upkeep = sum(block.upkeep for block in blocks) + scoring / 4
        varying = sum(len(touches.items) * (40 + 30 * len(touches.slots)) for touches in units.varying)
        self._imputing = (
            25 * self._numbers
            + problem.incidence.nnz
            + 50 * units.sizes[multiplicity > 1].sum()
            + scoring
            + varying * (2 if guide.is_exact.all() else CANDIDATES)
        )
        runs = len(set(zip(units.sizes.tolist(), units.reals.tolist(), strict=True)))
        self._overhead = _PER_CALL * (3 + len(blocks) + runs + 4 * len(units.varying))
        self._is_chained = not all(block.is_conjugate for block in blocks)
        # A CPD's touches weigh by their share of their unit's items.
        weights = np.repeat(multiplicity / units.sizes, units.sizes)
        imputed: dict[object, float] = {}
        for touches in (*units.fixed, *units.varying):
            imputed[touches.cpd] = imputed.get(touches.cpd, 0.0) + float(weights[touches.items].sum())
        self._head_start = (max(0.0, cases - max(imputed.values())) + 1) / (cases + 1)

    def plan(self, work: float) -> Plan | None:
        """None if the work is too little for the smallest islands."""
        growth = max(0.1, -math.log(self._head_start))
        sweep = self._upkeep + self._imputing
        islands = TEAMS * _ISLANDS_A_TEAM
        most_calls = work / 4 / TEAMS / self._overhead
        # The more that the imputed cases move the posterior, the more of the work goes to moving the particles.
        sweeps = min(
            math.sqrt(work / sweep) * growth * (0.5 if self._is_chained else 0.12), most_calls, 10 * self._copies
        )
        sweeps = min(sweeps, work / (islands * _SMALLEST_ISLAND * sweep))
        steps = int(max(1, min(self._copies, max(sweeps, min(most_calls, 20 * sweep / max(1.0, self._upkeep), 400)))))
        per_particle = (1 + sweeps / 2) * self._imputing + (sweeps + steps) * self._upkeep
        size = min(
            work / per_particle / islands, _MOST_NUMBERS_A_TEAM / _ISLANDS_A_TEAM / self._numbers, _LARGEST_ISLAND
        )
        if size < _SMALLEST_ISLAND / 2 or steps < min(self._copies, 8):
            return None
        return Plan(_ISLANDS_A_TEAM, int(max(size, _SMALLEST_ISLAND)), steps, int(sweeps), self._head_start)
