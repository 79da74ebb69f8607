"""A partition of the parents' values into regions, and the lookup from rows to regions."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnlang.regions.conditions import Condition, positions
from bnlang.regions.formulas import Renaming, variables_of
from bnlang.regions.rows import Array, Rows, flat_index, grid, grid_size, is_small
from bnlang.regions.rule_set import RuleSet
from bnlang.regions.variable import Variable

_RULES_WORTH_TRYING = 16


@dataclass(frozen=True, eq=False)
class Partition:
    """Region i holds the cases in which condition i is the first that is true. Every case is in some region."""

    variables: tuple[Variable, ...]
    conditions: tuple[Condition, ...]

    def __len__(self) -> int:
        return len(self.conditions)

    @cached_property
    def tested(self) -> tuple[Variable, ...]:
        return variables_of(self.conditions)

    def rule_set(self, others: Sequence[Condition] = ()) -> RuleSet:
        """The regions for proofs, with a fresh step budget, in a space that can also lower the other conditions."""
        return RuleSet.of(self.variables, self.conditions, others)

    def renamed(self, renaming: Renaming) -> Partition:
        variables = tuple(renaming.get(variable, variable) for variable in self.variables)
        return Partition(variables, tuple(condition.renamed(renaming) for condition in self.conditions))

    def locate(self, rows: Rows) -> Array:
        """The region of each row."""
        if len(self) == 1:
            return np.zeros(rows.size, np.uint8)
        if is_small(self.tested) and grid_size(self.tested) < rows.size:
            return self._region_by_cell.take(flat_index(rows, self.tested))
        return self._descend(rows)

    @cached_property
    def _region_by_cell(self) -> Array:
        return self._descend(grid(self.tested))

    def _descend(self, rows: Rows) -> Array:
        """Split the rows on tests that halve the rules in play, then try the few rules that are left."""
        regions = np.empty(rows.size, np.min_scalar_type(len(self)))
        pending: list[tuple[int, Array | slice]] = [((1 << len(self)) - 1, slice(None))]
        while pending:
            live, selection = pending.pop()
            subset = rows.take(selection)
            if live.bit_count() > _RULES_WORTH_TRYING and (split := self._splitter.split(live)):
                test, if_true, if_false = split
                passed = test.evaluate(subset)
                for rules, side in ((if_true, np.flatnonzero(passed)), (if_false, np.flatnonzero(~passed))):
                    if len(side) and rules:
                        pending.append((rules, side if isinstance(selection, slice) else selection[side]))
            else:
                *earlier, last = positions(live)
                found = np.full(subset.size, last, regions.dtype)
                for rule in reversed(earlier):
                    np.putmask(found, self.conditions[rule].evaluate(subset), rule)
                regions[selection] = found
        return regions

    @cached_property
    def _splitter(self) -> _Splitter:
        return _Splitter(self.rule_set())


class _Splitter:
    """A decision tree over the rules, grown only where rows go."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        self._splits: dict[int, tuple[Condition, int, int] | None] = {}

    def split(self, live: int) -> tuple[Condition, int, int] | None:
        """A test, with the rules left in play where it is true and where it is false; None if no test pays."""
        if live not in self._splits:
            self._splits[live] = self._choose(live)
        return self._splits[live]

    def _choose(self, live: int) -> tuple[Condition, int, int] | None:
        best, lowest_cost = None, live.bit_count() ** 2
        for axis in self._rules.space.axes.values():
            up_to, onwards = self._rules.sides(axis)

            def imbalance(cell: int, up_to: list[int] = up_to, onwards: list[int] = onwards) -> int:
                return (live & up_to[cell - 1]).bit_count() - (live & onwards[cell]).bit_count()

            middle = bisect_left(range(axis.size), 0, lo=1, key=imbalance) if axis.size > 2 else 1
            for cell in range(max(1, middle - 1), min(axis.size, middle + 1)):
                before, after = live & up_to[cell - 1], live & onwards[cell]
                cost = before.bit_count() ** 2 + after.bit_count() ** 2
                if cost < lowest_cost:
                    best, lowest_cost = (axis.before(cell), before, after), cost
        return best
