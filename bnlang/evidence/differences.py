"""Where models agree and where they differ."""

from collections.abc import Collection, Hashable, Iterable, Sequence

from bnlang.model.cpd import CPD
from bnlang.model.network import Network


def with_common_cpds(networks: Sequence[Network]) -> list[Network]:
    """The networks, with one object for CPDs that are stated alike, so that each is scored once."""
    known: dict[Hashable, list[CPD]] = {}

    def common(cpd: CPD) -> CPD:
        candidates = known.setdefault((cpd.child, frozenset(cpd.parents), len(cpd.rules)), [])
        if match := next((other for other in candidates if other is cpd or _stated_alike(other, cpd)), None):
            return match
        candidates.append(cpd)
        return cpd

    if len(networks) == 1:
        return list(networks)
    return [
        each.with_cpds({name: common(cpd) for name, cpd in each.cpds.items() if name not in each.choices})
        for each in networks
    ]


def _stated_alike(first: CPD, second: CPD) -> bool:
    if _has_no_form(first) and _has_no_form(second):
        return True
    # How shared leaves pair up depends on the rest of the model.
    pairs = zip(first.rules, second.rules, strict=True)
    return (
        first.written is not None
        and first.written == second.written
        and all((ours.share, ours.per) == (theirs.share, theirs.per) for ours, theirs in pairs)
    )


def _has_no_form(cpd: CPD) -> bool:
    if cpd.written is None:
        return not cpd.parents and not cpd.is_known and cpd.rules[0].written is None
    return cpd.written.form is None and cpd.written.children[0].state is None


def linked_groups(networks: Sequence[Network], summed_out: Collection[str] = ()) -> list[tuple[str, ...]]:
    """The variables in groups whose evidence cannot be split: those that share a leaf, and those summed out."""
    group_of = {name: {name} for network in networks for name in network.cpds}
    links: list[Iterable[str]] = [summed_out]
    links += ([cpd.child.name for cpd, _ in pool] for each in networks for pool in each.pools if len(pool) > 1)
    for link in links:
        joined = set[str]().union(*(group_of[name] for name in link))
        group_of.update(dict.fromkeys(joined, joined))
    groups: dict[int, list[str]] = {}
    for name, group in group_of.items():
        groups.setdefault(id(group), []).append(name)
    return list(map(tuple, groups.values()))


def restated(networks: Sequence[Network]) -> list[str]:
    """The variables whose CPD is not the same in all the networks, or is open to choice."""
    names = {name: None for network in networks for name in network.cpds}
    chosen = {*network.choices for network in networks}
    return [name for name in names if name in chosen or len({network.cpds.get(name) for network in networks}) > 1]


def differing_variables(networks: Sequence[Network], summed_out: Collection[str] = ()) -> frozenset[str]:
    """The restated variables, with all whose evidence is bound up with theirs."""
    changed = set(restated(networks))
    groups = linked_groups(networks, summed_out)
    return frozenset(*group for group in groups if not changed.isdisjoint(group))
