"""From blocks of text to words, by way of distinct chunks.

In a block, the byte 0xFF, which UTF-8 never has, stands before each text. A chunk begins with that
byte or with a space, and `cuts.py` says which spaces may begin one. Equal chunks give equal words,
so the tokenizer's own pipeline sees each chunk once.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..hf.pipeline import Pipeline
from ..kernels.arrays import SLACK, Bytes, Flags, Ints, Packed, pack, pack_strings, padded
from ..kernels.counter import StringCounter, too_large_a_count
from ..kernels.intrinsics import index
from ..kernels.jit import kernel
from ..kernels.strings import take
from .cuts import find_cuts

Counted = tuple[Packed, Ints]

_START, _SPACE = 0xFF, 0x20
_JOINED = 64  # The pipeline has a cost for each text, so this many chunks are joined into one.
_BATCH_BYTES = 1 << 20  # The pipeline gets this much at a time, so that Ctrl-C is noticed.


@kernel
def _find_chunks(data: Bytes, size: int, after: Flags, starts: Ints) -> int:
    found, allowed = 0, False
    for at in range(size):
        byte = data[index(at)]
        starts[index(found)] = at
        found += (byte == _START) | ((byte == _SPACE) & allowed)
        allowed = after[byte]
    starts[found] = size
    return found


class _Rule(NamedTuple):
    """What a bare Metaspace does to a chunk: a mark takes the place of its first byte."""

    mark: Bytes
    first_mark: Bytes
    suspects: Flags  # By two bytes: whether the pipeline must see a chunk that holds them.
    runs: bool  # Whether the spaces that follow the first byte become marks too.


@kernel
def _apply_rule(chunks: Packed, rule: _Rule, words: Packed, plain: Flags) -> int:
    """Write the word of each chunk that the rule covers, and mark those chunks."""
    found = 0
    for chunk in range(len(plain)):
        start, stop, at = chunks.offsets[chunk], chunks.offsets[chunk + 1], words.offsets[found]
        first = chunks.data[start] == _START
        mark = rule.first_mark if first else rule.mark
        for byte in mark:
            words.data[at] = byte
            at += 1
        while rule.runs and start + 1 < stop and chunks.data[start + 1] == _SPACE:
            for byte in rule.mark:
                words.data[at] = byte
                at += 1
            start += 1
        suspect = first and stop - chunks.offsets[chunk] == 1
        for source in range(start + 1, stop):
            words.data[index(at)] = byte = chunks.data[index(source)]
            suspect |= rule.suspects[byte, chunks.data[index(source + 1)]]
            at += 1
        plain[chunk] = not suspect
        if not suspect:
            found += 1
            words.offsets[found] = at
    return found


class Chunker:
    """Cuts blocks into chunks, and chunks into words, for one pipeline."""

    def __init__(self, pipeline: Pipeline) -> None:
        cuts = find_cuts(pipeline.description)
        # A chunk from inside a text must not look like the start of one. So the pipeline gets it
        # behind this letter, whose own words are subtracted afterwards.
        self._lead = next((chr(byte) for byte in range(0x61, 0x7B) if byte in cuts.after), "")
        self._after = np.zeros(256, np.bool_)
        self._after[list(cuts.after) if self._lead else []] = True
        self._reader = pipeline.word_reader()
        self._rule = None
        if cuts.mark is not None:
            suspects = np.zeros((256, 256), np.bool_)
            for text in map(str.encode, (" ", *cuts.exceptions)):
                suspects[tuple(text[:2])] = True
            marks = (padded(mark.encode())[:-SLACK] for mark in (cuts.mark, cuts.first_mark))
            self._rule = _Rule(next(marks), next(marks), suspects, cuts.runs)

    def chunks(self, blocks: Iterable[Bytes]) -> Iterator[Packed]:
        """The chunks of each block. They share one buffer, so use each before taking the next."""
        starts = np.empty(0, np.int64)
        for block in blocks:
            if len(starts) < len(block):
                starts = np.empty(2 * len(block), np.int64)
            found = _find_chunks(block, len(block) - SLACK, self._after, starts)
            yield Packed(block, starts[: found + 1])

    def words_of(self, chunks: Packed, counts: Ints) -> Counted:
        table, (plain, others) = StringCounter(), self.by_rule(chunks, counts)
        table.add(*plain)
        self.by_pipeline(*others, table)
        return table.contents()

    def by_rule(self, chunks: Packed, counts: Ints) -> tuple[Counted, Counted]:
        """The words of the chunks that need no pipeline, and the chunks that do."""
        if self._rule is None:
            return (pack([]), counts[:0]), (chunks, counts)
        marks = chunks.size + (np.count_nonzero(chunks.data == _SPACE) if self._rule.runs else 0)
        data = np.empty(len(chunks.data) + 4 * marks, np.uint8)
        words, plain = Packed(data, np.zeros_like(chunks.offsets)), np.empty(chunks.size, np.bool_)
        found = _apply_rule(chunks, self._rule, words, plain)
        others = np.flatnonzero(~plain)
        words = Packed(data, words.offsets[: found + 1])
        return (words, counts[plain]), (take(chunks, others), counts[others])

    def by_pipeline(self, chunks: Packed, counts: Ints, table: StringCounter) -> None:
        """Add the words of `chunks` to `table`."""
        for batch, count in _batches(chunks, counts):
            words_found = self._run(batch)
            if max(words_found.values(), default=0) * count >= 1 << 63:
                raise too_large_a_count()
            weights = np.fromiter(words_found.values(), np.int64, len(words_found)) * count
            table.add(pack_strings(words_found), weights)

    def _run(self, chunks: list[bytes]) -> Counter[str]:
        texts, leads, open_text = [], 0, []
        for chunk in chunks:
            if chunk[0] == _START:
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
        yield Packed(chunks.data, chunks.offsets[first : last + 1]).split(), int(counts[first])
