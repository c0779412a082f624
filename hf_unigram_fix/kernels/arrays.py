"""Array types, and the packed form in which strings reach the kernels.

Strings are *packed* when their bytes lie end to end in one array, and a second array holds the
*offsets* at which they begin.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]  # Any numbers that fit in 32 bits: ids, code points, lengths and places.
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Item = TypeVar("Item", bound=np.generic)

# Kernels read sixteen bytes at a time, so every byte buffer has this much slack at its end.
SLACK = 16

CODE_POINT_COUNT = 0x110000
_UTF8_STEPS = (0, 0x80, 0x800, 0x10000)  # The first code points that take 1, 2, 3 and 4 bytes.


class Packed(NamedTuple):
    """Byte strings laid end to end: string `i` is `data[offsets[i]:offsets[i + 1]]`.

    >>> packed = pack_strings(["a", "", "né"])
    >>> packed.offsets.tolist(), packed.strings()
    ([0, 1, 1, 4], ['a', '', 'né'])
    """

    data: Bytes  # At least SLACK bytes follow the last string.
    offsets: Ints  # One more than there are strings. The first offset need not be 0.

    @property
    def size(self) -> int:
        """The number of strings."""
        return len(self.offsets) - 1

    @property
    def longest(self) -> int:
        """The bytes of the longest string."""
        return int(np.diff(self.offsets).max(initial=0))

    def part(self, first: int, last: int) -> "Packed":
        """A view of the strings from `first` up to, but not including, `last`."""
        return Packed(self.data, self.offsets[first : last + 1])

    def split(self) -> list[bytes]:
        """The strings as `bytes` objects."""
        data = self.data[self.offsets[0] : self.offsets[-1]].tobytes()
        offsets = (self.offsets - self.offsets[0]).tolist()
        return [data[start:stop] for start, stop in pairwise(offsets)]

    def strings(self) -> list[str]:
        """The strings, decoded from UTF-8."""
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


def enlarge(array: NDArray[Item], *, used: int, size: int) -> NDArray[Item]:
    """A new array of `size` rows: the first `used` rows of `array`, and then zeros."""
    larger = np.zeros((size, *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger


def padded(*parts: bytes | bytearray | memoryview) -> Bytes:
    """The parts end to end, in an array that kernels can take: SLACK zeros follow them.

    It is writable, because for a read-only array Numba would compile each kernel a second time.
    """
    return np.frombuffer(bytearray().join([*parts, bytes(SLACK)]), np.uint8)


def pack(items: Sequence[bytes]) -> Packed:
    """Lay byte strings end to end."""
    lengths = np.fromiter(map(len, items), np.int64, len(items))
    return Packed(padded(*items), offsets_of(lengths))


def pack_strings(strings: Iterable[str]) -> Packed:
    """Lay strings end to end, as UTF-8."""
    return pack(list(map(str.encode, strings)))


def end_to_end(groups: Sequence[Packed]) -> Packed:
    """The strings of all groups, in order."""
    contents = [group.data[group.offsets[0] : group.offsets[-1]] for group in groups]
    slack = np.zeros(SLACK, np.uint8)
    lengths = np.concatenate([np.diff(group.offsets) for group in groups])
    return Packed(np.concatenate([*contents, slack]), offsets_of(lengths))


def code_points(text: str) -> Ids:
    """The code point of each character.

    >>> code_points("aé").tolist()
    [97, 233]
    """
    return np.frombuffer(text.encode("utf-32-le"), "<i4").astype(np.int32)


def utf8_lengths(points: Ids) -> Ints:
    """How many bytes each code point takes in UTF-8.

    >>> utf8_lengths(code_points("aé語")).tolist()
    [1, 2, 3]
    """
    return np.digitize(points, _UTF8_STEPS)


def without_last_bits(weights: ArrayLike) -> Floats:
    """The weights to the precision of a float32, at any magnitude.

    The last bits of a weight show in which order it was added up, and must not reach a result.

    >>> without_last_bits(np.array([0.1 + 0.2, 0.3, 2.0**-200])).tolist() == [
    ...     float(np.float32(0.3)), float(np.float32(0.3)), 2.0**-200
    ... ]
    True
    """
    mantissas, exponents = np.frexp(weights)
    return np.asarray(np.ldexp(mantissas.astype(np.float32).astype(np.float64), exponents))
