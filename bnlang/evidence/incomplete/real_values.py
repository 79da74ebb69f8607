"""Each particle's completion of the units that have open reals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.evidence.incomplete.block import Block, Imputed
from bnlang.evidence.incomplete.gaussian_guide import GaussianGuide, log_peak, solve_triangular, with_reals
from bnlang.evidence.incomplete.problem import Part, Problem
from bnlang.evidence.incomplete.selection import Completion, Run, Selection
from bnlang.regions.rows import Array, Floats

CANDIDATES = 4
"""How many completions a new unit tries, where the guide is not exact."""
_WIDTHS, _WIDTH_CHANCES = np.array([1.0, 4.0, 20.0]), np.array([0.9, 0.07, 0.03])
"""An inexact guide is sometimes widened, because a threshold or a steep leaf can put the mass far out in its tail."""


class _State(NamedTuple):
    """By particle: which of its items each unit has, and its reals in standard units."""

    choices: Array
    values: Floats


def pick(chances: Floats, generator: np.random.Generator) -> Array:
    """One item for each unit and particle."""
    levels = generator.random((len(chances), 1, chances.shape[2]))
    picked: Array = (chances[:, :-1].cumsum(axis=1) <= levels).sum(axis=1)
    return picked


def _widened(falls: Floats, reals: int) -> Floats:
    """The log density of the mixture of widths, from that of the guide. Both are relative to the guide's peak."""
    widest = falls / _WIDTHS[-1] ** 2
    terms = (
        chance / width**reals * np.exp(falls / width**2 - widest)
        for width, chance in zip(_WIDTHS, _WIDTH_CHANCES, strict=True)
    )
    log: Floats = widest + np.log(sum(terms))
    return log


