"""What all reports need to show a result in a terminal."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any


def printable(text: str) -> str:
    r"""The text with control characters escaped, so that a corpus cannot steer the terminal.

    >>> print(printable("a\n\x1b[2J"))
    a\n\x1b[2J
    """
    return "".join(_escaped(character) for character in text)


def _escaped(character: str) -> str:
    if character.isprintable():
        return character
    return character.encode("unicode_escape").decode()


def piece_list(pieces: Iterable[str]) -> str:
    """The pieces on one line, with spaces between them."""
    return printable(" ".join(pieces))


def aligned(rows: list[list[str]]) -> list[str]:
    """The rows as lines, with the first column set to the left and the others to the right."""
    columns = zip(*rows, strict=True)
    name_width, *widths = (max(len(cell) for cell in column) for column in columns)
    lines = []
    for name, *cells in rows:
        numbers = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  " + "  ".join([name.ljust(name_width), *numbers]))
    return lines


def json_text(report: Any, **first_keys: object) -> str:
    """A report's fields as JSON. `first_keys` stand before them."""
    return json.dumps(first_keys | asdict(report), indent=2)
