"""The threads that drive kernels, which run in parallel because they release the GIL.

`Workers` offers four ways to divide work:

- `map` calls a function on each task of a list, and `stream` does so lazily.
- `in_each_thread` calls a function once in each thread, so that the function can keep buffers or
  sums from task to task. `spread` does so for items that must first be read from *sources*, such
  as files.

All four start their calls in other threads, and collect the results, through `_PoolCalls`.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Generic, Self, TypeVar

import numpy as np

from .arrays import Ints

Task = TypeVar("Task")
Result = TypeVar("Result")

_ITEMS_PER_IDLE_THREAD = 4  # In `spread`, so many items wait for each thread without a source.
_TASKS_AHEAD_PER_THREAD = 2  # `stream` runs so far ahead, for each thread but the calling one.


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def slices(offsets: Ints, work: int) -> list[tuple[int, int]]:
    """Cut items with cumulative sizes `offsets` into ranges whose size is about `work` each.

    >>> slices(np.array([0, 4, 5, 6, 12]), 5)
    [(0, 2), (2, 4)]
    """
    item_count = len(offsets) - 1
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], work)).tolist()
    edges = sorted({0, *cuts, item_count})
    return list(pairwise(edges))


class _PoolCalls(Generic[Task, Result]):
    """Calls of one function in a pool of threads, whose results are taken in the calls' order."""

    def __init__(self, pool: ThreadPoolExecutor, function: Callable[[Task], Result]) -> None:
        self._pool = pool
        self._function = function
        self._pending = deque[Future[Result]]()

    def start(self, task: Task) -> None:
        self._pending.append(self._pool.submit(self._function, task))

    def results(self, leave: int = 0) -> Iterator[Result]:
        """Wait for all calls but the latest `leave`. A call that failed raises its error here."""
        while len(self._pending) > leave:
            yield self._pending.popleft().result()


class _CommonSource(Generic[Task]):
    """A source from which several threads take items, one thread at a time."""

    def __init__(self, source: Iterable[Task]) -> None:
        self._items = iter(source)
        self._lock = threading.Lock()
        self.is_used_up = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Task:
        with self._lock:
            try:
                return next(self._items)
            except StopIteration:
                self.is_used_up = True
                raise


class _Handover(Generic[Task]):
    """Deals sources out to threads, and passes items on to the *idle* threads, which got none."""

    def __init__(
        self,
        sources: Sequence[Iterable[Task]],
        threads: int,
        stopping: threading.Event,
        changed: threading.Condition,
    ) -> None:
        self._sources = deque(map(_CommonSource, sources))
        self._threads = threads
        self._stopping = stopping
        self._changed = changed  # It guards changes to this object, and wakes the idle threads.
        self._waiting_items = deque[Task]()
        self._idle_threads = 0

    def items_for_thread(self, own_sources: Sequence[Iterable[Task]] = ()) -> Iterator[Task]:
        """The items that one thread works on: first from sources, then from the other threads."""
        for source in self._claim_sources(own_sources):
            for item in source:
                if self._stopping.is_set():
                    return
                if len(self._waiting_items) < _ITEMS_PER_IDLE_THREAD * self._idle_threads:
                    self._hand_over(item)
                else:
                    yield item

        with self._changed:
            self._idle_threads += 1
            self._changed.notify_all()
        while True:
            with self._changed:
                self._changed.wait_for(self._has_item_or_is_over)
                if not self._waiting_items or self._stopping.is_set():
                    return
                item = self._waiting_items.popleft()
            yield item

    def _claim_sources(self, own_sources: Sequence[Iterable[Task]]) -> Iterator[Iterable[Task]]:
        """A thread's own sources, then those that no thread has begun, and then the others."""
        yield from own_sources
        while True:
            with self._changed:
                while self._sources and self._sources[0].is_used_up:
                    self._sources.popleft()
                if not self._sources:
                    return
                source = self._sources[0]
                self._sources.rotate(-1)
            yield source

    def _hand_over(self, item: Task) -> None:
        with self._changed:
            self._waiting_items.append(item)
            self._changed.notify()

    def _has_item_or_is_over(self) -> bool:
        all_is_read = self._idle_threads == self._threads
        return bool(self._waiting_items) or all_is_read or self._stopping.is_set()


