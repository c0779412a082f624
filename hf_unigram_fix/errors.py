"""The error that means "the input is wrong", and the checks of what a caller gives us.

Each check takes the `name` of the option, for its message.
"""

import importlib
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from numbers import Integral, Real
from types import ModuleType, UnionType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Options = TypeVar("Options", bound="DataclassInstance")

_SURROGATE = re.compile("[\ud800-\udfff]")


class InputError(ValueError):
    """A file, option or tokenizer cannot be used. The message names the cause and the remedy."""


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


def check_keywords(function: str, given: Iterable[str], allowed: type) -> None:
    """Refuse a keyword that the TypedDict `allowed` lacks. `Unpack` checks nothing at run time."""
    known = allowed.__annotations__
    for name in given:
        if name not in known:
            hint = suggestion(name, known)
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}.{hint}")


def options_from(options_class: type[Options], keywords: Mapping[str, object]) -> Options:
    """An instance of the dataclass, made of those keywords that are its fields."""
    names = {field.name for field in fields(options_class)}
    return options_class(**{name: value for name, value in keywords.items() if name in names})


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{extra.capitalize()} needs {error.name}, which is not installed. Install "
            f'hf-unigram-fix with its extra: pip install ".[{extra}]" in its checkout.'
        ) from error
