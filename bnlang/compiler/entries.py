"""Entry rules, which give one probability each, regrouped as regions with a whole distribution each."""

from collections.abc import Iterator
from typing import NamedTuple

from bnlang.compiler.coverage_faults import guard_span
from bnlang.compiler.leaf_reader import LeafReader
from bnlang.compiler.partitions import Entry, PartitionReader, endings_of
from bnlang.compiler.scope import ARITHMETIC, Scope
from bnlang.diagnostics import Span
from bnlang.diagnostics.record import AbandonedError, each
from bnlang.leaves.categorical import Categorical
from bnlang.leaves.reader import need_discrete
from bnlang.leaves.shares import SUM_REFUSED, Shares, read_probability, summed_to_one
from bnlang.model.rule import Rule
from bnlang.regions.conditions import Condition, all_of, any_of, assuming, negated, positions
from bnlang.regions.partition import Partition
from bnlang.regions.rule_set import RuleSet
from bnlang.regions.space import EMPTY, EVERYWHERE, Region
from bnlang.syntax import tree
from bnlang.syntax.printer import comma_list
from bnlang.syntax.walk import ungrouped


def is_entry(outcome: tree.Outcome) -> bool:
    leaf = ungrouped(outcome.leaf)
    return isinstance(leaf, tree.Number) or (isinstance(leaf, tree.Chain) and leaf.operators[0] in ARITHMETIC)


class _Piece(NamedTuple):
    """The cases of `region` outside the rules in `beaten`, in which these rules win for the child's states so far."""

    region: Region
    beaten: int
    winners: tuple[int, ...]


def compile_entries(block: tree.Block, reader: LeafReader, head: Span) -> tuple[Partition, tuple[Rule, ...]]:
    child, parents = reader.child, tuple(reader.parents.values())
    need_discrete(reader, block)
    scope = Scope(reader.context, [*parents, child], child.name, must_be_provable=True)
    regions = PartitionReader(scope, child.name, head, holds_entries=True).read(block)
    probability_of = dict(each(lambda end: (id(end.line), _probability(end.outcome, reader)), endings_of(block)))
    if not regions.is_sound:
        raise AbandonedError

    if not any(child in entry.condition.reads() for entry in regions.entries):
        each(lambda entry: _check_even(probability_of[id(entry.line)] or 0.0, entry.line, reader), regions.entries)

    # One copy of the rules for each state of the child, with that state assumed.
    entries = [
        Entry(assuming(entry.condition, child, code), entry.line)
        for code in range(child.size)
        for entry in regions.entries
    ]
    rules = RuleSet.of(parents, [entry.condition for entry in entries])

    def compile_piece(piece: _Piece) -> tuple[Condition, Rule]:
        lines = [entries[winner].line for winner in piece.winners]
        values: list[float | None] = [probability_of[id(line)] for line in lines]
        subject = f"the probabilities of {child.name}"
        is_off = abs(sum(filter(None, values)) - 1) > 1e-9
        if is_off and (box := rules.search.find(rules.outside(piece.region, piece.beaten))):
            subject = f"when {comma_list(rules.space.spell(box))}, {subject}"
        *others, last = sorted({id(line): guard_span(line) for line in lines}.values())
        related = [(span, "with this") for span in others[:8]]
        shares = Shares(child.states, summed_to_one(values, last, reader.reporter, subject, related), reader.on)
        rivals = [entries[rule].condition for rule in positions(rules.near(piece.region, piece.beaten))]
        tests = [entries[winner].condition for winner in piece.winners] + ([negated(any_of(rivals))] if rivals else [])
        return all_of(tests), Rule(Categorical(child, shares))

    compiled = each(compile_piece, _pieces(rules, len(regions.entries), child.size))
    return Partition(parents, tuple(condition for condition, _ in compiled)), tuple(rule for _, rule in compiled)


def _probability(outcome: tree.Outcome, reader: LeafReader) -> float | None:
    if outcome.per or outcome.name:
        help = "to share or split leaves, write each as a list of probabilities"
        raise reader.reporter.fault("bad-form", "an entry rule takes neither `per` nor `as`", outcome.span, help)
    return read_probability(outcome.leaf, reader)


def _check_even(probability: float, line: tree.Line, reader: LeafReader) -> None:
    """Where no rule tests the child, its one number was most likely meant as the chance of one state."""
    child, total = reader.child, probability * reader.child.size
    if abs(total - 1) > 2 * SUM_REFUSED:
        message = f"no rule tests {child.name}, so each of its states gets {probability:g}, and they sum to {total:g}"
        leaf = "a probability for each state" if reader.on is None else f"`bernoulli({probability:g})`"
        raise reader.reporter.fault("bad-sum", message, line.result.span, f"write {leaf}, or test {child.name} too")


def _pieces(rules: RuleSet, count: int, states: int) -> Iterator[_Piece]:
    """The non-empty combinations of one winning rule for each state."""
    possible = sum(1 << rule for rule, region in enumerate(rules.regions) if region != EMPTY)
    pending = [_Piece(EVERYWHERE, 0, ())]
    while pending:
        piece = pending.pop()
        if len(piece.winners) == states:
            yield piece
            continue
        near = rules.near(piece.region, possible & (((1 << count) - 1) << (len(piece.winners) * count)))
        for rule in reversed(list(positions(near))):
            rules.space.spend(20)
            region = rules.space.all_of([piece.region, rules.regions[rule]])
            beaten = rules.near(region, piece.beaten | (near & ((1 << rule) - 1)))
            if rules.escapes(region, beaten):
                pending.append(_Piece(region, beaten, (*piece.winners, rule)))
