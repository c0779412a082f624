"""Finding the packed strings that may hold one of some tokens."""

from collections.abc import Iterable

import numpy as np

from .arrays import Bytes, Flags, Ints, Packed
from .intrinsics import equal_bits, index, trailing_zeros
from .jit import kernel

_HEAD = 10  # So many bytes of a token are compared. The lengths up to this add up to under 64.


@kernel
def _find(
    strings: Packed, starts: Bytes, masks: Ints, firsts: int, lasts: int, found: Flags
) -> None:
    """Each length of token has a row of bits. One bit runs along it while the bytes agree."""
    data, offsets, string = strings.data, strings.offsets, 0
    for block in range(offsets[0], offsets[len(found)], 16):
        places = 0
        for byte in starts:
            places |= equal_bits(data, block, byte)
        while places and block + trailing_zeros(places) < offsets[len(found)]:
            at, state = block + trailing_zeros(places), firsts
            while offsets[index(string + 1)] <= at:
                string += 1
            while state and at < offsets[index(string + 1)]:
                state &= masks[data[index(at)]]
                found[index(string)] |= state & lasts != 0
                at, state = at + 1, (state & ~lasts) << 1
            places &= places - 1


class Finder:
    """A filter for some tokens. It misses none, and also finds mixes of those of one length.

    >>> from .arrays import pack_strings
    >>> Finder(["<s>", "[x]"]).may_hold(pack_strings(["a<s>", "<s", "<x]"])).tolist()
    [True, False, True]
    """

    def __init__(self, tokens: Iterable[str]) -> None:
        self._masks, self._firsts, self._lasts = np.zeros(256, np.int64), 0, 0
        heads = {token.encode()[:_HEAD] for token in tokens if token}
        self._starts = np.array(sorted({head[0] for head in heads}), np.uint8)
        for head in heads:
            first = len(head) * (len(head) - 1) // 2
            for bit, byte in enumerate(head, first):
                self._masks[byte] |= 1 << bit
            self._firsts |= 1 << first
            self._lasts |= 1 << first + len(head) - 1

    def may_hold(self, strings: Packed) -> Flags:
        found = np.zeros(strings.size, np.bool_)
        _find(strings, self._starts, self._masks, self._firsts, self._lasts, found)
        return found
