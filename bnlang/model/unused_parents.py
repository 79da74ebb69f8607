"""Warns of a parent on which no case of a CPD depends."""

from collections.abc import Iterable

from bnlang.diagnostics import NOWHERE, Diagnostic, Reporter, Source, Span
from bnlang.diagnostics.wording import listing
from bnlang.leaves.categorical import Table
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.model.pieces import Budget, Pieces, is_free_table
from bnlang.model.relevance import Relevance
from bnlang.model.responses import Tabulated, varying_axes
from bnlang.regions.variable import Variable
from bnlang.syntax import tree

STEPS_A_SPEC = 600_000
MOST_RULES_STUDIED = 2000
"""Past either limit, a parent counts as used if the form mentions it."""


def unused_parents(cpd: CPD, budget: Budget) -> list[Variable]:
    """Those that are proved to be unused. A variable with one state has nothing to depend on or with."""
    rule = cpd.rules[0]
    if not cpd.parents or cpd.child.size == 1:
        return []
    # Full tables are most of a large network, and need no regions.
    if len(cpd.rules) == 1 and isinstance(rule.leaf, Table):
        rows = Tabulated(rule.leaf, rule.leaf.probabilities)
        used = {parent for parent, varies in zip(rows.parents, varying_axes(rows.table), strict=True) if varies}
    elif budget.left <= 0 or len(cpd.rules) > MOST_RULES_STUDIED or is_free_table(cpd):
        used = set(cpd.reads)
    else:
        pieces = Pieces(cpd, budget)
        used = set(Relevance(pieces).parents)
        budget.left -= pieces.steps_a_look
    return [parent for parent in cpd.parents if parent not in used and parent.size != 1]


def unused_parent_warnings(networks: Iterable[Network], source: Source) -> tuple[Diagnostic, ...]:
    reporter, budget = Reporter(source), Budget(STEPS_A_SPEC)
    for cpd in dict.fromkeys(*network.cpds.values() for network in networks):
        if names := [parent.name for parent in unused_parents(cpd, budget)]:
            several = len(names) > 1
            message = f"no case of {cpd.child.name} depends on its parent{'s' * several} {listing(names)}"
            help = f"remove {'them' if several else 'it'} from the head, or correct the form if that is not meant"
            reporter.add("unused-parent", message, _place(cpd, names[0]), help, severity="warning")
    return reporter.diagnostics


def _place(cpd: CPD, name: str) -> Span:
    """The parent in the head, or the whole list where a range or an index stands for it."""
    if not cpd.written or not (parents := cpd.written.parents):
        return NOWHERE
    named = (node.span for node in parents if isinstance(node, tree.Name) and node.text == name)
    return next(named, Span(parents[0].span.start, parents[-1].span.end))
