"""Finds the heaviest mode of a posterior that has several, well apart.

Labellings of latent variables that fit almost equally well give such modes, and a mean across them fits none.
"""

from typing import NamedTuple

import numpy as np

from bnlang.regions.rows import Array, Floats

_AXES = 3
_PIVOTS = 32
_LIGHTEST, _HEAVIEST = 0.1, 0.95
_STRAYS = 0.02
"""The share of the draws that may lie in the valley round a mode."""
_VALLEY = 1.5
"""Its outer radius over its inner one."""


class Mode(NamedTuple):
    """A ball in the space of the leading principal components."""

    axes: Floats
    centre: Floats
    radius: float

    def holds(self, draws: Floats) -> Array:
        inside: Array = np.linalg.norm(draws @ self.axes - self.centre, axis=1) <= self.radius
        return inside


def heaviest_mode(draws: Floats) -> Mode | None:
    """From equally weighted draws, one a row. None unless a nearly empty valley sets some of them apart."""
    spread = draws.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9 * np.abs(draws).max(axis=0))
    standard = (draws - draws.mean(axis=0)) * scale
    if not np.isfinite(standard).all():
        return None
    axes = np.linalg.svd(standard, full_matrices=False)[2][:_AXES].T * scale[:, None]
    points, count = draws @ axes, len(draws)
    width, best, best_size = round(_STRAYS * count), None, 0
    sizes = np.arange(round(_LIGHTEST * count), round(_HEAVIEST * count) - width)
    for pivot in points[:: max(1, count // _PIVOTS)]:
        distances = np.sort(np.linalg.norm(points - pivot, axis=1))
        valleys = sizes[(distances[sizes + width] > _VALLEY * distances[sizes]) & (distances[sizes] > 0)]
        if len(valleys) and (size := int(valleys[0])) > best_size:
            best, best_size = Mode(axes, pivot, float(distances[size] + distances[size + width]) / 2), size
    return best
