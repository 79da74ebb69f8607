"""Scores a family on a summary of the data."""

import math
from dataclasses import replace

from bnlang.diagnostics.wording import listing, whole
from bnlang.evidence.families.family import Decomposed, Listed, Members
from bnlang.evidence.families.local_scores import LocalScores, too_large
from bnlang.evidence.network_evidence import NetworkEvidence, SummedOut
from bnlang.evidence.scoring import Learner
from bnlang.evidence.summary import Summary, summarise
from bnlang.model.network import Network

MAX_LISTED_MEMBERS = 32


def family_evidence(learner: Learner) -> NetworkEvidence:
    network, summary = learner.network, learner.summary
    members = summary.remembered((Members, network), lambda: Members(network, frozenset(summary.used.intervened)))
    if unobserved := _unobserved(network, summary):
        return _listed_evidence(learner, members, unobserved)
    rest = learner.own_evidence()
    rest = replace(rest, pools=tuple(each for each in rest.pools if each.pool[0].cpd.child.name not in network.choices))
    local = summary.remembered((LocalScores, network), lambda: LocalScores(network, summary, members.parent_sets))
    family = Decomposed(members, local.under(learner.prior, learner.seed, learner.strength, learner.rough), rest.log)
    variables, log, variance = rest.summed_out
    log += family.log_open - math.log(members.count)
    return replace(
        rest, summed_out=SummedOut(variables.union(network.choices), log, variance + family.variance), family=family
    )


def _unobserved(network: Network, summary: Summary) -> list[str]:
    """The latent or sometimes missing variables that bear on a choice of parents."""
    involved = (
        v for name, each in network.choices.items() for v in (network.variables[name], *each.fixed, *each.candidates)
    )
    return list({v.name: None for v in involved if v.is_latent or v.name in summary.used.missing})


def _listed_evidence(learner: Learner, members: Members, unobserved: list[str]) -> NetworkEvidence:
    network, summary = learner.network, learner.summary
    # No member is counted before it is known that counting is quick.
    if max(choices.count for choices in network.choices.values()) > 1 << 12 or members.count > MAX_LISTED_MEMBERS:
        reason = (
            f"has over {whole(MAX_LISTED_MEMBERS)} members, and each must be scored alone, because values of "
            f"{listing(unobserved, most=5)} are unobserved"
        )
        raise too_large(
            network, reason, "offer fewer choices, or give a choice only among variables that are always observed"
        )

    def evidence(member: Network) -> tuple[float, float]:
        own = summarise(member.cpds.values(), summary.dataset)
        found = Learner(member, learner.prior, own, learner.seed, learner.strength, learner.rough).evidence()
        return found.log, found.standard_error**2

    family = Listed(members, evidence)
    return NetworkEvidence({}, (), SummedOut(frozenset(network.cpds), family.log_mean, family.variance), family)
