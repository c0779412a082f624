"""Counting what stands between whitespace, as `str.split` finds it."""

import numpy as np

from ...kernels.arrays import Flags, Ints, Packed
from ...kernels.intrinsics import index
from ...kernels.jit import kernel
from ...kernels.strings import code_point_at
from ...read.joining import START_BYTE

_BEYOND_ALL_SPACES = 0x3001
_IS_SPACE = np.array([chr(point).isspace() for point in range(_BEYOND_ALL_SPACES + 1)])


def count_between_spaces(chunks: Packed, counts: Ints) -> int:
    """The sum for some chunks, each with its count.

    >>> from ...kernels.arrays import pack
    >>> count_between_spaces(pack([b"\\xffa\\nb", b"  c"]), np.array([10, 1]))
    21
    """
    return _count(chunks, counts, _IS_SPACE)


@kernel
def _count(chunks: Packed, counts: Ints, is_space: Flags) -> int:
    total = 0
    for chunk in range(len(counts)):
        at, stop = chunks.offsets[chunk], chunks.offsets[chunk + 1]
        at += chunks.data[index(at)] == START_BYTE
        follows_space = True
        while at < stop:
            point, length = code_point_at(chunks.data, at)
            is_at_space = is_space[index(min(point, _BEYOND_ALL_SPACES))]
            total += counts[chunk] * (follows_space and not is_at_space)
            follows_space = is_at_space
            at += length
    return total
