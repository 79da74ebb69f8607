"""The steps of a plan. Each goes forward to a sum, back to the slopes of the total, or back to a choice of states."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from bnlang.inference.contraction.arithmetic import LARGEST, LOGS, Arithmetic
from bnlang.inference.contraction.cover import Cover, Pick
from bnlang.inference.contraction.sparse import Sparse, SparseMatrices, flat_codes
from bnlang.regions.rows import Array, Floats

Axes = tuple[int, ...]
Nodes = list[Any]
"""An array for each node, in any shape that flattens to its axes and then the rows."""
Codes = dict[int, Array]


class Step(Protocol):
    result: int
    operands: tuple[int, ...]
    options: int
    """How many terms each number of the result sums."""

    def forward(self, values: Nodes, arithmetic: Arithmetic) -> Any:
        """Set the result's value, and return what the ways back need."""

    def backward(self, kept: Any, slopes: Nodes, wanted: Sequence[bool], arithmetic: Arithmetic) -> None: ...

    def choose(self, kept: Any, codes: Codes, count: int, pick: Pick) -> None:
        """For one row in logarithms: add states of the variables summed here to those of the result's."""


class Layout:
    """Moves an array's axes into three groups, and back."""

    def __init__(self, axes: Axes, groups: tuple[Axes, Axes, Axes], sizes: Sequence[int]) -> None:
        size = sizes.__getitem__
        first, second, third = groups
        self.axes = first + second + third
        self.grouped = math.prod(map(size, first)), math.prod(map(size, second)), math.prod(map(size, third)), -1
        self._is_moved = self.axes != axes
        if self._is_moved:
            self._before, self._after = (*map(size, axes), -1), (*map(size, self.axes), -1)
            self._there, self._back = (*map(axes.index, self.axes), len(axes)), (*map(self.axes.index, axes), len(axes))

    def arrange(self, values: Floats) -> Floats:
        if self._is_moved:
            values = values.reshape(self._before).transpose(self._there)
        return values.reshape(self.grouped)

    def restore(self, values: Floats) -> Floats:
        return values.reshape(self._after).transpose(self._back) if self._is_moved else values


class Product:
    """Two arrays as batches of matrices. Their full product, which may be far larger, is never formed."""

    def __init__(
        self, result: int, operands: tuple[int, ...], axes: list[Axes], kept: frozenset[int], sizes: Sequence[int]
    ) -> None:
        self.result, self.operands, self._sizes = result, operands, sizes
        left, right = axes[operands[0]], axes[operands[1]]
        # The larger array keeps the order of its axes as far as it can, since moving it costs most.
        larger, smaller = (left, right) if len(left) >= len(right) else (right, left)
        shared = [variable for variable in larger if variable in smaller]
        self._batch = tuple([variable for variable in shared if variable in kept])
        self._summed = tuple([variable for variable in shared if variable not in kept])
        self._down = tuple([variable for variable in left if variable not in right])
        self._across = tuple([variable for variable in right if variable not in left])
        self._left = Layout(left, (self._batch, self._down, self._summed), sizes)
        self._right = Layout(right, (self._batch, self._summed, self._across), sizes)
        self.options = self._left.grouped[2]
        self._shape = (*self._left.grouped[:2], self._right.grouped[2], -1)
        axes[result] = self._batch + self._down + self._across

    def forward(self, values: Nodes, arithmetic: Arithmetic) -> Any:
        first, second = self.operands
        left, right = self._left.arrange(values[first]), self._right.arrange(values[second])
        values[self.result] = arithmetic.product(left, right)
        return left, right

    def backward(self, kept: Any, slopes: Nodes, wanted: Sequence[bool], arithmetic: Arithmetic) -> None:
        first, second = self.operands
        slope = slopes[self.result].reshape(self._shape)
        if wanted[first]:
            slopes[first] = self._left.restore(arithmetic.product(slope, kept[1].swapaxes(1, 2)))
        if wanted[second]:
            slopes[second] = self._right.restore(arithmetic.product(kept[0].swapaxes(1, 2), slope))

    def choose(self, kept: Any, codes: Codes, count: int, pick: Pick) -> None:
        if self._summed:
            places = (flat_codes(codes, group, self._sizes, count) for group in (self._batch, self._down, self._across))
            chosen = np.unravel_index(self._pick(kept, pick, *places), [self._sizes[each] for each in self._summed])
            codes.update(zip(self._summed, chosen, strict=True))

    def _pick(self, kept: Any, pick: Pick, batch: Array, down: Array, across: Array) -> Array:
        return pick(kept[0][batch, down, :, 0] + kept[1][batch, :, across, 0])


