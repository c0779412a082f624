"""How kernels are compiled, and how their machine code is kept on the disk.

A *kernel* is a serial function that Python calls. A *helper* is a function that only kernels call.
With NUMBA_DISABLE_JIT=1 both run as plain Python, for a debugger or for coverage.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from ..errors import warn

Function = TypeVar("Function", bound=Callable[..., Any])

_RELATIVE_IMPORT = re.compile(rb"^from (\.[\w.]+) import", re.MULTILINE)

_OPTIONS: dict[str, Any] = {
    # Kernels allocate nothing: the caller brings the buffers. Without Numba's runtime they compile
    # faster, and passing an array to a helper costs no reference count.
    "_nrt": False,
    "error_model": "numpy",  # A division does not test for zero.
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and keep the machine code on disk."""
    if numba.config.DISABLE_JIT:
        return _plain_kernel(function)

    # Numba names the cache files after the function, and watches only the function's own source
    # file. With the key in the name, a change to a helper in another file is a miss too.
    function.__qualname__ += f"_{_cache_key(function.__module__)}"
    try:
        compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        _warn_of_no_cache()
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))
    with suppress(AttributeError):  # This uses Numba's private names, which may change.
        _patch_cache(compiled._cache)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined, so a call costs nothing."""
    compiled = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def _plain_kernel(function: Function) -> Function:
    """Wrap a kernel so that, as plain Python, it computes what its machine code would."""

    @wraps(function)
    def run(*arguments: Any) -> Any:
        return function(*map(_with_python_ints, arguments))

    return cast(Function, run)


def _with_python_ints(argument: Any) -> Any:
    """A kernel's argument with its arrays as memoryviews, whose items are Python's own numbers.

    Compiled code widens a small integer before it computes, and NumPy does not. An array of
    float32 stays as it is, because a Python float would compute with more precision.
    """
    if isinstance(argument, tuple):
        named_tuple = type(argument)
        return named_tuple(*map(_with_python_ints, argument))
    if isinstance(argument, np.ndarray) and argument.dtype != np.float32:
        return memoryview(cast(Any, argument))
    return argument


@cache
def _cache_key(module_name: str) -> str:
    """What decides the machine code of a module's kernels, as a part of a file's name.

    Numba's version is in it, so that environments that share one checkout keep their own files.
    """
    digest = hashlib.sha256(numba.__version__.encode() + _digest_with_imports(module_name))
    key = digest.hexdigest()[:16]
    return f"{key}_checked" if numba.config.BOUNDSCHECK else key


@cache
def _digest_with_imports(module_name: str) -> bytes:
    """A digest of a module's source, and of all the sources that it imports from this package."""
    module = sys.modules[module_name]
    source = Path(str(module.__file__)).read_bytes()
    digest = hashlib.sha256(source)
    for relative_name in _RELATIVE_IMPORT.findall(source):
        imported = resolve_name(relative_name.decode(), module.__package__)
        digest.update(_digest_with_imports(imported))
    return digest.digest()


def _patch_cache(disk_cache: Any) -> None:
    """Make Numba's cache of one kernel quick to read, and keep its faults from ending a run."""
    stock_load = disk_cache.load_overload
    stock_save = disk_cache.save_overload

    def load_quickly(signature: Any, context: Any) -> Any:
        return disk_cache._load_overload(signature, context)

    def load_if_possible(signature: Any, context: Any) -> Any:
        # Before the stock loader reads cached code, it imports Numba's whole compiler, which takes
        # a quarter of a short run. Our kernels need none of it, so that is only the second try.
        for load in (load_quickly, stock_load):
            with suppress(Exception):  # Unpickling a damaged file can raise anything.
                return load(signature, context)
        with suppress(OSError, AttributeError):
            disk_cache.flush()  # An empty index takes the place of a damaged one.
        return None  # A miss: the kernel is compiled again.

    def save_if_possible(signature: Any, result: Any) -> None:
        try:
            stock_save(signature, result)
        except Exception:  # Saving reads the index first, which may be damaged and read-only.
            _warn_of_no_cache()

    disk_cache.load_overload = load_if_possible
    disk_cache.save_overload = save_if_possible


@cache  # One warning is enough for all kernels.
def _warn_of_no_cache() -> None:
    warn(
        "The compiled kernels cannot be saved, so every run compiles them again. Set "
        "NUMBA_CACHE_DIR to a writable folder with free space."
    )


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of the first run. Numba sends the event only on a miss of its cache."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if self.shown or sys.stderr is None or not module.startswith("hf_unigram_fix."):
            return
        self.shown = True
        notice = "hf-unigram-fix: compiling kernels (each only on its first use)..."
        if sys.stderr.isatty():
            notice = f"\r{notice}"  # It overwrites a progress bar on the same line.
        print(notice, file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
