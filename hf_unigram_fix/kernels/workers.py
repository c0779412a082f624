"""The threads that drive kernels over slices."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import Self, TypeVar

import numpy as np

from .arrays import Ints

T = TypeVar("T")
R = TypeVar("R")
_SPARE = 4  # So many items wait for each thread that has no stream to read.


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def slices(offsets: Ints, work: int) -> list[tuple[int, int]]:
    """Cut items with cumulative sizes `offsets` into ranges of about `work` each.

    >>> slices(np.array([0, 4, 5, 6, 12]), 5)
    [(0, 2), (2, 4)]
    """
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], work)).tolist()
    return list(pairwise(sorted({0, *cuts, len(offsets) - 1})))


class Workers:
    """Threads that take small tasks from one queue.

    The calling thread is one of them, so it sees Ctrl-C between any two tasks.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or usable_cores()
        self.stopping = threading.Event()  # Set when a task fails. A long task should check it.
        self._pool = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        self._pool.shutdown()

    def share(self, work: Callable[[Iterator[T]], R], tasks: Sequence[T]) -> list[R]:
        """Call `work` once in each thread, with that thread's share of the tasks."""
        queue, lock = iter(tasks), threading.Lock()

        def take() -> Iterator[T]:
            while not self.stopping.is_set():
                with lock:
                    try:
                        task = next(queue)
                    except StopIteration:
                        return
                yield task

        def run() -> R:
            try:
                return work(take())
            except BaseException:
                self.stopping.set()
                raise

        others = [self._pool.submit(run) for _ in range(min(self.threads, len(tasks)) - 1)]
        return [run(), *(other.result() for other in others)]

    def spread(
        self,
        work: Callable[[Iterator[T]], object],
        streams: Sequence[Iterable[T]],
        blocking: Sequence[Iterable[T]] = (),
    ) -> None:
        """Call `work` once in each thread, with that thread's share of the items of all streams.

        One thread reads a stream, and a thread that finds none left is handed items by those
        that still read. The `blocking` streams go to the calling thread, which Ctrl-C wakes.

        >>> totals = []
        >>> with Workers(2) as workers:
        ...     workers.spread(lambda mine: totals.append(sum(mine)), [range(101)])
        >>> sum(totals)
        5050
        """
        unread, spare, change = deque(streams), deque[T](), threading.Condition()
        idle = 0

        def next_stream() -> Iterable[T] | None:
            with change:
                return unread.popleft() if unread else None

        def items(first: Sequence[Iterable[T]]) -> Iterator[T]:
            nonlocal idle
            for item in chain.from_iterable(chain(first, iter(next_stream, None))):
                if self.stopping.is_set():
                    return
                if len(spare) < _SPARE * idle:
                    with change:
                        spare.append(item)
                        change.notify()
                else:
                    yield item
            with change:
                idle += 1
                change.notify_all()
            while True:
                with change:
                    change.wait_for(lambda: spare or idle == self.threads or self.stopping.is_set())
                    if not spare or self.stopping.is_set():
                        return
                    item = spare.popleft()
                yield item

        @contextmanager
        def stopping_all() -> Iterator[None]:
            try:
                yield
            except BaseException:
                with change:
                    self.stopping.set()
                    change.notify_all()
                raise

        with stopping_all():
            run = stopping_all()(work)
            others = [self._pool.submit(run, items(())) for _ in range(self.threads - 1)]
            work(items(blocking))
            for other in others:
                other.result()

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
        """`function` of each task, in the order of the tasks."""
        shares = self.share(
            lambda mine: [(index, function(task)) for index, task in mine], list(enumerate(tasks))
        )
        done = dict(pair for share in shares for pair in share)
        return [done[index] for index in range(len(done))]

    def stream(self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """As `map`, but lazily. Only the calling thread takes from `tasks`, and only a few ahead.

        >>> with Workers(2) as workers:
        ...     list(workers.stream(abs, range(-3, 2)))
        [3, 2, 1, 0, 1]
        """
        running = deque[Future[R]]()
        for task in tasks:
            running.append(self._pool.submit(function, task))
            if len(running) > 2 * (self.threads - 1):
                yield running.popleft().result()
        yield from (one.result() for one in running)
