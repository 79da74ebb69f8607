"""Estimates by likelihood weighting. Where findings are unlikely, those that can be met exactly are."""

import math
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.progress import task
from bnlang.inference.conflicts import exact_part, is_impossible
from bnlang.inference.engine import Engine
from bnlang.inference.exact import Drawer
from bnlang.inference.limits import DeclinedError
from bnlang.inference.question import MASS_OVER_DENSITY, Question, Solution, blank_solution, findings_of, needed_cpds
from bnlang.inference.tally import Tally
from bnlang.model.cpd import CPD
from bnlang.regions.rows import Array, Floats, Rows

FEWEST_EFFECTIVE = 200
"""With fewer effective samples, the standard errors cannot be trusted either."""
MAX_SAMPLES = 10**10
_PILOT = 1 << 12
_ROWS_A_BLOCK = 1 << 16
_CELLS_A_BLOCK = 1 << 23
_MOST_SAMPLES = 1 << 24
_MOST_CELLS = 1 << 29
_POOR_SHARE = 0.05


class _Head(NamedTuple):
    """Findings that are met exactly, by drawing their ancestors from the posterior."""

    drawer: Drawer
    findings: set[str]
    log_probability: float


class _Run:
    def __init__(self, engine: Engine, question: Question, row: Rows, seed: int, head: _Head | None = None) -> None:
        self._question, self._row, self._head = question, row, head
        self._cpds = [engine.ready(cpd)[0] for cpd in needed_cpds(engine.network, question)]
        self._weighed = findings_of(engine.network, question) - (head.findings if head else set())
        self._generator = np.random.default_rng(seed)
        self._masses = 0
        self.tally = Tally(question.groups, question.known)
        width = len(self._cpds) + 1
        self._block = max(16, min(_ROWS_A_BLOCK, _CELLS_A_BLOCK // max(width, head.drawer.cells_a_draw if head else 0)))
        self.most = max(_PILOT, min(_MOST_SAMPLES, _MOST_CELLS // width // (4 if head else 1)))

    def unreachable(self) -> str | None:
        """A finding that samples would have to hit exactly, which they never do."""
        for cpd in self._cpds:
            if cpd.child.is_real and cpd.child.name in self._weighed:
                read = (*rule.leaf.inputs for rule in cpd.rules if rule.leaf.is_point_mass)
                if any(each.is_real and each.name not in self._question.known for each in read):
                    return cpd.child.name
        return None

    def draw_until(self, count: int) -> None:
        with task("Sampling", count - self.tally.count) as advance:
            while (size := min(self._block, count - self.tally.count)) > 0:
                self.tally.add(*self._draw(size))
                advance(size)

    def _draw(self, size: int) -> tuple[Rows, Floats]:
        rows = Rows({}, size)
        if self._head:
            rows = self._head.drawer.draw(size, self._generator)
        for name in self._question.known:
            rows[name] = np.broadcast_to(self._row[name], size)
        present = set(rows.names)
        logs, masses = np.zeros(size), np.zeros(size)
        for cpd in self._cpds:
            if cpd.child.name in self._weighed:
                logs += cpd.score(rows)
                if cpd.child.is_real:
                    masses += _meets_mass(cpd, rows)
            elif cpd.child.name not in present:
                rows[cpd.child.name] = cpd.draw(rows, self._generator)
        self._masses = max(self._masses, int(masses.max(where=logs > -np.inf, initial=0)))
        return rows, logs + MASS_OVER_DENSITY * masses

    def solution(self) -> Solution:
        solution = self.tally.solution()
        shift = (self._head.log_probability if self._head else 0) - MASS_OVER_DENSITY * self._masses
        return solution._replace(log_probability=solution.log_probability + shift)


def _meets_mass(cpd: CPD, rows: Rows) -> Array | int:
    is_mass = np.array([rule.leaf.is_point_mass for rule in cpd.rules])
    return is_mass.take(cpd.partition.locate(rows)) if is_mass.any() else 0


class Sampler:
    """Draws so many samples, or else until the standard errors are within the tolerance or a budget is spent.

    The tolerance is for probabilities. For a mean it is doubled and counted in sds, which takes as many samples.
    """

    def __init__(self, engine: Engine, samples: int | None, seed: int, tolerance: float) -> None:
        if samples and samples > MAX_SAMPLES:
            message = f"an estimate may draw up to {MAX_SAMPLES:,} samples"
            raise Error(Diagnostic("too-large", message, help="ask for fewer, or leave the number out"))
        self._engine, self._samples, self.seed, self._tolerance = engine, samples, seed, tolerance
        self.drawn, self.effective = 0, 0.0
        """For the latest row."""

    def estimate(self, question: Question, rows: Rows) -> Solution:
        """Every row starts from the same seed, so that its answer does not depend on the rows around it."""
        if question.partly:
            return self._engine.by_pattern(question, rows, self.estimate)
        return self._engine.by_row(question, rows, self._estimate_row)

    def _estimate_row(self, question: Question, row: Rows) -> Solution:
        run = _Run(self._engine, question, row, self.seed)
        pilot = min(_PILOT, self._samples or _PILOT)
        if not run.unreachable():
            run.draw_until(pilot)
        if not run.tally.effective and is_impossible(self._engine, question, row):
            return blank_solution(question.groups, 1)._replace(log_probability=np.array([-np.inf]))
        if run.tally.effective < _POOR_SHARE * pilot and (head := self._head(question, row)):
            run = _Run(self._engine, question, row, self.seed, head)
        if name := run.unreachable():
            message = f"{name} is an exact function of real variables, and samples never hit its given value"
            raise Error(Diagnostic("no-estimate", message, help="give it some noise, with `normal` for `exactly`"))
        run.draw_until(self._samples or pilot)
        while not self._samples and run.tally.count < run.most and (shortfall := self._shortfall(run)) > 1:
            run.draw_until(min(run.most, math.ceil(run.tally.count * min(16, 1.1 * shortfall))))
        self.drawn, self.effective = run.tally.count, run.tally.effective
        if self.effective < FEWEST_EFFECTIVE:
            raise self._too_few()
        return run.solution()

    def _head(self, question: Question, row: Rows) -> _Head | None:
        network = self._engine.network
        part = exact_part(self._engine, question)
        if not (findings := findings_of(network, part)):
            return None
        ancestors = tuple((cpd.child,) for cpd in needed_cpds(network, part) if cpd.child.name not in part.known)
        try:
            prepared = self._engine.prepare(part._replace(groups=ancestors), row)
            head = _Head(prepared.drawer(row), findings, float(prepared.solve(row).log_probability[0]))
            # Some plans can sum but not draw, and say so here.
            head.drawer.draw(1, np.random.default_rng(0))
        except DeclinedError:
            return None
        return head

    def _shortfall(self, run: _Run) -> float:
        """How many times more samples it takes."""
        if run.tally.effective < FEWEST_EFFECTIVE:
            return 4
        _, beliefs, errors = run.tally.solution()
        assert errors is not None
        worst = float(errors.log_probability[0]) / 10
        for belief, error in zip(beliefs, errors.beliefs, strict=True):
            worst = max(worst, float(error.probabilities.max()))
            if len(belief.probabilities) == 1 and belief.covariances is not None and error.means is not None:
                sds = np.sqrt(np.abs(belief.covariances[0, :, :, 0].diagonal()))
                worst = max(worst, float((error.means[0, sds > 0, 0] / sds[sds > 0] / 2).max(initial=0)))
        return (worst / self._tolerance) ** 2

    def _too_few(self) -> Error:
        message = (
            f"{self.drawn:,} samples are worth only {self.effective:.0f} given the findings, and a sound estimate "
            f"takes {FEWEST_EFFECTIVE}"
            if self.effective
            else f"none of {self.drawn:,} samples agrees with the findings, which are very rare or impossible"
        )
        return Error(Diagnostic("no-estimate", message, help="draw more with `--samples`, or give fewer findings"))
