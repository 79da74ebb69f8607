"""A CPD as pieces, made ready for questions about which parents matter where."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from bnlang.leaves.categorical import Table
from bnlang.leaves.exactly import Exactly
from bnlang.leaves.leaf import Leaf
from bnlang.model.cpd import CPD
from bnlang.model.responses import Chances, Response, formulas_of, is_cheap_region, response_of, states_for
from bnlang.model.rule import Rule
from bnlang.regions.conditions import Below, Condition, Gate, all_of, holds, positions, thresholds
from bnlang.regions.rule_set import RuleSet
from bnlang.regions.space import EMPTY, Region, Space, StepLimitError, hull_of
from bnlang.regions.variable import Variable

STEPS_A_QUESTION = 300_000
_PIECES_WORTH_TRYING = 4


class Budget:
    """Steps of reasoning that several CPDs draw on. No one question may take more than a part of them."""

    def __init__(self, steps: int) -> None:
        self.left = steps
        self.has_cut_short = False
        self._floor = 0

    @contextmanager
    def question(self) -> Iterator[None]:
        """Leave the block early if it runs out of steps, for the caller to go on to a cautious answer."""
        outer, self._floor = self._floor, max(self._floor, self.left - STEPS_A_QUESTION)
        try:
            yield
        except StepLimitError:
            self.has_cut_short = True
        finally:
            self._floor = outer

    def spend(self, steps: int) -> None:
        if self.left - steps < self._floor:
            self.left = min(self.left, self._floor)
            raise StepLimitError
        self.left -= steps


class _MeteredSpace(Space):
    def __init__(self, variables: Sequence[Variable], cuts: Sequence[Below], budget: Budget) -> None:
        self._budget: Budget | None = None
        super().__init__(variables, cuts)
        self._budget = budget

    def spend(self, steps: int) -> None:
        if self._budget:
            self._budget.spend(steps * self._step_cost)


class Piece(NamedTuple):
    """As among rules, the first piece whose condition is true wins."""

    condition: Condition
    rule: Rule
    response: Response | None = None
    """Set where the piece is one outcome of a logic gate."""


def thresholds_of(cpd: CPD) -> set[Below]:
    if not any(parent.is_real for parent in cpd.parents):
        return set()
    leaves = {rule.leaf for rule in cpd.rules}
    return set(thresholds([*cpd.partition.conditions, *(*formulas_of(leaf) for leaf in leaves)]))


def is_free_table(cpd: CPD) -> bool:
    """Whether each case of the parents that it reads has unknowns of its own, so that all of them always matter."""
    rule = cpd.rules[0]
    return len(cpd.rules) == 1 and bool(rule.leaf.parameters) and set(rule.per) == set(cpd.reads)


class Pieces:
    """The rules of a CPD, but with a logic gate or a count as a piece for each state, so that regions do the logic."""

    def __init__(self, cpd: CPD, budget: Budget, cuts: Sequence[Below] | None = None) -> None:
        """`cuts` must hold the CPD's own thresholds, and test only its parents."""
        self.cpd, self.budget = cpd, budget
        self.space: Space = _MeteredSpace(cpd.parents, list(thresholds_of(cpd)) if cuts is None else cuts, budget)
        self.all = [*_split(*pair) for pair in zip(cpd.partition.conditions, cpd.rules, strict=True)]
        self._responses: dict[Leaf, Response] = {}

    @cached_property
    def rules(self) -> RuleSet:
        return RuleSet(self.space, [piece.condition for piece in self.all])

    @cached_property
    def steps_a_look(self) -> int:
        """The work of setting out the pieces for one box, which the space does not count."""
        leaves = {piece.rule.leaf for piece in self.all}
        cells = sum(leaf.probabilities.size for leaf in leaves if isinstance(leaf, Table))
        return 50 + 10 * len(self.space.axes) + len(self.all) + cells * len(self.space.axes) // 500

    def near(self, region: Region, among: int) -> Iterator[int]:
        """The pieces among these that may meet the region."""
        if among.bit_count() > _PIECES_WORTH_TRYING:
            self.space.spend(self.space.tested(hull_of(region)).bit_count())
            among = self.rules.near(region, among)
        return positions(among if region != EMPTY else 0)

    def response(self, index: int) -> Response:
        _, rule, own = self.all[index]
        if not own and rule.leaf not in self._responses:
            self._responses[rule.leaf] = response_of(rule.leaf)
        return own or self._responses[rule.leaf]

    def per(self, index: int) -> tuple[Variable, ...]:
        """The parents for whose states the piece has separate unknowns."""
        rule = self.all[index].rule
        return rule.per if rule.leaf.parameters else ()

    def identity(self, index: int, states: int) -> Hashable:
        """Equal for pieces that give these states the same chances in every case."""
        rule, identity = self.all[index].rule, self.response(index).identity(states)
        return (identity, rule.share or index, rule.per) if rule.leaf.parameters else identity


def _split(condition: Condition, rule: Rule) -> list[Piece]:
    leaf = rule.leaf
    if not isinstance(leaf, Exactly) or leaf.child.is_real or not leaf.inputs:
        return [Piece(condition, rule)]
    # A condition, or a count of conditions, comes back as a gate over them.
    gate = holds(lambda formula: formula, leaf.formula)
    if not isinstance(gate, Gate) or not is_cheap_region(gate):
        return [Piece(condition, rule)]
    counts_by_state: dict[int, int] = {}
    for count, state in enumerate(states_for(leaf, map(float, range(len(gate.operands) + 1)))):
        counts_by_state[state] = counts_by_state.get(state, 0) | 1 << count
    *earlier, last = [
        Piece(all_of([condition, Gate(gate.operands, counts)]), rule, Chances(leaf, _certainly(state, leaf.child.size)))
        for state, counts in counts_by_state.items()
    ]
    return [*earlier, last._replace(condition=condition)]


def _certainly(state: int, size: int) -> tuple[float, ...]:
    return (0.0,) * state + (1.0,) + (0.0,) * (size - state - 1)
