"""A Gaussian over each item's open reals, from the linear Gaussian leaves that read them.

Where no other leaf reads them it is their exact conditional. Otherwise it is a proposal, and weights make up the rest.
Open reals are held in standard units, about their column's mean.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from bnlang.evidence.incomplete.block import Block, View
from bnlang.evidence.incomplete.normal_block import NormalBlock
from bnlang.evidence.incomplete.problem import Problem, UnsoundError
from bnlang.evidence.incomplete.units import Touches
from bnlang.evidence.seen import by_site
from bnlang.leaves.normal import Normal
from bnlang.leaves.special import LOG_TWO_PI
from bnlang.model.rule import Site
from bnlang.regions.formulas import Formula, Operation, Value
from bnlang.regions.rows import Array, Floats, Rows

Scale = tuple[float, float]
"""A real variable's centre and spread."""


def with_reals(
    touches: Touches, chosen: Array, scales: dict[str, Scale], standard: Callable[[str, Array], Floats | float]
) -> Rows:
    """Some of the cases, with their open reals set from standard values, given by name and slot."""
    rows = touches.rows.take(chosen)
    for name, all_slots in touches.slots.items():
        if name in scales:
            slots, (centre, spread) = all_slots[chosen], scales[name]
            rows[name] = np.where(slots < 0, rows[name], centre + spread * standard(name, slots))
    return rows


class _Line(NamedTuple):
    """Cases of one Gaussian site: at the centre, and with each real variable in turn one unit up."""

    items: Array
    slots: list[Array]
    block: int | None
    views: list[View]
    log_sd: float
    """Of a known leaf, whose views hold its residuals in sds."""


class Conditional(NamedTuple):
    """For items with equally many reals, by item and particle: the precision's Cholesky factor L, and Lᵀ × the mean."""

    factor: Floats
    whitened_mean: Floats


