"""How the user is told: the error for wrong input, the one function that warns, and the checks.

Each check takes the `name` of the option, for its message.
"""

import importlib
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from numbers import Integral, Real
from types import FrameType, ModuleType, UnionType
from typing import Any

_OUR_CALLERS = (__package__, "contextlib")  # Its decorators stand between our own calls.
_SURROGATE = re.compile("[\ud800-\udfff]")
_held_warnings = ContextVar[list[str] | None]("held_warnings", default=None)


class InputError(ValueError):
    """A file, option or tokenizer cannot be used. The message names the cause and the remedy."""


def warn(message: str) -> None:
    """Give a `UserWarning` that points at the line of the user's program which called us."""
    if (held := _held_warnings.get()) is not None:
        held.append(message)
        return
    level = 1
    caller: FrameType | None = sys._getframe()
    while caller is not None and caller.f_globals.get("__name__", "").startswith(_OUR_CALLERS):
        caller = caller.f_back
        level += 1
    warnings.warn(message, stacklevel=level)


@contextmanager
def warnings_held() -> Iterator[list[str]]:
    """Yields a list that gets this thread's warnings, for work whose result may be thrown away."""
    held: list[str] = []
    token = _held_warnings.set(held)
    try:
        yield held
    finally:
        _held_warnings.reset(token)


def first_line(error: BaseException) -> str:
    """What another library's error says, short enough to stand in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def empty_corpus(name: str = "The corpus") -> InputError:
    return InputError(f"{name} is empty: it has no words. Check the input and its options.")


def too_many_words(size: int, unit: str, limit: int) -> InputError:
    return InputError(
        f"The distinct words have {size:,} {unit}, and the limit is {limit:,}. "
        "Train on a sample of them (sample_mb=, --sample-mb)."
    )


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message with if `name` looks like a misspelling, and otherwise "".

    >>> suggestion("textfield", ["text_field", "header"])
    " Did you mean 'text_field'?"
    """
    matches = get_close_matches(name, known, n=1)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def check_type(name: str, value: object, allowed: type | UnionType, wanted: str) -> None:
    """Refuse a value of another type. `wanted` says in words what is allowed."""
    if not isinstance(value, allowed):
        raise TypeError(f"{name} must be {wanted}, not {value!r}.")


def check_count(name: str, value: object, *, optional: bool = False, least: int = 1) -> None:
    """Refuse an option that is no integer from `least` on. An `optional` one may also be None."""
    if optional and value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}.")


def check_choice(
    name: str, value: object, choices: Collection[str], *, optional: bool = False
) -> None:
    """Refuse an option that is not one of `choices`. An `optional` one may also be None."""
    if optional and value is None:
        return
    if value not in list(choices):  # A list also takes a value that cannot be hashed.
        raise InputError(f"{name} is {value!r}. Use one of {', '.join(choices)}.")


def check_weight(name: str, value: Any) -> None:
    """Refuse an option that is not a positive, finite number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    is_finite = value < sys.float_info.max  # This is false for NaN too.
    if value <= 0 or not is_finite:
        raise InputError(f"{name} must be a positive number in range, not {value!s:.30}.")


def check_text(name: str, values: Iterable[object]) -> None:
    """Refuse a lone surrogate, which is what a byte that is not UTF-8 becomes in an argument."""
    for value in values:
        if isinstance(value, str) and _SURROGATE.search(value):
            raise InputError(f"{name} holds {value!a}, which is not UTF-8. Spell it in UTF-8.")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{extra.capitalize()} needs {error.name}, which is not installed. Install "
            f'hf-unigram-fix with its extra: pip install ".[{extra}]" in its checkout.'
        ) from error


class NoShortcut(Exception):
    """A step or pattern is left to `tokenizers`. It never gets past `pretokenize/` to a user."""
