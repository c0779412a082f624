"""Dividing the keywords of a public function among the classes of options, so that none is lost.

Each class of options has a `TypedDict` beside it, with the keywords that users may give for it.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, overload

from .errors import suggestion

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
Keywords = Mapping[str, object]


@overload
def split_keywords(function: str, given: Keywords, a: type[A], /) -> tuple[A]: ...
@overload
def split_keywords(function: str, given: Keywords, a: type[A], b: type[B], /) -> tuple[A, B]: ...
@overload
def split_keywords(
    function: str, given: Keywords, a: type[A], b: type[B], c: type[C], /
) -> tuple[A, B, C]: ...
@overload
def split_keywords(
    function: str, given: Keywords, a: type[A], b: type[B], c: type[C], d: type[D], /
) -> tuple[A, B, C, D]: ...


def split_keywords(function: str, given: Keywords, *groups: type) -> tuple[Any, ...]:
    """The keywords of each group, which is a `TypedDict`. One that no group has is refused.

    A keyword that is None counts as not given. An iterator becomes a list, to be read twice.

    >>> from .hf.location import HubKeywords
    >>> split_keywords("load", {"revision": "main", "token": None}, HubKeywords)
    ({'revision': 'main'},)
    """
    known = [name for group in groups for name in group.__annotations__]
    values = {}
    for name, value in given.items():
        if name not in known:
            hint = suggestion(name, known)
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}.{hint}")
        if value is not None:
            values[name] = list(value) if isinstance(value, Iterator) else value
    return tuple(
        {name: value for name, value in values.items() if name in group.__annotations__}
        for group in groups
    )
