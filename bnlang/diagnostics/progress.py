"""Lets long work say how far it has come. Nothing is shown unless a shell installs a display."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event

Advance = Callable[[float], None]
Display = Callable[[str, float], AbstractContextManager[Advance]]

display: ContextVar[Display | None] = ContextVar("display", default=None)
cancellation: ContextVar[Event | None] = ContextVar("cancellation", default=None)
"""Ctrl-C reaches the main thread only. Work on another thread stops at its next step once this event is set."""


@contextmanager
def task(description: str, total: float) -> Iterator[Advance]:
    shown = display.get()
    with shown(description, total) if shown else nullcontext(None) as show:

        def advance(amount: float) -> None:
            if (cancelled := cancellation.get()) and cancelled.is_set():
                raise KeyboardInterrupt
            if show:
                show(amount)

        yield advance


def tracked[T](items: Sequence[T], description: str) -> Iterator[T]:
    with task(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
