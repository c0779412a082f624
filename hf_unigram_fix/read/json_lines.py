"""The fast path for the usual JSON Lines: each line an object, with text or null at one path.

A parser that makes Python objects holds the GIL, and takes longer than all of counting. That holds
for orjson too. pyarrow's parser is quick, but a plain install does not have it.

The kernel here writes the texts straight to a block. It takes only valid JSON of that usual layout,
and *declines* everything else. Declined lines go to Python's parser, which reads them or names the
fault.
"""

from functools import cache

import numpy as np

from ..kernels.arrays import SLACK, Bytes, Ints, Packed, pack, padded
from ..kernels.intrinsics import index
from ..kernels.jit import kernel
from .joining import START_BYTE
from .json_paths import (
    COLUMNS,
    FOUND,
    LEVEL,
    OFF_PATH,
    UNSURE,
    are_plain,
    level_of_key,
    may_close_array,
    may_close_object,
    open_container,
)
from .json_values import DECLINED, decode_string, skip_scalar

_DEEPEST = 60  # The stack of open objects and arrays must fit in the bits of one integer.

_QUOTE = ord('"')
_COLON = ord(":")
_COMMA = ord(",")
_SMALL_N = ord("n")
_OPEN_OBJECT, _CLOSE_OBJECT = b"{}"
_OPEN_ARRAY, _CLOSE_ARRAY = b"[]"
_SPACE, _TAB = b" \t"
_CR, _LF = b"\r\n"

# The parser's state is the set of what may come next, as these bits. Whitespace always may.
_EXPECT_LINE_END = 0
_EXPECT_RECORD = 1
_EXPECT_KEY = 2
_EXPECT_COLON = 4
_EXPECT_VALUE = 8
_EXPECT_COMMA = 16
_EXPECT_CLOSE = 32


def extract_block(lines: bytes, field: str) -> Bytes | None:
    r"""The block of the texts in `field`. None if a line is broken, or has anything else there.

    >>> lines = b'{"id": [1], "text": "caf\\u00e9"}\n{"text": null}'
    >>> extract_block(lines, "text")[:-SLACK].tobytes()
    b'\xffcaf\xc3\xa9'
    >>> extract_block(b'{"chat": [{"says": "a"}, {"says": "b"}]}', "chat.says")[:-SLACK].tobytes()
    b'\xffa\xffb'
    >>> extract_block(b'{"text": 1}', "text") is None
    True
    """
    data = padded(lines)
    block = np.empty(len(lines) + SLACK, np.uint8)
    containers = np.zeros((_DEEPEST + 1, COLUMNS), np.int64)
    for names in _readings(field):
        size = _extract_texts(data, len(lines), names, are_plain(names), containers, block)
        if size != DECLINED:
            return block[: size + SLACK]
    return None


@cache
def _readings(field: str) -> list[Packed]:
    """The names that a field may stand for: one name, or with dots a path too."""
    whole = field.encode(errors="surrogatepass")
    names = whole.split(b".")
    return [pack([whole]), pack(names)] if len(names) > 1 and all(names) else [pack([whole])]


@kernel
def _extract_texts(
    data: Bytes, size: int, names: Packed, has_plain_names: bool, containers: Ints, block: Bytes
) -> int:
    """Write the texts in `data[:size]` to `block`. Return how many bytes they take, or decline.

    This is a pushdown automaton for JSON. Every string is decoded to the free end of `block`, but
    only those at the end of the path `names` stay there.
    """
    at = 0
    written = 0
    expected = _EXPECT_RECORD
    depth = 0
    stack = 0  # A bit for each open object (1) or array (0). The lowest is the innermost.
    level = 0  # Of the next value.
    text_level = len(names.offsets) - 1

    while at < size:
        byte = data[index(at)]
        at += 1

        if byte == _QUOTE:
            start = written + 1  # This leaves room for the start byte.
            at, end = decode_string(data, at, block, start)
            if at == DECLINED:
                return DECLINED
            if expected & _EXPECT_KEY:
                level = level_of_key(containers, depth, names, block, start, end)
                if level == UNSURE:
                    return DECLINED
                expected = _EXPECT_COLON
            elif expected & _EXPECT_VALUE and level in (OFF_PATH, text_level):
                if level == text_level and end > start:
                    block[index(written)] = START_BYTE
                    written = end
                expected = _EXPECT_COMMA | _EXPECT_CLOSE
            else:
                return DECLINED

        elif byte in (_SPACE, _TAB):
            continue

        elif byte == _COLON:
            if not expected & _EXPECT_COLON:
                return DECLINED
            expected = _EXPECT_VALUE

        elif byte == _COMMA:
            if not expected & _EXPECT_COMMA:
                return DECLINED
            if stack & 1:
                expected = _EXPECT_KEY
            else:
                expected = _EXPECT_VALUE
                level = containers[index(depth), LEVEL]
                containers[index(depth), FOUND] += 1

        elif byte == _OPEN_OBJECT:
            if (
                not expected & (_EXPECT_RECORD | _EXPECT_VALUE)
                or level == text_level
                or depth == _DEEPEST
            ):
                return DECLINED
            depth += 1
            stack = (stack << 1) | 1
            open_container(containers, depth, level)
            expected = _EXPECT_KEY | _EXPECT_CLOSE

        elif byte == _OPEN_ARRAY:
            if not expected & _EXPECT_VALUE or depth == _DEEPEST:
                return DECLINED
            depth += 1
            stack <<= 1
            open_container(containers, depth, level)
            containers[index(depth), FOUND] = 1  # Each comma adds one more member.
            expected = _EXPECT_VALUE | _EXPECT_CLOSE

        elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
            closing_byte = _CLOSE_OBJECT if stack & 1 else _CLOSE_ARRAY
            if not expected & _EXPECT_CLOSE or byte != closing_byte:
                return DECLINED
            stack >>= 1
            if byte == _CLOSE_OBJECT:
                is_in_array = depth > 1 and stack & 1 == 0
                may_close = may_close_object(containers, depth, is_in_array, has_plain_names)
            else:
                may_close = may_close_array(containers, depth)
            if not may_close:
                return DECLINED
            depth -= 1
            expected = _EXPECT_COMMA | _EXPECT_CLOSE if depth > 0 else _EXPECT_LINE_END

        elif byte in (_LF, _CR):
            if depth > 0:
                return DECLINED
            level = 0
            expected = _EXPECT_RECORD

        else:
            if not expected & _EXPECT_VALUE:
                return DECLINED
            # Of the scalars, the path may meet only null.
            if level != OFF_PATH and byte != _SMALL_N:
                return DECLINED
            at = skip_scalar(data, at - 1)
            if at == DECLINED:
                return DECLINED
            expected = _EXPECT_COMMA | _EXPECT_CLOSE

    return written if at == size and depth == 0 else DECLINED
