"""The error that means "the input is wrong", and the checks of what a caller gives us."""

import importlib
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from numbers import Integral, Real
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")


class InputError(ValueError):
    """A file, option or tokenizer cannot be used. The message names the cause and the remedy."""


def empty_corpus(name: str = "The corpus") -> InputError:
    return InputError(f"{name} is empty: it has no words. Check the input and its options.")


def too_many_words(size: int, unit: str, limit: int) -> InputError:
    return InputError(
        f"The distinct words have {size:,} {unit}, and the limit is {limit:,}. "
        "Count with min_count or max_words (--min-count, --max-words)."
    )


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, if `name` looks like a misspelling."""
    return "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, known, 1))


def check_count(name: str, value: object, *, optional: bool = False) -> None:
    """Refuse an option that is not a positive integer. An `optional` one may also be None."""
    if optional and value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < 1:
        raise InputError(f"{name} must be at least 1, not {value}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse an option that is neither None nor one of `choices`."""
    if value not in (None, *choices):
        raise InputError(f"{name} is {value!r}. Use one of {', '.join(choices)}.")


def check_weight(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (value < sys.float_info.max and not value <= 0):
        raise InputError(f"{name} must be a positive number in range, not {value!s:.30}.")


def check_text(name: str, values: Iterable[object]) -> None:
    """Refuse a lone surrogate, which is what a byte that is not UTF-8 becomes in an argument."""
    for value in values:
        if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            raise InputError(f"{name} holds {value!a}, which is not UTF-8. Spell it in UTF-8.")


def check_keywords(function: str, given: Iterable[str], allowed: type) -> None:
    """Refuse a keyword that the TypedDict `allowed` lacks. `Unpack` checks nothing at run time."""
    known = allowed.__annotations__
    for name in given:
        if name not in known:
            hint = suggestion(name, known)
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}.{hint}")


def options_from(kind: type[T], keywords: Mapping[str, object]) -> T:
    """The dataclass `kind`, made of those keywords that are its fields."""
    return kind(
        **{field.name: keywords[field.name] for field in fields(kind) if field.name in keywords}
    )


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{extra.capitalize()} needs {error.name}, which is not installed. Install "
            f'hf-unigram-fix with its extra: pip install ".[{extra}]" in its checkout.'
        ) from error
