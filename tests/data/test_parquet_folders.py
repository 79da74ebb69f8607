import subprocess
import sys
from hashlib import sha256

import polars as pl
import pytest

import bnlang
from tests.support import fault_of, run

TEXT = "variable A, B : {no, yes}\nB | A\n"
FRAME = pl.DataFrame({"A": ["no", "yes", "yes", "no", "yes"], "B": ["no", "no", "yes", "yes", "yes"]})


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "rows [1]"
    (folder / "_temporary").mkdir(parents=True)
    FRAME.head(0).write_parquet(folder / "part.1.parquet")
    FRAME.head(2).write_parquet(folder / "part.2.parquet")
    FRAME.tail(3).select(pl.col("B") == "yes", "A", unused=1.5).write_parquet(folder / "part.10.parquet")
    FRAME.write_parquet(folder / "_temporary" / "draft.parquet")
    (folder / "notes.txt").write_text("not data")
    return folder


def fault_in(data):
    return fault_of(bnlang.loads(TEXT).read, data)


@pytest.mark.parametrize("pattern", ["", "/*.parquet", "/**/part**.parquet"])
def test_the_files_are_one_table(folder, pattern):
    spec = bnlang.loads(f'{TEXT}data "{folder.name}{pattern}"', folder=folder.parent)
    assert spec.model().log_evidence() == spec.model().log_evidence(FRAME)
    assert spec.read(f"{folder}{pattern}").whole().rows["B"].tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("data", [".", "*.parquet"])
def test_a_first_spec_is_named_after_the_folder(tmp_path, data):
    FRAME.write_parquet(tmp_path / "0.parquet")
    subprocess.run([sys.executable, "-m", "bnlang", "init", data], cwd=tmp_path, check=True, capture_output=True)
    assert bnlang.load(tmp_path / f"{tmp_path.name}.bn").read().whole().rows.size == FRAME.height


def test_the_report_hashes_the_files_and_notices_a_change(folder):
    names = [f"part.{number}.parquet" for number in (1, 2, 10)]
    listing = "".join(f"{sha256((folder / name).read_bytes()).hexdigest()}  {name}\n" for name in names)
    comparison = bnlang.compare(bnlang.loads(TEXT), folder)
    assert comparison.to_json(details=True)["run"]["data_sha256"] == sha256(listing.encode()).hexdigest()
    FRAME.write_parquet(folder / "part.2.parquet")
    assert "part.2.parquet has changed" in fault_of(comparison.to_json, details=True).message


@pytest.mark.parametrize("pattern", ["", "/*.parquet"])
def test_an_output_never_replaces_one_of_the_files(folder, pattern):
    (spec := folder.parent / "spec.bn").write_text(f'{TEXT}data "{folder.name}{pattern}"')
    assert run("sample", spec, "-n", 1, "-o", folder / "part.2.parquet").status == 2
    assert pl.read_parquet(folder / "part.2.parquet", glob=False).equals(FRAME.head(2))


def test_folder_names_give_columns(tmp_path):
    for name, values in {"no": ["no"], "yes": ["no", "yes"], "__HIVE_DEFAULT_PARTITION__": ["yes"]}.items():
        (tmp_path / f"A={name}").mkdir()
        pl.DataFrame({"B": values}).write_parquet(tmp_path / f"A={name}" / "0.parquet")
    assert bnlang.loads(TEXT).read(tmp_path).whole().rows["A"].tolist() == [2, 0, 1, 1]


def test_a_row_is_named_by_its_file(folder):
    assert str(bnlang.loads(TEXT).read(folder).whole().locate(3)) == f"row 2 of {folder / 'part.10.parquet'}"


@pytest.mark.parametrize(
    ("frame", "words"),
    [({"A": ["no", "no"], "B": ["no", "maybe"]}, "row 2, column B"), ({"A": ["no"]}, "no column B"), (None, "sound")],
)
def test_a_fault_names_its_file(folder, frame, words):
    file = folder / "part.3.parquet"
    if frame:
        pl.DataFrame(frame).write_parquet(file)
    else:
        file.write_text("not a Parquet file")
    fault = fault_in(folder)
    assert fault.file == str(file)
    assert words in fault.message


@pytest.mark.parametrize("pattern", ["", "*.parquet", "absent/*.pq"])
def test_no_files(tmp_path, pattern):
    assert "no Parquet files" in fault_in(tmp_path / pattern).message
