"""How kernels are compiled, and how their machine code is kept on the disk.

A kernel is a serial function that Python calls. A helper is a function that only kernels call.
With NUMBA_DISABLE_JIT=1 both run as plain Python, for a debugger or for coverage.
"""

import hashlib
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# The folders that hold kernels, their helpers, and the constants that are compiled into them.
KERNEL_FOLDERS = ("kernels", "unigram", "bpe", "read", "spm", "pretokenize", "corpus")

# Kernels allocate nothing: the caller brings the buffers. Without Numba's runtime they compile
# faster, and passing an array to a helper costs no reference count.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _cache_key() -> str:
    """A digest of all that decides the machine code, and that Numba's own key leaves out."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    for folder in KERNEL_FOLDERS:
        for path in sorted((package / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16] + "_checked" * bool(numba.config.BOUNDSCHECK)


def kernel(function: F) -> F:
    """Compile a serial function that releases the GIL, and keep the machine code on disk."""
    if numba.config.DISABLE_JIT:
        return cast(F, wraps(function)(lambda *values: function(*map(_with_python_ints, values))))
    # Numba names the cache files after the function, and watches only the function's own source
    # file. With the key in the name, a change to a helper in another file is a miss too.
    function.__qualname__ += f"_{_cache_key()}"
    try:
        compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        _warn_of_no_cache()
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(function))
    _mend_the_cache(compiled._cache)
    return cast(F, compiled)


def _with_python_ints(value: Any) -> Any:
    """Compiled code widens a small integer before it computes, and NumPy does not. So a plain
    kernel gets its arrays as memoryviews, whose items are Python's own numbers."""
    if isinstance(value, tuple):
        return type(value)(*map(_with_python_ints, value))
    is_array = isinstance(value, np.ndarray) and value.dtype != np.float32
    return memoryview(value) if is_array else value


def _mend_the_cache(store: Any) -> None:
    """Make Numba's store of one kernel quick to read, and keep its faults from ending a run."""
    thorough, save = store.load_overload, store.save_overload

    def load(signature: Any, context: Any) -> Any:
        # Before it reads cached code, Numba imports its whole compiler, which takes a quarter of
        # a short run. Our kernels need none of it, so that way is only the second try.
        for way in (store._load_overload, thorough):
            with suppress(Exception):  # Unpickling a damaged file can raise anything.
                return way(signature, context)
        with suppress(OSError):
            store.flush()  # An empty index takes the place of a damaged one.
        return None  # A miss: the kernel is compiled again.

    def save_if_possible(signature: Any, result: Any) -> None:
        try:
            save(signature, result)
        except Exception:  # Saving reads the index first, which may be damaged and read-only.
            _warn_of_no_cache()

    store.load_overload, store.save_overload = load, save_if_possible


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        "The compiled kernels cannot be saved, so every run compiles them again. Set "
        "NUMBA_CACHE_DIR to a writable folder with free space.",
        stacklevel=2,
    )


def helper(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of the first run. Numba sends the event only on a miss of its cache."""

    said = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("hf_unigram_fix."):
            self.said = True
            # The carriage return makes the notice overwrite a progress bar on the same line.
            notice = "hf-unigram-fix: compiling kernels (each only on its first use)..."
            print(f"\r{notice}" if sys.stderr.isatty() else notice, file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
