"""A quick filter for the packed strings that may hold one of some tokens.

It uses Shift-And matching, with one bit field for each token length. Bit `i` of a field stands
for byte `i` of the tokens of that length, and all fields fit into one integer.
"""

from collections.abc import Iterable

import numpy as np

from .arrays import Bytes, Flags, Ints, Packed
from .intrinsics import VECTOR_BYTES, equal_bits, index, trailing_zeros
from .jit import kernel

# Only so many bytes of a token are compared. Fields of 1 to 10 bits add up to under 64 bits.
_PREFIX_BYTES = 10


@kernel
def _find(
    strings: Packed, first_bytes: Bytes, masks: Ints, first_bits: int, last_bits: int, hits: Flags
) -> None:
    """Set `hits` for the strings that match. A match is tried only where a token could begin."""
    data, offsets = strings
    end = offsets[len(hits)]
    string = 0
    for window in range(offsets[0], end, VECTOR_BYTES):
        candidates = 0  # A bit for each byte of the window that is the first byte of a token.
        for byte in first_bytes:
            candidates |= equal_bits(data, window, byte)

        while candidates:
            at = window + trailing_zeros(candidates)
            if at >= end:
                break
            while offsets[index(string + 1)] <= at:
                string += 1

            matching = first_bits  # A bit moves along each field for as long as the bytes agree.
            while matching and at < offsets[index(string + 1)]:
                matching &= masks[data[index(at)]]
                if matching & last_bits:
                    hits[index(string)] = True
                matching = (matching & ~last_bits) << 1
                at += 1
            candidates &= candidates - 1  # This clears the lowest bit.


class Finder:
    """A filter that passes every string with one of `tokens` in it, and a few other strings.

    Tokens of the same length share a bit field, so a mix of their bytes passes too. So does the
    beginning of a long token.

    >>> from .arrays import pack_strings
    >>> Finder(["<s>", "[x]"]).may_hold(pack_strings(["a<s>", "<s", "<x]"])).tolist()
    [True, False, True]
    """

    def __init__(self, tokens: Iterable[str]) -> None:
        prefixes = {token.encode()[:_PREFIX_BYTES] for token in tokens if token}
        self._first_bytes = np.array(sorted({prefix[0] for prefix in prefixes}), np.uint8)
        self._masks = np.zeros(256, np.int64)  # Per byte: the bits at which a token has that byte.
        self._first_bits = 0  # The first bit of each field that is in use.
        self._last_bits = 0
        for prefix in prefixes:
            first_bit = sum(range(len(prefix)))  # The fields of all shorter lengths come first.
            last_bit = first_bit + len(prefix) - 1
            for bit, byte in enumerate(prefix, first_bit):
                self._masks[byte] |= 1 << bit
            self._first_bits |= 1 << first_bit
            self._last_bits |= 1 << last_bit

    def may_hold(self, strings: Packed) -> Flags:
        """Per string: whether it may hold one of the tokens."""
        hits = np.zeros(strings.size, np.bool_)
        _find(strings, self._first_bytes, self._masks, self._first_bits, self._last_bits, hits)
        return hits
