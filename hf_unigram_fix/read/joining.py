"""Joining texts into blocks.

A *block* is how the counter takes texts: an array of UTF-8, with the byte 0xFF before each text,
and `SLACK` spare bytes at its end. No text in a block is empty, but a block may have no texts.
"""

from collections.abc import Iterable, Iterator

from ..kernels.arrays import SLACK, Bytes, padded
from .streams import BLOCK_SIZE

START_BYTE = 0xFF  # UTF-8 never has it.
TEXT_START = bytes([START_BYTE])


def blocks_of(texts: Iterable[bytes]) -> Iterator[Bytes]:
    r"""Join texts into blocks of about `BLOCK_SIZE` bytes, and leave out the empty texts.

    >>> (block,) = blocks_of([b"a b", b"", b"c"])
    >>> block[:6].tobytes()
    b'\xffa b\xffc'
    """
    waiting = [b""]  # This entry makes `join` put TEXT_START before the first text too.
    size = 0
    for text in texts:
        if not text:
            continue
        waiting.append(text)
        size += len(text)
        if size >= BLOCK_SIZE:
            yield padded(TEXT_START.join(waiting))
            waiting = [b""]
            size = 0
    yield padded(TEXT_START.join(waiting))


def block_of_one_text(parts: Iterable[bytes]) -> Bytes:
    """The block with the text that `parts` make up, which must not be empty."""
    return padded(TEXT_START, *parts)


def merge_small_blocks(blocks: Iterable[Bytes]) -> Iterator[Bytes]:
    """The same texts in blocks of `BLOCK_SIZE` or more, since each block has a fixed cost."""
    waiting = []
    size = 0
    for block in blocks:
        waiting.append(block[:-SLACK].data)
        size += len(block)
        if size >= BLOCK_SIZE:
            yield block if len(waiting) == 1 else padded(*waiting)
            waiting = []
            size = 0
    yield padded(*waiting)
