"""The helpers with which the kernel in `json_lines` reads JSON's strings, numbers and literals.

They take only valid JSON, and return `DECLINED` for anything else. None of them is told where the
input ends: it is padded with zeros, and a zero is valid nowhere in JSON, so every scan stops there.
"""

import numpy as np

from ..kernels.arrays import Bytes
from ..kernels.hashing import EACH_BYTE, TOP_BITS
from ..kernels.intrinsics import index, load8, store8, trailing_zeros, wide
from ..kernels.jit import helper

DECLINED = -1  # Is returned in place of a position or a value.
_LONGEST_NUMBER = 100  # Python refuses an integer of very many digits, so it judges long numbers.

_SPACE = ord(" ")  # The bytes below it are the control characters.
_QUOTE = ord('"')
_BACKSLASH = ord("\\")
_SMALL_U = ord("u")
_POINT = ord(".")
_MINUS, _PLUS = b"-+"
_ZERO, _NINE = b"09"
_SMALL_E, _CAPITAL_E = b"eE"

# The literals as `load8` reads them, and the masks for their lengths.
_NULL = int.from_bytes(b"null", "little")
_TRUE = int.from_bytes(b"true", "little")
_FALSE = int.from_bytes(b"false", "little")
_FOUR_BYTES = 0xFFFFFFFF
_FIVE_BYTES = 0xFFFFFFFFFF

_UNICODE_ESCAPE_SIZE = len(r"\u0000")
_FIRST_HIGH_SURROGATE = 0xD800
_FIRST_LOW_SURROGATE = 0xDC00
_LAST_SURROGATE = 0xDFFF

# Per byte: what it stands for after a backslash, or 0.
_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
# Per byte: its value as a hexadecimal digit, or -1.
_HEX_VALUE = np.full(256, -1, np.int64)
_HEX_VALUE[list(b"0123456789abcdef")] = range(16)
_HEX_VALUE[list(b"ABCDEF")] = range(10, 16)


@helper
def decode_string(data: Bytes, at: int, block: Bytes, end: int) -> tuple[int, int]:
    """Decode the string whose content begins at `data[at]` to `block[end:]`.

    Returns the place after the closing quote, or `DECLINED`, and the string's end in `block`.
    """
    while True:
        # Copy eight bytes, and keep those before the first that needs a closer look. Unless the
        # text is mostly escapes, this makes the kernel 15% or more faster than single bytes do.
        eight_bytes = load8(data, at)
        store8(block, end, eight_bytes)
        ordinary = _count_ordinary_bytes(eight_bytes)
        at += ordinary
        end += ordinary
        if ordinary == 8:
            continue

        byte = data[index(at)]
        if byte == _QUOTE:
            return at + 1, end
        if byte != _BACKSLASH:  # A string may hold no raw control character.
            return DECLINED, end

        unescaped = _UNESCAPED[data[index(at + 1)]]
        if unescaped:
            block[index(end)] = unescaped
            at += 2
            end += 1
        else:
            point, at = _read_code_point(data, at)
            if point == DECLINED:
                return DECLINED, end
            end = _write_utf8(point, block, end)


@helper
def _count_ordinary_bytes(eight_bytes: int) -> int:
    """How many of the bytes come before the first control character, quote or backslash.

    This is the SWAR test for a small byte: subtracting n sets the top bit of an ASCII byte only if
    the byte is below n. XOR first turns a wanted byte into 0, which is below 1. A borrow can spoil
    only the bytes after the first hit.
    """
    controls = eight_bytes - EACH_BYTE * _SPACE
    quotes = (eight_bytes ^ (EACH_BYTE * _QUOTE)) - EACH_BYTE
    backslashes = (eight_bytes ^ (EACH_BYTE * _BACKSLASH)) - EACH_BYTE
    ascii_top_bits = ~eight_bytes & TOP_BITS
    hits = wide((controls | quotes | backslashes) & ascii_top_bits)
    return trailing_zeros(hits) >> 3  # From bits to bytes.


