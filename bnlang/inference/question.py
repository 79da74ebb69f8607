"""What is asked of a network, the part of the network that this needs, and the shape of an answer."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.wording import listing
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.regions.rows import Array, Floats, Rows
from bnlang.regions.variable import Variable

Group = tuple[Variable, ...]

MASS_OVER_DENSITY = 1e6
"""Added to a log weight for each real value that is met exactly, since any probability outweighs any density."""


class Question(NamedTuple):
    groups: tuple[Group, ...]
    """The sets of variables whose joint distributions are wanted."""
    known: frozenset[str]
    """The variables that have a value in every row."""
    by_hand: frozenset[str] = frozenset()
    """Those among them that are set, and so have lost their CPD."""
    partly: frozenset[str] = frozenset()
    """The variables that have a value in some rows."""
    ignores_densities: bool = False
    """If so, every density counts as 1. One that underflows is then not taken for a zero."""


class Belief(NamedTuple):
    """A group's distribution: the configurations of its discrete variables, and in each the moments of its reals."""

    probabilities: Floats
    """[configuration, row]."""
    means: Floats | None = None
    """[configuration, real, row]."""
    covariances: Floats | None = None
    """[configuration, real, real, row]."""


class Solution(NamedTuple):
    """Beliefs mean nothing in a row whose log probability is −∞."""

    log_probability: Floats
    beliefs: list[Belief]
    errors: Solution | None = None
    """For an estimate, the standard error of each number."""


class UnsetInputError(Error):
    def __init__(self, inputs: Sequence[Variable]) -> None:
        self.inputs = inputs
        message = f"the answer depends on inputs that have no value: {listing(each.name for each in inputs)}"
        help = (
            f"an input has no distribution, so give it a value: `--given {inputs[0].name}=...`, or a cell in the data"
        )
        super().__init__(Diagnostic("missing-value", message, help=help))


def findings_of(network: Network, question: Question) -> set[str]:
    return {name for name in question.known | question.partly if name in network.cpds} - question.by_hand


def needed_cpds(network: Network, question: Question) -> list[CPD]:
    """The CPDs of the findings, the targets and their ancestors, parents first. All others sum to 1."""
    needed = findings_of(network, question).union(each.name for group in question.groups for each in group)
    cpds = []
    for cpd in reversed(network.in_order):
        if cpd.child.name in needed and cpd.child.name not in question.by_hand:
            cpds.append(cpd)
            needed.update([parent.name for parent in cpd.reads])
    if unset := [each for each in network.inputs if each.name in needed and each.name not in question.known]:
        raise UnsetInputError(unset)
    return cpds[::-1]


def point_mass(variable: Variable, rows: Rows) -> Belief:
    column = rows[variable.name]
    if variable.is_real:
        return Belief(np.ones((1, rows.size)), column[None, None], np.zeros((1, 1, 1, rows.size)))
    return Belief((np.arange(variable.size)[:, None] == column).astype(np.float64))


class Collector:
    """Puts together the solutions for parts of the rows."""

    def __init__(self, groups: Sequence[Group], size: int) -> None:
        self._groups, self._size = groups, size
        self.solution = blank_solution(groups, size)

    def add(self, selection: Array | slice, part: Solution) -> None:
        _fill(self.solution, selection, part)
        if part.errors:
            errors = self.solution.errors or blank_solution(self._groups, self._size)
            _fill(errors, selection, part.errors)
            self.solution = self.solution._replace(errors=errors)


def blank_solution(groups: Iterable[Group], size: int) -> Solution:
    beliefs = []
    for group in groups:
        cells, reals = np.prod([each.size or 1 for each in group]), sum(each.is_real for each in group)
        moments = [np.zeros((cells, reals, size)), np.zeros((cells, reals, reals, size))] if reals else []
        beliefs.append(Belief(np.zeros((cells, size)), *moments))
    return Solution(np.zeros(size), beliefs)


def _fill(whole: Solution, selection: Array | slice, part: Solution) -> None:
    whole.log_probability[selection] = part.log_probability
    for into, belief in zip(whole.beliefs, part.beliefs, strict=True):
        for target, source in zip(into, belief, strict=True):
            if target is not None:
                target[..., selection] = source
