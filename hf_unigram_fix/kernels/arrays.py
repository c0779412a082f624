"""Array types, and the packed form in which strings reach the kernels."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Item = TypeVar("Item", bound=np.generic)

# Kernels read sixteen bytes at a time, so every byte buffer has this much slack at its end.
SLACK = 16


class Packed(NamedTuple):
    """Byte strings laid end to end: string `i` is `data[offsets[i]:offsets[i + 1]]`.

    >>> packed = pack_strings(["a", "", "né"])
    >>> packed.offsets.tolist(), packed.strings()
    ([0, 1, 1, 4], ['a', '', 'né'])
    """

    data: Bytes
    offsets: Ints

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def part(self, first: int, last: int) -> "Packed":
        """A view of the strings from `first` up to `last`."""
        return Packed(self.data, self.offsets[first : last + 1])

    def split(self) -> list[bytes]:
        data = self.data[self.offsets[0] : self.offsets[-1]].tobytes()
        offsets = (self.offsets - self.offsets[0]).tolist()
        return [data[start:stop] for start, stop in pairwise(offsets)]

    def strings(self) -> list[str]:
        return [item.decode() for item in self.split()]


Counted = tuple[Packed, Ints]  # Strings, which need not be distinct, and a count for each.


def offsets_of(lengths: Sequence[int] | Ints | Ids | Flags) -> Ints:
    """Where items of these lengths start when they are laid end to end, and where the last stops.

    >>> offsets_of([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def grown(array: NDArray[Item], used: int, size: int) -> NDArray[Item]:
    """An array of `size` rows that begins with the `used` rows of `array`."""
    larger = np.zeros((size, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def padded(data: bytes | bytearray) -> Bytes:
    """A writable copy with slack. Numba would compile a second time for a read-only array."""
    buffer = np.zeros(len(data) + SLACK, np.uint8)
    buffer[: len(data)] = np.frombuffer(data, np.uint8)
    return buffer


def pack(items: Sequence[bytes]) -> Packed:
    lengths = np.fromiter(map(len, items), np.int64, len(items))
    return Packed(padded(b"".join(items)), offsets_of(lengths))


def pack_strings(strings: Iterable[str]) -> Packed:
    return pack(list(map(str.encode, strings)))


def end_to_end(groups: Sequence[Packed]) -> Packed:
    """The strings of all groups, in order."""
    data = [*(one.data[one.offsets[0] : one.offsets[-1]] for one in groups), padded(b"")]
    lengths = np.concatenate([np.diff(one.offsets) for one in groups])
    return Packed(np.concatenate(data), offsets_of(lengths))


def code_points(text: str) -> Ids:
    return np.frombuffer(text.encode("utf-32-le"), "<i4").astype(np.int32)
