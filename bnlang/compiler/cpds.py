"""Compiles one statement to a CPD for each of its children."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bnlang.compiler.context import Context
from bnlang.compiler.entries import compile_entries, is_entry
from bnlang.compiler.joint import split_joint
from bnlang.compiler.leaf_reader import LeafReader
from bnlang.compiler.partitions import PartitionReader, Regions, endings_of
from bnlang.compiler.proofs import check_defined, step_limit_at
from bnlang.compiler.scope import Scope
from bnlang.diagnostics import Span
from bnlang.diagnostics.record import AbandonedError, each
from bnlang.diagnostics.wording import listing
from bnlang.leaves.categorical import Categorical, Table
from bnlang.model.choices import ParentChoices
from bnlang.model.cpd import CPD
from bnlang.model.rule import Rule, Share
from bnlang.regions.conditions import ALWAYS
from bnlang.regions.partition import Partition
from bnlang.regions.variable import Variable
from bnlang.syntax import tree
from bnlang.syntax.names import name_node
from bnlang.syntax.printer import text_of


@dataclass
class Definition:
    """What a statement says of one child. It has no CPD if its form has faults, and its edges still count."""

    name: tree.Name
    parents: dict[str, Span]
    cpd: CPD | None = None
    choices: ParentChoices | None = None


def implicit_root(variable: Variable, context: Context) -> CPD:
    return CPD(variable, Partition((), (ALWAYS,)), (_default_rule(LeafReader(context, variable, variable.on, ())),))


def _default_rule(reader: LeafReader) -> Rule:
    per = tuple(name_node(parent.name) for parent in reader.parents.values() if not parent.is_real)
    leaf: tree.Expression = tree.Name("softmax") if len(per) < len(reader.parents) else tree.Unknown()
    return replace(reader.rule(tree.Outcome(tree.Name("normal") if reader.child.is_real else leaf, per)), written=None)


def compile_statement(statement: tree.Cpd, context: Context) -> list[Definition]:
    with suppress(AbandonedError):
        return [*_Statement(part, context).definitions() for part in split_joint(statement, context)]
    return []


class _Statement:
    def __init__(self, statement: tree.Cpd, context: Context) -> None:
        self._statement, self._context, self._reporter = statement, context, context.reporter
        self._head = statement.head
        self._endings = list(endings_of(statement.form)) if isinstance(statement.form, tree.Block) else []
        self._children = [
            tree.Child(name, child.state, span=child.span)
            for child in statement.children
            for name in context.expander.names(child.name)
        ]
        self._spans: dict[str, Span] = {}
        self._is_head_sound = True
        self._parents = tuple(self._read_parents())
        # Any variable may be the one that a misspelt parent stands for.
        self._strangers: set[str] | None = set() if self._is_head_sound else None

    def _read_parents(self) -> Iterator[Variable]:
        for parent in self._statement.parents:
            assert not isinstance(parent, tree.Choice)
            for name in self._context.expander.names(parent):
                try:
                    variable = self._context.variable(name)
                except AbandonedError:
                    # The form may use the name too, and it has been reported once.
                    self._context.doubtful.add(name.text)
                    self._is_head_sound = False
                    continue
                if self._context.first_use(self._spans, name, "the parent", "remove one"):
                    yield variable
                else:
                    self._is_head_sound = False

    def definitions(self) -> list[Definition]:
        form = self._statement.form
        self._context.expander.spend((len(self._children) - 1) * (len(self._parents) + len(self._endings)), self._head)
        definitions = [Definition(self._context.expander.name(child.name), self._spans) for child in self._children]
        regions = None
        with suppress(AbandonedError), step_limit_at(self._head, self._reporter):
            if isinstance(form, tree.Block) and not self._holds_entries(form):
                regions = self._read_regions(form)
            partition = Partition(self._parents, tuple(e.condition for e in regions.entries) if regions else (ALWAYS,))
            for child, definition in zip(self._children, definitions, strict=True):
                with suppress(AbandonedError):
                    cpd = self._compile(child, partition, regions)
                    definition.cpd = cpd if self._is_head_sound else None
        return definitions

    def _holds_entries(self, block: tree.Block) -> bool:
        entries = [outcome for outcome, _ in self._endings if is_entry(outcome)]
        if entries and not block.kind.startswith("rules"):
            help = "write a probability for each state, `[0.2, 0.8]`, or for a switch `bernoulli(0.8)`"
            raise self._reporter.fault(
                "bad-form", f"a {block.kind} holds leaves, not single numbers", entries[0].span, help
            )
        if entries and (len(entries) < len(self._endings) or block.name):
            leaf = next((outcome for outcome, _ in self._endings if not is_entry(outcome)), block.name or block)
            help = "end every rule in a leaf such as `[0.2, 0.8]`, or every rule in one number"
            related = [(entries[0].span, "an entry: one probability")]
            raise self._reporter.fault(
                "bad-form", "this block mixes entry rules with leaves", leaf.span, help, related=related
            )
        return bool(entries)

    def _read_regions(self, block: tree.Block) -> Regions:
        if block.kind == "table" and not self._is_head_sound:
            # Without the columns' variables, the rows cannot be read.
            return Regions(is_sound=False)
        names = [self._context.expander.name(child.name).text for child in self._children]
        scope = Scope(self._context, self._parents, names[0], must_be_provable=True)
        scope.strangers = self._strangers
        return PartitionReader(scope, listing(names, most=4), self._head).read(block)

    def _compile(self, head: tree.Child, partition: Partition, regions: Regions | None) -> CPD:
        reader, form = self._reader(head), self._statement.form
        if not isinstance(form, tree.Block):
            rules: tuple[Rule, ...] = (reader.rule(form) if form else _default_rule(reader),)
        elif regions is None:
            if not self._is_head_sound:
                raise AbandonedError
            partition, rules = compile_entries(form, reader, self._head)
        else:
            rules = self._block_rules(reader, partition, regions)
            if form.name:
                rules = _shared_whole(rules, self._context.expander.name(form.name).text)
            elif regions.table_order and (table := _as_array([rules[i] for i in regions.table_order], self._parents)):
                partition, rules = Partition(self._parents, (ALWAYS,)), (table,)
        cpd = CPD(reader.child, partition, rules, replace(self._statement, children=(head,)))
        check_defined(cpd, self._reporter)
        if any(rule.per for rule in rules):
            # Counting leaves can run out of steps, which `check` should find.
            _ = cpd.leaf_count
        return cpd

    def _block_rules(self, reader: LeafReader, partition: Partition, regions: Regions) -> tuple[Rule, ...]:
        """The leaves are read even if the regions have faults, so that theirs are reported too."""
        # Only a bare family asks what is tested, and finding out is slow for a long table.
        if any(isinstance(outcome.leaf, tree.Name) for outcome, _ in self._endings):
            reader.tested = partition.tested
        by_line = {id(rule.line): rule for rule in each(lambda ending: reader.rule(*ending), self._endings)}
        if not regions.is_sound:
            raise AbandonedError
        return tuple(by_line[id(entry.line)] for entry in regions.entries)

    def _reader(self, head: tree.Child) -> LeafReader:
        child = self._context.variable(head.name)
        if child.is_input:
            help = "remove this statement, or declare it with `variable`"
            raise self._reporter.fault(
                "input-has-cpd", f"{child.name} is an input, so it has no distribution", head.span, help
            )
        reader = LeafReader(self._context, child, child.on, self._parents)
        reader.strangers = self._strangers
        if isinstance(head.state, tree.Vector | tree.Call | tree.Unknown | tree.Braces):
            help = f"write `{text_of(head.name)} ~ {text_of(head.state)}`"
            raise self._reporter.fault("bad-form", "a distribution follows `~`, not `=`", head.span, help)
        if head.state is not None:
            reader.on = reader.state(child, head.state)
            if child.size != 2:
                message = f"the head can name a state only for a child with two, and {child.name} has {child.size}"
                raise self._reporter.fault("bad-form", message, head.span, "write the child's name alone")
        return reader


def _shared_whole(rules: tuple[Rule, ...], name: str) -> tuple[Rule, ...]:
    return tuple(
        replace(rule, share=rule.share or Share(name, position), names=(name, *rule.names))
        for position, rule in enumerate(rules)
    )


def _as_array(rows: list[Rule], parents: tuple[Variable, ...]) -> Rule | None:
    """One rule for a full table of known probabilities."""
    leaves = [row.leaf for row in rows if isinstance(row.leaf, Categorical) and not (row.share or row.leaf.parameters)]
    if len(leaves) < len(rows):
        return None
    probabilities = np.array([leaf.shares.values for leaf in leaves])
    return Rule(Table(leaves[0].child, parents, probabilities, leaves[0].shares.opened()), parents)
