"""Chooses how to sum out a network's units: in closed form, by enumeration, or by as much sampling as they need."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.progress import task
from bnlang.evidence.incomplete import smc
from bnlang.evidence.incomplete.enumeration import completions, enumerate_all
from bnlang.evidence.incomplete.gaussian_guide import GaussianGuide, Scale
from bnlang.evidence.incomplete.imputer import Imputer
from bnlang.evidence.incomplete.planning import TEAMS, Planner
from bnlang.evidence.incomplete.problem import Problem, UnsoundError
from bnlang.evidence.incomplete.units import Units
from bnlang.regions.parallel import in_parallel
from bnlang.regions.rows import Floats
lazy from bnlang.evidence.scoring import Learner

_EFFORTS = ((2e8, 0.02), (2e9, 0.05), (1.2e10, 0.3), (7e10, 0.0))
"""The work of each pass, and the standard error at which no further pass is run."""
_ROUGH_EFFORTS = ((2e8, 0.3), (2e9, 0.0))
_LEAST_VARIANCE = 1e-10
"""Islands that agree do not make an estimate exact."""
_WIDEST_SPREAD = 2.5
"""Where the islands' log estimates have a larger sd, one of them outweighs the rest and the error is unknown."""
_WIDEST_ROUGH_SPREAD = 10.0
"""A rough estimate may have more. Its standard error is then about that sd, which errs on the safe side."""


class Estimate(NamedTuple):
    log: float
    variance: float


@contextmanager
def refusing(model: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (UnsoundError, FloatingPointError, np.linalg.LinAlgError) as error:
        reason, help = (
            error.args
            if isinstance(error, UnsoundError)
            else (str(error).lower(), "use a less extreme prior, or rescale the data")
        )
        message = f"the missing and latent values of model {model} cannot be summed out soundly: {reason}"
        raise Error(Diagnostic("no-estimate", message, help=help)) from None


class Summing:
    def __init__(self, learner: Learner, units: Units) -> None:
        self._learner = learner
        self.problem = problem = Problem(learner, units)
        self.guide = guide = GaussianGuide(problem, _scales(learner, units))
        is_closed_item = (np.diff(problem.incidence.indptr) == 0) & guide.is_exact & guide.is_known
        is_closed = np.logical_and.reduceat(is_closed_item, units.first_item)
        self.multiplicity = np.where(is_closed, 0.0, units.multiplicity)
        """Of the units that have no closed form."""
        self._closed = 0.0
        if is_closed.any():
            masses = Imputer(problem, guide, 1, np.random.default_rng(0)).log_masses(is_closed.astype(float))
            self._closed = float(masses[:, 0] @ units.multiplicity[is_closed])
        self.is_impossible = bool(np.isneginf(np.maximum.reduceat(problem.item_constants, units.first_item)).any())
        """Whether known zeros rule some unit out in every completion."""

    def evidence(self) -> Estimate:
        if self.is_impossible or not self.multiplicity.any():
            return Estimate(-math.inf if self.is_impossible else self._closed, 0.0)
        if count := completions(self.problem, self.multiplicity):
            logs = enumerate_all(self.problem, self.guide, self.multiplicity, count)[1]
            return Estimate(self._closed + float(np.logaddexp.reduce(logs)), 0.0)
        estimate = self.sampled()[0]
        return Estimate(self._closed + estimate.log, estimate.variance)

    def _passes(self) -> list[tuple[smc.Plan, float]]:
        """The plans to try, each with the standard error at which to stop."""
        learner = self._learner
        planner = Planner(self.problem, self.guide, self.multiplicity, learner.summary.used.cases)
        efforts = _ROUGH_EFFORTS if learner.rough else _EFFORTS
        passes = [(plan, enough) for work, enough in efforts if (plan := planner.plan(work))]
        if not passes:
            help = "use fewer rows, or leave out the variables that are missing most often"
            raise UnsoundError("there are too many of them" + " for a rough estimate" * learner.rough, help)
        return passes

    def sampled(self, tolerance: float = 0.0) -> tuple[Estimate, list[smc.Population], smc.Plan]:
        """Passes of rising effort, up to the first that is precise enough. Only that one is used."""
        earlier = Estimate(math.inf, 0.0)
        for index, (plan, enough) in enumerate(self._passes()):
            populations = self._run(plan, index)
            logs = np.concatenate([population.estimates for population in populations])
            estimate = _combined(logs)
            # An estimate that still climbs with the effort has missed some of the mass.
            climbs = estimate.log - earlier.log > 4 * math.sqrt(estimate.variance + earlier.variance)
            if not climbs and estimate.variance <= max(enough, tolerance) ** 2:
                break
            earlier = estimate
        help = "use fewer latent states or rows, or a firmer prior"
        if logs.min() < -1e299:
            raise UnsoundError("some runs found no completion that the model allows", help)
        if not logs.std(ddof=1) <= (_WIDEST_ROUGH_SPREAD if self._learner.rough else _WIDEST_SPREAD):
            raise UnsoundError(
                f"independent runs disagree, with an sd of {logs.std(ddof=1):.1f} in the log evidence", help
            )
        return estimate, populations, plan

    def _run(self, plan: smc.Plan, index: int) -> list[smc.Population]:
        with task(f"Summing out {self._learner.network.name}, pass {index + 1}", TEAMS) as advance:

            def team(number: int) -> smc.Population:
                generator = np.random.default_rng([self._learner.seed, index, number])
                with np.errstate(all="ignore"):
                    return smc.run(self.problem, self.guide, self.multiplicity, plan, generator, advance)

            return in_parallel(team, range(TEAMS))


def _combined(logs: Floats) -> Estimate:
    """The log of the islands' mean.

    A few skewed estimates tend to understate their own spread, so its variance is the larger of theirs and that of
    a log-normal fit, widened as for Student's t.
    """
    count, ratios = len(logs), np.exp(logs - logs.max())
    relative = max(float(ratios.var(ddof=1) / ratios.mean() ** 2), float(np.expm1(logs.var(ddof=1))), _LEAST_VARIANCE)
    return Estimate(float(logs.max() + np.log(ratios.mean())), math.log1p(relative / count) * (count - 1) / (count - 3))


def _scales(learner: Learner, units: Units) -> dict[str, Scale]:
    """Any centre and spread near those of an open real will do: they only keep the arithmetic well conditioned."""
    summary, scales = learner.summary, {}
    for touches in units.varying:
        child = touches.cpd.child
        if child.is_real and (touches.slots[child.name] >= 0).any():
            columns = [summary.columns[site] for site in touches.cpd.sites if site in summary.columns]
            seen = np.zeros(0) if child.is_latent or summary.kept is None else summary.kept.rows[child.name]
            seen = seen[~np.isnan(seen)]
            centre, spread = (np.mean(seen), np.std(seen)) if len(seen) else (0.0, 1.0)
            if columns:
                centre, spread = columns[0].mean[0, -1], math.sqrt(columns[0].variance[0, -1])
            scales[child.name] = float(centre), float(spread) or 1.0
    return scales
