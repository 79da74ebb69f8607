"""Checks that leaves with one `as` name are alike, and pairs the leaves of whole forms by their regions."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bnlang.compiler.proofs import step_limit_at
from bnlang.diagnostics import Reporter, Span
from bnlang.diagnostics.record import each
from bnlang.model.cpd import CPD
from bnlang.model.rule import Rule, Share
from bnlang.regions.conditions import positions
from bnlang.regions.rule_set import RuleSet
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.printer import text_of
from bnlang.syntax.walk import descendants


class _First(NamedTuple):
    cpd: CPD
    rule: Rule


def link_shared(cpds: Mapping[str, CPD], reporter: Reporter) -> dict[str, CPD]:
    """The CPDs, with the same `Share` on leaves that are one, and their `per` variables in matching order."""
    forms: dict[str, CPD] = {}
    firsts: dict[Share, _First] = {}
    is_whole_form: dict[str, tuple[bool, Span]] = {}

    def link(cpd: CPD) -> CPD:
        _warn_of_repeated_names(cpd, reporter)
        if not any(site.rule.share for site in cpd.sites):
            return cpd
        for site in cpd.sites:
            if share := site.rule.share:
                kind, span = is_whole_form.setdefault(share.name, (share.position is not None, site.rule.span))
                if kind != (share.position is not None):
                    message = f"`{share.name}` names both a whole form and a single leaf"
                    raise reporter.fault(
                        "bad-sharing", message, site.rule.span, "rename one", related=[(span, "first here")]
                    )
        rules = cpd.rules
        block = cpd.written.form if cpd.written else None
        if isinstance(block, tree.Block) and block.name:
            first = forms.setdefault(rules[0].names[0], cpd)
            with step_limit_at(block.name.span, reporter):
                counterparts = _counterparts(first, cpd, block.name.span, reporter)
            rules = tuple(_paired(rule, first.rules[other]) for rule, other in zip(rules, counterparts, strict=True))
        rules = tuple(
            _aligned(rule, firsts.setdefault(rule.share, _First(cpd, rule)), reporter) if rule.share else rule
            for rule in rules
        )
        return cpd if all(new is old for new, old in zip(rules, cpd.rules, strict=True)) else replace(cpd, rules=rules)

    return dict(zip(cpds, each(link, cpds.values()), strict=True))


def _paired(rule: Rule, counterpart: Rule) -> Rule:
    has_own_name = rule.share is not None and rule.share.position is None
    return rule if has_own_name or rule.share == counterpart.share else replace(rule, share=counterpart.share)


def _matching(ours: Sequence[Variable], theirs: Sequence[Variable]) -> dict[Variable, Variable] | None:
    """Our variable for each of theirs: itself if the two lists hold the same ones, or else by position."""
    ordered = theirs if set(ours) == set(theirs) else ours
    if [variable.states for variable in ordered] != [variable.states for variable in theirs]:
        return None
    return dict(zip(theirs, ordered, strict=True))


def _counterparts(first: CPD, cpd: CPD, span: Span, reporter: Reporter) -> Sequence[int]:
    """For each rule, the rule of the first form that has the same region."""
    if cpd.partition is first.partition:
        return range(len(cpd.rules))
    matching = _matching(cpd.parents, first.parents)
    found: list[int] = []
    if matching is not None and len(cpd.rules) == len(first.rules):
        conditions = first.partition.renamed(matching).conditions
        if conditions == cpd.partition.conditions:
            return range(len(cpd.rules))
        ours = cpd.partition.rule_set(conditions)
        theirs = RuleSet(ours.space, conditions)
        # Two partitions of one size are the same if each region of one lies within a region of the other.
        for region in map(ours.won_by, range(len(cpd.rules))):
            near = positions(theirs.near(region, theirs.every))
            met = [rule for rule in near if ours.search.meet(region, theirs.won_by(rule))]
            found += met if len(met) == 1 else []
    if len(set(found)) != len(cpd.rules):
        message = f"the forms of {first.child.name} and {cpd.child.name} have one name but different regions"
        help = "give them parents with the same states and the same tests, or share single leaves"
        raise reporter.fault("bad-sharing", message, span, help, related=[(first.rules[0].span, "the first form")])
    return found


def _aligned(rule: Rule, first: _First, reporter: Reporter) -> Rule:
    ours, theirs = rule.leaf, first.rule.leaf
    if ours is theirs and rule.per == first.rule.per:
        return rule
    matching = _matching(rule.per, first.rule.per)
    if matching is None:
        cause = "are split by `per` over different states"
    elif ours.child.states != theirs.child.states and ours.family in ("categorical", "softmax", "noisy_max"):
        cause = f"have different states, or states in another order, in {theirs.child.name} and {ours.child.name}"
    elif ours.shape != theirs.shape:
        cause = "differ in kind, in their terms or in their numbers"
    elif ours.inputs != theirs.inputs and set(ours.inputs) == set(theirs.inputs) and ours.parameters:
        cause = "read the same parents in a different order"
    else:
        per = tuple(matching.values())
        return rule if per == rule.per else replace(rule, per=per)
    message = f"the leaves named `{rule.names[-1]}` {cause}"
    related = [(first.rule.span, "the first of them")] if first.rule.span != rule.span else []
    raise reporter.fault(
        "bad-sharing", message, rule.span, "write them alike, or give them different names", related=related
    )


def _warn_of_repeated_names(cpd: CPD, reporter: Reporter) -> None:
    """A reader may take one `?name` on two parameters for a tie. A range that repeats the name is plain enough."""
    leaves: dict[Hashable, Rule] = {
        rule.share or id(rule): rule for rule in cpd.rules if rule.written and rule.leaf.parameters
    }
    named = [rule.written for rule in leaves.values() if rule.written and any(p.names for p in rule.leaf.parameters)]
    unknowns = [
        node for written in named for node in descendants(written) if isinstance(node, tree.Unknown) and node.name
    ]
    counts = Counter(unknowns)
    for unknown in {node: node for node in sorted(unknowns, key=lambda node: node.span) if counts[node] > 1}.values():
        message = f"each `{text_of(unknown)}` is a parameter of its own: the name gives them one prior, not one value"
        help = (
            "to give leaves one value, end them with the same `as` name; to give terms one weight, write `? * (A + B)`"
        )
        reporter.add("repeated-parameter", message, unknown.span, help, severity="warning")
