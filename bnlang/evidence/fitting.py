"""Replaces a network's unknowns by their posterior means."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from bnlang.diagnostics import Error
from bnlang.diagnostics.progress import tracked
from bnlang.evidence.estimates import Estimate, estimates_of
from bnlang.evidence.fitted_pools import FittedPool, fit_pool, is_array
from bnlang.evidence.impossible import first_impossible_row, impossible_data
from bnlang.evidence.scoring import Learner
from bnlang.evidence.summary import DataUsed, Summary, summarise
from bnlang.leaves.categorical import Categorical
from bnlang.leaves.leaf import Leaf, Learnable
from bnlang.model.cpd import CPD
from bnlang.model.network import Member, Network, Pool
from bnlang.model.prior import Prior
from bnlang.model.rule import Rule
from bnlang.model.spelling import case_texts
from bnlang.regions.conditions import Condition, all_of, in_configuration
from bnlang.regions.partition import Partition
lazy from bnlang.evidence.incomplete.posterior import PoolPosterior, posteriors
lazy from bnlang.evidence.incomplete.summing import Summing, refusing


@dataclass(frozen=True)
class Fit:
    network: Network
    prior: str
    data: DataUsed
    _pools: tuple[FittedPool, ...]
    is_one_mode: bool = False
    """Whether the posterior has several modes, and the figures are those of the heaviest."""
    is_member: bool = False
    """Whether the network is the best member of a family."""

    @cached_property
    def digits(self) -> dict[str, int]:
        """For each fitted variable, how many significant digits to write."""
        digits: dict[str, int] = {}
        for fitted in self._pools:
            for cpd, _ in fitted.pool:
                digits[cpd.child.name] = max(fitted.digits, digits.get(cpd.child.name, 0))
        return digits

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        texts = cache(case_texts)
        return tuple(*estimates_of(fitted, texts) for fitted in self._pools)


def fit_network(network: Network, prior: Prior, summary: Summary, seed: int) -> Fit:
    """Of a family, the best member is fitted."""
    if network.choices:
        best = Learner(network, prior, summary, seed).best_member().single()
        return replace(fit_network(best, prior, summarise(best.cpds.values(), summary.dataset), seed), is_member=True)
    learner = Learner(network, prior, summary, seed)
    if not learner.pools and summary.kept:
        return Fit(network, prior.name, summary.used, ())
    if (learner.units or learner.may_rule_out_data()) and (where := first_impossible_row(network, summary.dataset)):
        raise Error(impossible_data(network.name, where))
    imputed = _imputed_posteriors(learner)
    pools = [
        fit_pool(learner, pool, resolved, imputed.get(pool))
        for pool, resolved in tracked(learner.pools, f"Fitting {network.name}")
        if resolved
    ]
    replacements: dict[CPD, dict[int, list[Rule]]] = {}
    for fitted in pools:
        for member in fitted.pool:
            replacements.setdefault(member.cpd, {}).update(_known_rules(fitted, member))
    cpds = {cpd.child.name: _replaced(cpd, rules) for cpd, rules in replacements.items()}
    return Fit(
        network.with_cpds(cpds),
        prior.name,
        summary.used,
        tuple(pools),
        any(each.is_one_mode for each in imputed.values()),
    )


def _imputed_posteriors(learner: Learner) -> dict[Pool, PoolPosterior]:
    if learner.units is None or not learner.pools:
        return {}
    with refusing(learner.network.name):
        return posteriors(Summing(learner, learner.units), learner.seed)


def _known_rules(fitted: FittedPool, member: Member) -> Iterator[tuple[int, list[Rule]]]:
    """For each rule of the site, the known rules that take its place."""
    cpd, site = member
    leaf, per, keys = site.rule.leaf, site.rule.per, fitted.seen.keys
    assert isinstance(leaf, Learnable)
    if per and isinstance(leaf, Categorical) and is_array(fitted.pool):
        for slot, means in zip(site.slots, np.split(fitted.means, len(site.slots)), strict=True):
            table = leaf.tabulated(per, means)
            yield from ((index, [replace(cpd.rules[index], leaf=table)]) for index in slot)
        return
    by_slot: list[list[tuple[tuple[int, ...], Leaf]]] = [[] for _ in site.slots]
    for row, (slot, *codes) in enumerate(keys.tolist()):
        by_slot[slot].append((tuple(codes) if row < fitted.listed else (), leaf.with_numbers(fitted.means[row])))
    for slot, leaves in zip(site.slots, by_slot, strict=True):
        for index in slot:
            rule = cpd.rules[index]
            yield (
                index,
                [
                    replace(
                        rule,
                        leaf=known,
                        per=(),
                        share=rule.share and rule.share._replace(configuration=codes),
                        narrowed_to=(*rule.narrowed_to, *zip(per, codes, strict=False)),
                    )
                    for codes, known in leaves
                ],
            )


def _replaced(cpd: CPD, replacements: dict[int, list[Rule]]) -> CPD:
    conditions: list[Condition] = []
    rules: list[Rule] = []
    for index, (condition, original) in enumerate(zip(cpd.partition.conditions, cpd.rules, strict=True)):
        for rule in replacements.get(index, [original]):
            added = rule.narrowed_to[len(original.narrowed_to) :]
            conditions.append(all_of([condition, in_configuration(*zip(*added, strict=True))]) if added else condition)
            rules.append(rule)
    partition = cpd.partition if len(rules) == len(cpd.rules) else Partition(cpd.parents, tuple(conditions))
    return replace(cpd, partition=partition, rules=tuple(rules))
