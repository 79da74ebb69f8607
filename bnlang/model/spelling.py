"""A CPD as a statement of the language, keeping the form and the conditions that its author wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.wording import whole
from bnlang.leaves.categorical import Table
from bnlang.leaves.leaf import Leaf
from bnlang.model.cpd import CPD
from bnlang.model.respelling import MAX_LINES, head_of, respell
from bnlang.model.rule import Rule
from bnlang.regions.boxes import Axis
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.names import label_node, name_node
from bnlang.syntax.printer import comma_list
from bnlang.syntax.walk import descendants

Configuration = tuple[tuple[Variable, int], ...]
Pieces = list[tuple[Configuration, tree.Outcome]]
"""What one written line has become: an outcome for each configuration of its `per`. An empty one takes the rest."""


def _tests(configuration: Configuration) -> tuple[tree.Expression, ...]:
    return tuple(Axis(variable, (), 0).spell(1 << code) for variable, code in configuration)


def configuration_text(variables: Sequence[Variable], codes: Sequence[int]) -> str:
    return ", ".join(
        f"{variable.name} = {variable.states[code]}" for variable, code in zip(variables, codes, strict=True)
    )


def _row_tests(cpd: CPD, cells: Sequence[tree.Expression]) -> tuple[tree.Expression, ...]:
    """A table row as conditions."""
    pairs = [
        (name_node(parent.name), cell)
        for parent, cell in zip(cpd.parents, cells, strict=False)
        if not isinstance(cell, tree.Wildcard)
    ]
    return tuple(
        tree.Membership(name, cell) if isinstance(cell, tree.Braces) else tree.Chain((name, cell), ("=",))
        for name, cell in pairs
    )


def case_texts(cpd: CPD) -> list[str]:
    """For each rule, the cases that it covers in its author's words; nothing if the CPD has no partition."""
    by_line: dict[int, str] = {}

    def visit(block: tree.Block, path: tuple[str, ...]) -> None:
        for line in block.lines:
            if isinstance(line, tree.Line):
                guard = _row_tests(cpd, line.guard) if block.kind == "table" else line.guard
                steps = (*path, comma_list(guard) if line.guard else "otherwise")
                if isinstance(line.result, tree.Block):
                    visit(line.result, steps)
                by_line[id(line)] = ", ".join(steps)

    if cpd.written and isinstance(cpd.written.form, tree.Block):
        visit(cpd.written.form, ())
    unwritten = "" if len(cpd.rules) == 1 or any(rule.narrowed_to for rule in cpd.rules) else "region {}"
    texts = (by_line.get(id(rule.line), unwritten.format(index)) for index, rule in enumerate(cpd.rules, 1))
    return [
        ", ".join(filter(None, (text, comma_list(_tests(rule.narrowed_to)))))
        for text, rule in zip(texts, cpd.rules, strict=True)
    ]


def has_unknowns(node: tree.Node) -> bool:
    return any(isinstance(part, tree.Unknown | tree.Worth) for part in descendants(node))


def spell_cpd(cpd: CPD, original: CPD, digits: int | None = None) -> tree.Cpd:
    """The statement for a CPD that was derived from `original`. Leaves that have not changed stay as written."""
    head, form = head_of(cpd), cpd.written.form if cpd.written else None
    is_chosen_member = form is None and not cpd.is_known and cpd.written != original.written
    if is_chosen_member or (cpd is original and not (form and cpd.is_known and has_unknowns(form))):
        return replace(head, form=form)
    speller = _Speller(cpd, original, digits)
    if isinstance(form, tree.Block) and cpd.rules[0].line:
        return replace(head, form=speller.block(form))
    if len(original.rules) > 1:
        return respell(cpd, "rules", digits)
    pieces = [*speller.pieces(index) for index in range(len(cpd.rules))]
    if len(pieces) == 1 and not pieces[0][0]:
        return replace(head, form=pieces[0][1])
    wildcards = (tree.Wildcard(),) * len(cpd.parents)
    rows = [tree.Line(speller.row(wildcards, where) if where else (), outcome) for where, outcome in pieces]
    if isinstance(form, tree.Block) and len(form.lines) == len(rows):
        rows = _in_written_order(rows, form)
    return replace(head, form=tree.Block("table", tuple(rows)))


def _in_written_order(rows: list[tree.Line], table: tree.Block) -> list[tree.Line]:
    """The rows of a full table, in the order and at the places of those that were written, so comments stay by them."""
    written = {comma_list(line.guard): line for line in table.lines if isinstance(line, tree.Line)}
    placed = [replace(row, span=written.get(comma_list(row.guard), row).span) for row in rows]
    return sorted(placed, key=lambda row: row.span.start)


