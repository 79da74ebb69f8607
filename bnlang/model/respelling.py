"""Any CPD as a table, a tree or rules, with the same distribution and the same unknowns."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import or_
from typing import Literal, NamedTuple

import numpy as np

from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.wording import listing, whole
from bnlang.leaves.categorical import Categorical
from bnlang.leaves.logits import Softmax
from bnlang.leaves.shares import Shares
from bnlang.model.cpd import CPD
from bnlang.model.rule import Rule
from bnlang.regions.boxes import Axis
from bnlang.regions.conditions import positions
from bnlang.regions.rows import Rows, grid, grid_size, split_by
from bnlang.regions.space import EVERYWHERE, Region
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.names import label_node, name_node
from bnlang.syntax.tokens import MAX_NESTING

Spelling = Literal["table", "tree", "rules"]

MAX_LINES = 100_000
_DIGITS = 12
_DEEPEST_SPLIT = 300


class _End(NamedTuple):
    """What holds in a case: known probabilities, or else one leaf of a rule."""

    probabilities: tuple[float, ...] = ()
    rule: Rule | None = None
    codes: tuple[int, ...] = ()


class _Fork(NamedTuple):
    axis: Axis
    branches: tuple[tuple[int, _Node], ...]
    """Each set of cells, as a mask, with what follows."""


type _Node = _End | _Fork
type _Path = tuple[tuple[Axis, int], ...]


def head_of(cpd: CPD) -> tree.Cpd:
    """Its statement with no form."""
    return replace(cpd.written, form=None) if cpd.written else tree.Cpd((tree.Child(name_node(cpd.child.name)),))


def respell(cpd: CPD, spelling: Spelling, digits: int | None = None) -> tree.Cpd:
    return replace(head_of(cpd), form=_Respeller(cpd, digits or _DIGITS).form(spelling))


class _Respeller:
    def __init__(self, cpd: CPD, digits: int) -> None:
        self._cpd, self._digits = cpd, digits
        self._lines = 0
        self._uses: Counter[_End] = Counter()
        self._first_of: dict[Hashable, Rule] = {}
        self._numbers = {rule: number for number, rule in enumerate(cpd.rules, 1)}
        form = cpd.written.form if cpd.written else None
        # Prior lines address a whole form by its name.
        self._form_name = form.name if isinstance(form, tree.Block) and not cpd.is_known else None
        # `bdeu` divides its strength by the number of leaves, known ones too.
        self._keeps_leaves = bool(self._form_name) or any(
            isinstance(rule.leaf, Categorical) and rule.leaf.parameters for rule in cpd.rules
        )

    def form(self, spelling: Spelling) -> tree.Outcome | tree.Block:
        if spelling == "table" and self._cpd.parents:
            return self._table()
        root = self._decision_tree()
        paths = list(_paths(root, ()))
        self._uses.update(end for _, end in paths)
        self._check_bare_leaves({axis.variable for path, _ in paths for axis, _ in path})
        if isinstance(root, _End) and not self._form_name:
            return self._outcome(root)
        if spelling == "tree" and isinstance(root, _Fork):
            if max(len(path) for path, _ in paths) >= MAX_NESTING - 5:
                raise self._too_long("too many levels")
            return replace(self._level(root), kind="tree", name=self._form_name)
        lines = tuple(tree.Line(_guard(path), self._outcome(end)) for path, end in paths)
        return tree.Block("rules", lines, self._form_name)

    def _check_bare_leaves(self, tested: set[Variable]) -> None:
        """A bare `softmax` cannot list its terms, and takes them from the parents that are not tested."""
        for rule in self._cpd.rules:
            if isinstance(rule.leaf, Softmax) and rule.leaf.is_bare:
                changed = (set(self._cpd.parents) - tested - set(rule.per)) ^ set(rule.leaf.inputs)
                if changed:
                    message = (
                        f"in that form, a bare `softmax` of {self._cpd.child.name} would gain or lose its terms for "
                        f"{listing(sorted(variable.name for variable in changed))}"
                    )
                    raise Error(Diagnostic("bad-form", message, help="write out its logits, or fit the model first"))

    def _is_numbers(self, rule: Rule) -> bool:
        """Whether its leaf is written as a list of probabilities for each case."""
        leaf = rule.leaf
        return not self._keeps_leaves and not leaf.parameters and not any(v.is_real for v in (leaf.child, *leaf.inputs))

    def _is_kept(self, rule: Rule) -> bool:
        """Whether its leaves must be neither split nor merged."""
        return self._keeps_leaves or bool(rule.leaf.parameters)

    def _too_long(self, need: str) -> Error:
        help = f"keep the form that it has; up to {MAX_LINES:,} lines and {MAX_NESTING} levels are written"
        return Error(Diagnostic("too-large", f"{self._cpd.child.name} needs {need} in that form", help=help))

    def _count_lines(self, count: int) -> None:
        self._lines += count
        if self._lines > MAX_LINES:
            raise self._too_long("too many lines")

    def _splits_on(self, rule: Rule) -> tuple[Variable, ...]:
        return rule.leaf.inputs if self._is_numbers(rule) else rule.per if self._is_kept(rule) else ()

    def _ends(self, rule: Rule, rows: Rows) -> list[_End]:
        child = self._cpd.child
        if not self._is_numbers(rule):
            first = self._first_of.setdefault((rule.share, rule.per) if rule.share else rule, rule)
            codes = np.array([rows[variable.name] for variable in self._splits_on(rule)]).reshape(-1, rows.size)
            return [_End(rule=first, codes=tuple(case)) for case in codes.T.tolist()]
        repeated = rows.take(np.repeat(np.arange(rows.size), child.size))
        repeated[child.name] = np.tile(np.arange(child.size, dtype=np.uint32), rows.size).astype(child.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            probabilities = np.exp(rule.leaf.log_prob(repeated)).reshape(rows.size, child.size)
        if np.isnan(probabilities).any():
            raise self._cpd.undefined()
        return [_End(tuple(float(f"{value:.15g}") for value in row)) for row in probabilities.tolist()]

    def _outcome(self, end: _End) -> tree.Outcome:
        child, rule = self._cpd.child, end.rule
        if rule is None:
            return tree.Outcome(Categorical(child, Shares(child.states, end.probabilities)).spell(self._digits))
        leaf = rule.leaf.spell(self._digits)
        if not self._is_kept(rule) or (not rule.share and self._uses[end] <= 1):
            return tree.Outcome(leaf)
        per = tuple(name_node(variable.name) for variable in rule.per)
        # One leaf that spans several lines stays one through its name.
        return tree.Outcome(leaf, per, name_node(self._leaf_name(rule)))

    def _leaf_name(self, rule: Rule) -> str:
        share = rule.share
        if share is None:
            return f"{self._cpd.child.name}_leaf{self._numbers[rule]}"
        if share.position is None:
            return ".".join((share.name, *(variable.states[code] for variable, code in rule.narrowed_to)))
        return f"{share.name}_leaf{'.'.join(map(str, (share.position + 1, *share.configuration)))}"

    def _table(self) -> tree.Block:
        cpd = self._cpd
        if real := [parent.name for parent in cpd.partition.tested if parent.is_real]:
            message = f"{cpd.child.name} has no table, because it tests the real variable {real[0]}"
            raise Error(Diagnostic("bad-form", message, help="ask for a tree or rules"))
        # A parent that is only a term of some leaves stays one.
        terms = {*rule.leaf.inputs for rule in cpd.rules}
        terms -= {*cpd.partition.tested, *(*self._splits_on(rule) for rule in cpd.rules)}
        columns = [parent for parent in cpd.parents if not parent.is_real and parent not in terms]
        self._check_bare_leaves(set(columns))
        if grid_size(columns) > MAX_LINES:
            raise self._too_long(f"{whole(grid_size(columns))} lines")
        rows = grid(columns)
        located = cpd.partition.locate(rows)
        ends: dict[int, _End] = {}
        for index, selection in split_by(located, len(cpd.rules)):
            rule = cpd.rules[index]
            ends.update(
                zip(np.arange(rows.size)[selection].tolist(), self._ends(rule, rows.take(selection)), strict=True)
            )
        self._uses.update(ends.values())
        labels = {parent: [label_node(state) for state in parent.states] for parent in columns}
        lines = (
            tree.Line(
                tuple(labels[p][rows[p.name][row]] if p in labels else tree.Wildcard() for p in cpd.parents),
                self._outcome(ends[row]),
            )
            for row in range(rows.size)
        )
        return tree.Block("table", tuple(lines), self._form_name)

    def _decision_tree(self) -> _Node:
        rules = self._cpd.partition.rule_set()
        space, search = rules.space, rules.search
        for rule in self._cpd.rules:
            if grid_size(self._splits_on(rule)) > MAX_LINES:
                raise self._too_long(f"up to {whole(grid_size(self._splits_on(rule)))} lines")

        splits = {*self._splits_on(rule) for rule in self._cpd.rules}
        built: dict[Hashable, tuple[_Node, int]] = {}

        def build(box: int, live: list[tuple[int, Region]], depth: int) -> _Node:
            """Repeated subtrees are built once, so that a tree that is far too large is refused at once."""
            tested = reduce(or_, (space.tested_by(region) for _, region in live))
            key = (
                *live,
                *(axis.cells(box) for axis in space.axes.values() if axis.flag & tested or axis.variable in splits),
            )
            if key in built:
                self._count_lines(built[key][1])
            else:
                before = self._lines
                built[key] = split(box, live, depth), self._lines - before
            return built[key][0]

        def split(box: int, live: list[tuple[int, Region]], depth: int) -> _Node:
            if depth > _DEEPEST_SPLIT:
                raise self._too_long("too many levels")
            if len(live) == 1:
                rule = self._cpd.rules[live[0][0]]
                axes = [space.axes[variable] for variable in self._splits_on(rule)]
                return self._expanded(rule, [(axis, list(positions(axis.cells(box)))) for axis in axes])
            axis, test = search.best_test([region for _, region in live], space.flags, box)
            branches = []
            for cells in (axis.cells(box | test), axis.cells(box | (test ^ axis.field))):
                inner = axis.within(box, cells)
                parts = ((index, space.restrict(region, inner, axis.flag)) for index, region in live)
                met = [(index, region) for index, region in parts if search.meet(inner, region)]
                branches.append((cells, build(inner, met, depth + 1)))
            return _merged(axis, branches)

        return build(EVERYWHERE, [(index, rules.won_by(index)) for index in range(len(self._cpd.rules))], 0)

    def _expanded(self, rule: Rule, choices: list[tuple[Axis, list[int]]]) -> _Node:
        """The levels below a rule's region, for the parents that its leaf tells apart."""
        cases = np.array(list(product(*(cells for _, cells in choices))), np.uint32)
        self._count_lines(len(cases))
        columns = {
            axis.variable.name: column.astype(axis.variable.dtype)
            for (axis, _), column in zip(choices, cases.T, strict=True)
        }
        nodes: list[_Node] = list(self._ends(rule, Rows(columns, len(cases))))
        for axis, cells in reversed(choices):
            groups = (nodes[start : start + len(cells)] for start in range(0, len(nodes), len(cells)))
            nodes = [
                _merged(axis, [(1 << cell, node) for cell, node in zip(cells, group, strict=True)]) for group in groups
            ]
        return nodes[0]

    def _level(self, fork: _Fork) -> tree.Block:
        lines = (
            tree.Line((fork.axis.spell(cells),), self._level(node) if isinstance(node, _Fork) else self._outcome(node))
            for cells, node in fork.branches
        )
        return tree.Block("level", tuple(lines))


def _guard(path: _Path) -> tuple[tree.Expression, ...]:
    """A later test of an axis is narrower than the earlier ones, and replaces them."""
    return tuple(axis.spell(cells) for axis, cells in dict(path).items())


def _merged(axis: Axis, branches: list[tuple[int, _Node]]) -> _Node:
    """One level, in which branches that lead to the same thing are one, and tests of the same axis are not nested."""
    by_node: dict[_Node, int] = {}
    for cells, node in branches:
        for inner_cells, inner in node.branches if isinstance(node, _Fork) and node.axis is axis else ((cells, node),):
            by_node[inner] = by_node.get(inner, 0) | inner_cells
    ordered = sorted(((cells, node) for node, cells in by_node.items()), key=lambda branch: branch[0] & -branch[0])
    return ordered[0][1] if len(ordered) == 1 else _Fork(axis, tuple(ordered))


def _paths(node: _Node, path: _Path) -> Iterator[tuple[_Path, _End]]:
    if isinstance(node, _End):
        yield path, node
    else:
        for cells, inner in node.branches:
            yield from _paths(inner, (*path, (node.axis, cells)))
