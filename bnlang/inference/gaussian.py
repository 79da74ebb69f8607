"""Conditions linked real variables on their findings, once for each configuration of their discrete parents.

Each variable is kept as a mean plus loadings on independent standard normals. Unlike a covariance or a precision,
this form allows exact relations, and keeps its accuracy when a vague prior meets a sharp finding.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.inference.contraction.ordering import graph_of, parts_of
from bnlang.inference.limits import check_cost
from bnlang.inference.lowering.lines import Lines
from bnlang.inference.lowering.pieces import certain, crossed
from bnlang.inference.question import Belief, Group, Question
from bnlang.leaves.special import LOG_TWO_PI
from bnlang.regions.rows import Array, Floats, Rows, flat_index, grid, grid_size, split_by
from bnlang.regions.variable import Variable

_ROUNDING = 1e-12
_SAME_VALUE = 1e-9
_OPERATIONS_AN_UPDATE = 8


class Conditioned(NamedTuple):
    """The last two axes are the configuration and the row."""

    logs: Floats
    masses: Floats
    """How many findings count with a probability, rather than a density."""
    means: Floats
    loadings: Floats


class Component:
    def __init__(self, members: Sequence[Lines], question: Question, wanted: Iterable[Variable]) -> None:
        """The members come parents first. Wanted discrete variables join the scope."""
        self.members, self._observed = members, question.known | question.partly
        self._ignores_densities = question.ignores_densities
        wanted = list(wanted)
        self._read = tuple({each: None for member in members for each in member.reads})
        discrete = [each for each in (*self._read, *wanted) if not each.is_real and each.name not in question.known]
        self.scope = tuple(dict.fromkeys(discrete))
        self._slots = _slots(members, set(wanted))
        self._height = max(self._slots.values()) + 1
        names = [member.cpd.child.name for member in members]
        self._differs_by_row = not question.partly.isdisjoint(names) or any(
            each.name in question.known for member in members for each in member.shaped_by
        )
        self._has_masses = any(line.sd == 0 for member in members for line in member.lines)
        self.mixes_masses = self._has_masses and bool(self.scope)
        cells = grid_size(self.scope) * (self._height + 1) * (len(members) + 1)
        self.cells_a_row = cells if self._differs_by_row else cells // (self._height + 1) + len(self._read)
        check_cost(cells, _OPERATIONS_AN_UPDATE * cells * len(self._observed.intersection(names)))

    def condition(self, rows: Rows) -> Conditioned:
        cases = crossed(self.scope, rows)
        full = grid_size(self.scope), rows.size
        width = rows.size if self._differs_by_row else 1
        logs, masses, means = np.zeros(full), np.zeros(full), np.zeros((self._height, *full))
        loadings = np.zeros((self._height, len(self.members), full[0], width))
        scales = np.zeros((self._height, full[0], width))
        for index, member in enumerate(self.members):
            numbers = member.numbers(cases).reshape(-1, *full)
            sd, slopes = numbers[1, :, :width], numbers[2:, :, :width]
            parents, slot = [self._slots[parent] for parent in member.parents], self._slots[member.cpd.child]
            terms = slopes * means[parents]
            live = loadings[:, : index + 1]
            own = np.einsum("pcr,pncr->ncr", slopes, live[parents])
            own[index] = sd
            variance = np.einsum("ncr,ncr->cr", own, own)
            live[slot], means[slot] = own, numbers[0] + terms.sum(axis=0)
            if self._has_masses:
                # What rounding can leave of a spread is judged against the spreads from which it was computed.
                scales[slot] = np.where(sd > 0, np.sqrt(variance), (np.abs(slopes) * scales[parents]).sum(axis=0))
            if member.cpd.child.name not in self._observed:
                continue
            values = rows[member.cpd.child.name]
            is_seen = ~np.isnan(values)
            surprise = np.where(is_seen, values - means[slot], 0)
            is_free = is_seen[:width] & (variance > (_ROUNDING * scales[slot]) ** 2)
            precision = np.where(is_free, 1 / variance, 0)
            if not self._ignores_densities:
                logs -= np.where(is_free, (np.log(variance) + LOG_TWO_PI + surprise * precision * surprise) / 2, 0)
            if self._has_masses:
                slack = _SAME_VALUE * (np.abs(values) + np.abs(terms).sum(axis=0)) + _ROUNDING * (1 + scales[slot])
                logs += certain(is_free | ~is_seen | (np.abs(surprise) <= slack))
                masses += is_seen & ~is_free
            gains = np.einsum("sncr,ncr->scr", live, own) * precision
            means += gains * surprise
            live -= gains[:, None] * own
            live[slot] *= ~is_seen[:width]
            means[slot] = np.where(is_seen, values, means[slot])
        if self._has_masses:
            loadings *= (np.einsum("sncr,sncr->scr", loadings, loadings) > (_ROUNDING * scales) ** 2)[:, None]
        return Conditioned(logs, masses, means, loadings)

    def belief(self, group: Group, state: Conditioned, posterior: Floats) -> Belief:
        """The moments of a mixture, given the posterior of the scope."""
        discrete = [each for each in group if not each.is_real]
        slots = [self._slots[each] for each in group if each.is_real]
        order = np.argsort(flat_index(grid(self.scope), discrete), kind="stable").reshape(grid_size(discrete), -1)
        probabilities = posterior[order].sum(axis=1)
        weights = posterior[order] / probabilities[:, None]
        parts, loadings = state.means[slots][:, order], state.loadings[slots]
        # Averaged about the likeliest part, so that a value on which all parts agree comes out exactly.
        origin = np.take_along_axis(parts, posterior[order].argmax(axis=1)[None, :, None], axis=2)
        means = origin[:, :, 0] + (weights * (parts - origin)).sum(axis=2)
        apart = parts - means[:, :, None]
        spreads = np.einsum("sncr,tncr->stcr", loadings, loadings)[:, :, order] + apart * apart[:, None]
        return Belief(probabilities, means.swapaxes(0, 1), np.moveaxis((weights * spreads).sum(axis=3), 2, 0))

    def draw(self, state: Conditioned, drawn: Rows, generator: np.random.Generator) -> dict[Variable, Array]:
        """For one row of findings, a value of each variable for each drawn configuration. All must be wanted."""
        values = np.empty((self._height, drawn.size))
        noise = generator.standard_normal((len(self.members), drawn.size))
        for case, selection in split_by(flat_index(drawn, self.scope), grid_size(self.scope)):
            values[:, selection] = state.means[:, case] + state.loadings[:, :, case, 0] @ noise[:, selection]
        return {variable: values[slot] for variable, slot in self._slots.items()}


def _slots(members: Sequence[Lines], wanted: set[Variable]) -> dict[Variable, int]:
    """A line of the arrays for each variable. Once nothing needs a variable, its line is used again."""
    last_use = {each: index for index, member in enumerate(members) for each in (member.cpd.child, *member.parents)}
    slots: dict[Variable, int] = {}
    free: list[int] = []
    height = 0
    for index, member in enumerate(members):
        slots[member.cpd.child] = free.pop() if free else height
        height = max(height, slots[member.cpd.child] + 1)
        done = (each for each in (member.cpd.child, *member.parents) if last_use[each] == index)
        free += [slots[each] for each in done if each not in wanted]
    return slots


def components(lines: Sequence[Lines], question: Question) -> list[Component]:
    """Real variables belong together if a hidden one links them, or if their joint distribution is wanted."""
    number = {member.cpd.child: index for index, member in enumerate(lines)}
    groups = [group for group in question.groups if group[0].name not in question.known and number.keys() & group]
    links = [(member.cpd.child, parent) for member in lines for parent in (member.cpd.child, *member.parents)]
    graph = graph_of([[number[each] for each in link if each in number] for link in (*links, *groups)])
    parts = parts_of(graph, ())
    part_of = {index: at for at, part in enumerate(parts) for index in part}
    wanted: list[list[Variable]] = [[] for _ in parts]
    for group in groups:
        wanted[part_of[next(number[each] for each in group if each in number)]] += group
    return [
        Component([lines[index] for index in sorted(part)], question, each)
        for part, each in zip(parts, wanted, strict=True)
    ]
