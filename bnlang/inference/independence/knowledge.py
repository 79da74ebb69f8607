"""What follows from the givens: the states that each variable can still have, and the variables that are known."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from typing import Literal, NamedTuple

from bnlang.inference.independence.linear import reveals_linearly
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.model.pieces import Budget, Pieces, thresholds_of
from bnlang.model.relevance import Relevance
from bnlang.regions.boxes import Axis
from bnlang.regions.conditions import Below
from bnlang.regions.space import EMPTY
from bnlang.regions.variable import Variable

MAX_STEPS = 3_000_000


class Origin(NamedTuple):
    """Why a variable is known: it is a function of the givens."""

    kind: Literal["given", "input", "forced", "determined", "recovered"]
    source: Variable | None = None
    """The child that gives it away."""


class Ancestry:
    """Some variables and their ancestors, which are all that a question about them involves."""

    def __init__(
        self, network: Network, variables: Iterable[Variable], values: Mapping[Variable, float], budget: Budget
    ) -> None:
        self.values, self.budget = values, budget
        wanted = dict.fromkeys(variables)
        for cpd in reversed(network.in_order):
            if cpd.child in wanted:
                wanted.update(dict.fromkeys(cpd.parents))
        self.cpds: dict[Variable, CPD] = {cpd.child: cpd for cpd in network.in_order if cpd.child in wanted}
        self.children: dict[Variable, list[Variable]] = {variable: [] for variable in wanted}
        self._cuts: dict[Variable, set[Below]] = {variable: set() for variable in wanted}
        for child, cpd in self.cpds.items():
            for parent in cpd.parents:
                self.children[parent].append(child)
            for test in thresholds_of(cpd):
                self._cuts[test.variable].add(test)
        # Every CPD cuts a real variable at the same places, so that a cell means one thing throughout.
        self.axes = {v: Axis(v, [(cut.limit, cut.inclusive) for cut in cuts], 0) for v, cuts in self._cuts.items()}
        self._pieces: dict[Variable, Pieces] = {}
        self._relevance: dict[tuple[Variable, int, int], Relevance] = {}

    def pieces(self, child: Variable) -> Pieces:
        if child not in self._pieces:
            cpd = self.cpds[child]
            self._pieces[child] = Pieces(cpd, self.budget, [*self._cuts[v] for v in cpd.parents])
        return self._pieces[child]

    def relevance(self, child: Variable, cells: Mapping[Variable, int]) -> Relevance:
        pieces = self.pieces(child)
        box = sum(axis.box(cells[parent]) for parent, axis in pieces.space.axes.items())
        key = child, box, -1 if child.is_real else cells[child]
        self.budget.left -= len(pieces.space.axes)
        if key not in self._relevance:
            self.budget.left -= pieces.steps_a_look
            self._relevance[key] = Relevance(pieces, *key[1:], self.values)
        return self._relevance[key]

    def cell_of(self, variable: Variable, value: float) -> int:
        if not variable.is_real:
            return int(value)
        return sum(value > limit or (value == limit and not inclusive) for limit, inclusive in self.axes[variable].cuts)


class ImpossibleError(Exception):
    """The assumptions have probability 0, which shows at this variable."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable


class Knowledge:
    def __init__(self, ancestry: Ancestry, known: Mapping[Variable, Origin], cells: Mapping[Variable, int]) -> None:
        """Raises `ImpossibleError`."""
        self.ancestry = ancestry
        self.known = dict(known)
        self.cells = {variable: cells.get(variable, axis.every) for variable, axis in ancestry.axes.items()}
        """For each variable, a mask that holds every state, or stretch between thresholds, that is still possible."""
        self.relevance: dict[Variable, Relevance] = {}
        self._infer(ancestry.cpds)

    def assuming(self, cells: Mapping[Variable, int]) -> Knowledge:
        """Raises `ImpossibleError`."""
        case = copy(self)
        case.known, case.cells, case.relevance = dict(self.known), {**self.cells, **cells}, dict(self.relevance)
        case._infer(*self._around(variable) for variable in cells)
        return case

    def parents(self, child: Variable) -> tuple[Variable, ...]:
        """Those that still matter."""
        return self.relevance[child].parents if child in self.relevance else ()

    def is_evidence(self, variable: Variable) -> bool:
        """Whether something is known of it that its parents may have to explain."""
        if variable in self.known or variable not in self.relevance:
            return variable in self.known
        every = self.ancestry.axes[variable].every
        return bool((every if variable.is_real else self.relevance[variable].possible_states) & ~self.cells[variable])

    def _around(self, variable: Variable) -> list[Variable]:
        """The children of the CPDs that mention it."""
        return [variable] * (variable in self.ancestry.cpds) + self.ancestry.children[variable]

    def _infer(self, children: Iterable[Variable]) -> None:
        """Apply each CPD to its family until nothing changes. Values come first, since they simplify the CPDs."""
        touched = dict.fromkeys(children)
        for step in (self._narrow, self._learn):
            pending = dict(touched)
            while pending:
                batch, pending = pending, {}
                for child in batch:
                    pending.pop(child, None)
                    for changed in step(child):
                        pending.update(dict.fromkeys(self._around(changed)))
                touched |= pending

    def _narrow(self, child: Variable) -> list[Variable]:
        relevance = self.relevance[child] = self.ancestry.relevance(child, self.cells)
        if child.is_real:
            return []
        narrowed = {child: self.cells[child] & relevance.possible_states}
        if not narrowed[child]:
            raise ImpossibleError(child)
        if narrowed[child] != relevance.possible_states:
            if relevance.needed_box == EMPTY:
                raise ImpossibleError(child)
            axes = self.ancestry.pieces(child).space.axes
            narrowed |= {parent: axis.cells(relevance.needed_box) for parent, axis in axes.items()}
        changed = [variable for variable, cells in narrowed.items() if cells != self.cells[variable]]
        self.cells.update(narrowed)
        return changed

    def _learn(self, child: Variable) -> list[Variable]:
        relevance = self.relevance[child]
        learnt = {
            variable: Origin("forced")
            for variable in (child, *self.ancestry.cpds[child].parents)
            if variable not in self.known and not variable.is_real and self.cells[variable].bit_count() == 1
        }
        self.known |= learnt
        unknown = [parent for parent in relevance.parents if parent not in self.known]
        if child not in self.known and not unknown and relevance.is_certain:
            learnt[child] = Origin("determined")
        elif child in self.known and len(unknown) == 1 and self._reveals(child, unknown[0]):
            learnt[unknown[0]] = Origin("recovered", child)
        self.known |= learnt
        return list(learnt)

    def _reveals(self, child: Variable, parent: Variable) -> bool:
        if child.is_real:
            return reveals_linearly(self.relevance[child], parent)
        return not parent.is_real and self.relevance[child].reveals(parent)


def knowledge_of(network: Network, asked: Collection[Variable], given: Mapping[Variable, float | None]) -> Knowledge:
    """A given variable has a value, or None for each of its values in turn. Raises `ImpossibleError`."""
    values = {variable: value for variable, value in given.items() if value is not None}
    reals = {variable: value for variable, value in values.items() if variable.is_real}
    ancestry = Ancestry(network, [*asked, *given], reals, Budget(MAX_STEPS))
    known = {variable: Origin("input") for variable in ancestry.axes if variable.is_input and variable not in asked}
    known |= dict.fromkeys(given, Origin("given"))
    return Knowledge(
        ancestry, known, {variable: 1 << ancestry.cell_of(variable, value) for variable, value in values.items()}
    )