class _Speller:
    def __init__(self, cpd: CPD, original: CPD, digits: int | None) -> None:
        self._cpd, self._digits = cpd, digits
        self._unchanged = {rule.leaf for rule in original.rules}
        self._by_line: dict[int, list[int]] = {}
        for index, rule in enumerate(cpd.rules):
            self._by_line.setdefault(id(rule.line), []).append(index)
        is_split = any(rule.narrowed_to or isinstance(rule.leaf, Table) for rule in cpd.rules)
        self._regions = cpd.partition.rule_set() if is_split and cpd.rules[0].line else None

    def pieces(self, index: int) -> Pieces:
        rule = self._cpd.rules[index]
        if not isinstance(rule.leaf, Table):
            return (
                [(rule.narrowed_to, self._outcome(rule, rule.leaf, rule.narrowed_to))]
                if self._is_reached(index)
                else []
            )
        table, regions = rule.leaf, self._regions
        if len(table.probabilities) > MAX_LINES:
            message = (
                f"the table of {table.child.name} has {whole(len(table.probabilities))} rows, and up to {MAX_LINES:,} "
                "are written"
            )
            raise Error(Diagnostic("too-large", message, help="give it a tree, rules, a noisy gate or a logistic form"))
        reached = (
            sorted(regions.search.configurations(regions.won_by(index), table.by))
            if regions
            else product(*(range(v.size) for v in table.by))
        )
        rows = ((tuple(zip(table.by, codes, strict=True)), table.row(codes)) for codes in reached)
        return [(where, self._outcome(rule, leaf, where)) for where, leaf in rows]

    def _is_reached(self, index: int) -> bool:
        regions = self._regions
        return not regions or regions.escapes(regions.regions[index], (1 << index) - 1)

    def _outcome(self, rule: Rule, leaf: Leaf, where: Configuration) -> tree.Outcome:
        written = rule.written
        if written and leaf in self._unchanged and (leaf.parameters or not has_unknowns(written)):
            return written
        if not where:
            per = tuple(name_node(variable.name) for variable in rule.per)
            return tree.Outcome(leaf.spell(self._digits), per, written.name if written else None)
        # The leaves that a shared `per` stood for are still shared, each under a name of its own.
        parts = (rule.names[-1], *(v.states[code] for v, code in where)) if written and written.name else ()
        return tree.Outcome(leaf.spell(self._digits), name=name_node(".".join(parts)) if parts else None)

    def _line_pieces(self, line: tree.Line) -> Pieces:
        return [*self.pieces(index) for index in self._by_line.get(id(line), ())]

    def row(self, cells: Sequence[tree.Expression], where: Configuration) -> tuple[tree.Expression, ...]:
        codes = dict(where)
        pairs = zip(self._cpd.parents, cells, strict=True)
        return tuple(label_node(parent.states[codes[parent]]) if parent in codes else cell for parent, cell in pairs)

    def block(self, block: tree.Block) -> tree.Block:
        lines = [line for line in block.lines if isinstance(line, tree.Line)]
        if block.kind in ("tree", "level"):
            return replace(block, lines=tuple(*self._branch(line) for line in lines))
        split = [
            (line, pieces)
            for line in sorted(lines, key=lambda line: not line.guard)
            if (pieces := self._line_pieces(line))
        ]
        # Splitting `otherwise`, or leaving a rest, gives lines that rely on their order.
        needs_order = any(pieces[0][0] and not (line.guard and pieces[-1][0]) for line, pieces in split)
        is_table = block.kind == "table" and not needs_order
        new_lines = []
        for line, pieces in split:
            guard = _row_tests(self._cpd, line.guard) if block.kind == "table" and not is_table else line.guard
            for where, outcome in pieces:
                if is_table:
                    tests = self.row(guard, where) if where else guard
                else:
                    tests = (*guard, *(test for test in _tests(where) if test not in guard))
                new_lines.append(replace(line, guard=tests, result=outcome))
        if not needs_order and lines[-1].guard:
            new_lines.sort(key=lambda line: line.span.start)
        return replace(block, kind="rules first" if needs_order else block.kind, lines=tuple(new_lines))

    def _branch(self, line: tree.Line) -> Iterator[tree.Line]:
        if isinstance(line.result, tree.Block):
            if (level := self.block(line.result)).lines:
                yield replace(line, result=level)
        elif pieces := self._line_pieces(line):
            yield replace(line, result=_nested(pieces))


def _nested(pieces: Pieces) -> tree.Outcome | tree.Block:
    """Further tree levels, one for each variable of the configurations."""
    listed = [piece for piece in pieces if piece[0]]
    if not listed:
        return pieces[0][1]
    rest = [piece for piece in pieces if not piece[0]]
    groups: dict[tuple[Variable, int], Pieces] = {}
    for where, outcome in listed:
        groups.setdefault(where[0], []).append((where[1:], outcome))
    is_last = len(listed[0][0]) == 1
    lines = [tree.Line(_tests((test,)), _nested(group if is_last else group + rest)) for test, group in groups.items()]
    if len(groups) == 1 and not rest:
        return lines[0].result
    variable, _ = next(iter(groups))
    if rest and len(groups) < variable.size:
        lines.append(tree.Line((), rest[0][1]))
    return tree.Block("level", tuple(lines))
