"""The one error that means "the input is wrong", as opposed to "this package is wrong"."""

import importlib
from numbers import Integral
from types import ModuleType


class InputError(ValueError):
    """A file, option or tokenizer cannot be used. The message names the cause and the remedy."""


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse an option that is not an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}.")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{extra.capitalize()} needs {error.name}, which is not installed. Install "
            f'hf-unigram-fix with its extra: pip install ".[{extra}]" in its checkout.'
        ) from error
