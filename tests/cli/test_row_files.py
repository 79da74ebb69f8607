import polars as pl
import pytest
from openpyxl import Workbook

from tests.support import run

SPEC = "input X : bool; variable Y : bool; Y | X ~ exactly(X)"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.bn").write_text(SPEC)


def test_inputs_come_from_the_named_sheet():
    book = Workbook()
    for title, value in (("first", "false"), ("second", "true")):
        sheet = book.create_sheet(title)
        sheet.append(["X"])
        sheet.append([value])
    book.save("in.xlsx")
    assert run("sample", "a.bn", "--inputs", "in.xlsx", "--sheet", "second").out == "X,Y\ntrue,true\n"


def test_text_is_not_written_under_the_name_of_a_workbook(tmp_path):
    result = run("sample", "a.bn", "-n", 1, "--do", "X=true", "-o", "rows.xlsx")
    assert (result.status, (tmp_path / "rows.xlsx").exists()) == (2, False)


@pytest.mark.parametrize(
    ("data", "output", "status"),
    [
        ("rows", "rows/new.parquet", 2),
        ("rows/*.parquet", "rows/new.parquet", 2),
        ("rows/**/*.parquet", "rows/new.parquet", 2),
        ("rows/part*.parquet", "rows/new.parquet", 0),
        ("rows", "rows/new.csv", 0),
        ("rows", "new.parquet", 0),
    ],
)
def test_an_output_does_not_join_the_data(tmp_path, data, output, status):
    (tmp_path / "rows").mkdir()
    pl.DataFrame({"X": [True]}).write_parquet("rows/part.parquet")
    assert run("predict", "a.bn", "Y", "--data", data, "-o", output).status == status
    assert (tmp_path / output).exists() == (status == 0)


def test_carriage_returns_end_rows_even_if_a_cell_holds_a_line_feed(tmp_path):
    (tmp_path / "mac.csv").write_bytes(b'X,note\rtrue,"one\ntwo"\rfalse,ok\r')
    assert run("sample", "a.bn", "--inputs", "mac.csv").out == "X,Y\ntrue,true\nfalse,false\n"