class SparseProduct(Product):
    """The left operand is sparse, and only its ones are visited."""

    def with_ones(self, sparse: Sparse) -> SparseProduct:
        groups = (self._batch, self._down, self._summed)
        batch, down, summed = (flat_codes(sparse.codes, group, self._sizes, sparse.cells) for group in groups)
        self._matrices = SparseMatrices(batch, down, summed, self._left.grouped[1])
        self._transposed = SparseMatrices(batch, summed, down, self._left.grouped[2])
        return self

    def forward(self, values: Nodes, arithmetic: Arithmetic) -> Any:
        right = self._right.arrange(values[self.operands[1]])
        values[self.result] = self._matrices.product(right, arithmetic)
        return right

    def backward(self, kept: Any, slopes: Nodes, wanted: Sequence[bool], arithmetic: Arithmetic) -> None:
        slope = self._transposed.product(slopes[self.result].reshape(self._shape), arithmetic)
        slopes[self.operands[1]] = self._right.restore(slope)

    def _pick(self, kept: Any, pick: Pick, batch: Array, down: Array, across: Array) -> Array:
        options = self._matrices.candidates(batch, down)
        logs = np.where(options < 0, -np.inf, kept[batch[:, None], options, across[:, None], 0])
        chosen: Array = options[np.arange(len(options)), pick(logs)]
        return chosen


class CoverSum:
    """Applies a cover once for each configuration of the variables that are held fixed around it."""

    def __init__(
        self,
        result: int,
        operands: tuple[int, ...],
        axes: list[Axes],
        kept: frozenset[int],
        sizes: Sequence[int],
        cover: Cover,
    ) -> None:
        self.result, self.operands, self._sizes, self._cover = result, operands, sizes, cover
        self.options = cover.cells
        self._held = tuple(sorted(kept - {cover.outcome}))
        self._shape = [sizes[variable] for variable in self._held]
        self._messages: dict[int, tuple[int, Layout, list[int]]] = {}
        for node in operands:
            (parent,) = set(axes[node]) - kept
            held = tuple(each for each in self._held if each in axes[node])
            layout = Layout(axes[node], ((parent,), held, ()), sizes)
            shape = [sizes[each] if each in axes[node] else 1 for each in self._held]
            self._messages[parent] = node, layout, [sizes[parent], *shape, -1]
        axes[result] = (cover.outcome, *self._held)

    def forward(self, values: Nodes, arithmetic: Arithmetic) -> Any:
        messages = []
        for parent in self._cover.parents:
            if parent in self._messages:
                node, layout, shape = self._messages[parent]
                messages.append(arithmetic.to_logs(layout.arrange(values[node])).reshape(shape))
            else:
                shape = [self._sizes[parent] if each == parent else 1 for each in self._held]
                messages.append(np.log(np.eye(self._sizes[parent])).reshape(self._sizes[parent], *shape, 1))
        rows = max(message.shape[-1] for message in messages)
        spread = [np.broadcast_to(each, (len(each), *self._shape, rows)).reshape(len(each), -1) for each in messages]
        logs, notes = self._cover.cpd.apply(spread, LARGEST if arithmetic is LARGEST else LOGS)
        values[self.result] = arithmetic.from_logs(logs)
        return messages, notes

    def backward(self, kept: Any, slopes: Nodes, wanted: Sequence[bool], arithmetic: Arithmetic) -> None:
        messages, notes = kept
        log_slopes = arithmetic.to_logs(slopes[self.result]).reshape(self._sizes[self._cover.outcome], -1)
        posteriors = self._cover.cpd.posteriors(notes, log_slopes)
        for parent, message, posterior in zip(self._cover.parents, messages, posteriors, strict=True):
            if parent in self._messages:
                node, layout, shape = self._messages[parent]
                absent = tuple(axis for axis, size in enumerate(shape) if size == 1)
                logs = np.log(posterior.reshape(len(message), *self._shape, -1).sum(absent, keepdims=True))
                own = np.where(message > -np.inf, logs - message, -np.inf)
                slopes[node] = layout.restore(arithmetic.from_logs(own))

    def choose(self, kept: Any, codes: Codes, count: int, pick: Pick) -> None:
        cases = flat_codes(codes, self._held, self._sizes, count)
        chosen = self._cover.cpd.choose(kept[1], cases, codes[self._cover.outcome], pick)
        codes.update(zip(self._cover.parents, chosen, strict=True))
