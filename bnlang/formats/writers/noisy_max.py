"""A noisy gate as GeNIe holds it: an effect for each state of each parent, with the highest level first."""

from typing import NamedTuple

import numpy as np

from bnlang.leaves.noisy import Noisy
from bnlang.model.cpd import CPD
from bnlang.regions.formulas import variables_of
from bnlang.regions.rows import Floats, Rows, grid


class NoisyMax(NamedTuple):
    states: list[int]
    """The child's, highest first."""
    strengths: list[int]
    """For each parent in turn its states, the last of which has no effect."""
    parameters: Floats
    """A row for each of those states, and then the leak."""


def as_noisy_max(cpd: CPD) -> NoisyMax | None:
    """None unless it is one gate, each cause reads one parent, and each parent has a state in which it does nothing."""
    leaf = cpd.rules[0].leaf
    if len(cpd.rules) > 1 or not isinstance(leaf, Noisy) or not cpd.parents:
        return None
    cells = list(leaf.levels) if leaf.kind == "noisy_max" else [0, 1]
    idle: Floats = np.eye(len(cells))[0]
    effects = {parent: [idle] * parent.size for parent in cpd.parents}
    leak = idle
    for cause in leaf.causes:
        effect, read = cause.effect.known[cells], variables_of([cause.acts_when])
        if len(read) > 1:
            return None
        for code in np.flatnonzero(cause.acts_when.evaluate(grid(read) if read else Rows({}, 1))):
            if read:
                effects[read[0]][code] = _highest(effects[read[0]][code], effect)
            else:
                leak = _highest(leak, effect)
    strengths, rows = [], []
    for by_state in effects.values():
        acts = [bool(effect[1:].any()) for effect in by_state]
        if all(acts):
            return None
        order = sorted(range(len(acts)), key=lambda code: not acts[code])
        strengths += order
        rows += [by_state[code] for code in order]
    return NoisyMax(list(leaf.levels[::-1]), strengths, np.array([*rows, leak])[:, ::-1])


def _highest(first: Floats, second: Floats) -> Floats:
    """The distribution of the higher of two draws."""
    result: Floats = first * second.cumsum() + second * (first.cumsum() - first)
    return result
