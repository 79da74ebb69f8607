import os
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

from bnlang.cli.main import main
from bnlang.diagnostics import Error, files
from tests.support import SPECS, run

COLLEGE = SPECS / "college_plans.bn"
COIN = "variable X, Y : bool\nX ~ bernoulli(0.3)\nY | X ~ exactly(X)\n"


@pytest.fixture
def coin(tmp_path):
    path = tmp_path / "coin.bn"
    path.write_text(COIN)
    return path


def process(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "bnlang", *map(str, arguments)], stderr=subprocess.PIPE, **options)


def test_check_reports_every_file_and_fault(coin, tmp_path):
    bad = tmp_path / "bad.bn"
    bad.write_text("variable A : bool\nA | B\nA ~ [0.5, 0.6]\n")
    result = run("check", coin, bad, tmp_path / "absent.bn", "--json")
    assert (result.status, result.json["ok"]) == (1, False)
    found = [
        (each["code"], Path(each["file"]).name, each["line"], each["column"]) for each in result.json["diagnostics"]
    ]
    assert found == [
        ("unknown-variable", "bad.bn", 2, 5),
        ("duplicate", "bad.bn", 3, 1),
        ("bad-sum", "bad.bn", 3, 5),
        ("file", "absent.bn", None, None),
    ]
    assert run("check", coin, "--json").json == {"ok": True, "diagnostics": []}


@pytest.mark.parametrize("command", [["compare"], ["fit"], ["show"], ["query"], ["sample", "-n", 1, "-o", os.devnull]])
def test_faulty_input_prints_what_check_prints(command, tmp_path):
    (tmp_path / "bad.bn").write_text("variable A : {a, a}\n")
    result = run(command[0], tmp_path / "bad.bn", *command[1:], "--json")
    assert (result.status, result.json) == (1, run("check", tmp_path / "bad.bn", "--json").json)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["compile"],
        ["compare"],
        ["compare", COLLEGE, "--prior", "other"],
        ["sample", COLLEGE, "-n", 5],
        ["sample", COLLEGE, "-n", -1],
    ],
)
def test_a_wrong_call_has_status_2(arguments):
    result = run(*arguments)
    assert (result.status, result.out) == (2, "")
    assert "error" in result.err


@pytest.mark.parametrize(
    "content", ["\ufeff" + COIN.replace("\n", "\r\n"), COIN.replace("\n", "\r"), COIN.replace(" ", "\u00a0")]
)
def test_specs_as_editors_save_them(content, coin):
    expected = run("show", coin).out
    coin.write_bytes(content.encode())
    assert run("show", coin).out == expected


def test_a_spec_that_is_not_utf8_says_where(coin):
    coin.write_bytes((COIN + "# café\n").encode("latin-1"))
    (fault,) = run("check", coin, "--json").json["diagnostics"]
    assert (fault["code"], fault["line"], fault["column"]) == ("file", 4, 6)


def test_sampling_is_seeded_and_follows_do(coin):
    first = run("sample", coin, "-n", 70_000, "--seed", 1).out
    assert (
        first
        == run("sample", coin, "-n", 70_000, "--seed", 1).out
        != run("sample", coin, "-n", 70_000, "--seed", 2).out
    )
    assert first.count("true,true") / 70_000 == pytest.approx(0.3, abs=0.01)
    assert set(run("sample", coin, "-n", 99, "--do", "Y=true").out.split()) == {"X,Y", "true,true", "false,true"}
    assert run("sample", coin, "-n", 1, "--do", "Y=ture").status == 1


def test_inputs_come_from_do_or_from_a_file(tmp_path):
    spec = tmp_path / "spec.bn"
    spec.write_text("input X : bool\nvariable Y : bool\nY | X ~ exactly(not X)\n")
    (tmp_path / "x.csv").write_text("X\ntrue\nfalse\n")
    assert run("sample", spec, "--inputs", tmp_path / "x.csv").out.split() == ["X,Y", "true,false", "false,true"]
    assert "--do X=" in run("sample", spec, "-n", 2).err


def test_an_output_never_replaces_the_spec_or_its_data(coin, tmp_path):
    data = tmp_path / "rows.csv"
    data.write_text("X,Y\ntrue,true\n")
    assert run("fit", coin, "--data", data, "-o", data).status == run("sample", coin, "-n", 1, "-o", coin).status == 2
    assert (coin.read_text(), data.read_text()) == (COIN, "X,Y\ntrue,true\n")


def test_two_outputs_may_not_share_a_file(tmp_path):
    result = run("compare", COLLEGE, "-o", tmp_path / "a.json", "--best", tmp_path / "a.json")
    assert (result.status, list(tmp_path.iterdir())) == (2, [])


def test_fit_renames_for_another_format(tmp_path):
    (spec := tmp_path / "spec.bn").write_text('variable "Well done" : bool\ncounts "Well done" { true -> 1 }')
    assert run("fit", spec, "-o", tmp_path / "a.net").status == 1
    assert run("fit", spec, "-o", tmp_path / "a.net", "--rename").status == 0
    assert "node Well_done" in (tmp_path / "a.net").read_text()


def test_predict_says_that_it_passed_over_empty_rows(coin, tmp_path):
    (tmp_path / "rows.csv").write_text("X,Y\ntrue,\n,\n?,\n")
    result = run("predict", coin, "--data", tmp_path / "rows.csv")
    assert (len(result.out.split()), "1 empty row." in result.err) == (3, True)


@pytest.mark.parametrize("command", [["fmt", "--diff"], ["sample", "-n", "2", "--seed", "1"]])
def test_standard_output_may_take_only_text(coin, command):
    coin.write_text(COIN.replace(" ~ ", "~"))
    with redirect_stdout(StringIO()) as out:
        main([*command, str(coin)])
    assert out.getvalue() == run(*command, coin).out != ""


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(28, "No space left"), Error), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_leaves_the_old_file(coin, failure, raised):
    def write():
        with files.writing(coin) as file:
            file.write(b"half")
            raise failure

    with pytest.raises(raised):
        write()
    assert (list(coin.parent.iterdir()), coin.read_text()) == ([coin], COIN)


def test_a_closed_pipe_leaves_no_traceback(coin):
    with process("sample", coin, "-n", 500_000, "--seed", 1, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"X,Y\n"
        running.stdout.close()
        assert (running.stderr.read(), running.wait()) == (b"", 141)


def test_names_cannot_drive_the_terminal(tmp_path):
    (tmp_path / "spec.bn").write_text('variable "\x1b[2J" : bool\nmodel "\x07" {}\ncounts "\x1b[2J" { true -> 1 }')
    for command in ("show", "compare", "fit"):
        result = run(command, tmp_path / "spec.bn")
        assert result.status == 0
        assert not {"\x1b", "\x07"} & set(result.out + result.err)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_long_work_shows_a_bar_on_a_terminal(coin, tmp_path):
    script = (
        "import sys; from bnlang.cli import main, progress; from bnlang.inference import sampling;"
        "progress._PATIENCE_SECONDS = sampling._CELLS_A_BATCH = 0; main.main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "sample", coin, "-n", "4e5", "-o", os.devnull]
    ours, theirs = os.openpty()
    subprocess.run(command, stderr=theirs, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"TERM": "xterm"})
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert b"Sampling" in shown
