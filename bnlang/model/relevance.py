"""Which parents a CPD depends on inside a box of their values, with no table made.

Each answer is safe for a proof of independence, also when the steps run out: a parent that is left out cannot matter,
and a state that is left out cannot occur.
"""

from functools import cached_property, reduce
from itertools import combinations, islice, pairwise
from operator import or_

from bnlang.model.confined import STEPS_A_TRY, Confined
from bnlang.model.outlook import Outlook
from bnlang.model.responses import Chances, Response
from bnlang.regions.boxes import Axis
from bnlang.regions.conditions import positions
from bnlang.regions.space import EMPTY, EVERYWHERE, Junction, hull_of
from bnlang.regions.variable import Variable


class Relevance(Confined):
    """The chances of the states in question, as a function of the parents."""

    @cached_property
    def parents(self) -> tuple[Variable, ...]:
        """Those with which the chances may change."""
        varying = tuple(filter(self._outlook(EVERYWHERE).varies, self._pieces.cpd.reads))
        if not varying or (self.possible_states > 0 and self.possible_states.bit_count() == 1):
            return ()
        ignored: set[Variable] = set()
        with self._question():
            tested = reduce(or_, map(self._space.tested_by, self._near.values()), 0)
            # Those that no condition tests come first, since they need no steps.
            for parent in sorted(self._unread(set(varying)), key=lambda v: self._space.axes[v].flag & tested):
                axis = self._space.axes[parent]
                if not (axis.flag & tested and (self._is_one_gate or self._changes_piece(axis))):
                    ignored.add(parent)
        return tuple(parent for parent in varying if parent not in ignored)

    @cached_property
    def _is_one_gate(self) -> bool:
        """Whether one wide `or`, `xor` or vote chooses between two leaves, so that each of its variables matters."""
        unlike = (
            len(self._near) == len({self._pieces.identity(index, self._states) for index in islice(self._near, 2)}) == 2
        )
        return unlike and self._is_read_once(next(iter(self._near.values())))

    def _unread(self, parents: set[Variable]) -> set[Variable]:
        """Those of the parents that no leaf tells apart."""
        pieces = self._pieces
        readers = (
            index
            for index in self._near
            if pieces.per(index) or (pieces.all[index].rule.leaf.inputs and not pieces.all[index].response)
        )
        for (index, *_), outlook in self._alike(readers):
            parents = parents.difference(*self._factors_of(index, outlook))
            if not parents:
                break
        return parents

    def _changes_piece(self, axis: Axis) -> bool:
        """Whether a step along the axis can lead to a piece with other chances.

        If so, the earlier of the two pieces holds before the step and fails after it.
        """
        space, pieces = self._space, self._pieces
        steps = [
            step for low, high in pairwise(positions(axis.cells(self._box))) for step in ((low, high), (high, low))
        ]
        for index, condition in self._near.items():
            for start, end in steps if space.tested_by(condition) & axis.flag else ():
                space.spend(1)
                before, after = axis.box(1 << start), axis.box(1 << end)
                held, holds = (space.restrict(condition, cell, axis.flag) for cell in (before, after))
                if held in (EMPTY, holds):
                    continue
                won = space.restrict(self._region(index), before, axis.flag)
                left = space.all_of([self._box, after, won, space.negate(holds)])
                for other in pieces.near(left, pieces.rules.every & (-2 << index)):
                    space.spend(2)
                    is_unlike = pieces.identity(other, self._states) != pieces.identity(index, self._states)
                    if is_unlike and other in self._near and self._meets(self._won(other, left)):
                        return True
        return False

    @cached_property
    def _possible_groups(self) -> list[tuple[list[int], Outlook]] | None:
        """The groups of like pieces that allow a state in question, or None if the steps run out."""
        with self._question():
            groups = self._alike(iter(self._near))
            return [each for each in groups if self._pieces.response(each[0][0]).states(each[1]) & self._states]
        return None

    @cached_property
    def only_leaf(self) -> tuple[Response, Outlook] | None:
        """The leaf, where one set of numbers serves every case that allows a state in question."""
        if len(groups := self._possible_groups or []) != 1:
            return None
        (index, *_), outlook = groups[0]
        return None if any(map(outlook.varies, self._pieces.per(index))) else (self._pieces.response(index), outlook)

    @cached_property
    def factors(self) -> list[tuple[Variable, ...]]:
        """Sets of parents such that the chance of the one state in question is a product of a function of each."""
        if self._states > 0 and self._states.bit_count() == 1 and len(self.parents) > 1 and self.only_leaf:
            with self._question():
                space, (group, outlook) = self._space, (self._possible_groups or [])[0]
                region = space.any_of(map(self._region, group))
                tests = region.operands if isinstance(region, Junction) and region.is_conjunction else (region,)
                parts = self._factors_of(group[0], outlook)
                parts += [
                    frozenset(axis.variable for axis in space.axes_in(test.tested))
                    for test in tests
                    if isinstance(test, Junction)
                ]
                order = {parent: position for position, parent in enumerate(self.parents)}
                kept = [tuple(sorted(order.keys() & part, key=order.__getitem__)) for part in parts]
                return list(dict.fromkeys([*filter(None, kept), *((parent,) for parent in order)]))
        return [self.parents]

    @cached_property
    def is_certain(self) -> bool:
        """Whether the parents leave the child one value."""
        with self._question():
            return all(
                self._pieces.response(index).is_certain(self._outlook(hull_of(condition)), self._states)
                or not self._meets(self._region(index))
                for index, condition in self._near.items()
            )
        return False

    def reveals(self, parent: Variable) -> bool:
        """Whether a discrete child and its other parents leave one state of this discrete parent."""
        if self.only_leaf and not isinstance(self.only_leaf[0], Chances):
            response, outlook = self.only_leaf
            if response.reveals(outlook, self._states, parent):
                return True
        with self._question():
            space, axis = self._space, self._space.axes[parent]
            for state in positions(self._states):
                support = space.any_of([self._support(index, 1 << state) for index in self._near])
                cells = (axis.box(1 << cell) for cell in positions(axis.cells(self._box)))
                for pair in combinations([space.restrict(support, cell, axis.flag) for cell in cells], 2):
                    space.spend(STEPS_A_TRY)
                    if self._meets(*pair):
                        return False
            return True
        return False