class RealValues:
    def __init__(
        self,
        problem: Problem,
        guide: GaussianGuide,
        blocks: Sequence[Block],
        particles: int,
        generator: np.random.Generator,
    ) -> None:
        self._problem, self._guide, self._blocks, self._generator = problem, guide, blocks, generator
        units = problem.units
        self._skipped = int((units.reals == 0).sum())
        self.first_value = units.reals.cumsum() - units.reals
        self._unit_of_value = np.repeat(np.arange(len(units.reals)), units.reals)
        self.state = _State(
            np.zeros((len(units.reals) - self._skipped, particles), np.int32), np.zeros((units.reals.sum(), particles))
        )

    def select(self, ancestors: Array) -> None:
        self.state = _State(*(array.take(ancestors, axis=1) for array in self.state))

    @property
    def values(self) -> Floats:
        return self.state.values

    def guide_by(self, selection: Selection, scores: Floats) -> None:
        """Integrate the reals out of the scores, and keep the conditionals for `impute`."""
        if selection.real_runs:
            self._units, self._local = selection.units, selection.local
            self._integrals, self._is_rough = np.zeros(scores.shape), ~self._guide.is_exact[selection.items]
            runs = [(run.items, run.reals) for run in selection.real_runs]
            self._conditionals = list(self._guide.conditionals(self._blocks, self._local, runs, self._integrals))
            scores += self._integrals

    def adopt(self, selection: Selection, completion: Completion, cases: list[list[Imputed]]) -> None:
        if selection.real_runs:
            self._units, self._local = selection.units, selection.local
            self.state = _State(self.state.choices.copy(), completion.values)
            for run in selection.real_runs:
                counts = completion.counts[run.items].reshape(-1, run.size, completion.counts.shape[1])
                self.state.choices[self._units[run.units] - self._skipped] = counts.argmax(axis=1)
            self._gather(cases)

    def _gather(self, cases: list[list[Imputed]]) -> None:
        for _, particles, part in self._parts(self.state):
            if part.block is not None:
                cases[part.block].append(Imputed(part.view, particles[:, None], np.ones((len(particles), 1))))

    def impute(
        self, runs: Sequence[tuple[Run, Floats]], counts: Floats, cases: list[list[Imputed]], is_new: bool
    ) -> Floats:
        """Fill in the runs' counts and the blocks' cases. Returns what the log weights need beyond the guide's mass."""
        state = self._proposal(runs)
        ratios: Floats = np.zeros((1, counts.shape[1]))
        if not self._guide.is_exact[self._local >= 0].all():
            ratios = self._log_ratios(runs, state)
            # A new unit keeps one of several candidates, by weight. An old one takes a Metropolis step.
            for other in (self._proposal(runs) for _ in range(CANDIDATES - 1)) if is_new else (self.state,):
                others = self._log_ratios(runs, other)
                total = np.logaddexp(ratios, others)
                luck = self._generator.standard_exponential(ratios.shape)
                takes_other = luck > total - others if is_new else ~(luck > others - ratios)
                state, ratios = self._mixed(state, other, takes_other), total
            ratios = (ratios - np.log(CANDIDATES))[self._units[self._units >= self._skipped] - self._skipped]
        self.state = state
        for run, _ in runs:
            chosen = state.choices[self._units[run.units] - self._skipped, None] == np.arange(run.size)[:, None]
            counts[run.items] = chosen.reshape(-1, counts.shape[1])
        self._gather(cases)
        total_ratios: Floats = ratios.sum(axis=0)
        return total_ratios

    def _mixed(self, first: _State, second: _State, takes_second: Array) -> _State:
        values = np.where(takes_second[self._unit_of_value - self._skipped], second.values, first.values)
        return _State(np.where(takes_second, second.choices, first.choices), values)

    def _places(self, run: Run, choices: Array) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """Indices of the chosen items in the run's arrays, and of the units' values by unit, particle and slot."""
        units, particles = self._units[run.units], np.arange(choices.shape[1])
        items = np.arange(len(units))[:, None] * run.size + choices[units - self._skipped]
        return (items, particles), (self.first_value[units, None, None] + np.arange(run.reals), particles[:, None])

    def _proposal(self, runs: Sequence[tuple[Run, Floats]]) -> _State:
        state = _State(self.state.choices.copy(), self.state.values.copy())
        for (run, chances), (factor, mean) in zip(runs, self._conditionals, strict=True):
            state.choices[self._units[run.units] - self._skipped] = pick(chances, self._generator)
            items, values = self._places(run, state.choices)
            noise = self._generator.standard_normal((*items[0].shape, run.reals))
            if (is_rough := self._is_rough[run.items][items[0]]).any():
                noise[is_rough] *= self._generator.choice(_WIDTHS, (is_rough.sum(), 1), p=_WIDTH_CHANCES)
            whitened = mean[items] + noise
            state.values[values] = solve_triangular(factor[items], whitened, transposed=True)
        return state

    def _log_ratios(self, runs: Sequence[tuple[Run, Floats]], state: _State) -> Floats:
        """By unit and particle, the true density of the cases that read open reals over the guide's."""
        ratios = np.zeros(state.choices.shape)
        for units, particles, part in self._parts(state):
            log = part.constant
            if part.block is not None:
                log = log + self._blocks[part.block].log_prob(part.view, particles[:, None])[:, 0]
            # A formula with no value there, such as the log of a negative number, rules the completion out.
            ratios[units - self._skipped, particles] += np.where(np.isnan(log), -np.inf, log)
        for (run, _), (factor, mean) in zip(runs, self._conditionals, strict=True):
            items, values = self._places(run, state.choices)
            apart = (state.values[values][..., None] * factor[items]).sum(axis=-2) - mean[items]
            falls = -(apart**2).sum(axis=-1) / 2
            falls = np.where(self._is_rough[run.items][items[0]], _widened(falls, run.reals), falls)
            guided = self._integrals[run.items][items] + log_peak(factor[items]) + falls
            ratios[self._units[run.units] - self._skipped] -= guided
        return ratios

    def _parts(self, state: _State) -> Iterator[tuple[Array, Array, Part]]:
        """The cases that the state gives each site, with the unit and particle of each."""
        for touches in self._problem.units.varying:
            selected = np.flatnonzero(self._local[touches.items] >= 0)
            items = touches.items[selected]
            units = self._problem.units.unit_of_item[items]
            choices = items - self._problem.units.first_item[units]
            case, particles = np.nonzero(state.choices[units - self._skipped] == choices[:, None])
            if not len(case):
                continue
            units = units[case]

            def standard(name: str, slots: Array, units: Array = units, particles: Array = particles) -> Floats:
                values: Floats = state.values[self.first_value[units] + slots, particles]
                return values

            rows = with_reals(touches, selected[case], self._guide.scales, standard)
            for part in self._problem.parts(touches.cpd, rows):
                yield units[part.selection], particles[part.selection], part
