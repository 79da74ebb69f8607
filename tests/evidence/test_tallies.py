from collections import Counter

import numpy as np
import polars as pl
import pytest

import bnlang
from bnlang.evidence.tallies import Tally, tallies
from bnlang.regions.rows import Rows


def random_cpds(generator):
    sizes = generator.choice([1, 2, 2, 3, 5, 17, 300], 12)
    lines = []
    for index, size in enumerate(sizes):
        parents = ", ".join(f"V{each}" for each in generator.permutation(index)[: generator.integers(4)])
        lines += [f"variable V{index} : {{{', '.join(f's{state}' for state in range(size))}}}"]
        lines += [f"V{index} | {parents}"] * bool(parents)
    return list(bnlang.loads("\n".join(lines)).model().cpds.values())


def counted(rows, variables):
    counts = Counter()
    for *codes, cases in zip(*(rows[each.name].tolist() for each in variables), rows.cases.tolist(), strict=True):
        counts[tuple(codes)] += cases
    return counts


@pytest.mark.parametrize("batch_size", [5_000, 1 << 23])
@pytest.mark.parametrize("seed", range(6))
def test_tallies_agree_with_counting_row_by_row(seed, batch_size, monkeypatch):
    monkeypatch.setattr("bnlang.evidence.tallies._ROWS_WORTH_A_SPARSE_ROW", 1000)
    monkeypatch.setattr("bnlang.evidence.tallies._ROWS_A_BLOCK", 17_000)
    generator, size = np.random.default_rng(seed), 17_500
    cpds = random_cpds(generator)
    columns = {cpd.child.name: generator.integers(cpd.child.size, size=size).astype(cpd.child.dtype) for cpd in cpds}
    rows = Rows(columns, size, generator.integers(1, 10**9, size).astype(float) if seed % 2 else None)
    found = tallies(cpds, batch_size)
    assert len(found) < sum(len(tally.counts) for tally in found)
    for tally in found:
        tally.add(rows)
        for cpd in tally.counts:
            assert counted(tally.rows(cpd), cpd.family) == counted(rows, cpd.family)


@pytest.mark.parametrize("may_load_scipy", [False, True])
def test_one_cell_can_hold_every_row(may_load_scipy):
    (cpd,) = bnlang.loads("variable A : bool").model().cpds.values()
    tally = Tally([cpd], may_load_scipy)
    tally.add(Rows({"A": np.ones(2_500_000, np.uint8)}, 2_500_000))
    assert counted(tally.rows(cpd), cpd.family) == {(1,): 2_500_000}


FORMS = """
variable A : {a, b, c}; variable B, Same, Turned, Tree, Unread, Twin1, Twin2 : bool
variable Partly : {a, b, c}; variable Lone : {only}
A ~ [0.5, 0.5, 0]; B | A ~ bernoulli(0.3) worth 1 per A; Same | A, B, Lone ~ bernoulli(0.2) worth 1 per A, B, Lone
Turned | A, B ~ bernoulli(0.6) worth 1 per B, A
Tree | A, B ~ rules { A = a -> bernoulli(0.9) worth 1 per B; otherwise -> bernoulli(0.2) }
Unread | A, B ~ bernoulli(0.7) worth 1 per B
Twin1, Twin2 | B ~ bernoulli(0.4) worth 1 per B as twins
Partly | B ~ [0.5, 0.5, 0] worth 1 per B
"""
IRREGULARITIES = {
    "none": {},
    "counts": {"n": pl.int_range(pl.len()) % 4},
    "missing values": {"Same": pl.when(pl.int_range(pl.len()) % 7 > 0).then("Same")},
    "interventions": {"by": pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.lit("B+Twin1")).otherwise(pl.lit(""))},
    "no regular row": {"by": pl.lit("B")},
}


@pytest.mark.parametrize("irregularity", IRREGULARITIES)
def test_tallies_change_neither_evidence_nor_fit(irregularity, monkeypatch):
    drawn = bnlang.loads(FORMS).model().sample(5000, seed=0)
    frame = drawn.with_columns(n=1, by=pl.lit("")).with_columns(**IRREGULARITIES[irregularity])
    options = "intervened: by" + ", count: n" * (irregularity == "counts")
    written = bnlang.loads(f'{FORMS}data "unused.csv" ({options})\nprior {{ all ~ bds(3) }}').model()

    def results():
        return [(model.log_evidence(frame), model.fit(frame).estimates) for model in (written, written.unknown())]

    tallied = results()
    monkeypatch.setattr("bnlang.evidence.tallies._ROWS_WORTH_A_TALLY", 1 << 30)
    for (evidence, estimates), (wanted, wanted_estimates) in zip(tallied, results(), strict=True):
        assert (evidence, estimates) == (pytest.approx(wanted, rel=1e-13), wanted_estimates)
