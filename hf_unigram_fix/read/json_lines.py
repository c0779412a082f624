"""The usual JSON Lines, straight to a block: each line an object, with text or null in one field.

A parser that makes Python objects holds Python's lock, and takes longer than all of counting. This
one takes only valid JSON, and leaves every other block to Python's parser, which names the fault.
"""

import numpy as np

from ..kernels.arrays import SLACK, Bytes, padded
from ..kernels.intrinsics import index, load8, store8, trailing_zeros, wide
from ..kernels.jit import helper, kernel
from .joining import START_BYTE

_QUOTE, _BACKSLASH, _COLON, _COMMA, _MINUS, _PLUS, _POINT, _ZERO, _E, _U = b'"\\:,-+.0eu'
_OPEN_OBJECT, _OPEN_ARRAY, _CLOSE_OBJECT, _CLOSE_ARRAY, _SPACE, _TAB, _LF, _CR = b"{[}] \t\n\r"
_NULL, _TRUE, _FALSE = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false"))
# What may follow. A separator is the colon, and more is a comma.
_RECORD, _KEY, _SEPARATOR, _VALUE, _MORE, _CLOSE = (1 << bit for bit in range(6))
_DEEPEST, _LONGEST_NUMBER = 60, 100
_EACH_BYTE = 0x0101010101010101
_ESCAPED, _HEX = np.zeros(256, np.uint8), np.full(256, -1 << 16, np.int64)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


@helper
def _code_unit(data: Bytes, at: int) -> int:
    r"""What the `\uXXXX` at this place stands for. Negative if there is none."""
    unit = 0 if data[at] == _BACKSLASH and data[at + 1] == _U else -1
    for place in range(at + 2, at + 6):
        unit = unit << 4 | wide(_HEX[data[place]])
    return unit


@helper
def _string(data: Bytes, at: int, out: Bytes, end: int) -> tuple[int, int]:
    """Decode a string from after its quote to `out[end:]`; return both ends, the first or -1."""
    while True:
        word = load8(data, at)
        store8(out, end, word)
        # The top bit is set in the first byte that is a control, a quote or a backslash.
        stops = (word - _EACH_BYTE * 0x20) | ((word ^ _EACH_BYTE * _QUOTE) - _EACH_BYTE)
        stops |= (word ^ _EACH_BYTE * _BACKSLASH) - _EACH_BYTE
        step = trailing_zeros(wide(stops & ~word & _EACH_BYTE << 7)) >> 3
        at, end = at + step, end + step
        if step == 8:
            continue
        if data[index(at)] != _BACKSLASH:
            return at + 1 if data[index(at)] == _QUOTE else -1, end
        if _ESCAPED[data[index(at + 1)]]:
            out[index(end)] = _ESCAPED[data[index(at + 1)]]
            at, end = at + 2, end + 1
            continue
        point, low, at = _code_unit(data, at), _code_unit(data, at + 6), at + 6
        if point >> 10 == 0xD800 >> 10 and low >> 10 == 0xDC00 >> 10:
            point, at = 0x10000 + ((point & 0x3FF) << 10 | low & 0x3FF), at + 6
        if point < 0 or point >> 11 == 0xD800 >> 11:
            return -1, end
        more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
        out[end] = (0xFF80 >> more & 0xFF if more else 0) | point >> 6 * more
        for place in range(more):
            out[end + more - place] = 0x80 | point >> 6 * place & 0x3F
        end += more + 1


@helper
def _after_scalar(data: Bytes, start: int) -> int:
    """The end of a number, true, false or null, or -1."""
    word = load8(data, start)
    if word & 0xFFFFFFFF == _NULL or word & 0xFFFFFFFF == _TRUE:
        return start + 4
    if word & 0xFFFFFFFFFF == _FALSE:
        return start + 5
    at = start + (data[start] == _MINUS)
    for part in range(3):  # The whole number, its fraction and its exponent.
        if part > 0:
            if (data[at] != _POINT) if part == 1 else (data[at] | 0x20 != _E):
                continue
            at += 1 + (part == 2 and (data[at + 1] == _MINUS or data[at + 1] == _PLUS))
        first = at
        while _ZERO <= data[index(at)] <= _ZERO + 9:
            at += 1
        if at == first or (part == 0 and at > first + 1 and data[first] == _ZERO):
            return -1
    return at if at - start <= _LONGEST_NUMBER else -1


@kernel
def _extract(data: Bytes, size: int, field: Bytes, out: Bytes) -> int:
    """Write the texts to `out`, and return their end. -1 if any line is not of the usual kind.

    Each token `needs` to be among what `follows` the one before, and says what may come `after`.
    """
    at = written = depth = objects = 0  # `objects` has a bit for each depth: it is no array.
    follows, found, wanted = _RECORD, False, False
    while 0 <= at < size:
        byte, at, needs, after = data[index(at)], at + 1, _VALUE, _MORE | _CLOSE
        if byte == _QUOTE:
            at, end = _string(data, at, out, written + 1)
            if follows & _KEY:
                needs, after = _KEY, _SEPARATOR
                wanted = depth == 1 and end - written - 1 == len(field)
                for place in range(len(field) if wanted else 0):
                    wanted &= out[index(written + 1 + place)] == field[index(place)]
                needs, found = 0 if found and wanted else needs, found or wanted
            elif wanted:
                out[index(written)], wanted = START_BYTE, False
                written = end if end > written + 1 else written
        elif byte in (_SPACE, _TAB):
            continue
        elif byte == _COLON:
            needs, after = _SEPARATOR, _VALUE
        elif byte == _COMMA:
            needs, after = _MORE, _KEY if objects & 1 else _VALUE
        elif byte in (_OPEN_OBJECT, _OPEN_ARRAY):
            depth, objects = depth + 1, objects << 1 | (byte == _OPEN_OBJECT)
            needs = 0 if wanted or depth > _DEEPEST else _VALUE | _RECORD * (objects & 1)
            after = _CLOSE | (_KEY if objects & 1 else _VALUE)
        elif byte in (_CLOSE_OBJECT, _CLOSE_ARRAY):
            fits = objects & 1 == (byte == _CLOSE_OBJECT) and (depth > 1 or found)
            depth, objects, needs = depth - 1, objects >> 1, _CLOSE * fits
            after = after if depth else 0
        elif byte in (_LF, _CR) and depth == 0:
            follows, found = _RECORD, False
            continue
        else:
            needs = 0 if wanted and byte != _NULL & 0xFF else needs
            at, wanted = _after_scalar(data, at - 1), False
        at, follows = at if follows & needs else -1, after
    return written if at == size and depth == 0 else -1


def usual_block(lines: bytes, field: str) -> Bytes | None:
    r"""The block of the texts in `field`. None if a line is broken, or has anything else there.

    >>> usual_block(b'{"id": [1], "text": "caf\\u00e9"}\n{"text": null}', "text")[:-SLACK].tobytes()
    b'\xffcaf\xc3\xa9'
    >>> usual_block(b'{"text": ["a"]}', "text")
    """
    out, name = np.empty(len(lines) + SLACK, np.uint8), padded(field.encode(errors="surrogatepass"))
    size = _extract(padded(lines), len(lines), name[:-SLACK], out)
    return None if size < 0 else out[: size + SLACK]
