"""Exact inference beside pyAgrum and compiled-knowledge."""

import gc
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

import bnlang
from benchmarks.harness import Line, agree, best_of, networks, output_of, peer_python, unzipped

ROWS_A_BATCH = 20_000
ROWS_FOR_THE_PEER = 300
CASES = 8


def with_mean(lines: Iterable[Line], work: str, goal: float) -> Iterator[Line]:
    """The lines, and the geometric mean of those that have a goal."""
    counted = []
    for line in lines:
        counted += [line] if line.goal else []
        yield line
    if counted:
        ours, theirs = (
            geometric_mean(each) for each in zip(*((c.seconds, c.peer_seconds) for c in counted), strict=True)
        )
        yield Line(f"{work}, geometric mean", ours, counted[0].peer, theirs, goal)


def circuit_marginals(model: bnlang.Model, frame: pl.DataFrame) -> tuple[float, float, np.ndarray]:
    """The peer's seconds a row in two ways, not counting its compilation, and its answers."""
    python = peer_python()
    sizes = {name: variable.size for name, variable in model.variables.items()}
    tables = [
        ([each.name for each in (cpd.child, *cpd.parents)], np.moveaxis(cpd.table(), -1, 0).ravel().tolist())
        for cpd in model.cpds.values()
    ]
    rows = [[v.codes.get(row[name], v.size) for name, v in model.variables.items()] for row in frame.to_dicts()]
    with TemporaryDirectory() as folder:
        job, answers = Path(folder) / "job", Path(folder) / "answers"
        job.write_text(json.dumps([sizes, tables, rows]))
        public, bare = output_of([python, Path(__file__).with_name("circuit_peer.py"), job, answers]).split()
        return float(public), float(bare), np.fromfile(answers).reshape(frame.height, -1)


def batch(name: str, path: Path) -> Iterator[Line]:
    """Each cell is missing with probability 1/2. Neither side's planning or compiling counts towards the goal."""
    spec, chance = bnlang.load(path), np.random.default_rng(0)
    model = spec.model()
    columns = model.sample(ROWS_A_BATCH, seed=0).get_columns()
    frame = pl.DataFrame([each.scatter(np.flatnonzero(chance.random(len(each)) < 0.5), None) for each in columns])
    peer_seconds, bare_seconds, theirs = circuit_marginals(model, frame.head(ROWS_FOR_THE_PEER))
    data = spec.read(frame)
    first, _ = best_of(lambda: model.predict(data), repeats=1)
    seconds, ours = best_of(lambda: model.predict(data), repeats=3)
    agree(np.abs(ours.select(pl.col(pl.Float64)).head(len(theirs)).to_numpy() - theirs).max(), 0, "compiled-knowledge")
    work = f"all marginals, {ROWS_A_BATCH:,} rows, {name}"
    yield Line(work, seconds, "compiled-knowledge", peer_seconds * ROWS_A_BATCH, 2)
    yield Line(work, seconds, "its bare circuit", bare_seconds * ROWS_A_BATCH)
    yield Line(f"{work}, with our planning", first, "compiled-knowledge", peer_seconds * ROWS_A_BATCH)


def batches() -> Iterator[Line]:
    found = networks(["alarm", "hepar2", "hailfinder", "pathfinder", "win95pts", "child", "insurance", "water"])
    return with_mean((line for each in found for line in batch(*each)), f"all marginals, {ROWS_A_BATCH:,} rows", 5)


def agrum_marginals(engine: Any, findings: dict[str, str], names: Iterable[str]) -> list[Any]:
    engine.setEvidence(findings)
    engine.makeInference()
    return [engine.posterior(name).toarray() for name in names]


def one_case(name: str, path: Path) -> Iterator[Line]:
    """Each case observes a new tenth of the variables. Both sides keep what they can from earlier cases."""
    import pyagrum

    model, chance = bnlang.load(path).model(), np.random.default_rng(0)
    with unzipped(path) as plain:
        network = pyagrum.loadBN(str(plain))
    names = list(model.variables)
    cases = [
        {each: row[each] for each in chance.choice(names, max(1, len(names) // 10), replace=False).tolist()}
        for row in model.sample(2 + CASES, seed=0).to_dicts()
    ]
    kept = pyagrum.LazyPropagation(network)

    def timed(work: Callable[[dict[str, str]], Any]) -> tuple[float, float, list[Any]]:
        """The seconds for the first case, their mean from the third on, and the answers."""
        gc.collect()  # Otherwise one case may pay for freeing the previous network.
        seconds, answers = zip(*(best_of(partial(work, case), repeats=1) for case in cases), strict=True)
        return seconds[0], float(np.mean(seconds[2:])), list(answers)

    first, seconds, ours = timed(lambda case: model.query(given=case))
    peer_first, anew, theirs = timed(lambda case: agrum_marginals(pyagrum.LazyPropagation(network), case, names))
    _, again, _ = timed(lambda case: agrum_marginals(kept, case, names))
    for answer, posteriors in zip(ours, theirs, strict=True):
        for each, posterior in zip(names, posteriors, strict=True):
            # pyAgrum does not rescale the file's rows, which sum to 1 only roughly.
            agree(np.abs(posterior - list(answer[each].values())).max(), 0, "pyAgrum", 1e-5)
    yield Line(f"all marginals, one case, {name}", seconds, "pyAgrum", min(anew, again), 2)
    yield Line(f"all marginals, the first case after loading, {name}", first, "pyAgrum", peer_first)


def single_cases() -> Iterator[Line]:
    bnlang.loads("variable X : bool; X ~ uniform").model().query()
    found = networks(["alarm", "andes", "pigs", "munin", "barley", "hepar2", "pathfinder", "win95pts"])
    return with_mean((line for each in found for line in one_case(*each)), "all marginals, one case", 3)


def noisy_or() -> Iterator[Line]:
    """The posterior of one cause given the effect, from a model that is loaded but has never been asked."""
    import pyagrum

    def ours(causes: int) -> tuple[float, float]:
        text = f"""variable X[1..{causes}], Y : bool; X[1..{causes}] ~ bernoulli(0.01)
            Y | X[1..{causes}] ~ noisy_or(X[1..{causes}]: 0.5)"""
        models = [bnlang.loads(text).model() for _ in range(3)]
        return best_of(lambda: models.pop().query("X1", given={"Y": True})["X1"]["true"], repeats=3)

    network = pyagrum.BayesNet()
    effect = network.addNoisyOR(pyagrum.LabelizedVariable("Y", "", 2), 0)
    for index in range(1, 21):
        cause = network.add(pyagrum.LabelizedVariable(f"X{index}", "", 2))
        network.cpt(cause).fillWith([0.99, 0.01])
        network.addWeightedArc(cause, effect, 0.5)
    peer_seconds, (theirs,) = best_of(lambda: agrum_marginals(pyagrum.LazyPropagation(network), {"Y": "1"}, ["X1"]), 2)
    agree(ours(20)[1], theirs[1], "pyAgrum")
    seconds = ours(1000)[0]
    yield Line("noisy-OR posterior, 1,000 parents", seconds, "pyAgrum at 20 parents", peer_seconds, 1)
    yield Line("noisy-OR posterior, 10,000 parents", ours(10_000)[0], "ten times ours at 1,000", 10 * seconds)


ROWS = {"predict": batches, "query": single_cases, "noisy-or": noisy_or}
