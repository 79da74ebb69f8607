"""Proves that findings are impossible, and narrows them down to a few that conflict."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.wording import listing
from bnlang.inference.engine import Engine
from bnlang.inference.exact import Exact
from bnlang.inference.limits import DeclinedError, InexactError
from bnlang.inference.lowering.cpds import Lowering, check_exact
from bnlang.inference.lowering.leaves import tests_of
from bnlang.inference.lowering.pieces import Piece
from bnlang.inference.lowering.zeros import Support
from bnlang.inference.question import Question, findings_of, needed_cpds
from bnlang.model.cpd import CPD
from bnlang.regions.conditions import Condition
from bnlang.regions.rows import Floats, Rows, grid_size
from bnlang.regions.space import Space
from bnlang.regions.variable import Variable

_MOST_TRIES = 200
_MOST_CELLS = 1 << 16
LEAST_LOG_PROBABILITY = -1e16
"""Below this, rounding swamps the differences between hypotheses."""


def is_exact(cpd: CPD, known: Collection[str]) -> bool:
    try:
        check_exact(cpd, known)
    except InexactError:
        return False
    return True


def exact_part(engine: Engine, question: Question) -> Question:
    """The question without its targets, and with the findings that have no exact treatment taken as set by hand."""
    inexact: set[str] = set()
    for cpd, _ in map(engine.ready, needed_cpds(engine.network, question._replace(groups=()))):
        hidden = {parent.name for parent in cpd.reads} - question.known
        if hidden & inexact or not is_exact(cpd, question.known):
            inexact.add(cpd.child.name)
    return question._replace(groups=(), by_hand=question.by_hand | (inexact & question.known))


def is_impossible(engine: Engine, question: Question, row: Rows) -> bool:
    """True only on proof. Where exact inference is out of reach, a proof may be missed."""
    question = question._replace(groups=())
    part = exact_part(engine, question)
    with suppress(DeclinedError):
        is_proved = bool(engine.solve(part, row).log_probability[0] < LEAST_LOG_PROBABILITY)
        if is_proved or part == question:
            return is_proved
    with suppress(DeclinedError), np.errstate(all="ignore"):
        support = Support(_loosened(engine, question).factors, question.known, row)
        return bool(Exact(support.factors(), [], question).solve(row).log_probability[0] == -np.inf)
    return False


def _loosened(engine: Engine, question: Question) -> Lowering:
    """The discrete CPDs, with each hidden real free to lie between any two thresholds. It allows no fewer cases."""
    lowering = Lowering(question.known)
    testing: dict[CPD, list[Condition]] = {}
    for cpd, piece in map(engine.ready, needed_cpds(engine.network, question)):
        if not cpd.child.is_real and is_exact(cpd, question.known):
            lowering.add(cpd, piece)
        elif not cpd.child.is_real:
            tests = [tests_of(site.rule.leaf) for site in cpd.sites]
            if None not in tests:
                testing[cpd] = [*cpd.partition.conditions, *(test for each in tests for test in each or ())]
    reals = list({parent: None for cpd in testing for parent in cpd.reads if parent.is_real})
    axes = Space(reals, [*tests for tests in testing.values()]).axes
    cells = {real: lowering.helper(axes[real].size) for real in lowering.hidden(reals)}
    values = {real: np.array([axes[real].value(at) for at in range(axes[real].size)], float) for real in cells}
    for cpd in testing:

        def score(rows: Rows, cpd: CPD = cpd) -> Floats:
            columns = {real.name: values[real].take(rows[cells[real].name]) for real in cpd.reads if real in cells}
            return cpd.score(Rows(columns, rows.size, fetch=rows.__getitem__))

        variables = tuple(cells.get(each, each) for each in cpd.family)
        if grid_size(lowering.hidden(variables)) <= _MOST_CELLS:
            lowering.factors.append(Piece(variables, score))
    return lowering


def conflict(engine: Engine, question: Question, row: Rows) -> list[str]:
    """Some of a row's impossible findings that are still impossible, found by dropping ever shorter runs of them."""
    findings = findings_of(engine.network, question)
    settings = question.known - findings
    kept = [name for name in engine.network.variables if name in findings]
    run, tries = len(kept), 0
    while run > 1:
        run, start = (run + 1) // 2, 0
        while start < len(kept) and tries < _MOST_TRIES:
            fewer, tries = kept[:start] + kept[start + run :], tries + 1
            if fewer and is_impossible(engine, question._replace(known=settings.union(fewer)), row):
                kept = fewer
            else:
                start += run
    return kept


def _spelt(variables: Iterable[Variable], row: Rows) -> str:
    return listing(f"{variable.name} = {variable.text_of(row[variable.name][0])}" for variable in variables)


def impossibility(engine: Engine, question: Question, row: Rows) -> Diagnostic:
    """Why a row has no answer: it meets a zero, or its density is too small to weigh one hypothesis against another."""
    network, variables = engine.network, engine.network.variables
    findings, zeros = findings_of(network, question), question._replace(ignores_densities=True)
    is_zero = not any(variables[name].is_real for name in findings) or is_impossible(engine, zeros, row)
    names = conflict(engine, zeros if is_zero else question, row)
    cpds = needed_cpds(network, Question((), question.known - findings | {*names}, question.by_hand))
    read = {parent.name for cpd in cpds for parent in cpd.reads}
    settings = [
        each for name, each in variables.items() if name in read and (each.is_input or name in question.by_hand)
    ]
    spelt = _spelt(map(variables.__getitem__, names), row)
    when = f" when {_spelt(settings, row)}" if settings else ""
    if not is_zero:
        message = f"the density of {spelt} is too small to compute{when}"
        return Diagnostic("no-estimate", message, help="check these values and their units")
    message = f"the finding {spelt} is impossible" if len(names) == 1 else f"{spelt} cannot hold together"
    help = "check these findings, or soften the zeros and `exactly` leaves that rule them out"
    return Diagnostic("impossible-evidence", message + when, help=help)


def check_possible(engine: Engine, question: Question, row: Rows, log_probability: Floats) -> None:
    if log_probability[0] < LEAST_LOG_PROBABILITY:
        raise Error(impossibility(engine, question, row))
