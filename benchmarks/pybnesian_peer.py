"""Times PyBNesian, which has no build for our Python and so runs as a process of its own.

Usage: python -m benchmarks.pybnesian_peer SCORE ROWS.arrow EDGES.json. Prints the seconds and the log evidence.
"""

import json
import sys
from pathlib import Path

from benchmarks.harness import best_of


def main(score: str, rows: str, edges: str) -> None:
    import pandas as pd
    import pybnesian

    table, arcs = pd.read_feather(rows), list(map(tuple, json.loads(Path(edges).read_bytes())))
    if score == "bge":
        network = pybnesian.GaussianNetwork(list(table), arcs)
        # Making the score computes the covariances, so it is part of the work.
        print(*best_of(lambda: pybnesian.BGe(table).score(network)))
        return
    # PyBNesian reads only categories that Arrow holds as plain strings.
    plain = {name: table[name].cat.set_categories(table[name].cat.categories.astype(object)) for name in table}
    network, bde = pybnesian.DiscreteBN(list(table), arcs), pybnesian.BDe(table.assign(**plain), 1)
    print(*best_of(lambda: bde.score(network)))


if __name__ == "__main__":
    main(*sys.argv[1:])