class GaussianGuide:
    def __init__(self, problem: Problem, scales: dict[str, Scale]) -> None:
        self.scales, self._problem = scales, problem
        self._lines: list[_Line] = []
        units = problem.units
        self.is_exact = np.ones(len(problem.item_constants), bool)
        """For each item."""
        self.is_known = self.is_exact.copy()
        """Whether every leaf that may read its reals has known numbers."""
        self.log_jacobian = np.zeros(len(self.is_exact))
        for touches in units.varying:
            cpd, name = touches.cpd, touches.cpd.child.name
            if cpd.child.is_real and not all(isinstance(site.rule.leaf, Normal) for site in cpd.sites):
                reason = f"{name} is `exactly` a formula, and it or a real value that it reads is missing"
                raise UnsoundError(
                    reason, f"give {name} a `normal` leaf with a small sd, or leave such rows out with `where`"
                )
            self.is_known[touches.items] &= cpd.is_known
            if not cpd.child.is_real:
                self.is_exact[touches.items] = False
                continue
            if name in scales:
                self.log_jacobian[touches.items] += np.log(scales[name][1]) * (touches.slots[name] >= 0)
            every = np.arange(len(touches.items))
            for site, selection, _, key_columns in by_site(cpd, with_reals(touches, every, scales, lambda *_: 0.0)):
                self._add_line(touches, site, every[selection], key_columns)

    def _add_line(self, touches: Touches, site: Site, chosen: Array, key_columns: list[Array]) -> None:
        leaf, child = site.rule.leaf, touches.cpd.child.name
        assert isinstance(leaf, Normal)
        names = [name for name, slots in touches.slots.items() if (slots[chosen] >= 0).any()]
        is_open = {name: touches.slots[name][chosen] >= 0 for name in names}
        is_exact = np.ones(len(chosen), bool)
        for variable in touches.cpd.partition.tested:
            is_exact &= ~is_open.get(variable.name, np.False_)
        for term in leaf.mean.terms:
            is_exact &= _degree(term.formula, is_open) <= 1
        self.is_exact[touches.items[chosen]] &= is_exact
        # An open real always needs its own CPD in the guide, even where that is only roughly Gaussian.
        kept = np.flatnonzero(is_exact | is_open.get(child, False))
        chosen, key_columns = chosen[kept], [column[kept] for column in key_columns]
        views, block = [], None
        for raised in (None, *names):
            rows = with_reals(touches, chosen, self.scales, lambda name, _, raised=raised: float(name == raised))  # type: ignore[misc]
            if leaf.parameters:
                _, block, view, _ = self._problem.part(site, chosen, rows, key_columns)
            else:
                view = View(chosen, chosen, ((rows[child] - leaf.mean.evaluate(rows)) / leaf.sd)[:, None])
            if not np.isfinite(view.terms).all():
                raise touches.cpd.undefined()
            views.append(view)
        slots = [touches.slots[name][chosen] for name in names]
        self._lines.append(
            _Line(touches.items[chosen], slots, block, views, 0.0 if leaf.parameters else np.log(leaf.sd))
        )

    def conditionals(
        self, blocks: Sequence[Block], local: Array, runs: Sequence[tuple[slice, int]], scores: Floats
    ) -> Iterator[Conditional]:
        """For each run of items with r reals. Adds the log integral to the items' scores; `local` gives their rows."""
        particles = np.arange(scores.shape[1])[None]
        reals = np.zeros(len(scores), int)
        for run, count in runs:
            reals[run] = count
        first_value, first_entry = reals.cumsum() - reals, (reals**2).cumsum() - reals**2
        linear, precision = np.zeros((reals.sum(), particles.size)), np.zeros(((reals**2).sum(), particles.size))
        for line in self._lines:
            chosen = np.flatnonzero(local[line.items] >= 0)
            if not len(chosen):
                continue
            items, slots = local[line.items[chosen]], [each[chosen] for each in line.slots]
            (centre, log_sd), *raised = (
                self._scores(line, view.take(chosen), blocks, particles) for view in line.views
            )
            scores[items] -= centre * centre / 2 + log_sd + LOG_TWO_PI / 2
            slopes = [each - centre for each, _ in raised]
            for first, second in combinations_with_replacement(range(len(slots)), 2):
                both = np.flatnonzero((slots[first] >= 0) & (slots[second] >= 0))
                item, ends = items[both], (slots[first][both], slots[second][both])
                # The Cholesky routine reads only the lower triangle.
                precision[first_entry[item] + np.maximum(*ends) * reals[item] + np.minimum(*ends)] += (
                    slopes[first][both] * slopes[second][both]
                )
                if first == second:
                    linear[first_value[item] + ends[0]] -= centre[both] * slopes[first][both]
        for run, count in runs:
            items, start = run.stop - run.start, run.start
            matrix = precision[first_entry[start] :][: items * count**2].reshape(items, count, count, -1)
            vector = linear[first_value[start] :][: items * count].reshape(items, count, -1)
            matrix = matrix.transpose(0, 3, 1, 2)
            factor = np.sqrt(matrix) if count == 1 else np.linalg.cholesky(matrix)
            whitened = solve_triangular(factor, vector.transpose(0, 2, 1))
            scores[run] += (whitened**2).sum(axis=-1) / 2 - log_peak(factor)
            yield Conditional(factor, whitened)

    def _scores(
        self, line: _Line, view: View, blocks: Sequence[Block], particles: Array
    ) -> tuple[Floats, Floats | float]:
        block = None if line.block is None else blocks[line.block]
        return block.scores(view, particles) if isinstance(block, NormalBlock) else (view.terms, line.log_sd)


def log_peak(factor: Floats) -> Floats:
    """The log density of each Gaussian at its mean."""
    peak: Floats = (np.log(np.diagonal(factor, axis1=-2, axis2=-1)) - LOG_TWO_PI / 2).sum(axis=-1)
    return peak


def solve_triangular(factor: Floats, vector: Floats, transposed: bool = False) -> Floats:
    """For many small systems at once, which is quicker by columns than one by one."""
    size, solution = vector.shape[-1], vector.copy()
    for index in reversed(range(size)) if transposed else range(size):
        solution[..., index] /= factor[..., index, index]
        rest = slice(index) if transposed else slice(index + 1, size)
        column = factor[..., index, rest] if transposed else factor[..., rest, index]
        solution[..., rest] -= column * solution[..., index, None]
    return solution


def _degree(formula: Formula, is_open: dict[str, Array]) -> Array:
    """For each case: 0 if the formula reads no open real, 1 if it is linear in them, and more otherwise."""
    if isinstance(formula, Value):
        return np.asarray(is_open.get(formula.variable.name, False), int)
    if not isinstance(formula, Operation) or not {"+", "-", "*", "/"}.issuperset(formula.operators):
        return np.asarray(2 * sum(is_open.get(variable.name, 0) for variable in formula.reads()))
    total, *others = (_degree(operand, is_open) for operand in formula.operands)
    for operator, other in zip(formula.operators, others, strict=True):
        total = np.maximum(total, other) if operator in ("+", "-") else total + other * (1 if operator == "*" else 2)
    return total
