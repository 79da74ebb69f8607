"""Gaps and overlaps in 10,000 rules over 64 parents, beside a SAT solver and Lark's bare parse of the same text."""

import gc
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from random import Random

from lark import Lark

import bnlang
from benchmarks.harness import Line, best_of
from bnlang.regions.conditions import InStates, all_of
from bnlang.regions.coverage import check_rules
from bnlang.regions.rule_set import RuleSet
from bnlang.regions.variable import Variable
from bnlang.syntax.parser import grammar_text

PARENTS = 64
RULES = 10_000

Box = tuple[int, ...]
"""The tests of one rule: i for switch i on, and -i for it off."""


def tangled_partition(size: int, random: Random, parents: int = PARENTS) -> list[Box]:
    """At least this many boxes that cover each case once, and that no tree can spell.

    A box is cut in two, or into five parts over three switches, none of which all five test.
    """
    boxes: list[Box] = [()]
    while len(boxes) < size:
        box = boxes.pop(random.randrange(len(boxes)))
        free = [switch for switch in range(1, parents + 1) if switch not in box and -switch not in box]
        if len(free) < 3:
            boxes.append(box)
            continue
        a, b, c = (switch * random.choice((1, -1)) for switch in random.sample(free, 3))
        is_tangled = not box or random.random() < 0.5
        parts = [(a, -b), (b, -c), (c, -a), (a, b, c), (-a, -b, -c)] if is_tangled else [(a,), (-a,)]
        boxes += [(*box, *part) for part in parts]
    random.shuffle(boxes)
    return boxes


def guard_text(box: Box) -> str:
    return ", ".join(f"X{test}" if test > 0 else f"not X{-test}" for test in box)


def spec_text(boxes: list[Box], random: Random) -> str:
    chances = [random.randrange(1, 1000) for _ in boxes]
    rules = (
        f"  {guard_text(box)} -> [{p / 1000}, {(1000 - p) / 1000}]\n" for box, p in zip(boxes, chances, strict=True)
    )
    return f"variable Y, X[1..{PARENTS}] : bool\nY | X[1..{PARENTS}] ~ rules {{\n{''.join(rules)}}}\n"


def by_solver(boxes: list[Box]) -> tuple[bool, bool]:
    """Whether there is a gap, and whether there is an overlap: two calls of a solver, which counts nothing."""
    from pysat.solvers import Cadical195

    with Cadical195(bootstrap_with=[[-test for test in box] for box in boxes]) as solver:
        has_gap = solver.solve()
    # A case in two boxes: choose box i, and through a chain of "one before i is chosen", an earlier one.
    fresh = count(PARENTS + 1)
    with Cadical195() as solver:
        before, pairs = next(fresh), []
        solver.add_clause([-before])
        for box in boxes:
            chosen, pair, so_far = next(fresh), next(fresh), next(fresh)
            solver.append_formula([[-chosen, test] for test in box])
            solver.append_formula([[-pair, chosen], [-pair, before], [-so_far, chosen, before]])
            before = so_far
            pairs.append(pair)
        solver.add_clause(pairs)
        return has_gap, solver.solve()


def by_bnlang(boxes: list[Box]) -> tuple[bool, bool]:
    variables = [Variable(f"X{switch}", ("false", "true")) for switch in range(1, PARENTS + 1)]
    tests = {sign * i: InStates(v, mask) for i, v in enumerate(variables, 1) for sign, mask in ((1, 2), (-1, 1))}
    rules = RuleSet.of(variables, [all_of([tests[test] for test in box]) for box in boxes])
    coverage = check_rules(rules, first_wins=False, has_otherwise=False)
    return coverage.gap is not None, bool(coverage.overlaps)


def gaps_and_overlaps() -> Iterator[Line]:
    random = Random()
    boxes = tangled_partition(RULES, random)
    for damaged in (boxes[1:], [*boxes, boxes[0]]):
        assert by_bnlang(damaged) == by_solver(damaged) != (False, False)
    seconds, ours = best_of(lambda: by_bnlang(boxes))
    peer_seconds, theirs = best_of(lambda: by_solver(boxes))
    assert ours == theirs == (False, False)
    yield Line(f"gaps and overlaps, {RULES:,} rules over {PARENTS} parents", seconds, "CaDiCaL", peer_seconds, 10)
    for size in (RULES // 10, RULES * 10):
        other = tangled_partition(size, random)
        yield Line(
            f"the same, {size:,} rules", best_of(partial(by_bnlang, other))[0], "ours, scaled", seconds * size / RULES
        )

    text = spec_text(boxes, random)
    lark = Lark(grammar_text(), parser="lalr", lexer="basic")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rules.bn"
        path.write_text(text, encoding="utf-8")
        seconds, spec = best_of(lambda: bnlang.load(path), patience=15)
    assert spec.model().cpds["Y"].leaf_count == len(boxes)
    # The compiler pauses the garbage collector, so Lark gets the same help.
    gc.disable()
    try:
        peer_seconds, _ = best_of(lambda: lark.parse(text), patience=15)
    finally:
        gc.enable()
    yield Line("read and check the same rules", seconds, "Lark's bare parse", peer_seconds, 1 / 1.5)


ROWS = {"rules": gaps_and_overlaps}