class Workers:
    """A pool of threads for small tasks, to be used in a `with` block.

    The calling thread works on tasks too, or in `stream` supplies them. So it sees Ctrl-C between
    any two tasks.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or usable_cores()
        self.stopping = threading.Event()  # Set when a task fails. A long task should check it.
        self._changed = threading.Condition()  # Threads that wait for an item sleep on this.
        self._pool = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopping.set()
        self._pool.shutdown()

    def map(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
        """`function` of each task, in the order of the tasks."""

        def work(numbered_tasks: Iterator[tuple[int, Task]]) -> dict[int, Result]:
            return {number: function(task) for number, task in numbered_tasks}

        results: dict[int, Result] = {}
        for thread_results in self.in_each_thread(work, list(enumerate(tasks))):
            results.update(thread_results)
        return [results[number] for number in range(len(results))]

    def stream(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """As `map`, but lazily. Only the calling thread takes from `tasks`, and only a few ahead.

        >>> with Workers(2) as workers:
        ...     list(workers.stream(abs, range(-3, 2)))
        [3, 2, 1, 0, 1]
        """
        ahead = _TASKS_AHEAD_PER_THREAD * (self.threads - 1)
        calls = _PoolCalls(self._pool, function)
        for task in tasks:
            calls.start(task)
            yield from calls.results(leave=ahead)
        yield from calls.results()

    def in_each_thread(
        self, work: Callable[[Iterator[Task]], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """Call `work` once in each thread, and return the results, the calling thread's first.

        Each call gets an iterator that takes tasks from one common queue. No more threads are used
        than there are tasks, but `work` is called at least once.
        """
        remaining = iter(tasks)
        lock = threading.Lock()

        def take_tasks() -> Iterator[Task]:
            while not self.stopping.is_set():
                with lock:
                    try:
                        task = next(remaining)
                    except StopIteration:
                        return
                yield task

        threads = min(self.threads, len(tasks))
        pool_tasks = [take_tasks() for _ in range(threads - 1)]
        return self._work_in_threads(work, take_tasks(), pool_tasks)

    def spread(
        self,
        work: Callable[[Iterator[Task]], object],
        sources: Sequence[Iterable[Task]],
        blocking: Sequence[Iterable[Task]] = (),
    ) -> None:
        """Call `work` once in each thread, with an iterator over a part of the sources' items.

        Each thread reads a source of its own while there are enough, and after that they take
        turns at those that are left. The `blocking` sources, such as pipes, are read only by the
        calling thread, because Ctrl-C wakes only that one. It hands items to the other threads.

        >>> totals = []
        >>> with Workers(2) as workers:
        ...     workers.spread(lambda numbers: totals.append(sum(numbers)), [range(101)])
        >>> sum(totals)
        5050
        """
        handover = _Handover(sources, self.threads, self.stopping, self._changed)
        pool_items = [handover.items_for_thread() for _ in range(self.threads - 1)]
        self._work_in_threads(work, handover.items_for_thread(blocking), pool_items)

    def _work_in_threads(
        self,
        work: Callable[[Iterator[Task]], Result],
        own_tasks: Iterator[Task],
        pool_tasks: list[Iterator[Task]],
    ) -> list[Result]:
        """Call `work` on `own_tasks` in this thread, and on each of `pool_tasks` in another."""

        def work_in_pool(tasks: Iterator[Task]) -> Result:
            with self._stop_all_on_failure():
                return work(tasks)

        calls = _PoolCalls(self._pool, work_in_pool)
        with self._stop_all_on_failure():  # Starting a thread can fail too.
            for tasks in pool_tasks:
                calls.start(tasks)
            own_result = work(own_tasks)
            return [own_result, *calls.results()]

    @contextmanager
    def _stop_all_on_failure(self) -> Iterator[None]:
        """On an error or Ctrl-C in the block, tell all threads to stop, and wake those asleep."""
        try:
            yield
        except BaseException:
            with self._changed:
                self.stopping.set()
                self._changed.notify_all()
            raise
