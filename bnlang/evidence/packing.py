"""Lets several CPDs share one pass over the rows."""

from collections.abc import Callable, Collection, Hashable, Mapping
from itertools import islice

_HOLDERS_WORTH_TRYING = 16
_ROUNDING = 1e-9


def packed[Member: Hashable, Item: Hashable](
    members: Mapping[Member, Collection[Item]], weight: Callable[[Item], float], limit: float
) -> list[list[Member]]:
    """Groups whose distinct items stay within a total weight, unless one member alone is over it.

    A group starts from the heaviest member left, and grows by the one that it already holds most of.
    """
    weights = {member: {item: weight(item) for item in items} for member, items in members.items()}
    totals = {member: sum(each.values()) for member, each in weights.items()}
    waiting = dict.fromkeys(sorted(members, key=totals.__getitem__))
    holders: dict[Item, dict[Member, None]] = {}
    for member in reversed(waiting):
        for item in weights[member]:
            holders.setdefault(item, {})[member] = None
    groups: list[list[Member]] = []
    while waiting:
        groups.append([])
        held, room, fitting = set[Item](), limit, [next(reversed(waiting))]
        lacking = {fitting[0]: totals[fitting[0]]}
        while fitting:
            member = min(fitting, key=lambda each: lacking[each] / (totals[each] or 1))
            groups[-1].append(member)
            del waiting[member], lacking[member]
            for item, size in weights[member].items():
                del holders[item][member]
                if item not in held:
                    held.add(item)
                    room -= size
                    for other in islice(holders[item], _HOLDERS_WORTH_TRYING):
                        lacking[other] = lacking.get(other, totals[other]) - size
            for lightest in islice(waiting, 1):
                lacking.setdefault(lightest, totals[lightest])
            fitting = [each for each, size in lacking.items() if size <= max(room, _ROUNDING)]
    return groups
