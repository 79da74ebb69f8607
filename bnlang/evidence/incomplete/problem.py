"""The units of a network under a prior: a block for each pool that they touch, and each item's cases in them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bnlang.evidence.incomplete.block import Block, View
from bnlang.evidence.incomplete.chain_block import ChainBlock
from bnlang.evidence.incomplete.dirichlet_block import DirichletBlock
from bnlang.evidence.incomplete.kept_rows import distinct_values
from bnlang.evidence.incomplete.normal_block import NormalBlock
from bnlang.evidence.incomplete.units import Touches, Units
from bnlang.evidence.seen import Seen, by_site, positions_in
from bnlang.leaves.categorical import Categorical
from bnlang.leaves.normal import Normal
from bnlang.leaves.priors import SpreadDirichlet
from bnlang.model.cpd import CPD
from bnlang.model.rule import Site
from bnlang.regions.rows import Array, Floats, Rows
lazy from bnlang.evidence.scoring import Learner

_BLOCKS: dict[type, type[Block]] = {Categorical: DirichletBlock, Normal: NormalBlock}


class UnsoundError(Exception):
    """The arguments are why the values cannot be summed out soundly, and a way out."""


class Part(NamedTuple):
    """Some cases of one site. `block` is its index, or None for a known leaf."""

    selection: Array | slice
    block: int | None
    view: View
    constant: Floats | float


class Problem:
    """`incidence` says which distinct cases, of those that read no open real, each item adds to the blocks."""

    def __init__(self, learner: Learner, units: Units) -> None:
        self.units = units
        self.blocks: list[Block] = []
        self._block_of: dict[Site, int] = {}
        self._make_blocks(learner)
        self.item_constants = np.zeros(units.sizes.sum())
        """The log probability that each item has whatever the unknowns."""
        self.views: list[tuple[int, View]] = []
        items, cases, count = [np.zeros(0, int)], [np.zeros(0, int)], 0
        for touches in units.fixed:
            examples, case_of = distinct_values(touches.rows, touches.cpd.family)
            constants, column_of = np.zeros(len(examples)), np.full(len(examples), -1)
            for selection, block, view, constants[selection] in self.parts(touches.cpd, touches.rows.take(examples)):
                if block is not None:
                    column_of[selection] = np.arange(count, count := count + len(view.leaves))
                    self.views.append((block, view))
            if np.isnan(constants).any():
                raise touches.cpd.undefined()
            self.item_constants[touches.items] += constants[case_of]
            is_open = column_of[case_of] >= 0
            items.append(touches.items[is_open])
            cases.append(column_of[case_of][is_open])
        places = np.concatenate(items), np.concatenate(cases)
        self.incidence = csr_array((np.ones(len(places[0])), places), shape=(len(self.item_constants), count))

    def _make_blocks(self, learner: Learner) -> None:
        keys: dict[Site, list[Array]] = defaultdict(list)
        for touches in self.units.fixed:
            for site, _, _, columns in by_site(touches.cpd, touches.rows):
                keys[site].append(np.array(columns).T)
        for touches in self.units.varying:
            for site, found in _keys_in_reach(touches):
                keys[site].append(found)
        for pool, resolved in learner.pools:
            reached = [*keys.get(member.site, ()) for member in pool]
            if not reached or not resolved:
                continue
            site = pool[0].site
            seen = learner.seen(pool, np.concatenate(reached))
            leaves = np.unique(positions_in(seen.keys, site, list(np.concatenate(reached).T)))
            seen = Seen(seen.keys[leaves], seen.cases[leaves], seen.statistics.take(leaves))
            groups = list(learner.groups(pool, resolved, seen))
            if any(
                isinstance(prior, SpreadDirichlet) and prior.over == "bds" for group in groups for prior in group[2]
            ):
                raise UnsoundError(f"`bds` needs complete data, and {pool[0].cpd.child.name} has none", "use `bdeu`")
            self._block_of.update({member.site: len(self.blocks) for member in pool})
            self.blocks.append(_BLOCKS.get(type(site.rule.leaf), ChainBlock)(pool, seen, groups))

    def part(self, site: Site, selection: Array | slice, rows: Rows, key_columns: list[Array]) -> Part:
        if site not in self._block_of:
            return Part(selection, None, View(*np.zeros((3, 0))), site.rule.leaf.log_prob(rows))
        block = self.blocks[self._block_of[site]]
        return Part(
            selection, self._block_of[site], *block.view(site, rows, positions_in(block.keys, site, key_columns))
        )

    def parts(self, cpd: CPD, rows: Rows) -> Iterator[Part]:
        return (self.part(*each) for each in by_site(cpd, rows))


def _keys_in_reach(touches: Touches) -> Iterator[tuple[Site, Array]]:
    """A test of an open real can send a case to any rule."""
    rows = touches.rows
    for site in touches.cpd.sites:
        examples, _ = distinct_values(rows, site.rule.per)
        slots = np.repeat(np.arange(len(site.slots)), len(examples))
        yield site, np.array([slots, *(np.tile(rows[v.name][examples], len(site.slots)) for v in site.rule.per)]).T
