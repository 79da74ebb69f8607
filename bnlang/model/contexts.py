"""The context-specific independencies of a CPD: values of some parents at which it ignores others."""

from collections import Counter, deque
from typing import NamedTuple

from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.model.pieces import Budget, Pieces, is_free_table
from bnlang.model.relevance import Relevance
from bnlang.model.responses import response_of
from bnlang.regions.boxes import Axis
from bnlang.regions.conditions import positions
from bnlang.regions.space import EVERYWHERE
from bnlang.regions.variable import Variable
from bnlang.syntax.printer import comma_list

MAX_LISTED = 50
STEPS_A_MODEL = 1_500_000
STEPS_A_CPD = 500_000


class ContextIndependence(NamedTuple):
    context: str
    """A condition on parents, as the language writes it."""
    ignored: tuple[Variable, ...]
    """Those that a wider context in the list does not already drop."""


class Contexts(NamedTuple):
    found: list[ContextIndependence]
    is_complete: bool
    """False if the search stopped at a limit."""


def contexts_in(network: Network) -> dict[str, Contexts]:
    """For each CPD. They share the steps evenly, and the smaller ones go first, to pass on what they leave."""
    found = {name: Contexts([], True) for name in network.cpds}
    wanted = [cpd for cpd in network.cpds.values() if len(cpd.reads) > 1 and cpd.child.size != 1]
    wanted = sorted((cpd for cpd in wanted if _may_have_contexts(cpd)), key=lambda cpd: len(cpd.reads) + len(cpd.rules))
    left = STEPS_A_MODEL
    for index, cpd in enumerate(wanted):
        budget = Budget(share := min(STEPS_A_CPD, left // (len(wanted) - index)))
        found[cpd.child.name] = _Search(cpd, budget).run() if left > 0 else Contexts([], False)
        left -= share - budget.left
    return found


def _may_have_contexts(cpd: CPD) -> bool:
    if len(cpd.rules) > 1:
        return True
    return not is_free_table(cpd) and response_of(cpd.rules[0].leaf).has_contexts


class _Search:
    """Grows a decision tree over the parents. Each node tries every parent, and splits on the one that drops most."""

    def __init__(self, cpd: CPD, budget: Budget) -> None:
        self._pieces, self._budget = Pieces(cpd, budget), budget
        self._space = self._pieces.space
        self._found: list[tuple[int, tuple[Variable, ...]]] = []
        self._mentions = Counter(*piece.condition.reads() for piece in self._pieces.all)

    @property
    def _must_stop(self) -> bool:
        return self._budget.left <= 0 or len(self._found) > MAX_LISTED

    def run(self) -> Contexts:
        pending = deque([(EVERYWHERE, self._parents_in(EVERYWHERE))])
        while pending and not self._must_stop:
            box, parents = pending.popleft()
            axes = [self._space.axes[v] for v in sorted(parents, key=lambda v: -self._mentions[v])]
            splits = [self._split(box, parents, axis) for axis in axes if axis.cells(box).bit_count() > 1]
            best = min(splits, key=lambda split: sum(len(left) for _, left in split) / (len(split) or 1), default=[])
            pending += [(inner, left) for inner, left in best if len(left) > 1]
        listed = [
            ContextIndependence(comma_list(self._space.spell(box)), ignored)
            for box, ignored in self._found[:MAX_LISTED]
        ]
        return Contexts(listed, not (self._must_stop or self._budget.has_cut_short))

    def _parents_in(self, box: int) -> tuple[Variable, ...]:
        self._budget.left -= self._pieces.steps_a_look
        return Relevance(self._pieces, box).parents

    def _split(self, box: int, parents: tuple[Variable, ...], axis: Axis) -> list[tuple[int, tuple[Variable, ...]]]:
        """The box in each cell of the axis, with the parents left there. Cells that drop the same are one entry."""
        split, cells_by_ignored = [], dict[tuple[Variable, ...], int]()
        for cell in positions(axis.cells(box)):
            if self._must_stop:
                break
            inner = axis.within(box, 1 << cell)
            split.append((inner, left := self._parents_in(inner)))
            implied = {axis.variable, *left}.union(*(ignored for wider, ignored in self._found if not wider & ~inner))
            if ignored := tuple(parent for parent in parents if parent not in implied):
                cells_by_ignored[ignored] = cells_by_ignored.get(ignored, 0) | 1 << cell
        # What is dropped in every case is no context, but an unused parent.
        self._found += [
            (inner, ignored) for ignored, cells in cells_by_ignored.items() if (inner := axis.within(box, cells))
        ]
        return split
