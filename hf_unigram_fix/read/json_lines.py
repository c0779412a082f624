"""The fast path for the usual JSON Lines: each line an object, with text or null in one field.

A parser that makes Python objects holds the GIL, and takes longer than all of counting. The kernel
here writes the texts straight to a block. It takes only valid JSON of that usual layout, and
*declines* everything else. Declined lines go to Python's parser, which reads them or names the
fault.
"""

import numpy as np

from ..kernels.arrays import SLACK, Bytes, padded
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from .joining import START_BYTE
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
    >>> extract_block(b'{"text": ["a"]}', "text") is None
    True
    """
    block = np.empty(len(lines) + SLACK, np.uint8)
    field_name = padded(field.encode(errors="surrogatepass"))[:-SLACK]
    size = _extract_texts(padded(lines), len(lines), field_name, block)
    if size == DECLINED:
        return None
    return block[: size + SLACK]


@kernel
def _extract_texts(data: Bytes, size: int, field: Bytes, block: Bytes) -> int:
    """Write the texts in `data[:size]` to `block`. Return how many bytes they take, or decline.

    This is a pushdown automaton for JSON. Every string is decoded to the free end of `block`, but
    only the value of `field` stays there.
    """
    at = 0
    written = 0
    expected = _EXPECT_RECORD
    depth = 0
    stack = 0  # A bit for each open object (1) or array (0). The lowest is the innermost.
    has_field = False  # Whether this record has had `field` as a key.
    in_field = False  # Whether the next value belongs to `field`.

    while at < size:
        byte = data[index(at)]
        at += 1

        if byte == _QUOTE:
            start = written + 1  # This leaves room for the start byte.
            at, end = decode_string(data, at, block, start)
            if at == DECLINED:
                return DECLINED
            if expected & _EXPECT_KEY:
                in_field = depth == 1 and _equals(block, start, end, field)
                if in_field:
                    if has_field:  # The key is there twice.
                        return DECLINED
                    has_field = True
                expected = _EXPECT_COLON
            elif expected & _EXPECT_VALUE:
                if in_field and end > start:
                    block[index(written)] = START_BYTE
                    written = end
                in_field = False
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
            expected = _EXPECT_KEY if stack & 1 else _EXPECT_VALUE

        elif byte == _OPEN_OBJECT:
            if not expected & (_EXPECT_RECORD | _EXPECT_VALUE) or in_field or depth == _DEEPEST:
                return DECLINED
            depth += 1
            stack = (stack << 1) | 1
            expected = _EXPECT_KEY | _EXPECT_CLOSE

        elif byte == _OPEN_ARRAY:
            if not expected & _EXPECT_VALUE or in_field or depth == _DEEPEST:
                return DECLINED
            depth += 1
            stack <<= 1
            expected = _EXPECT_VALUE | _EXPECT_CLOSE

        elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
            closing_byte = _CLOSE_OBJECT if stack & 1 else _CLOSE_ARRAY
            if not expected & _EXPECT_CLOSE or byte != closing_byte:
                return DECLINED
            depth -= 1
            stack >>= 1
            if depth > 0:
                expected = _EXPECT_COMMA | _EXPECT_CLOSE
            elif has_field:
                expected = _EXPECT_LINE_END
            else:
                return DECLINED

        elif byte in (_LF, _CR):
            if depth > 0:
                return DECLINED
            has_field = False
            expected = _EXPECT_RECORD

        else:
            if not expected & _EXPECT_VALUE:
                return DECLINED
            if in_field and byte != _SMALL_N:  # Of the scalars, the field may hold only null.
                return DECLINED
            at = skip_scalar(data, at - 1)
            if at == DECLINED:
                return DECLINED
            in_field = False
            expected = _EXPECT_COMMA | _EXPECT_CLOSE

    return written if at == size and depth == 0 else DECLINED


@helper
def _equals(block: Bytes, start: int, end: int, field: Bytes) -> bool:
    """Whether `block[start:end]` is `field`."""
    if end - start != len(field):
        return False
    for place in range(len(field)):  # noqa: SIM110 (Numba compiles no generator for `all`.)
        if block[index(start + place)] != field[index(place)]:
            return False
    return True