@helper
def _read_code_point(data: Bytes, at: int) -> tuple[int, int]:
    r"""The code point of one `\uXXXX` or of a surrogate pair of them, and the place after it.

    The code point is `DECLINED` for a broken escape or a lone surrogate.
    """
    first = _read_code_unit(data, at)
    at += _UNICODE_ESCAPE_SIZE
    if first < _FIRST_HIGH_SURROGATE or first > _LAST_SURROGATE:
        return first, at

    second = _read_code_unit(data, at)
    at += _UNICODE_ESCAPE_SIZE
    if first < _FIRST_LOW_SURROGATE and _FIRST_LOW_SURROGATE <= second <= _LAST_SURROGATE:
        high_bits = first - _FIRST_HIGH_SURROGATE
        low_bits = second - _FIRST_LOW_SURROGATE
        return 0x10000 + (high_bits << 10) + low_bits, at
    return DECLINED, at


@helper
def _read_code_unit(data: Bytes, at: int) -> int:
    r"""The UTF-16 code unit of the `\uXXXX` at this place, or `DECLINED` if there is none."""
    if data[at] != _BACKSLASH or data[at + 1] != _SMALL_U:
        return DECLINED
    unit = 0
    for place in range(at + 2, at + _UNICODE_ESCAPE_SIZE):
        digit = wide(_HEX_VALUE[data[place]])
        if digit < 0:
            return DECLINED
        unit = 16 * unit + digit
    return unit


@helper
def _write_utf8(point: int, block: Bytes, at: int) -> int:
    """Write a code point in UTF-8 to `block[at:]`, and return the place after it."""
    if point < 0x80:
        block[at] = point
        return at + 1
    if point < 0x800:
        block[at] = 0xC0 | (point >> 6)
        block[at + 1] = _continuation_byte(point)
        return at + 2
    if point < 0x10000:
        block[at] = 0xE0 | (point >> 12)
        block[at + 1] = _continuation_byte(point >> 6)
        block[at + 2] = _continuation_byte(point)
        return at + 3
    block[at] = 0xF0 | (point >> 18)
    block[at + 1] = _continuation_byte(point >> 12)
    block[at + 2] = _continuation_byte(point >> 6)
    block[at + 3] = _continuation_byte(point)
    return at + 4


@helper
def _continuation_byte(bits: int) -> int:
    """The byte of UTF-8 that carries the lowest six of these bits."""
    return 0x80 | (bits & 0x3F)


@helper
def skip_scalar(data: Bytes, start: int) -> int:
    """The place after the null, true, false or number at `start`, or `DECLINED`."""
    eight_bytes = load8(data, start)
    if eight_bytes & _FOUR_BYTES == _NULL or eight_bytes & _FOUR_BYTES == _TRUE:
        return start + 4
    if eight_bytes & _FIVE_BYTES == _FALSE:
        return start + 5
    return _skip_number(data, start)


@helper
def _skip_number(data: Bytes, start: int) -> int:
    """The place after the number at `start`, or `DECLINED` if JSON does not allow it."""
    at = start
    if data[at] == _MINUS:
        at += 1
    digits = _count_digits(data, at)
    has_leading_zero = digits > 1 and data[at] == _ZERO
    if digits == 0 or has_leading_zero:
        return DECLINED
    at += digits

    if data[at] == _POINT:
        at += 1
        digits = _count_digits(data, at)
        if digits == 0:
            return DECLINED
        at += digits

    if data[at] == _SMALL_E or data[at] == _CAPITAL_E:
        at += 1
        if data[at] == _MINUS or data[at] == _PLUS:
            at += 1
        digits = _count_digits(data, at)
        if digits == 0:
            return DECLINED
        at += digits

    return at if at - start <= _LONGEST_NUMBER else DECLINED


@helper
def _count_digits(data: Bytes, start: int) -> int:
    at = start
    while _ZERO <= data[index(at)] <= _NINE:
        at += 1
    return at - start
