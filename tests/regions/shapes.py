"""Rule lists whose configurations are far too many to list."""

from itertools import pairwise
from random import Random
from typing import NamedTuple

from benchmarks.rules import guard_text


class Shape(NamedTuple):
    parents: int
    guards: list[str]
    domain: str = "bool"

    def spec(self, kind="rules", leaf="?", guards=None):
        """Rule i is on line i + 2. The last parent is a switch that no rule tests."""
        return self.block(kind, [f"{guard} -> {leaf}" for guard in (self.guards if guards is None else guards)])

    def block(self, kind, lines):
        declarations = [f"input X[1..{self.parents}] : {self.domain}", "input Z : bool", "variable Y : bool", ""]
        return "\n".join([f"Y | X[1..{self.parents}], Z ~ {kind} {{", *lines, "}", *declarations])


def two_sided(parents, condition):
    return Shape(parents, [condition, f"not ({condition})"])


def any_cause(size):
    return two_sided(size, " or ".join(f"X{i}" for i in range(1, size + 1)))


def parity(size):
    return two_sided(size, " xor ".join(f"X{i}" for i in range(1, size + 1)))


def pairs(size):
    """Partners lie far apart, which is the worst for a fixed order of variables."""
    return two_sided(2 * size, " or ".join(f"(X{i} and X{i + size})" for i in range(1, size + 1)))


def majority(size):
    return Shape(size, [f"count(X[1..{size}]) > {size // 2}", f"count(X[1..{size}]) <= {size // 2}"])


def thresholds(size):
    random = Random(2)
    boxes = [{}]
    while len(boxes) <= size:
        box, axis = boxes.pop(random.randrange(len(boxes))), random.randint(1, 10)
        low, high = box.get(axis, (0, 1))
        edges = low, low + (high - low) * random.uniform(0.3, 0.7), high
        boxes += [box | {axis: side} for side in pairwise(edges)]

    def spell(axis, low, high):
        return f"{low} <= " * (low > 0) + f"X{axis}" + f" < {high}" * (high < 1)

    return Shape(10, [", ".join(spell(axis, *side) for axis, side in box.items()) for box in boxes], "real")


def scattered(size, tests=32):
    """Rules on random switches, so that no switch splits them well. No two overlap."""
    random, boxes = Random(3), []
    while len(boxes) < size:
        box = [switch * random.choice((1, -1)) for switch in random.sample(range(1, 65), tests)]
        opposites = {-test for test in box}
        if not any(map(opposites.isdisjoint, boxes)):
            boxes.append(box)
    return Shape(64, [*map(guard_text, boxes), "otherwise"])


def tree_lines(leaves, random, free=tuple(range(1, 65))):
    switch, left = random.choice(free), random.randint(max(1, leaves // 4), max(1, 3 * leaves // 4))
    for guard, share in ((f"X{switch}", left), (f"not X{switch}", leaves - left)):
        if share == 1:
            yield f"{guard} -> ?"
        else:
            yield from (f"{guard} {{", *tree_lines(share, random, [i for i in free if i != switch]), "}")
