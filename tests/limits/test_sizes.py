import gzip
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from bnlang.data import unpacking
from tests.support import codes, diagnostics, run


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "coin.bn").write_text("variable A : bool\n")
    return tmp_path / "coin.bn"


@pytest.fixture
def known(tmp_path):
    (tmp_path / "known.bn").write_text("variable A : bool\nA ~ uniform\n")
    return tmp_path / "known.bn"


def test_gzipped_data_may_not_expand_without_bound(spec, tmp_path, monkeypatch):
    data = tmp_path / "rows.csv.gz"
    data.write_bytes(gzip.compress(b"A\n" + b"true\n" * 100_000))
    assert run("fit", spec, "--data", data).status == 0
    monkeypatch.setattr(unpacking, "ALWAYS_UNPACKED_BYTES", 1000)
    assert "error[too-large]" in run("fit", spec, "--data", data).err


def test_a_workbook_may_not_expand_without_bound(spec, tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "ALWAYS_UNPACKED_BYTES", 1000)
    with ZipFile(tmp_path / "rows.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 1_000_000)
    assert "error[too-large]" in run("fit", spec, "--data", tmp_path / "rows.xlsx").err


def test_states_are_counted_over_all_variables():
    assert codes("variable X[1..4000] : {s[1..4000]}") == ["too-large"]


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused_at_the_first_bracket_too_many(depth):
    [fault] = diagnostics("A ~ " + "(" * depth + "1" + ")" * depth)
    assert (fault.code, fault.column) == ("too-large", 105)


def test_rows_that_cannot_fit_on_the_disk_are_refused(known, tmp_path):
    assert "cannot fit" in run("sample", known, "-n", "1e18", "-o", tmp_path / "rows.csv").err
    assert list(tmp_path.iterdir()) == [known]


def test_samples_are_limited(known):
    assert "error[too-large]" in run("query", known, "--method", "sample", "--samples", "1e15").err


def test_compressed_samples_read_back(spec, known, tmp_path):
    assert run("sample", known, "-n", 20, "-o", tmp_path / "rows.csv.gz").status == 0
    assert run("fit", spec, "--data", tmp_path / "rows.csv.gz").status == 0
