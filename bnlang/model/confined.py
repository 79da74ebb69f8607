"""The pieces of a CPD inside a box of its parents' values, and the values that they allow there."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property, reduce
from operator import and_

from bnlang.model.outlook import Outlook
from bnlang.model.pieces import Pieces
from bnlang.model.responses import ANY_STATE
from bnlang.regions.space import EMPTY, EVERYWHERE, Junction, Region, hull_of
from bnlang.regions.variable import Variable

STEPS_A_TRY = 20


class Confined:
    """A CPD inside a box, with some of its child's states in question. `values` are those of known real parents."""

    def __init__(
        self,
        pieces: Pieces,
        box: int = EVERYWHERE,
        states: int = ANY_STATE,
        values: Mapping[Variable, float] = frozendict(),
    ) -> None:
        self._pieces, self._space, self._question = pieces, pieces.space, pieces.budget.question
        self._child = pieces.cpd.child
        self._every_state = (1 << self._child.size) - 1 or ANY_STATE
        self._box, self._states, self._values = box, states & self._every_state, values
        self._regions: dict[int, Region] = {}

    @cached_property
    def _near(self) -> dict[int, Region]:
        """The pieces that may meet the box, each with its condition as it reads there."""
        rules, space, box = self._pieces.rules, self._space, self._box
        changed, conditions = space.tested(box), {}
        for index in self._pieces.near(box, rules.every):
            region = space.restrict(rules.regions[index], box, changed) if box else rules.regions[index]
            if region != EMPTY:
                conditions[index] = region
            if region == EVERYWHERE:
                break
        return conditions

    def _won(self, index: int, within: Region) -> Region:
        """The cases of a region in which the piece wins."""
        self._space.spend(STEPS_A_TRY)
        region = self._space.all_of([within, self._near[index]])
        rivals = [self._near.get(rival, EMPTY) for rival in self._pieces.near(region, (1 << index) - 1)]
        return self._space.all_of([region, self._space.none_of(rivals)]) if rivals else region

    def _region(self, index: int) -> Region:
        if index not in self._regions:
            self._regions[index] = self._won(index, self._box)
        return self._regions[index]

    def _is_read_once(self, region: Region) -> bool:
        """Whether it tests no variable twice. Such a region is not empty, and depends on all that it tests."""
        if not isinstance(region, Junction):
            return region != EMPTY
        self._space.spend(len(region.operands))
        tests = sum(self._space.tested_by(operand).bit_count() for operand in region.operands)
        return tests == region.tested.bit_count() and all(map(self._is_read_once, region.operands))

    def _meets(self, *regions: Region) -> bool:
        region = self._space.all_of(regions)
        return self._is_read_once(region) or self._pieces.rules.search.find(region) is not None

    def _hull(self, region: Region) -> int:
        """The smallest box that holds the region. As for boxes, `&` joins two and `EMPTY` is none."""
        space, find = self._space, self._pieces.rules.search.find
        if self._is_read_once(region):
            return hull_of(region)
        if (hull := find(region)) is None:
            return EMPTY
        for axis in space.axes_in(space.tested_by(region) if isinstance(region, Junction) else 0):
            while (others := axis.cells(hull_of(region)) & ~axis.cells(hull)) and (
                more := find(space.all_of([region, axis.box(others)]))
            ) is not None:
                hull &= more
        return hull

    def _outlook(self, box: int) -> Outlook:
        return Outlook(self._space, self._box | box, self._values)

    def _support(self, index: int, states: int) -> Region:
        """Holds the cases in which the piece wins and allows one of the states."""
        support = self._pieces.response(index).support(self._outlook(hull_of(self._near[index])), states)
        return EMPTY if support == EMPTY else self._space.all_of([self._region(index), support])

    def _alike(self, indices: Iterator[int]) -> Iterator[tuple[list[int], Outlook]]:
        """Those of the pieces that win somewhere, in groups with one leaf, each with a box that holds the group."""
        groups: dict[Hashable, list[int]] = {}
        for index in indices:
            groups.setdefault(self._pieces.identity(index, self._states), []).append(index)
        for group in groups.values():
            if (hull := reduce(and_, [self._hull(self._region(index)) for index in group])) != EMPTY:
                yield group, self._outlook(hull)

    def _factors_of(self, index: int, outlook: Outlook) -> list[frozenset[Variable]]:
        per = frozenset(filter(outlook.varies, self._pieces.per(index)))
        return [per | part for part in self._pieces.response(index).factors(outlook, self._states)] + [per]

    @cached_property
    def possible_states(self) -> int:
        """The child's states that some case of the box allows, whether they are in question or not."""
        with self._question():
            possible = 0
            for index, condition in self._near.items():
                new = self._pieces.response(index).states(self._outlook(hull_of(condition))) & ~possible
                if new & self._every_state and self._meets(self._region(index)):
                    possible |= new & self._every_state
                if possible == self._every_state:
                    break
            return possible
        return self._every_state

    @cached_property
    def needed_box(self) -> int:
        """The part of the box outside which no state in question is possible; it may be `EMPTY`."""
        with self._question():
            needed = EMPTY
            for index, condition in self._near.items():
                if needed & ~(self._box | hull_of(condition)):
                    needed &= self._hull(self._support(index, self._states))
            return needed
        return self._box
