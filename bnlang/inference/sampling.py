"""Forward sampling, and the log probability of complete rows, in blocks that fit the cache."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from bnlang.data.dataset import Dataset
from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.progress import task
from bnlang.diagnostics.wording import listing
from bnlang.model.network import Network
from bnlang.regions.parallel import in_parallel
from bnlang.regions.rows import Floats, Rows

_ROWS_A_BLOCK = 1 << 16
_CELLS_A_BATCH = 1 << 25


def sample_batches(
    network: Network, inputs: Dataset | int, seed: int | None, fixed: Mapping[str, float]
) -> Iterator[list[Rows]]:
    """A row for each row of inputs, or so many rows, a few blocks at a time.

    Each block has its own stream, so a seed gives the same rows on any machine.
    """
    unset = [variable.name for variable in network.unset_inputs(fixed)]
    if unset and isinstance(inputs, int):
        help = f"set each with `--do {unset[0]}=...`, or take them from a file with `--inputs`"
        raise Error(Diagnostic("no-data", f"inputs have no distribution to sample from: {listing(unset)}", help=help))
    entropy = np.random.SeedSequence(seed).entropy

    def draw(numbered: tuple[int, Rows]) -> Rows:
        index, rows = numbered
        stream = np.random.SeedSequence(entropy, spawn_key=(index * _ROWS_A_BLOCK,))
        return network.complete(rows, fixed, np.random.default_rng(stream))

    if isinstance(inputs, int):
        starts = range(0, max(inputs, 1), _ROWS_A_BLOCK)
        blocks = enumerate(Rows({}, min(_ROWS_A_BLOCK, inputs - start)) for start in starts)
    else:
        # The reader shows its own progress.
        starts, blocks = range(0), enumerate(inputs.blocks(_ROWS_A_BLOCK))
    together = max(2, _CELLS_A_BATCH // (_ROWS_A_BLOCK * len(network.variables)) // 2 * 2)
    with task("Sampling", len(starts)) as advance:
        while some := list(islice(blocks, together)):
            yield in_parallel(draw, some)
            advance(together)


def log_probabilities(network: Network, rows: Rows) -> Floats:
    return np.concatenate([np.zeros(0), *in_parallel(network.score, rows.blocks(_ROWS_A_BLOCK))])
