"""Where the region lines of a prior fall among the leaves of a CPD."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.model.cpd import CPD
from bnlang.model.prior import PriorLine
from bnlang.model.rule import Site
from bnlang.regions.conditions import ALWAYS, in_configuration, positions
from bnlang.regions.rows import Array, distinct, grid_size
from bnlang.regions.rule_set import RuleSet
from bnlang.regions.space import Region
from bnlang.regions.variable import Variable

_STEPS_A_CONFIGURATION = 5


class Leaves(NamedTuple):
    """Like leaves: one for each configuration of `per` that the region reaches."""

    region: Region
    per: tuple[Variable, ...]
    rules: RuleSet

    def size(self) -> int:
        return self.rules.search.count(self.region, self.per)

    def within(self, region: Region) -> Leaves:
        return self._replace(region=self.rules.space.all_of([self.region, region]))

    def share_one(self, other: Leaves) -> bool:
        """Whether some leaf is among both, where the two lists of `per` variables correspond by position."""
        counts = self.size(), other.size()
        if not all(counts) or sum(counts) > grid_size(self.per):
            return all(counts)
        space = self.rules.space
        if space is other.rules.space and self.per == other.per:
            return self._replace(region=space.any_of([self.region, other.region])).size() < sum(counts)
        space.spend(_STEPS_A_CONFIGURATION * sum(counts))
        ours, theirs = (each.rules.search.configurations(each.region, each.per) for each in (self, other))
        return not set(ours).isdisjoint(theirs)

    def include(self, codes: Array) -> Array:
        """For each row of `per` codes, whether that leaf is among them."""
        space, search = self.rules.space, self.rules.search
        flags = space.tested_by(self.region)
        tested = [index for index, variable in enumerate(self.per) if space.axes[variable].flag & flags]
        variables = [self.per[index] for index in tested]
        examples, groups = distinct(list(codes[:, tested].T), [variable.size for variable in variables], len(codes))
        found = []
        for row in codes[examples][:, tested].tolist():
            # The data decide how many of these there are, so they cannot share one budget.
            with space.side_budget(1):
                found.append(search.meet(self.region, space.lower(in_configuration(variables, row))))
        included: Array = np.array(found, bool).take(groups)
        return included


class Claim(NamedTuple):
    """The leaves of one slot that a region line touches."""

    line: PriorLine
    slot: int
    leaves: Leaves
    is_whole: bool
    """Whether these are all the leaves of the slot."""


class RegionLines:
    """Region lines of one kind, laid over the regions of a CPD that has all their variables as parents."""

    def __init__(self, cpd: CPD, lines: Sequence[PriorLine]) -> None:
        conditions = [line.region or ALWAYS for line in lines]
        self._cpd, self._lines = cpd, lines
        self._rules = cpd.partition.rule_set(conditions)
        self._space = self._rules.space
        self._regions = RuleSet(self._space, conditions)
        self._position = {line: position for position, line in enumerate(lines)}

    def _leaves(self, site: Site, slot: int) -> Leaves:
        return Leaves(self._cpd.slot_region(self._rules, site.slots[slot]), site.rule.per, self._rules)

    def claims(self, site: Site) -> Iterator[Claim]:
        for slot in range(len(site.slots)):
            every = self._leaves(site, slot)
            for position in positions(self._regions.near(every.region, self._regions.every)):
                inside = every.within(self._regions.regions[position])
                if count := inside.size():
                    # A shared site may reach only some of its pool's configurations.
                    total = grid_size(every.per) if site.rule.share else every.size()
                    yield Claim(self._lines[position], slot, inside, count == total)

    def straddles(self, claim: Claim, sites: Sequence[Site]) -> bool:
        """Whether a claimed leaf also has cases outside the line's region, at any of the sites that share it."""
        outside = self._space.negate(self._regions.regions[self._position[claim.line]])
        return any(claim.leaves.share_one(self._leaves(site, claim.slot).within(outside)) for site in sites)

    def rivals(self, claim: Claim) -> Iterator[PriorLine]:
        """The earlier lines that claim some of the same cases."""
        region = claim.leaves.region
        for other in positions(self._regions.near(region, (1 << self._position[claim.line]) - 1)):
            if self._rules.search.meet(region, self._regions.regions[other]):
                yield self._lines[other]

    def cover(self, site: Site) -> bool:
        """Whether they leave none of the site's leaves to more general lines."""
        slots = (self._leaves(site, slot).region for slot in range(len(site.slots)))
        return not any(self._regions.escapes(region, self._regions.every) for region in slots)
