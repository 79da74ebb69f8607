"""What BIF and DSC share: variables, and `probability` blocks whose rows say which case they are for."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from bnlang.diagnostics import Reporter, Span
from bnlang.formats.draft import Draft, Form
from bnlang.formats.gates import noisy_max
from bnlang.formats.scanner import Scanner, Stretch
from bnlang.formats.tables import TableReader
from bnlang.regions.rows import Floats
from bnlang.regions.variable import Variable
from bnlang.syntax import tree

NUMBERS = r"([^;(){}]*+);"


@dataclass
class Probability:
    child: tree.Name
    parents: list[tree.Name]
    keys_are_positions: bool = False
    rows: list[re.Match[str]] = field(default_factory=list)
    """Each has two groups: its key and its numbers."""
    tables: list[Stretch] = field(default_factory=list)
    defaults: list[Stretch] = field(default_factory=list)
    function: Span | None = None
    """Where the block says that its rows are the causes of a noisy-MAX."""
    body: Span | None = None
    """None if it could not be read to its end."""

    def set_function(self, function: str, span: Span, reporter: Reporter) -> None:
        if function.lower() != "max":
            raise reporter.fault("unsupported", f"`function {function}` cannot be read", span, "export the full table")
        self.function = span


class KeyedReader:
    """Keeps what it reads until the end, because a table may come before the variables that it names."""

    def __init__(self, scanner: Scanner) -> None:
        self.scanner, self.reporter, self.draft = scanner, scanner.reporter, Draft(scanner)
        self._variables: list[tuple[tree.Name, list[tree.Name] | None]] = []
        self._blocks: list[Probability] = []
        self._sound_tables: dict[Hashable, Floats] = {}
        """Large networks repeat a few tables. One with nothing to report is read once."""

    def read_variable(self, read_states: Callable[[tree.Name], list[tree.Name]], help: str) -> None:
        name, states = self.scanner.name(help), None
        try:
            states = read_states(name)
        finally:
            self._variables.append((name, states))

    def read_body(
        self, block: Probability, row: re.Pattern[str], read_other: Callable[[Probability], None], help: str
    ) -> None:
        """From `{` to `}`."""
        scanner, start = self.scanner, self.scanner.position
        self._blocks.append(block)
        scanner.expect("{", help)
        block.rows += scanner.matches(row)
        while not scanner.accept("}"):
            read_other(block)
            block.rows += scanner.matches(row)
        block.body = Span(start, scanner.position)

    def define_all(self) -> list[Span]:
        """Returns the places that ask for a noisy-MAX."""
        gates = {block.child.text: block.function for block in self._blocks if block.function}
        for name, states in self._variables:
            self.draft.declare(name, states, ordered=name.text in gates)
        for block in self._blocks:
            self.draft.define(block.child, block.parents, partial(self._form, block))
        return list(gates.values())

    def _form(self, block: Probability, table: TableReader) -> Form:
        if not block.body:
            return None
        if block.keys_are_positions:
            table.keyed = [Variable(parent.name, tuple(map(str, range(parent.size)))) for parent in table.parents]
        if len(block.defaults) > 1:
            raise table.overlap(*block.defaults[:2])
        if block.tables and (others := [*block.tables[1:], *(row.span(1) for row in block.rows), *block.defaults]):
            raise table.overlap(*sorted([block.tables[0], others[0]]))
        if block.function and block.parents:
            if block.tables or block.defaults:
                help = "list the leak and each cause as a labelled row, or remove `function max`"
                raise self.reporter.fault("bad-form", "a noisy-MAX needs labelled rows", block.function, help)
            return noisy_max(table, *_keys_and_numbers(block))
        self.draft.reserve(table, table.head)
        content = self.scanner.text[slice(*block.body)], table.child.size, *(each.states for each in table.keyed)
        if (rows := self._sound_tables.get(content)) is not None:
            return rows
        if block.tables:
            rows = table.flat(block.tables[0], "child slowest")
        else:
            rows = table.labelled(*_keys_and_numbers(block), block.defaults[0] if block.defaults else None)
        if not table.has_doubts:
            self._sound_tables[content] = rows
        return rows


def _keys_and_numbers(block: Probability) -> tuple[list[Stretch], list[Stretch]]:
    return [row.span(1) for row in block.rows], [row.span(2) for row in block.rows]
