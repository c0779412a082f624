"""How kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing: the caller brings the buffers. Without Numba's runtime they compile
# faster, and passing an array to a helper costs no reference count.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a serial function that releases the GIL, and keep the machine code on disk."""
    try:
        compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(function))
    _load_without_the_compiler(getattr(compiled, "_cache", None))
    return cast(F, compiled)


def _load_without_the_compiler(cache: Any) -> None:
    """Before it reads cached code, Numba imports all that it needs to compile: a quarter of a short
    run. Code without its runtime needs none of that. Any surprise falls back to Numba's own way."""
    if cache is None:
        return
    thorough = cache.load_overload

    def load(signature: Any, context: Any) -> Any:
        try:
            return cache._load_overload(signature, context)
        except Exception:
            return thorough(signature, context)

    cache.load_overload = load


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
            # The carriage return clears the way of a progress bar.
            notice = "hf-unigram-fix: compiling kernels (each only on its first use)..."
            print(f"\r{notice}" if sys.stderr.isatty() else notice, file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
