"""A question about lowered CPDs, planned once and then answered exactly for any rows."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.inference.contraction.arithmetic import LARGEST, LOGS, PLAIN, Arithmetic, shifted
from bnlang.inference.contraction.cover import Cover
from bnlang.inference.contraction.live import LivePlan
from bnlang.inference.contraction.plan import Pass, Plan
from bnlang.inference.contraction.sparse import Sparse
from bnlang.inference.contraction.steps import Axes, Codes
from bnlang.inference.feeds import Feed, allowed_states
from bnlang.inference.gaussian import Conditioned, components
from bnlang.inference.limits import check_cost
from bnlang.inference.lowering.lines import Lines
from bnlang.inference.lowering.pieces import Factor, Piece, Spanning
from bnlang.inference.question import MASS_OVER_DENSITY, Belief, Collector, Question, Solution, point_mass
from bnlang.leaves.drawing import draw_each
from bnlang.regions.parallel import in_parallel
from bnlang.regions.rows import Array, Floats, Rows, grid, grid_size, reuse_temporaries
from bnlang.regions.variable import Variable

_SAFE_TOTAL = 1e-250
"""No number in a pass exceeds 1, so underflow costs the total about 1e-308 a cell. Above this, that is nothing."""
_CELLS_A_BLOCK = 3_200_000
_MOST_ROWS_A_BLOCK = 1 << 13
_BYTES_OF_TEMPORARIES = 32_000_000


class _Forward(NamedTuple):
    done: Pass
    log_probability: Floats
    states: list[Conditioned]


class Drawer(NamedTuple):
    draw: Callable[[int, np.random.Generator], Rows]
    cells_a_draw: int


class Exact:
    """Raises `CostError` before it allocates, if the question is too costly.

    `rows` is how many are expected, and `live` has the possible states of variables that cannot take all.
    """

    def __init__(
        self,
        factors: Sequence[Factor],
        lines: Sequence[Lines],
        question: Question,
        partly: Iterable[Variable] = (),
        rows: int = 1,
        live: Mapping[Variable, Array] | None = None,
    ) -> None:
        self._question = question
        self._numbers: dict[Variable, int] = {}
        self._scopes: list[Axes] = []
        self._special: dict[int, Sparse | Cover] = {}
        self._feeds: dict[int, Feed] = {}
        self._settled: list[Feed] = []
        for factor in factors:
            self._add(factor)
        # For single rows a finding goes into its variable's own table, which saves a step. Many rows would copy it.
        own = {feed.hidden[-1]: node for node, feed in self._feeds.items() if rows == 1 and feed.is_table}
        self._partly = {own[each] if each in own else self._node([each]): each for each in partly if each.size > 1}
        self._components = {self._node(each.scope): each for each in components(lines, question)}
        self._owners = {
            each.cpd.child: at for at, part in enumerate(self._components.values()) for each in part.members
        }
        self._asked = [group for group in question.groups if group[0].name not in question.known]
        discrete = [group for group in self._asked if all(each.size for each in group)]
        self._reads_components = len(discrete) < len(self._asked) or any(
            each.mixes_masses for each in self._components.values()
        )
        questions = [*discrete, *(each.scope for each in self._components.values() if self._reads_components)]
        self._axes_asked = [self._axes(group) for group in questions]
        sizes = [variable.size for variable in self._numbers]
        planned = self._scopes, sizes, self._special, self._axes_asked, rows
        fewer = {self._numbers[each]: states for each, states in (live or {}).items() if each in self._numbers}
        self._plan = LivePlan(*planned, fewer) if fewer else Plan(*planned)
        self.effort = self._plan.effort
        scored = [feed for feed in self._feeds.values() if not feed.is_table]
        self.cells = self._plan.cells + sum(each.cells_a_row for each in self._components.values())
        self.cells += max((grid_size(feed.hidden) * len(feed.piece.variables) // 4 for feed in scored), default=0)
        check_cost(self.cells, 0)

    def _axes(self, variables: Iterable[Variable]) -> Axes:
        return tuple([self._numbers.setdefault(each, len(self._numbers)) for each in variables if each.size > 1])

    def _node(self, variables: Iterable[Variable]) -> int:
        self._scopes.append(self._axes(variables))
        return len(self._scopes) - 1

    def _add(self, factor: Factor) -> None:
        if isinstance(factor, Piece):
            feed = Feed(factor, self._question.known)
            if grid_size(feed.hidden) == 1:
                self._settled.append(feed)
            else:
                self._feeds[self._node(feed.hidden)] = feed
        elif isinstance(factor, Spanning):
            *parents, outcome = self._axes(factor.variables)
            self._special[self._node(factor.variables)] = Cover(tuple(parents), outcome, factor.cpd)
        else:
            cases = grid(factor.variables[:-1])
            cases[factor.variables[-1].name] = factor.codes
            codes = [cases[each.name] for each in factor.variables if each.size > 1]
            sparse = Sparse(dict(zip(self._axes(factor.variables), codes, strict=True)), cases.size)
            self._special[self._node(factor.variables)] = sparse

    def _forward(self, rows: Rows, arithmetic: Arithmetic) -> _Forward:
        arrays, logs = {}, {}
        log_probability = np.zeros(rows.size)
        for feed in self._settled:
            log_probability += feed.logs(rows)[0]
        for node, feed in self._feeds.items():
            if feed.is_table:
                arrays[node] = feed.sliced(feed.piece.table if arithmetic is PLAIN else feed.piece.logs, rows)
            elif feed.is_likelihood:
                logs[node] = feed.logs(rows)
            else:
                arrays[node] = arithmetic.from_logs(feed.logs(rows))
        for node, variable in self._partly.items():
            if node in arrays and rows.size == 1 and rows[variable.name].item() == variable.size:
                continue
            allowed = allowed_states(variable, rows)
            allowed = allowed if arithmetic is PLAIN else np.log(allowed)
            if node in arrays:
                others = grid_size(self._feeds[node].hidden[:-1])
                allowed = arithmetic.times(arrays[node].reshape(others, variable.size, -1), allowed)
            arrays[node] = allowed
        states = [component.condition(rows) for component in self._components.values()]
        for node, state in zip(self._components, states, strict=True):
            logs[node] = state.logs + MASS_OVER_DENSITY * _extra_masses(state)
        # Likelihoods are scaled to a peak of 1. Distributions are not, since their sums would then exceed 1.
        for node, unscaled in logs.items():
            scaled, top = shifted(unscaled, 0)
            arrays[node] = arithmetic.from_logs(scaled)
            log_probability += top[0]
        done = self._plan.forward(arrays, arithmetic)
        for total in done.totals:
            log_probability += arithmetic.to_logs(total)
            if arithmetic is PLAIN:
                log_probability[np.broadcast_to(total < _SAFE_TOTAL, rows.size)] = np.nan
        return _Forward(done, log_probability, states)

    def _solve(self, rows: Rows, arithmetic: Arithmetic) -> Solution:
        done, log_probability, states = self._forward(rows, arithmetic)
        posteriors = self._plan.posteriors(done) if self._axes_asked else []
        mixtures = posteriors[len(posteriors) - len(states) :]
        parts = list(self._components.values())
        for component, state, posterior in zip(parts, states, mixtures, strict=False):
            if component.mixes_masses:
                counted = np.nan_to_num((posterior * _extra_masses(state)).sum(axis=0))
                log_probability -= MASS_OVER_DENSITY * np.rint(counted)
        beliefs, discrete = [], iter(posteriors)
        for group in self._question.groups:
            if group[0].name in self._question.known:
                beliefs.append(point_mass(group[0], rows))
            elif reals := [each for each in group if each.is_real]:
                at = self._owners[reals[0]]
                beliefs.append(parts[at].belief(group, states[at], mixtures[at]))
            else:
                beliefs.append(Belief(next(discrete)))
        return Solution(log_probability, beliefs)

    def _solve_block(self, rows: Rows, is_rough: bool) -> Solution:
        """On plain probabilities, which is quick, and again in logarithms for rows where those may have underflowed."""
        with np.errstate(all="ignore"):
            solution = self._solve(rows, PLAIN)
            unsafe = np.flatnonzero(np.isnan(solution.log_probability))
            if is_rough or not len(unsafe):
                return solution
            collector = Collector(self._question.groups, rows.size)
            collector.add(slice(None), solution)
            collector.add(unsafe, self._solve(rows.take(unsafe), LOGS))
            return collector.solution

    def solve(self, rows: Rows, is_rough: bool = False) -> Solution:
        """If `is_rough`, a row that is impossible or may have underflowed gets NaN, in place of a second pass."""
        reuse_temporaries(_BYTES_OF_TEMPORARIES)
        if rows.size == 1:
            return self._solve_block(rows, is_rough)
        step = min(_MOST_ROWS_A_BLOCK, max(1, _CELLS_A_BLOCK // (self.cells + 1)))
        step = math.ceil(rows.size / math.ceil(rows.size / step))
        collector = Collector(self._question.groups, rows.size)

        def solve_from(start: int) -> None:
            block = slice(start, start + step)
            collector.add(block, self._solve_block(rows.take(block), is_rough))

        in_parallel(solve_from, range(0, rows.size, step), self.cells <= 8 * _CELLS_A_BLOCK)
        return collector.solution

    def most_probable(self, row: Rows) -> Rows:
        """The most probable states of the hidden discrete variables. The row must be possible."""
        with np.errstate(all="ignore"):
            done = self._forward(row, LARGEST).done
            return self._decoded(self._plan.choose(done, 1, lambda logs: logs.argmax(axis=1)), 1)

    def drawer(self, row: Rows) -> Drawer:
        """Draws the wanted variables from their posterior. The row must be possible."""
        with np.errstate(all="ignore"):
            done, _, states = self._forward(row, LOGS)

        def draw(count: int, generator: np.random.Generator) -> Rows:
            codes = self._plan.choose(done, count, lambda logs: draw_each(np.exp(shifted(logs, 1)[0]), generator))
            drawn = self._decoded(codes, count)
            for component, state in zip(self._components.values(), states, strict=True):
                for variable, values in component.draw(state, drawn, generator).items():
                    drawn[variable.name] = values
            return drawn

        return Drawer(draw, len(self._numbers) + self._plan.widest_choice)

    def _decoded(self, codes: Codes, count: int) -> Rows:
        groups = [*self._asked, *(each.scope for each in self._components.values())]
        columns = {each.name: np.zeros(count, each.dtype) for group in groups for each in group if each.size == 1}
        return Rows(columns | {each.name: codes[at].astype(each.dtype) for each, at in self._numbers.items()}, count)


def _extra_masses(state: Conditioned) -> Floats:
    extra: Floats = state.masses - state.masses.min(axis=0)
    return extra
