"""From blocks of text to words, by way of distinct chunks.

In a block, the byte 0xFF, which UTF-8 never has, stands before each text. A chunk begins with that
byte or with a space, and `cuts.py` says which spaces may begin one. Equal chunks give equal words,
so each distinct chunk is turned into words once.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from ..hf.pipeline import Pipeline
from ..hf.word_readers import word_reader
from ..kernels.arrays import SLACK, Bytes, Counted, Flags, Ints, Packed, pack_strings
from ..kernels.counter import StringCounter, too_large_a_count
from ..kernels.intrinsics import equal_bits, index, trailing_zeros
from ..kernels.jit import kernel
from ..kernels.strings import take
from ..kernels.workers import slices
from ..read.joining import START_BYTE
from .cuts import find_cuts
from .shortcut import Shortcut

_SPACE = 0x20
_JOINED = 64  # The pipeline has a cost for each text, so this many chunks are joined into one.
_SHORTCUT_BYTES = 1 << 19  # A batch of this size stays in the cache between its edits.
_BATCH_BYTES = 1 << 20  # The pipeline gets this much at a time, so that Ctrl-C is noticed.


@kernel
def _find_chunks(data: Bytes, size: int, after: Flags, starts: Ints) -> int:
    found = 0
    for first in range(0, size, 48):
        spaces = marks = 0
        for shift in range(0, 48, 16):
            at = min(first + shift, size)
            spaces |= equal_bits(data, at, _SPACE) << shift
            marks |= equal_bits(data, at, START_BYTE) << shift
        if not after[_SPACE]:  # Then only the first space of a run can begin a chunk.
            spaces &= ~(spaces << 1)
        bits = (spaces | marks) & (1 << min(size - first, 48)) - 1
        while bits:
            at = first + trailing_zeros(bits)
            starts[index(found)] = at
            found += (data[index(at)] == START_BYTE) | after[data[index(max(at - 1, 0))]]
            bits &= bits - 1
    starts[found] = size
    return found


class Chunker:
    """Cuts blocks into chunks, and chunks into words, for one pipeline."""

    def __init__(self, pipeline: Pipeline) -> None:
        after = find_cuts(pipeline.description)
        # A chunk from inside a text must not look like the start of one. So the pipeline gets it
        # behind this letter, whose own words are subtracted afterwards.
        self._lead = next((chr(byte) for byte in range(0x61, 0x7B) if byte in after), "")
        self._after = np.zeros(256, np.bool_)
        self._after[list(after) if self._lead else []] = True
        self._reader = word_reader(pipeline)
        self._shortcut = Shortcut(pipeline.description)

    def chunks(self, blocks: Iterable[Bytes]) -> Iterator[Packed]:
        """The chunks of each block. They share one buffer, so use each before taking the next."""
        starts = np.empty(0, np.int64)
        for block in blocks:
            if len(starts) < len(block):
                starts = np.empty(2 * len(block), np.int64)
            found = _find_chunks(block, len(block) - SLACK, self._after, starts)
            yield Packed(block, starts[: found + 1])

    def words_of(self, chunks: Packed, counts: Ints) -> Counted:
        table = StringCounter()
        for words, others in self.by_shortcut(chunks, counts):
            for found in (words, *self.by_pipeline(*others)):
                table.add(*found)
        return table.contents()

    def by_shortcut(self, chunks: Packed, counts: Ints) -> Iterator[tuple[Counted, Counted]]:
        """In batches: the words of the chunks that need no pipeline, and the chunks that do."""
        for first, last in slices(chunks.offsets, _SHORTCUT_BYTES):
            yield self._shortcut.split(chunks.part(first, last), counts[first:last])

    def by_pipeline(self, chunks: Packed, counts: Ints) -> Iterator[Counted]:
        for batch, count in _batches(chunks, counts):
            words = self._run(batch)
            if max(words.values(), default=0) * count >= 1 << 63:
                raise too_large_a_count()
            yield pack_strings(words), np.fromiter(words.values(), np.int64, len(words)) * count

    def _run(self, chunks: list[bytes]) -> Counter[str]:
        texts, leads, open_text = [], 0, []
        for chunk in chunks:
            if chunk[0] == START_BYTE:
                texts.append(chunk[1:].decode())
                continue
            open_text.append(chunk)
            if len(open_text) == _JOINED or not self._after[chunk[-1]]:
                texts.append(self._lead + b"".join(open_text).decode())
                leads, open_text = leads + 1, []
        if open_text:
            texts.append(self._lead + b"".join(open_text).decode())
            leads += 1
        words = Counter(self._reader.count(texts))
        for word, count in self._reader.count([self._lead]).items() if leads else ():
            words[word] -= count * leads
            if not words[word]:
                del words[word]
        return words


def _batches(chunks: Packed, counts: Ints) -> Iterator[tuple[list[bytes], int]]:
    """The pipeline takes no weights, so chunks go to it in batches of one count."""
    order = np.argsort(counts, kind="stable")
    chunks, counts = take(chunks, order), counts[order]
    changes = np.diff(counts, prepend=-1) | np.diff(chunks.offsets[:-1] // _BATCH_BYTES, prepend=0)
    for first, last in pairwise([*np.flatnonzero(changes).tolist(), chunks.size]):
        yield chunks.part(first, last).split(), int(counts[first])
