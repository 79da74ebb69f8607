"""Reads a table, tree or rule block as a list of regions, and proves that they form a partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bnlang.compiler.coverage_faults import CheckedBlock, guard_span
from bnlang.compiler.scope import Scope
from bnlang.diagnostics import Span
from bnlang.diagnostics.record import AbandonedError, each
from bnlang.diagnostics.wording import listing, plural
from bnlang.regions.conditions import ALWAYS, Condition, InStates, all_of, any_of, negated
from bnlang.regions.coverage import Coverage, check_level, check_rules
from bnlang.regions.formulas import variables_of
from bnlang.regions.rows import grid_size
from bnlang.regions.rule_set import RuleSet
from bnlang.regions.space import EVERYWHERE, Space, hull_of
from bnlang.regions.variable import Variable
from bnlang.syntax import tree


class Entry(NamedTuple):
    """A line that has a leaf, with its region. Among entries, the first whose condition is true wins."""

    condition: Condition
    line: tree.Line


@dataclass
class Regions:
    entries: list[Entry] = field(default_factory=list)
    is_sound: bool = True
    table_order: list[int] | None = None
    """For a table that has one plain row for each configuration: the entries in the order of the grid."""


class _Lines(NamedTuple):
    tested: list[Entry]
    otherwise: tree.Line | None
    is_whole: bool


class Ending(NamedTuple):
    outcome: tree.Outcome
    line: tree.Line


def endings_of(block: tree.Block) -> Iterator[Ending]:
    """The lines that end in a leaf, at any depth."""
    for line in block.lines:
        if isinstance(line, tree.Line):
            yield from endings_of(line.result) if isinstance(line.result, tree.Block) else [Ending(line.result, line)]


class PartitionReader:
    def __init__(self, scope: Scope, subject: str, head: Span, holds_entries: bool = False) -> None:
        self._scope, self._reporter = scope, scope.reporter
        self._subject, self._head, self._holds_entries = subject, head, holds_entries
        self._variables = tuple(scope.parents.values())
        self._cells: dict[tuple[int, str], InStates] = {}

    def read(self, block: tree.Block) -> Regions:
        return self._read_tree(block) if block.kind == "tree" else self._read_list(block)

    def _read_lines(self, block: tree.Block) -> _Lines:
        tested: list[Entry] = []
        otherwise, is_whole = None, True
        for line in block.lines:
            try:
                if isinstance(line, tree.Broken):
                    raise AbandonedError
                if otherwise and (not line.guard or block.kind == "rules first"):
                    message = "nothing is left for this line after `otherwise`"
                    code = "unreachable-rule" if line.guard else "rule-overlap"
                    related = [(guard_span(otherwise), "this takes every remaining case")]
                    raise self._reporter.fault(
                        code, message, guard_span(line), "keep one `otherwise`, last", related=related
                    )
                if line.guard:
                    condition = self._row(line) if block.kind == "table" else self._scope.guard(line.guard)
                    tested.append(Entry(condition, line))
                else:
                    otherwise = line
            except AbandonedError:
                is_whole = False
        return _Lines(tested, otherwise, is_whole)

    def _reached(self, block: tree.Block, head: Span, space: Space, lines: _Lines, coverage: Coverage) -> Regions:
        """Report what the proof found, and keep the lines that some case reaches."""
        tested, otherwise, is_whole = lines
        written = [entry.line for entry in tested]
        checked = CheckedBlock(
            self._reporter, self._subject, head, block.kind, space, written, otherwise, is_whole, self._holds_entries
        )
        idle = set(coverage.unreachable)
        entries = [entry for index, entry in enumerate(tested) if index not in idle]
        if otherwise and not coverage.complete:
            # A branch is joined to the levels below it, so it cannot rely on coming last.
            is_branch = block.kind in ("tree", "level")
            entries.append(Entry(negated(any_of(e.condition for e in tested)) if is_branch else ALWAYS, otherwise))
        return Regions(entries, checked.report(coverage))

    def _read_list(self, block: tree.Block) -> Regions:
        lines = self._read_lines(block)
        may_be_full = block.kind == "table" and lines.is_whole and not lines.otherwise
        if may_be_full and (order := self._grid_order(lines.tested)):
            return Regions(lines.tested, table_order=order)
        rules = RuleSet.of(self._variables, [entry.condition for entry in lines.tested])
        has_otherwise = bool(lines.otherwise) or not lines.is_whole
        coverage = check_rules(rules, block.kind == "rules first", has_otherwise)
        return self._reached(block, self._head, rules.space, lines, coverage)

    # Tables

    def _row(self, line: tree.Line) -> Condition:
        if len(line.guard) != len(self._variables):
            names = listing(variable.name for variable in self._variables)
            message = (
                f"this row has {plural(len(line.guard), 'cell')}, and the head has "
                f"{plural(len(self._variables), 'parent')}"
            )
            help = f"give a state, a set or `*` for each of {names}" if names else "write the leaf alone, with no table"
            raise self._reporter.fault("bad-form", message, guard_span(line), help)
        return all_of(each(lambda cell: self._cell(*cell), enumerate(line.guard)))

    def _cell(self, column: int, cell: tree.Expression) -> Condition:
        variable = self._variables[column]
        if isinstance(cell, tree.Wildcard):
            return ALWAYS
        if isinstance(cell, tree.Braces):
            return self._scope.states(variable, cell)
        if not isinstance(cell, tree.Name | tree.Number):
            return InStates(variable, 1 << self._scope.state(variable, cell))
        if (column, cell.text) not in self._cells:
            self._cells[column, cell.text] = InStates(variable, 1 << self._scope.state(variable, cell))
        return self._cells[column, cell.text]

    def _grid_order(self, entries: Sequence[Entry]) -> list[int] | None:
        """A plain full table needs no proof: its rows index one array."""
        if len(entries) != grid_size(self._variables):
            return None
        order = [-1] * len(entries)
        for position, entry in enumerate(entries):
            index = 0
            for column, cell in enumerate(entry.line.guard):
                if not isinstance(cell, tree.Name | tree.Number):
                    return None
                index = index * self._variables[column].size + self._cells[column, cell.text].mask.bit_length() - 1
            order[index] = position
        return None if -1 in order else order

    # Trees

    def _read_tree(self, root: tree.Block) -> Regions:
        levels: dict[int, _Lines] = {}
        pending = [root]
        while pending:
            block = pending.pop()
            levels[id(block)] = self._one_variable(self._read_lines(block))
            pending += [
                line.result
                for line in block.lines
                if isinstance(line, tree.Line) and isinstance(line.result, tree.Block)
            ]
        space = Space(self._variables, [entry.condition for lines in levels.values() for entry in lines.tested])
        regions = Regions()

        def visit(block: tree.Block, head: Span, path: tuple[Condition, ...], context: int) -> None:
            level = self._check_level(block, head, space, context, levels[id(block)])
            regions.is_sound &= level.is_sound
            for condition, line in level.entries:
                if isinstance(line.result, tree.Block):
                    visit(line.result, guard_span(line), (*path, condition), context | hull_of(space.lower(condition)))
                else:
                    regions.entries.append(Entry(all_of([*path, condition]), line))

        visit(root, self._head, (), EVERYWHERE)
        return regions

    def _one_variable(self, lines: _Lines) -> _Lines:
        """Report and drop the branches that test anything but the variable of the first."""
        kept: list[Entry] = []
        variable: Variable | None = None
        for entry in lines.tested:
            read = variables_of([entry.condition])
            variable = variable or read[0]
            if read == (variable,):
                kept.append(entry)
            else:
                others = listing(other.name for other in read if other is not variable)
                message = f"a level of a tree tests one variable, here {variable.name}, and this branch tests {others}"
                self._reporter.add("bad-form", message, guard_span(entry.line), "nest another level, or use `rules`")
        return _Lines(kept, lines.otherwise, lines.is_whole and len(kept) == len(lines.tested))

    def _check_level(self, block: tree.Block, head: Span, space: Space, context: int, lines: _Lines) -> Regions:
        if not lines.tested:
            if lines.otherwise:
                return Regions([Entry(ALWAYS, lines.otherwise)], lines.is_whole)
            if lines.is_whole:
                help = "add branches, or `otherwise -> ?`"
                self._reporter.add("rule-gap", f"this level of {self._subject} has no branches", head, help)
            return Regions(is_sound=False)
        axis = space.axes[next(lines.tested[0].condition.reads())]
        boxes = [hull_of(space.lower(entry.condition)) for entry in lines.tested]
        coverage = check_level(axis, boxes, context, space.volume(context, space.flags), bool(lines.otherwise))
        return self._reached(block, head, space, lines, coverage)
