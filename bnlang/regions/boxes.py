"""Boxes: sets of cases that restrict each variable separately, each packed into one integer.

A variable is an axis with a field of bits, one for each cell: a state, or a stretch between two thresholds.
A box sets the bits of the cells that it excludes. So 0 is every case, and `|` intersects two boxes.
Above each field is a spare bit, which catches the carry when all fields are tested in one addition.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bnlang.regions.conditions import Below, Condition, InStates, positions
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.names import label_node, name_node, number_node

Cut = tuple[float, bool]
"""A threshold, and whether the value itself falls below the cut."""


class Axis:
    def __init__(self, variable: Variable, cuts: Iterable[Cut], offset: int) -> None:
        self.variable = variable
        self.cuts = sorted(cuts)
        self.cut_index = {cut: index for index, cut in enumerate(self.cuts)}
        self.size = variable.size or len(self.cuts) + 1
        self.offset = offset
        self.every = (1 << self.size) - 1
        self.field = self.every << offset
        self.flag = 1 << (offset + self.size)

    def cells(self, box: int) -> int:
        """The cells that the box allows, as a mask from bit 0."""
        return ~box >> self.offset & self.every

    def box(self, cells: int) -> int:
        """The box that allows only these cells of this axis."""
        return (self.every ^ cells) << self.offset

    def within(self, box: int, cells: int) -> int:
        """The box with its cells on this axis replaced."""
        return box & ~self.field | self.box(cells)

    def before(self, cell: int) -> Condition:
        """The condition that a value lies in a cell before this one."""
        if self.variable.is_real:
            return Below(self.variable, *self.cuts[cell - 1])
        return InStates(self.variable, (1 << cell) - 1)

    def value(self, cell: int) -> float:
        """The code of a state, or a number inside a real cell."""
        if not self.variable.is_real or not self.cuts:
            return cell
        if cell < len(self.cuts):
            limit, inclusive = self.cuts[cell]
            return limit if inclusive else math.nextafter(limit, -math.inf)
        return math.nextafter(self.cuts[-1][0], math.inf)

    def spell(self, cells: int) -> tree.Expression:
        """The test that selects the cells, as a modeller would write it."""
        name = name_node(self.variable.name)
        if self.variable.is_real:
            runs = zip(positions(cells & ~(cells << 1)), positions(cells & ~(cells >> 1)), strict=True)
            ranges = [self._spell_range(name, first, last) for first, last in runs]
            return ranges[0] if len(ranges) == 1 else tree.Chain(tuple(ranges), ("or",) * (len(ranges) - 1))
        if self.variable.on is not None and cells != self.every:
            return name if cells == 1 << self.variable.on else tree.Prefix("not", name)
        if cells.bit_count() == 1:
            return tree.Chain((name, self.spell_cell(cells)), ("=",))
        if cells.bit_count() == self.size - 1 > 2:
            return tree.Chain((name, self.spell_cell(self.every ^ cells)), ("!=",))
        return tree.Membership(name, self._set(cells))

    def spell_cell(self, cells: int) -> tree.Expression:
        """The cell of a table row that selects these states."""
        if cells.bit_count() == 1 and not self.variable.is_real:
            return label_node(self.variable.states[cells.bit_length() - 1])
        return tree.Wildcard() if cells == self.every else self._set(cells)

    def _set(self, cells: int) -> tree.Braces:
        labels = (label_node(self.variable.states[code]) for code in positions(cells))
        return tree.Braces(tuple(tree.Argument(None, label) for label in labels))

    def _spell_range(self, name: tree.Name, first: int, last: int) -> tree.Expression:
        if last == self.size - 1:
            limit, inclusive = self.cuts[first - 1]
            return tree.Chain((name, number_node(limit)), (">" if inclusive else ">=",))
        high, includes_high = self.cuts[last]
        upper = "<=" if includes_high else "<"
        if first == 0:
            return tree.Chain((name, number_node(high)), (upper,))
        low, excludes_low = self.cuts[first - 1]
        return tree.Chain((number_node(low), name, number_node(high)), ("<" if excludes_low else "<=", upper))


class Boxes:
    """The layout of the axes, and arithmetic on boxes over them."""

    def __init__(self, variables: Sequence[Variable], cuts: Mapping[Variable, Iterable[Cut]]) -> None:
        self.axes: dict[Variable, Axis] = {}
        self.width = 0
        for variable in variables:
            axis = self.axes[variable] = Axis(variable, cuts.get(variable, ()), self.width)
            self.width += axis.size + 1
        axes = self.axes.values()
        self._by_flag = {axis.flag.bit_length(): axis for axis in axes}
        self._fields = sum(axis.field for axis in axes)
        self._lowest = sum(1 << axis.offset for axis in axes)
        self._binary = sum(axis.flag for axis in axes if axis.size == 2)
        self.flags = sum(axis.flag for axis in axes)
        self._volumes: dict[int, int] = {}

    def is_empty(self, box: int) -> bool:
        return bool((box + self._lowest) & self.flags)

    def tested(self, box: int) -> int:
        """The flags of the axes that the box restricts."""
        return (box + self._fields) & self.flags

    def axes_in(self, flags: int) -> Iterator[Axis]:
        """The axes with these flags, last first."""
        while flags:
            axis = self._by_flag[flags.bit_length()]
            flags ^= axis.flag
            yield axis

    def only(self, box: int, flags: int) -> int:
        """The box with every axis but these set free."""
        tested = self.tested(box)
        kept, freed = tested & flags, tested & ~flags
        if kept.bit_count() < freed.bit_count():
            return box & sum([axis.field for axis in self.axes_in(kept)])
        return box & ~sum([axis.field for axis in self.axes_in(freed)])

    def volume(self, box: int, flags: int) -> int:
        """The number of cases in a non-empty box, counted over the axes with these flags."""
        if flags not in self._volumes:
            self._volumes[flags] = math.prod([axis.size for axis in self.axes_in(flags)])
        tested = self.tested(box) & flags
        volume = self._volumes[flags] >> (tested & self._binary).bit_count()
        for axis in self.axes_in(tested & ~self._binary):
            volume = volume // axis.size * axis.cells(box).bit_count()
        return volume

    def spell(self, box: int) -> tuple[tree.Expression, ...]:
        return tuple(axis.spell(axis.cells(box)) for axis in self.axes_in(self.tested(box)))[::-1]

    def spell_row(self, box: int) -> tuple[tree.Expression, ...]:
        return tuple(axis.spell_cell(axis.cells(box)) for axis in self.axes.values())
