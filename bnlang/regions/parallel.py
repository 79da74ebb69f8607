"""Runs NumPy work, which releases the interpreter lock, on several cores."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from contextvars import copy_context
from functools import partial
from threading import Event
lazy from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from bnlang.diagnostics.progress import cancellation
from bnlang.regions.rows import reuse_temporaries

_MOST_THREADS = 8
_BYTES_OF_TEMPORARIES = 1 << 24


def in_parallel[T, U](work: Callable[[T], U], items: Sequence[T], is_worth_it: bool = True) -> list[U]:
    reuse_temporaries(_BYTES_OF_TEMPORARIES)
    threads = min(len(items), os.process_cpu_count() or 1, _MOST_THREADS)
    if threads < 2 or not is_worth_it:
        return [work(item) for item in items]
    cancelled = Event()
    with ThreadPoolExecutor(threads, initializer=cancellation.set, initargs=(cancelled,)) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            for future in futures:
                # Once Polars has its own signal handler, Ctrl-C no longer ends a wait that has no timeout.
                while not future.done():
                    wait([each for each in futures if not each.done()], 0.1, FIRST_EXCEPTION)
                future.result()
            return [future.result() for future in futures]
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def one_ahead[T](items: Generator[T]) -> Iterator[T]:
    """The items, each made on another thread while the one before is in use. None of them may be None."""
    # The context holds the display of progress.
    advance = partial(copy_context().run, lambda: next(items, None))
    with closing(items), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(advance)
        while (item := coming.result()) is not None:
            coming = pool.submit(advance)
            yield item
