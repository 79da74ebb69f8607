"""Searches for a proof of independence, by cases over the states of known variables where one graph is not enough."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from bnlang.inference.independence.gaussian import is_uncorrelated
from bnlang.inference.independence.knowledge import ImpossibleError, Knowledge
from bnlang.inference.independence.trails import Trails
from bnlang.regions.conditions import positions
from bnlang.regions.variable import Variable

MAX_NESTED_CASES = 64
_STEPS_A_VARIABLE = 5


@dataclass(frozen=True)
class Separated:
    """Every trail is blocked or, if one is open, the covariance is 0 all the same."""

    trails: Trails


@dataclass(frozen=True)
class ByCases:
    variable: Variable
    proofs: Mapping[int, Proof]
    """For each cell that is not impossible."""


@dataclass(frozen=True)
class Open:
    trails: Trails
    case: Mapping[Variable, int] = field(default_factory=dict)
    """The cell that is assumed for each variable."""


Proof = Separated | ByCases


def variables_split(proof: Proof) -> set[Variable]:
    if isinstance(proof, Separated):
        return set()
    return {proof.variable}.union(*map(variables_split, proof.proofs.values()))


class Prover:
    def __init__(self, start: Variable, end: Variable) -> None:
        self._ends = start, end

    def decide(self, knowledge: Knowledge) -> Proof | Open:
        outcome = self._at_once(knowledge)
        if isinstance(outcome, Separated) or not (candidates := _candidates(outcome.trails)):
            return outcome
        # Mostly the trail stays open whatever is assumed, and one complete case shows that.
        for pick in (min, max):
            case = {variable: pick(positions(knowledge.cells[variable])) for variable in candidates}
            with suppress(ImpossibleError):
                found = self._at_once(knowledge.assuming({variable: 1 << cell for variable, cell in case.items()}))
                if isinstance(found, Open) and not _candidates(found.trails):
                    return Open(found.trails, case)
        return self._by_cases(knowledge, 0)

    def _at_once(self, knowledge: Knowledge) -> Separated | Open:
        knowledge.ancestry.budget.left -= _STEPS_A_VARIABLE * len(knowledge.cells)
        trails = Trails(knowledge, *self._ends)
        return Separated(trails) if not trails.open_trail or is_uncorrelated(trails) else Open(trails)

    def _by_cases(self, knowledge: Knowledge, depth: int, only: Collection[Variable] | None = None) -> Proof | Open:
        outcome, budget = self._at_once(knowledge), knowledge.ancestry.budget
        if isinstance(outcome, Separated):
            return outcome
        variable = next((each for each in _candidates(outcome.trails) if only is None or each in only), None)
        if variable is None:
            return outcome
        proofs: dict[int, Proof] = {}
        for cell in positions(knowledge.cells[variable]):
            if budget.left <= 0 or depth == MAX_NESTED_CASES:
                budget.has_cut_short = True
                return outcome
            try:
                found = self._by_cases(knowledge.assuming({variable: 1 << cell}), depth + 1, only)
            except ImpossibleError:
                continue
            if isinstance(found, Open):
                return Open(found.trails, {variable: cell, **found.case})
            # If this case was proved by later splits alone, those may serve for all. Without this shortcut,
            # each split that turns out idle would double the work.
            if only is None and not proofs and isinstance(found, ByCases):
                shorter = self._by_cases(knowledge, depth + 1, variables_split(found))
                if not isinstance(shorter, Open):
                    return shorter
            proofs[cell] = found
        if not proofs:
            raise ImpossibleError(variable)
        return ByCases(variable, proofs)


def _candidates(trails: Trails) -> list[Variable]:
    """The known variables whose state may matter to what is tied to the ends, those along the open trail first."""
    knowledge = trails.knowledge
    children = (*(trails.open_trail or ()), *trails.tied_children)
    around = {variable: None for child in dict.fromkeys(children) for variable in (*knowledge.parents(child), child)}
    return [v for v in around if v in knowledge.known and knowledge.cells[v].bit_count() > 1]
