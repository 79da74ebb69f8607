"""How each family of leaves responds to its parents inside a box, whatever its unknown numbers are.

`states` is a mask of the child's states that are still in question. Every answer errs on the side of dependence.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property, reduce
from operator import or_

import numpy as np

from bnlang.leaves.categorical import Categorical, Table
from bnlang.leaves.exactly import Exactly
from bnlang.leaves.leaf import Leaf
from bnlang.leaves.logits import Softmax
from bnlang.leaves.noisy import Noisy
from bnlang.leaves.normal import Normal
from bnlang.model.outlook import Outlook
from bnlang.regions.conditions import Condition, Gate, Holds, all_of, any_of, bits_of, flags_of, negated, positions
from bnlang.regions.formulas import Formula, Value, variables_of
from bnlang.regions.rows import Array, Floats, Rows, grid, grid_size
from bnlang.regions.space import EMPTY, EVERYWHERE, Region
from bnlang.regions.variable import Variable

ANY_STATE = -1
_LARGEST_TABULATED = 4096


def is_cheap_region(condition: Condition) -> bool:
    """Whether a space can lower the condition without listing many cases."""
    if isinstance(condition, Gate):
        return all(map(is_cheap_region, condition.operands))
    return not isinstance(condition, Holds) or 0 < grid_size(variables_of([condition])) <= _LARGEST_TABULATED


def formulas_of(leaf: Leaf) -> Sequence[Formula]:
    """The formulas through which a leaf reads its parents."""
    match leaf:
        case Exactly():
            return [leaf.formula]
        case Noisy():
            return [cause.acts_when for cause in leaf.causes]
        case Normal() | Softmax():
            sums = [leaf.mean] if isinstance(leaf, Normal) else leaf.logits
            return [term.formula for linear in sums for term in linear.terms if term.weight != 0 and term.written]
    return [Value(variable, tuple(map(float, range(variable.size)))) for variable in leaf.inputs]


class Response:
    """What holds for any leaf: every state is possible, and its formulas are all that it reads."""

    def __init__(self, leaf: Leaf) -> None:
        self.leaf = leaf

    def identity(self, states: int) -> Hashable:
        """Equal for leaves that give these states the same chances in every case, if they have the same unknowns."""
        leaf = self.leaf
        if isinstance(leaf, Normal):
            return leaf.mean, leaf.spread, leaf.spread_key
        return leaf.logits if isinstance(leaf, Softmax) else leaf

    @property
    def has_contexts(self) -> bool:
        """False if the value of one parent can never make another idle."""
        return any(len(variables_of([formula])) > 1 for formula in formulas_of(self.leaf))

    def states(self, outlook: Outlook) -> int:
        """The states that may be possible."""
        return ANY_STATE

    def support(self, outlook: Outlook, states: int) -> Region:
        """A region that holds each case in which one of the states is possible."""
        return EVERYWHERE if self.states(outlook) & states else EMPTY

    def factors(self, outlook: Outlook, states: int) -> list[frozenset[Variable]]:
        """Sets of parents such that the chance of each of the states is a product of one function of each set."""
        return [outlook.reads(formulas_of(self.leaf))]

    def is_certain(self, outlook: Outlook, states: int) -> bool:
        """Whether no case allows two of the states."""
        return (self.states(outlook) & states).bit_count() <= 1 and not self.leaf.child.is_real

    def reveals(self, outlook: Outlook, states: int, parent: Variable) -> bool:
        """Whether the child's state and the other parents leave one state of this parent."""
        return False


class Chances(Response):
    """The same probabilities in every case. None is an unknown."""

    def __init__(self, leaf: Leaf, chances: tuple[float | None, ...]) -> None:
        super().__init__(leaf)
        self._chances = chances

    def identity(self, states: int) -> Hashable:
        return tuple([chance for code, chance in enumerate(self._chances) if states >> code & 1])

    def states(self, outlook: Outlook) -> int:
        return bits_of(chance != 0 for chance in self._chances)

    def factors(self, outlook: Outlook, states: int) -> list[frozenset[Variable]]:
        return []


def varying_axes(table: Array) -> list[bool]:
    """For each axis but the last, whether the numbers change along it."""
    return [bool((table != table.take([0], axis)).any()) for axis in range(table.ndim - 1)]


class Tabulated(Response):
    def __init__(self, leaf: Leaf, probabilities: Floats) -> None:
        super().__init__(leaf)
        # An array has room for few axes, and a parent with one state needs none.
        self.parents = [parent for parent in leaf.inputs if parent.size > 1]
        self.table = probabilities.reshape([variable.size for variable in (*self.parents, leaf.child)])

    @property
    def has_contexts(self) -> bool:
        rows = self.table.reshape(-1, self.leaf.child.size)
        return len({row.tobytes() for row in rows}) < len(rows)

    def _part(self, outlook: Outlook, states: int) -> Floats:
        part = self.table
        for axis, cells in enumerate([*map(outlook.cells, self.parents), states]):
            size = part.shape[axis]
            if (kept := cells & ((1 << size) - 1)).bit_count() < size:
                part = part.compress(flags_of(kept, size), axis)
        return part

    def states(self, outlook: Outlook) -> int:
        return bits_of(self._part(outlook, ANY_STATE).reshape(-1, self.leaf.child.size).sum(axis=0))

    def support(self, outlook: Outlook, states: int) -> Region:
        possible = self._part(outlook, states).sum(axis=-1)
        if not possible.any():
            return EMPTY
        box = EVERYWHERE
        for axis, parent in enumerate(self.parents):
            reached = np.moveaxis(possible, axis, 0).reshape(possible.shape[axis], -1).sum(axis=1)
            cells = zip(positions(outlook.cells(parent)), reached, strict=True)
            box |= outlook.space.axes[parent].box(sum(1 << cell for cell, is_reached in cells if is_reached))
        return box

    def factors(self, outlook: Outlook, states: int) -> list[frozenset[Variable]]:
        varying = zip(self.parents, varying_axes(self._part(outlook, states)), strict=True)
        return [frozenset(parent for parent, varies in varying if varies)]

    def is_certain(self, outlook: Outlook, states: int) -> bool:
        return bool((np.count_nonzero(self._part(outlook, states), axis=-1) <= 1).all())

    def reveals(self, outlook: Outlook, states: int, parent: Variable) -> bool:
        part = self._part(outlook, states)
        return parent in self.parents and bool((np.count_nonzero(part, axis=self.parents.index(parent)) <= 1).all())


