"""Helpers that test modules share."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import NamedTuple

import pytest

import bnlang
from bnlang.cli.main import main

ROOT = Path(__file__).parent.parent
SPECS = ROOT / "specs"
CORPUS = ROOT.parent / "shared" / "corpus"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of public networks and data is absent")


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments):
    """Run the command in this process."""
    out, err = (TextIOWrapper(BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Run(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def model_of(text):
    return bnlang.loads(text).model()


def diagnostics(text):
    """The errors and warnings of a spec."""
    try:
        return bnlang.loads(text).warnings
    except bnlang.Error as error:
        return error.diagnostics


def codes(text):
    return [diagnostic.code for diagnostic in diagnostics(text) if diagnostic.severity == "error"]


def fault_of(work, *arguments, **options):
    """The first diagnostic that a call raises."""
    with pytest.raises(bnlang.Error) as caught:
        work(*arguments, **options)
    return caught.value.diagnostics[0]
