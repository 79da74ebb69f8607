"""Progress bars on a terminal, for work that has taken long enough to need one."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from bnlang.diagnostics.progress import Advance, display
from bnlang.diagnostics.wording import printable

_PATIENCE_SECONDS = 0.5


@contextmanager
def progress_bars() -> Iterator[None]:
    token = display.set(_Bars().task if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        display.reset(token)


class _Bars:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._progress: Progress | None = None

    def _shown(self, stack: ExitStack) -> Progress:
        """The live display. It closes with the task that opened it, so that nothing is printed under a bar."""
        if self._progress is None:
            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
                TimeRemainingColumn(),
            )
            bars = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._progress = stack.enter_context(bars)
            stack.callback(setattr, self, "_progress", None)
        return self._progress

    @contextmanager
    def task(self, description: str, total: float) -> Iterator[Advance]:
        done = 0.0
        bar: tuple[Progress, TaskID] | None = None

        def advance(amount: float) -> None:
            nonlocal done, bar
            done += amount
            if bar is None and done < total and time.monotonic() - self._start > _PATIENCE_SECONDS:
                progress = self._shown(stack)
                bar = progress, progress.add_task(printable(description), total=total)
                stack.callback(progress.remove_task, bar[1])
            if bar:
                bar[0].update(bar[1], completed=done)

        with ExitStack() as stack:
            yield advance
