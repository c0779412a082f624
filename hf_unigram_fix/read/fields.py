"""Finding the text in a record: by a field's name, by a path, or by a column's number."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any


def _find_name(wanted: str, names: Collection[str]) -> str | None:
    if wanted in names:
        return wanted
    return next((name for name in names if name.strip().casefold() == wanted.casefold()), None)


def first_step(path: str, names: Collection[str]) -> tuple[str, str] | None:
    """The field with which `path` begins, and the rest of the path. The longest name wins.

    >>> first_step("a.b.c", ["a", "A.b"]), first_step("a", ["b"])
    (('A.b', 'c'), None)
    """
    head = path
    while (name := _find_name(head, names)) is None:
        if not (head := head.rpartition(".")[0]):
            return None
    return name, path[len(head) + 1 :]


def find_column(wanted: str, names: list[str]) -> int | None:
    """The index of the column with this name, or else with this number, counted from 1."""
    if (name := _find_name(wanted, names)) is not None:
        return names.index(name)
    numbers = [str(number) for number in range(1, len(names) + 1)]
    return numbers.index(wanted) if wanted in numbers else None


def no_field(wanted: str, names: Iterable[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in islice(names, 30)) or "none"
    return (
        f"there is no field {wanted!r}. The fields are: {shown}. "
        "Name the one with the text (text_field=, --text-field)"
    )


class _NoField(ValueError):
    """A member of a list may lack the field, as a tool call lacks `content`, if another has it."""


def texts_at(value: Any, path: str, field: str) -> list[bytes]:
    """The texts at `path`, which is what is left of `field`. A list gives those of each member.

    Raises ValueError with the problem and the remedy.

    >>> chat = {"messages": [{"content": "Hi"}, {"content": None}, {"content": "Yes?"}]}
    >>> texts_at(chat, "messages.content", "messages.content")
    [b'Hi', b'Yes?']
    """
    if isinstance(value, str) and path in ("", "text"):  # A chat has both "a" and {"text": "a"}.
        try:
            return [value.encode()]
        except UnicodeEncodeError:
            raise ValueError("the text holds half of a surrogate pair. Mend the record") from None
    if value is None or value == {}:
        return []
    if isinstance(value, list):
        texts, lacking = [], []
        for member in value:
            try:
                texts += texts_at(member, path, field)
            except _NoField as error:
                lacking.append(error)
        if lacking and len(lacking) == len(value):
            raise lacking[0]
        return texts
    if isinstance(value, dict) and path:
        if (step := first_step(path, value)) is None:
            raise _NoField(no_field(path, value))
        return texts_at(value[step[0]], step[1], field)
    if isinstance(value, dict):
        inner = ", ".join(repr(f"{field}.{name[:40]}") for name in islice(value, 9))
        raise ValueError(f"the field {field!r} holds objects, not text. Name one of {inner}")
    where = field.removesuffix(path).rstrip(".")
    wanted = f"an object with {path!r}" if path else "text"
    raise ValueError(
        f"the field {where!r} holds {type(value).__name__}, not {wanted}. Name another field"
    )
