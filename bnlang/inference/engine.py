"""Finds an affordable exact route to each answer, and remembers its plans."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bnlang.inference.branches import WORTH_BRANCHING, Branches, branches_of
from bnlang.inference.contraction.tree import PLANNING_AN_ARRAY
from bnlang.inference.exact import Drawer, Exact
from bnlang.inference.limits import CostError, DeclinedError, InexactError
from bnlang.inference.lowering.cpds import Lowering, check_exact, whole_piece
from bnlang.inference.lowering.pieces import SMALL_TABLE, Piece
from bnlang.inference.lowering.zeros import Support
from bnlang.inference.question import Belief, Collector, Group, Question, Solution, UnsetInputError, needed_cpds
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.regions.rows import Array, Rows, distinct, grid_size, is_small, split_by
from bnlang.regions.variable import Variable

Estimator = Callable[[Question, Rows], Solution]
"""Answers for rows in which the same cells are missing."""

_WORTH_NARROWING = 500_000_000
_PLANS_KEPT = 16


class Prepared(NamedTuple):
    exact: Exact
    computed: list[CPD]
    """Real variables that the known ones fix, and that therefore count as known."""
    branches: Branches | None = None

    def solve(self, rows: Rows) -> Solution:
        return (self.branches or self.exact).solve(completed(self.computed, rows))

    def most_probable(self, row: Rows) -> Rows:
        return self.exact.most_probable(completed(self.computed, row))

    def drawer(self, row: Rows) -> Drawer:
        return self.exact.drawer(completed(self.computed, row))


class Engine:
    def __init__(self, network: Network) -> None:
        self.network = network
        self._ready: dict[CPD, tuple[CPD, Piece]] = {}
        self._was_asked_all = False
        self._remembered = lru_cache(_PLANS_KEPT)(self._attempt)

    def ready(self, cpd: CPD) -> tuple[CPD, Piece]:
        """The CPD with numbers in place of unknowns, and as one piece, which keeps its table between questions."""
        if cpd not in self._ready:
            ready = cpd.ready()
            self._ready[cpd] = ready, whole_piece(ready)
        return self._ready[cpd]

    def _lower(
        self, question: Question, is_second_try: bool, explained: Rows | None
    ) -> tuple[Lowering, Question, list[CPD]]:
        known, computed = set(question.known), []
        joined = {*group for group in question.groups if len(group) > 1}
        cpds = []
        for cpd, piece in map(self.ready, needed_cpds(self.network, question)):
            name = cpd.child.name
            is_open = cpd.child.is_real and name not in known and name not in question.partly
            if is_open and cpd.child not in joined and _is_fixed_by(cpd, known):
                known.add(name)
                computed.append(cpd)
            elif not (question.ignores_densities and name in known and _has_density(cpd)):
                if piece.written is None:
                    check_exact(cpd, known)
                cpds.append((cpd, piece))
        lowering = Lowering(known, is_second_try, explained)
        with np.errstate(all="ignore"):
            for cpd, piece in cpds:
                lowering.add(cpd, piece)
        return lowering, question._replace(known=frozenset(known)), computed

    def _attempt(
        self, question: Question, is_second_try: bool, explained: Rows | None, rows: int
    ) -> Prepared | DeclinedError:
        try:
            lowering, question, computed = self._lower(question, is_second_try, explained)
            partly = [cpd.child for name, cpd in self.network.cpds.items() if name in question.partly]
            live = None
            if rows > 1:
                tables = [each for each in lowering.factors if isinstance(each, Piece) and is_small(each.variables)]
                with np.errstate(all="ignore"):
                    live = Support(tables, (), Rows({}, 1)).live
            exact = Exact(lowering.factors, lowering.lines, question, partly, rows, live)
            if rows == 1 or lowering.lines or computed or exact.cells * rows < WORTH_BRANCHING:
                return Prepared(exact, computed)
            return Prepared(exact, computed, branches_of(exact, lowering.factors, question, partly))
        except DeclinedError as error:
            return error.with_traceback(None)

    def _narrowed(self, question: Question, row: Rows, explained: Rows | None) -> Prepared | DeclinedError:
        try:
            lowering, question, computed = self._lower(question, False, explained)
            with np.errstate(all="ignore"):
                support = Support(lowering.factors, question.known, completed(computed, row))
                factors = support.factors()
            return Prepared(Exact(factors, lowering.lines, question, live=support.live), computed)
        except DeclinedError as error:
            return error

    def prepare(self, question: Question, rows: Rows, to_explain: bool = False) -> Prepared:
        """One plan for the whole question: by structure, else with the help of a single row's zeros, else by tables."""
        explained = rows if to_explain else None
        expected = 1 << (rows.size.bit_length() - 1) // 2 * 2
        first = self._remembered(question, False, explained, expected)
        if isinstance(first, InexactError):
            raise first
        if isinstance(first, Prepared) and (rows.size > 1 or first.exact.effort < _WORTH_NARROWING):
            return first
        options = [first, self._narrowed(question, rows, explained)] if rows.size == 1 else [first]
        if not any(isinstance(each, Prepared) for each in options) and self._has_structure:
            options.append(self._remembered(question, True, explained, expected))
        if plans := [each for each in options if isinstance(each, Prepared)]:
            return min(plans, key=lambda plan: plan.exact.effort)
        assert isinstance(first, CostError)
        raise first

    @cached_property
    def _has_structure(self) -> bool:
        return any(
            whole_piece(cpd).written is None and grid_size([each for each in cpd.family if each.size]) > SMALL_TABLE
            for cpd in self.network.cpds.values()
        )

    def solve(self, question: Question, rows: Rows, estimator: Estimator | None = None) -> Solution:
        """Where one plan cannot serve, split the rows or the targets. The estimator takes what is not exact."""
        if rows.size == 1 and (general := self._general(question)):
            return general.solve(self._with_gaps(question, rows))
        try:
            return self.prepare(question, rows).solve(rows)
        except (DeclinedError, UnsetInputError) as error:
            if question.partly:
                return self.by_pattern(question, rows, lambda part, alike: self.solve(part, alike, estimator))
            if isinstance(error, UnsetInputError):
                raise
            if isinstance(error, InexactError):
                if estimator is None:
                    raise
                return estimator(question, rows)
            if rows.size > 1:
                return self.by_row(question, rows, self.solve)
            if len(question.groups) < 2:
                raise
        return self._by_target(question, rows)

    def _general(self, question: Question) -> Prepared | None:
        """From the second question about all variables on: one plan for any findings, if it beats planning anew."""
        cpds = self.network.cpds
        if len(question.groups) < len(cpds) or question.by_hand or not self._is_discrete:
            return None
        has_been_asked, self._was_asked_all = self._was_asked_all, True
        if not has_been_asked or cpds.keys() - {group[0].name for group in question.groups if len(group) == 1}:
            return None
        general = Question(question.groups, question.known.difference(cpds), partly=frozenset(cpds))
        prepared = self._remembered(general, False, None, 1)
        is_cheap = isinstance(prepared, Prepared) and prepared.exact.effort < PLANNING_AN_ARRAY * len(cpds)
        return prepared if isinstance(prepared, Prepared) and is_cheap else None

    def _with_gaps(self, question: Question, row: Rows) -> Rows:
        return Rows(self._empty_cells | {name: row[name] for name in question.known}, 1)

    @cached_property
    def _empty_cells(self) -> dict[str, Array]:
        return {name: np.array([cpd.child.size], cpd.child.dtype) for name, cpd in self.network.cpds.items()}

    @cached_property
    def _is_discrete(self) -> bool:
        return not any(cpd.child.is_real for cpd in self.network.cpds.values())

    def _by_target(self, question: Question, row: Rows) -> Solution:
        """Fewer targets have fewer ancestors. The deepest goes first, so that a refusal comes soon."""
        depth = {cpd.child: index for index, cpd in enumerate(self.network.in_order)}
        groups = sorted(question.groups, key=lambda group: -max(depth.get(each, -1) for each in group))
        beliefs: dict[Group, Belief] = {}
        for part in filter(None, (groups[:1], groups[1 : len(groups) // 2 + 1], groups[len(groups) // 2 + 1 :])):
            solution = self.solve(question._replace(groups=tuple(part)), row)
            beliefs.update(zip(part, solution.beliefs, strict=True))
        return Solution(solution.log_probability, [beliefs[group] for group in question.groups])

    def by_pattern(self, question: Question, rows: Rows, solve: Estimator) -> Solution:
        """Answer apart for each set of missing cells."""
        names = sorted(question.partly)
        gaps = [self.network.variables[name].is_missing(rows[name]).view(np.uint8) for name in names]
        collector = Collector(question.groups, rows.size)
        for example, selection in _alike(gaps, [2] * len(gaps), rows.size):
            known = question.known.union(name for name, gap in zip(names, gaps, strict=True) if not gap[example])
            collector.add(selection, solve(question._replace(known=known, partly=frozenset()), rows.take(selection)))
        return collector.solution

    def by_row(self, question: Question, rows: Rows, solve: Estimator) -> Solution:
        """Answer apart for each distinct row."""
        columns = [np.unique(rows[name], return_inverse=True)[1] for name in sorted(question.known)]
        collector = Collector(question.groups, rows.size)
        for example, selection in _alike(columns, [rows.size] * len(columns), rows.size):
            collector.add(selection, solve(question, rows.take(slice(example, example + 1))))
        return collector.solution


def _has_density(cpd: CPD) -> bool:
    return cpd.child.is_real and not any(rule.leaf.is_point_mass for rule in cpd.rules)


def _is_fixed_by(cpd: CPD, known: set[str]) -> bool:
    return all(rule.leaf.is_point_mass for rule in cpd.rules) and all(parent.name in known for parent in cpd.reads)


def completed(computed: Sequence[CPD], rows: Rows) -> Rows:
    if computed:
        rows = rows.take(slice(None))
        for cpd in computed:
            rows[cpd.child.name] = cpd.draw(rows, np.random.default_rng(0))
    return rows


def _alike(columns: list[Array], sizes: list[int], length: int) -> Iterator[tuple[int, Array | slice]]:
    examples, groups = distinct(columns, sizes, length)
    return ((examples[group], selection) for group, selection in split_by(groups, len(examples)))


def question_about(rows: Rows, columns: Iterable[Variable], targets: Iterable[Variable] = ()) -> Question:
    """The marginals of the targets, given whatever cells of these columns each row has."""
    gaps = {variable.name: np.count_nonzero(variable.is_missing(rows[variable.name])) for variable in columns}
    known = frozenset(name for name, count in gaps.items() if count == 0)
    partly = frozenset(name for name, count in gaps.items() if 0 < count < rows.size)
    return Question(tuple((target,) for target in targets), known, partly=partly)
