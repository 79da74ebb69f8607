"""Draws states from rows of probabilities."""

import numpy as np

from bnlang.regions.rows import Array, Floats

_SCALE = 2.0**31


class Drawer:
    """Inverts cumulative probabilities by binary search, for all draws at once, to a resolution of 2^-31."""

    def __init__(self, probabilities: Floats) -> None:
        rows, states = probabilities.shape
        self._dtype = np.min_scalar_type(states)
        self._depth = (states - 1).bit_length()
        cumulative = probabilities.cumsum(axis=1)
        edges = np.full((rows, 1 << self._depth), _SCALE)
        edges[:, :states] = np.rint(cumulative / cumulative[:, -1:] * _SCALE)
        # Level d holds, for each row and each value of the d leading bits, the edge that decides the next bit.
        halves = [1 << (self._depth - level - 1) for level in range(self._depth)]
        self._levels = [edges[:, half - 1 :: 2 * half].astype(np.uint32).ravel() for half in halves]

    def draw(self, row_of: Array, generator: np.random.Generator) -> Array:
        size = len(row_of)
        uniform = generator.bit_generator.random_raw((size + 1) // 2).view(np.uint32)[:size]
        uniform >>= 1
        states = np.zeros(size, self._dtype)
        position = row_of.astype(np.intp)
        for level, edges in enumerate(self._levels, 1):
            above = uniform >= (edges if len(edges) == 1 else edges.take(position, mode="clip"))
            states += states
            states += above.view(np.uint8)
            if level < self._depth:
                position += position
                position += above
        return states


def draw_each(probabilities: Floats, generator: np.random.Generator) -> Array:
    """One state from each row of probabilities."""
    return Drawer(probabilities).draw(np.arange(len(probabilities)), generator)
