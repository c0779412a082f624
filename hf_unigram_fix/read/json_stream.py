"""Parsing JSON whose records are not lines: the members of an array, or indented objects.

Such a file may be one endless line. So Python's parser is given a window of the text, and takes
the records from it. A record therefore means exactly what it does in JSON Lines.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

from .streams import BLOCK_SIZE, MAX_LINE_LENGTH

_WHITESPACE = re.compile(r"[ \t\r\n]*")
# A number, a literal or an escape that the window cuts in two begins within this many characters
# of the window's end.
_MARGIN = 32
# The text up to the last place that looks as if one object of an array ends and another begins.
_UP_TO_LAST_JOINT = re.compile(r'.*\}(?=\s*,\s*\{\s*")', re.DOTALL)


class BrokenJson(Exception):
    """No further record can be found. The message says why."""


def json_records(file: TextIO) -> Iterator[Any]:
    """The members of one array or of several, or else the values that follow each other.

    >>> import io
    >>> list(json_records(io.StringIO('[{"a": 1}, "b"] []')))
    [{'a': 1}, 'b']
    """
    window = _Window(file)
    if window.peek() != "[":
        while window.peek():
            yield window.take_value()
        return

    while window.peek():
        if not window.skip("["):
            raise BrokenJson("an array is followed by something else")
        if window.skip("]"):
            continue
        yield from window.take_members()
        while window.skip(","):
            yield from window.take_members()
        if not window.skip("]"):
            raise BrokenJson("a record is followed by neither a comma nor the end of the array")


class _Window:
    """The part of a file that has been read, and not parsed yet."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._decode = json.JSONDecoder().raw_decode
        self._is_fresh = False  # Whether `take_members` has not yet tried this text as a whole.

    def peek(self) -> str:
        """The next character after any whitespace, or "" at the end of the file."""
        while True:
            self._at = _WHITESPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text):
                return self._text[self._at]
            if not self._read_more():
                return ""

    def skip(self, sign: str) -> bool:
        """Move past `sign` if it comes next, and return whether it did."""
        if self.peek() != sign:
            return False
        self._at += 1
        return True

    def take_members(self) -> list[Any]:
        """The next members of an array, at least one.

        Parsing a whole window in one call is twice as fast. The end of its last member is only a
        guess, but what is cut anywhere else does not parse.
        """
        if self._is_fresh:
            self._is_fresh = False
            members = _UP_TO_LAST_JOINT.match(self._text, self._at)
            if members:
                with suppress(ValueError, RecursionError):
                    values: list[Any] = json.loads(f"[{members[0]}]")
                    self._at = members.end()
                    return values
        return [self.take_value()]

    def take_value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                may_be_cut = self._is_near_end(error.pos) or error.msg.startswith("Unterminated")
                if not (may_be_cut and self._read_more()):
                    raise BrokenJson(error.msg.removesuffix(" at")) from None
            except ValueError as error:  # Python refuses an integer of very many digits.
                raise BrokenJson(str(error)) from None
            else:
                if not (self._is_near_end(end) and self._read_more()):
                    self._at = end
                    return value

    def _is_near_end(self, place: int) -> bool:
        return place > len(self._text) - _MARGIN

    def _read_more(self) -> bool:
        """Read on, and return whether there was more. The window doubles for a long record."""
        unparsed = len(self._text) - self._at
        if unparsed > MAX_LINE_LENGTH:
            raise BrokenJson(f"a record is longer than {MAX_LINE_LENGTH:,} characters")
        more = self._file.read(max(unparsed, BLOCK_SIZE))
        if more:
            self._text = self._text[self._at :] + more
            self._at = 0
            self._is_fresh = True
        return bool(more)
