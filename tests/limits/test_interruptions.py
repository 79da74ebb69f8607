import os
import signal
import subprocess
import sys
import time
from functools import partial
from threading import Event

import pytest

from bnlang.cli.main import main
from bnlang.diagnostics.progress import task
from bnlang.regions.parallel import in_parallel
from tests.support import SPECS


def test_a_failure_stops_the_other_threads(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    started, finished = Event(), []
    with task("Waiting", 1) as advance:

        def work(item):
            if item == 0:
                started.wait()
                raise KeyboardInterrupt
            started.set()
            for _ in range(1000):
                advance(0)
                time.sleep(0.01)
            finished.append(item)

        with pytest.raises(KeyboardInterrupt):
            in_parallel(work, [0, 1])
    assert not finished


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_terminated_command_leaves_no_partial_file(tmp_path):
    arguments = ["sample", SPECS / "gates.bn", "-n", "1e8", "-o", tmp_path / "rows.parquet"]
    with subprocess.Popen([sys.executable, "-m", "bnlang", *arguments], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.01)
        process.terminate()
        assert process.communicate()[1] == b""
    assert process.returncode == 128 + signal.SIGTERM
    assert not any(tmp_path.iterdir())


def test_standard_output_may_be_closed(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["explain"]) == 0
    sys.stdout.close()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_a_wait_for_standard_input():
    command = [sys.executable, "-m", "bnlang", "compare", SPECS / "college_plans.bn", "--data", "-"]
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal
    ) as process:
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(b"\n" * 300_000)
        process.stdin.flush()
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 128 + signal.SIGINT
        assert process.stderr.read() == b""
