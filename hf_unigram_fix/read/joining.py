"""Blocks of texts, as the counter takes them: UTF-8, with the byte 0xFF before each text."""

from collections.abc import Iterable, Iterator

from ..kernels.arrays import Bytes, padded
from .streams import BLOCK_SIZE

START_BYTE = 0xFF  # UTF-8 never has it.
TEXT_START = bytes([START_BYTE])


def block_of(texts: Iterable[bytes]) -> Bytes:
    r"""None of `texts` may be empty.

    >>> block_of([b"a b", b"c"])[:6].tobytes()
    b'\xffa b\xffc'
    """
    return padded(TEXT_START.join([b"", *texts]))


def blocks_of(texts: Iterable[bytes]) -> Iterator[Bytes]:
    waiting, size = [], 0
    for text in filter(None, texts):
        waiting.append(text)
        if (size := size + len(text)) >= BLOCK_SIZE:
            yield block_of(waiting)
            waiting, size = [], 0
    yield block_of(waiting)
