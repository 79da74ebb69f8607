"""Searches for a decision tree with few leaves, and merges its paths into few boxes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnlang.formats.compression.subject import mask_of, varying
from bnlang.regions.rows import Array

type Box = tuple[int, ...]
"""For each parent, a mask of the states allowed."""

_CHOICES_FOR_ALTERNATIVES = 3000
"""Past so many subtrees of one table, only the most promising test is tried."""


class Fork(NamedTuple):
    axis: int
    branches: tuple[tuple[int, Node], ...]
    """Each set of states, as a mask, with what follows."""


type Node = Fork | int


class _Best(NamedTuple):
    parameters: int
    lines: int
    node: Node


def smallest_tree(cases: Array, costs: Sequence[int]) -> Node:
    """Tests are ranked by the distinct rows that they leave in each branch, and the best few are tried in full."""
    found: dict[tuple[tuple[int, ...], bytes], _Best] = {}

    def best(part: Array) -> _Best:
        key = part.shape, part.tobytes()
        if key not in found:
            found[key] = choose(part)
        return found[key]

    def bound(parts: Sequence[Array]) -> tuple[int, int]:
        rows = [*set(part.ravel().tolist()) for part in parts]
        return sum(costs[row] for row in rows), len(rows)

    def choose(part: Array) -> _Best:
        if not (axes := varying(part)):
            return _Best(costs[part.flat[0]], 1, int(part.flat[0]))
        splits = {axis: _branches(part, axis) for axis in axes}
        bounds = {axis: bound(list(branches.values())) for axis, branches in splits.items()}
        ranked = sorted(axes, key=lambda axis: (bounds[axis], len(splits[axis])))
        chosen = fork(ranked[0], splits[ranked[0]])
        for axis in ranked[1:3]:
            if bounds[axis] < chosen[:2] and len(found) < _CHOICES_FOR_ALTERNATIVES:
                chosen = min(chosen, fork(axis, splits[axis]), key=lambda each: each[:2])
        return chosen

    def fork(axis: int, branches: dict[int, Array]) -> _Best:
        below = {mask: best(part) for mask, part in branches.items()}
        node = Fork(axis, tuple((mask, each.node) for mask, each in below.items()))
        return _Best(sum(each.parameters for each in below.values()), sum(each.lines for each in below.values()), node)

    return best(cases).node


def _branches(cases: Array, axis: int) -> dict[int, Array]:
    """States that lead to the same rows share a branch."""
    groups: dict[bytes, list[int]] = defaultdict(list)
    for code, part in enumerate(np.moveaxis(cases, axis, 0)):
        groups[part.tobytes()].append(code)
    return {mask_of(codes): cases.take(codes[:1], axis) for codes in groups.values()}


def paths(node: Node, box: Box) -> Iterator[tuple[int, Box]]:
    """Each leaf's row, with the cases that reach it."""
    if isinstance(node, Fork):
        for mask, inner in node.branches:
            yield from paths(inner, (*box[: node.axis], mask, *box[node.axis + 1 :]))
    else:
        yield node, box


def merged(boxes: list[Box]) -> list[Box]:
    """Boxes that differ in one parent alone become one, for as long as there are any."""
    count = len(boxes) + 1
    while 1 < len(boxes) < count:
        count = len(boxes)
        for axis in range(len(boxes[0])):
            masks: dict[Box, int] = defaultdict(int)
            for box in boxes:
                masks[(*box[:axis], *box[axis + 1 :])] |= box[axis]
            boxes = [(*rest[:axis], mask, *rest[axis:]) for rest, mask in masks.items()]
    return boxes
