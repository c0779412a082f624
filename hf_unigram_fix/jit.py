"""How kernels are compiled, and the threads that drive them."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, Self, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic

from .arrays import Ints

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

# Kernels allocate nothing: the caller brings the buffers. Without Numba's runtime they compile
# faster, and passing an array to a helper costs no reference count.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a serial function that releases the GIL, and keep the machine code on disk."""
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(function))


def helper(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


# Casts for kernels. An unsigned index spares Numba the test for a negative one.
index = cast(Callable[[Any], int], np.uint64)
wide = cast(Callable[[Any], int], np.int64)


def _load8(typing_context: Any, data: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        word = context.get_value_type(numba.int64)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), word.as_pointer())
        return builder.load(address, align=1)

    return numba.int64(data, numba.int64), generate


# load8(data, at): the eight bytes from `at` on, as one little-endian integer.
load8 = cast(Callable[[Any, int], int], intrinsic(_load8))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of the first run. Numba sends the event only on a miss of its cache."""

    said = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith(f"{__package__}."):
            self.said = True
            print("hf-unigram-fix: compiling kernels (first use only)...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def slices(offsets: Ints, work: int) -> list[tuple[int, int]]:
    """Cut items with cumulative sizes `offsets` into ranges of about `work` each."""
    cuts = np.searchsorted(offsets, np.arange(0, offsets[-1], work)).tolist()
    return list(pairwise(sorted({0, *cuts, len(offsets) - 1})))


class Workers:
    """Threads that take small tasks from one queue.

    The calling thread is one of them, so it sees Ctrl-C between any two tasks.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or usable_cores()
        self.stopping = threading.Event()  # Set once a task has failed. Long tasks should look.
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

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
        """`function` of each task, in the order of the tasks."""
        shares = self.share(
            lambda mine: [(index, function(task)) for index, task in mine], list(enumerate(tasks))
        )
        done = dict(pair for share in shares for pair in share)
        return [done[index] for index in range(len(done))]
