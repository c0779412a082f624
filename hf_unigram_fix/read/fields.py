"""Finding the text in a record: by a field's name, by a path, or by a column's number.

A *record* is a JSON value or a row of a table. A *path* is the names of nested fields with dots
between them, like "messages.content".
"""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

# How much of a record's field names a message shows.
_LONGEST_NAME_SHOWN = 40
_MOST_FIELDS_SHOWN = 30
_MOST_PATHS_SHOWN = 9


class _MissingField(ValueError):
    """An object lacks the field. Unlike other problems, a list may forgive this in a member."""


def find_column(wanted: str, names: list[str]) -> int | None:
    """The index of the column with this name, or else with this number, counted from 1.

    >>> find_column("text", ["id", " Text"]), find_column("1", ["id", "text"])
    (1, 0)
    """
    name = _find_name(wanted, names)
    if name is not None:
        return names.index(name)
    for column in range(len(names)):
        if wanted == str(column + 1):
            return column
    return None


def split_path(path: str, names: Collection[str]) -> tuple[str, str] | None:
    """The field with which `path` begins, and the rest of the path.

    A name may have dots of its own, and the longest name that fits wins.

    >>> split_path("a.b.c", ["a", "A.b"]), split_path("a", ["b"])
    (('A.b', 'c'), None)
    """
    prefix = path
    while True:
        name = _find_name(prefix, names)
        if name is not None:
            return name, path[len(prefix) + 1 :]
        prefix, _, _ = prefix.rpartition(".")
        if not prefix:
            return None


def _find_name(wanted: str, names: Collection[str]) -> str | None:
    """The exact name, or else the first that differs only in case and in spaces around it."""
    if wanted in names:
        return wanted
    for name in names:
        if name.strip().casefold() == wanted.casefold():
            return name
    return None


def missing_field_message(wanted: str, names: Iterable[str]) -> str:
    """The problem and the remedy, for a record or a header that has only the fields `names`."""
    shown = [repr(name[:_LONGEST_NAME_SHOWN]) for name in islice(names, _MOST_FIELDS_SHOWN)]
    listing = ", ".join(shown) or "none"
    return (
        f"there is no field {wanted!r}. The fields are: {listing}. "
        "Name the one with the text (text_field=, --text-field)"
    )


def texts_at(value: Any, path: str, field: str) -> list[bytes]:
    """The texts at `path` inside `value`. A list gives the texts of each member.

    `field` is the whole path that the user gave, and `path` is the part still to follow. Raises
    ValueError with the problem and the remedy.

    >>> chat = {"messages": [{"content": "Hi"}, {"content": None}, {"content": "Yes?"}]}
    >>> texts_at(chat, "messages.content", "messages.content")
    [b'Hi', b'Yes?']
    """
    if isinstance(value, dict) and path and path in value:  # The usual case, taken first for speed.
        value = value[path]
        path = ""

    # A string may stand for an object with "text", since a chat has both "a" and {"text": "a"}.
    if isinstance(value, str) and path in ("", "text"):
        try:
            return [value.encode()]
        except UnicodeEncodeError:
            raise ValueError("the text holds half of a surrogate pair. Mend the record") from None

    if value is None or value == {}:
        return []

    if isinstance(value, list):
        # A member may lack the field, as a tool call lacks `content`, if another member has it.
        texts = []
        misses = []
        for member in value:
            try:
                texts += texts_at(member, path, field)
            except _MissingField as error:
                misses.append(error)
        if misses and len(misses) == len(value):
            raise misses[0]
        return texts

    if isinstance(value, dict) and path:
        name_and_rest = split_path(path, value)
        if name_and_rest is None:
            raise _MissingField(missing_field_message(path, value))
        name, rest = name_and_rest
        return texts_at(value[name], rest, field)

    raise ValueError(_not_text_message(value, path, field))


def _not_text_message(value: Any, path: str, field: str) -> str:
    """The problem and the remedy, where `field` ends at an object or meets another type."""
    if isinstance(value, dict):
        names = islice(value, _MOST_PATHS_SHOWN)
        longer_paths = ", ".join(repr(f"{field}.{name[:_LONGEST_NAME_SHOWN]}") for name in names)
        return f"the field {field!r} holds objects, not text. Name one of {longer_paths}"

    followed = field.removesuffix(path).rstrip(".")
    expected = f"an object with {path!r}" if path else "text"
    actual = type(value).__name__
    return f"the field {followed!r} holds {actual}, not {expected}. Name another field"
