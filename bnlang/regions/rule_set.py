"""A list of regions with an index from each cell to the regions near it, so that no step tries every pair."""

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import accumulate
from operator import or_

import numpy as np

from bnlang.regions.boxes import Axis
from bnlang.regions.conditions import Condition, bits_of, positions
from bnlang.regions.search import Search
from bnlang.regions.space import EMPTY, EVERYWHERE, Region, Space, hull_of
from bnlang.regions.variable import Variable

_BYTES_A_PASS = 64
_CELLS_WORTH_TRYING = 8


class RuleSet:
    """Sets of rules are integers here, with bit i for rule i."""

    def __init__(self, space: Space, conditions: Sequence[Condition]) -> None:
        self.space = space
        self.search = Search(space)
        self.regions = [space.lower(condition) for condition in conditions]
        self.every = (1 << len(conditions)) - 1
        self._touching: dict[int, int] = {}
        self._sides: dict[Axis, tuple[list[int], list[int]]] = {}

    @classmethod
    def of(
        cls, variables: Sequence[Variable], conditions: Sequence[Condition], others: Sequence[Condition] = ()
    ) -> RuleSet:
        """The conditions as rules, in a space that can also lower the others."""
        return cls(Space(variables, [*conditions, *others]), conditions)

    @cached_property
    def _allowing(self) -> list[int]:
        """For each bit of a box, the rules whose hull allows that cell: the transpose of the hulls."""
        length = self.space.width // 8 + 1
        ones = (1 << 8 * length) - 1
        packed = b"".join([(~hull_of(region) & ones).to_bytes(length, "little") for region in self.regions])
        matrix = np.frombuffer(packed, np.uint8).reshape(-1, length)
        allowing = []
        for start in range(0, length, _BYTES_A_PASS):
            bits = np.unpackbits(matrix[:, start : start + _BYTES_A_PASS], axis=1, bitorder="little")
            allowing += [int.from_bytes(row.tobytes(), "little") for row in np.packbits(bits.T, 1, "little")]
        return allowing

    def sides(self, axis: Axis) -> tuple[list[int], list[int]]:
        """For each cell, the rules that reach it or an earlier cell, and those that reach it or a later one."""
        if axis not in self._sides:
            at_cell = self._allowing[axis.offset : axis.offset + axis.size]
            self._sides[axis] = list(accumulate(at_cell, or_)), list(accumulate(at_cell[::-1], or_))[::-1]
        return self._sides[axis]

    def _touching_cells(self, axis: Axis, cells: int) -> int:
        if axis.variable.is_real and cells.bit_count() > 1:
            up_to, onwards = self.sides(axis)
            return up_to[cells.bit_length() - 1] & onwards[(cells & -cells).bit_length() - 1]
        return reduce(or_, [self._allowing[axis.offset + cell] for cell in positions(cells)], 0)

    def near(self, region: Region, among: int) -> int:
        """The rules among these that may meet the region. Those left out certainly do not."""
        if region == EMPTY or not among:
            return 0
        box, touching = hull_of(region), self._touching
        for axis in self.space.axes_in(self.space.tested(box)):
            if not among:
                break
            test = box & axis.field
            if test not in touching:
                touching[test] = self._touching_cells(axis, axis.cells(box))
            among &= touching[test]
        return among

    def outside(self, region: Region, among: int) -> Region:
        """The part of the region that none of these rules covers."""
        rivals = [self.regions[rule] for rule in positions(self.near(region, among))]
        return self.space.all_of([region, self.space.none_of(rivals)]) if rivals else region

    @cached_property
    def _narrow(self) -> tuple[int, list[int]]:
        """The rules that test one axis, and before each rule the box that the earlier of those leave."""
        space = self.space
        is_narrow = [isinstance(region, int) and space.tested_by(region).bit_count() == 1 for region in self.regions]
        left = [EVERYWHERE]
        for region, narrow in zip(self.regions, is_narrow, strict=True):
            left.append(hull_of(space.all_of([left[-1], space.negate(region)])) if narrow else left[-1])
        return bits_of(is_narrow), left

    def _contest(self, rule: int) -> tuple[Region, int]:
        """A rule's region less the earlier rules on one axis, and the other earlier rules.

        A long ladder of thresholds would otherwise take a step for each pair of its rules.
        """
        narrow, left = self._narrow
        region = self.space.all_of([self.regions[rule], left[rule]]) if left[rule] else self.regions[rule]
        return region, ((1 << rule) - 1) & ~narrow

    def won_by(self, rule: int) -> Region:
        """The cases in which a rule is the first to match."""
        return self.outside(*self._contest(rule))

    def can_win(self, rule: int) -> bool:
        return self.escapes(*self._contest(rule))

    def escapes(self, region: Region, among: int) -> bool:
        """Whether some case of the region meets none of these rules."""
        return self._slips_past(region, among) or self.search.find(self.outside(region, among)) is not None

    def _slips_past(self, region: Region, among: int) -> bool:
        """A quick way to `escapes` that may miss: on each axis, take the cell that leaves the fewest rules in play."""
        box = self.search.find(region)
        if box is None:
            return False
        among = self.near(box, among)
        for axis in self.space.axes.values():
            if not among:
                break
            self.space.spend(2)
            cells = axis.cells(box)
            ends = ((cells & -cells).bit_length() - 1, cells.bit_length() - 1)
            tried = positions(cells) if cells.bit_count() <= _CELLS_WORTH_TRYING else ends
            among = min([among & self._allowing[axis.offset + cell] for cell in tried], key=int.bit_count)
        return not among
