"""What `show` says of a model: each CPD's form and size, and the prior that each leaf resolved to."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from bnlang.diagnostics import Reporter
from bnlang.diagnostics.wording import listing, plural, whole
from bnlang.leaves.priors import Parameter
from bnlang.model.choices import ParentChoices
from bnlang.model.cpd import CPD
from bnlang.model.network import Network
from bnlang.model.prior import Prior
from bnlang.model.resolution import Choice, Resolved, Resolver
from bnlang.model.rule import Rule
from bnlang.model.spelling import case_texts
from bnlang.report import contexts
from bnlang.report.document import Block, Heading, Paragraph, Table

_MOST_LEAVES = 40
_MOST_PARENTS = 8
_LARGEST_JSON_BITS = 10_000


class LeafPrior(NamedTuple):
    leaf: str
    family: str
    parameters: str
    prior: str
    origin: str


def _origin(choice: Choice, parameter: Parameter, prior: Prior) -> str:
    if choice.line:
        return f"line {prior.source.line_of(choice.line.span.start)}: {choice.line.text}"
    return "worth" if parameter.own_prior else "default"


def _leaf_name(rule: Rule, cases: str) -> str:
    per = f"per {listing((variable.name for variable in rule.per), most=_MOST_PARENTS)}" if rule.per else ""
    return " ".join(filter(None, (cases, per, f"as {rule.names[-1]}" if rule.names else ""))) or "all cases"


def leaf_priors(network: Network, prior: Prior) -> dict[str, list[LeafPrior]]:
    """For each CPD, its leaves in order, with a row for each distinct prior among a leaf's unknowns."""
    reporter = Reporter(prior.source)
    with reporter.raising():
        by_pool = Resolver(network, prior, reporter).by_pool
    resolved = {member.site: each for pool, each in zip(network.pools, by_pool, strict=True) for member in pool}

    def rows(rule: Rule, cases: str, parameters: list[Resolved], slot: int) -> Iterator[LeafPrior]:
        labels: dict[tuple[str, str], list[str]] = {} if parameters else {("known", ""): []}
        for parameter, each in zip(rule.leaf.parameters, parameters, strict=True):
            for choice in each.choices(slot):
                labels.setdefault((str(choice.distribution), _origin(choice, parameter, prior)), []).append(
                    parameter.label
                )
        for (distribution, origin), names in labels.items():
            yield LeafPrior(_leaf_name(rule, cases), rule.leaf.family, listing(names, most=4), distribution, origin)

    return {
        name: [
            *rows(rule, cases, resolved[cpd.sites[site]], slot)
            for rule, cases, (site, slot) in zip(cpd.rules, case_texts(cpd), cpd.site_and_slot.T.tolist(), strict=True)
        ]
        for name, cpd in network.cpds.items()
    }


def parameter_count(network: Network) -> int:
    """Shared leaves count once."""
    sizes: dict[object, int] = {}
    for cpd in network.cpds.values():
        for rule, count in cpd.leaf_groups:
            key = rule.share or (cpd, rule)
            sizes[key] = max(sizes.get(key, 0), count * rule.leaf.size)
    return sum(sizes.values())


def _cpd_row(cpd: CPD) -> tuple[str, ...]:
    names = [parent.name for parent in cpd.parents]
    parents = listing(names, most=_MOST_PARENTS) if len(names) > _MOST_PARENTS else ", ".join(names)
    full = cpd.table_parameter_count
    return (
        cpd.child.name,
        parents,
        cpd.form,
        whole(cpd.leaf_count),
        whole(cpd.parameter_count),
        "none" if full is None else whole(full),
    )


def _choices_text(choices: ParentChoices) -> str:
    return ", ".join(
        f"{'any' if most == len(each) else f'at most {most}'} of ({', '.join(v.name for v in each)})"
        for each, most in choices.groups
    )


def blocks(network: Network, priors: Sequence[Prior]) -> Iterator[Block]:
    sizes = (
        f"{plural(len(network.variables), 'variable')}, {plural(len(network.edges), 'edge')}, "
        f"{plural(parameter_count(network), 'parameter')}"
    )
    inputs = f" Inputs: {listing(variable.name for variable in network.inputs)}." if network.inputs else ""
    hidden = [variable.name for variable in network.variables.values() if variable.is_latent]
    latent = f" Latent: {listing(hidden)}." if hidden else ""
    yield Paragraph(f"Model {network.name}: {sizes}.{inputs}{latent} {network.description}".strip())
    yield Table(
        ("variable", "parents", "form", "leaves", "parameters", "in a full table"),
        list(map(_cpd_row, network.cpds.values())),
        "<<<>>>",
    )
    if network.choices:
        yield Paragraph("It is a family: the figures above are for the fixed parents alone, and these may be added.")
        rows = [(name, _choices_text(each), whole(each.count)) for name, each in network.choices.items()]
        yield Table(("variable", "choice of parents", "parent sets"), rows, "<<>")
    if described := [(v.name, v.description) for v in network.variables.values() if v.description]:
        yield Table(("variable", "description"), described, "<<")
    yield from contexts.blocks(network)
    for prior in priors:
        yield from prior_blocks(network, prior)


def prior_blocks(network: Network, prior: Prior) -> Iterator[Block]:
    rows: list[tuple[str, ...]] = []
    for name, leaves in leaf_priors(network, prior).items():
        if not network.cpds[name].is_known:
            rows += [(name if index == 0 else "", *leaf) for index, leaf in enumerate(islice(leaves, _MOST_LEAVES))]
            if len(leaves) > _MOST_LEAVES:
                rows.append(("", f"and {len(leaves) - _MOST_LEAVES:,} more", "", "", "", ""))
    if rows:
        yield Heading(f"Leaves under the prior {prior.name}")
        yield Table(("variable", "leaf", "family", "unknowns", "prior", "from"), rows, "<<<<<<")


def _count_json(count: int | None) -> int | str | None:
    """Python refuses to print an integer of over 4,300 digits."""
    return count if count is None or count.bit_length() <= _LARGEST_JSON_BITS else whole(count)


def to_json(network: Network, priors: Sequence[Prior]) -> dict[str, object]:
    leaves = {prior.name: leaf_priors(network, prior) for prior in priors}
    independencies = contexts.to_json(network)
    cpds = [
        {
            "variable": name,
            "parents": [parent.name for parent in cpd.parents],
            "choices": [
                {"of": [variable.name for variable in each], "at_most": most}
                for each, most in (network.choices[name].groups if name in network.choices else ())
            ],
            "form": cpd.form,
            "leaf_count": _count_json(cpd.leaf_count),
            "parameters": _count_json(cpd.parameter_count),
            "table_parameters": _count_json(cpd.table_parameter_count),
            **independencies[name],
            "priors": {prior: [leaf._asdict() for leaf in by_cpd[name]] for prior, by_cpd in leaves.items()},
        }
        for name, cpd in network.cpds.items()
    ]
    variables = [
        {
            "name": v.name,
            "states": None if v.is_real else list(v.states),
            "input": v.is_input,
            "latent": v.is_latent,
            "description": v.description,
        }
        for v in network.variables.values()
    ]
    return {
        "name": network.name,
        "parameters": _count_json(parameter_count(network)),
        "variables": variables,
        "cpds": cpds,
    }