def states_for(leaf: Exactly, numbers: Iterable[float]) -> list[int]:
    """The child's state for each value of the leaf's formula."""
    number, column = Variable("number"), np.array([*numbers])
    copy = Exactly(leaf.child, Value(number), leaf.written, leaf.state_values)
    codes: list[int] = copy.sample(Rows({number.name: column}, len(column)), np.random.default_rng(0)).tolist()
    return codes


class Computed(Response):
    """An `exactly` that is real, or too wide to tabulate."""

    leaf: Exactly

    def identity(self, states: int) -> Hashable:
        return self.leaf.formula, self.leaf.state_values

    def states(self, outlook: Outlook) -> int:
        values = None if self.leaf.child.is_real else outlook.of(self.leaf.formula).values
        return sum(1 << code for code in set(states_for(self.leaf, values))) if values else ANY_STATE

    def is_certain(self, outlook: Outlook, states: int) -> bool:
        return True


class Causes(Response):
    """A noisy gate. Sets of levels are masks, with bit 0 for the level that the child has when nothing acts."""

    leaf: Noisy

    @cached_property
    def _draws(self) -> list[tuple[Condition, int]]:
        """Each cause, with the levels that it may draw."""
        cells = self.leaf.levels if self.leaf.kind == "noisy_max" else (0, 1)
        return [(c.acts_when, bits_of(c.effect.values[cell] != 0 for cell in cells)) for c in self.leaf.causes]

    @cached_property
    def _possible_when(self) -> list[Condition] | None:
        """For each level: some cause may draw it, and none must draw a higher one."""
        if not all(is_cheap_region(cause) for cause, _ in self._draws):
            return None
        return [
            all_of(
                [negated(any_of(cause for cause, levels in self._draws if _lowest(levels) > 1 << level))]
                + [any_of(cause for cause, levels in self._draws if levels >> level & 1)] * (level > 0)
            )
            for level in range(len(self.leaf.levels))
        ]

    @property
    def has_contexts(self) -> bool:
        return super().has_contexts or any(_lowest(levels) > 1 for _, levels in self._draws)

    def _in_play(self, outlook: Outlook) -> tuple[int, list[tuple[frozenset[Variable], int]]]:
        """The level that the child reaches for sure, and the causes that may raise it further."""
        prospects = [(outlook.of(cause), levels) for cause, levels in self._draws]
        floor = max([_lowest(levels) for prospect, levels in prospects if prospect.constant == 1], default=1)
        return floor, [(p.reads, levels) for p, levels in prospects if p.constant != 0 and levels >= 2 * floor]

    def identity(self, states: int) -> Hashable:
        return self.leaf.kind, self.leaf.levels, *((c.acts_when, c.effect.values) for c in self.leaf.causes)

    def states(self, outlook: Outlook) -> int:
        floor, causes = self._in_play(outlook)
        possible = reduce(or_, [levels for _, levels in causes], floor) & -floor
        return sum(1 << self.leaf.levels[level] for level in positions(possible))

    def support(self, outlook: Outlook, states: int) -> Region:
        if self._possible_when is None:
            return super().support(outlook, states)
        space, levels = outlook.space, zip(self.leaf.levels, self._possible_when, strict=True)
        return space.any_of([space.lower(when) for state, when in levels if states >> state & 1])

    def factors(self, outlook: Outlook, states: int) -> list[frozenset[Variable]]:
        floor, causes = self._in_play(outlook)
        reads = [variables for variables, _ in causes]
        # The child stays at its floor only if each cause, on its own, fails to raise it.
        return reads if states == 1 << self.leaf.levels[floor.bit_length() - 1] else [frozenset().union(*reads)]

    def is_certain(self, outlook: Outlook, states: int) -> bool:
        return all(levels.bit_count() == 1 for _, levels in self._in_play(outlook)[1])


def _lowest(bits: int) -> int:
    return bits & -bits


def response_of(leaf: Leaf) -> Response:
    match leaf:
        case Categorical():
            return Chances(leaf, leaf.shares.values)
        case Table():
            return Tabulated(leaf, leaf.probabilities)
        case Noisy():
            return Causes(leaf)
        case Exactly() if 0 < grid_size(family := (*leaf.inputs, leaf.child)) <= _LARGEST_TABULATED * leaf.child.size:
            probabilities = np.exp(leaf.log_prob(grid(family)))
            return Tabulated(leaf, probabilities) if leaf.inputs else Chances(leaf, tuple(probabilities.tolist()))
        case Exactly():
            return Computed(leaf)
    return Response(leaf)
