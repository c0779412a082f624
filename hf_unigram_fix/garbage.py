"""Keeping the memory that a run no longer needs out of its way."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Let the collector run seldom for a while. It can also decorate a function.

    Importing Numba and writing a vocabulary make many objects that stay. At its usual rate, the
    collector walks over them again and again, which takes a fifth of a short run.
    """
    thresholds = gc.get_threshold()
    if 0 < thresholds[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)
    else:  # It is off or seldom already, as in a call that another one encloses.
        yield


def return_freed_memory() -> None:
    """Have glibc give its free pages back, of which a step can leave a hundred megabytes.

    The next step's large arrays get new pages, so they could not use those.
    """
    if sys.platform == "linux":
        trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Other C libraries lack it.
        if trim is not None:
            trim(0)
