"""Cuts blocks of text into chunks, and turns counted chunks into counted words.

In a *block*, the START_BYTE, which UTF-8 never has, stands before each text. A chunk begins with
that byte or with a space, and `cuts.py` says which spaces may begin one: those after a *safe byte*.
Equal chunks give equal words, so each distinct chunk is turned into words once.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from string import ascii_lowercase

import numpy as np

from ..hf.pipeline import Pipeline
from ..hf.word_readers import word_reader
from ..kernels.arrays import SLACK, Bytes, Counted, Flags, Ints, Packed, pack, pack_strings
from ..kernels.counter import StringCounter, too_large_a_count
from ..kernels.intrinsics import VECTOR_BYTES, equal_bits, index, trailing_zeros
from ..kernels.jit import kernel
from ..kernels.strings import take
from ..kernels.workers import slices
from ..read.joining import START_BYTE
from .cuts import ByteSet, find_cuts
from .shortcut import Shortcut

_SPACE = ord(" ")
_WINDOW_BYTES = 3 * VECTOR_BYTES  # A bit for each byte of a window fits in a signed integer.

_CHUNKS_AT_ONCE = 1 << 14  # So a counter grows little before it is found full.
_SHORTCUT_BATCH_BYTES = 1 << 19  # A batch of this size stays in the cache between its edits.
_PIPELINE_BATCH_BYTES = 1 << 20  # The real pipeline gets this much at a time, so Ctrl-C is noticed.
_CHUNKS_PER_TEXT = 64  # The real pipeline has a cost for each text, so chunks are joined.
# So many chunks of each call, and so much of each, go through both the shortcut and the pipeline.
_SAMPLE_CHUNKS = 256
_SAMPLE_CHUNK_BYTES = 128
_LONG_CHUNK_BYTES = 1 << 14
_BROKEN_CHUNK_BYTES = 1 << 11  # About the size of the texts that a long chunk is broken into.
_LARGEST_COUNT = 2**63 - 1


@kernel
def _find_chunks(data: Bytes, size: int, is_safe_byte: Flags, starts: Ints) -> int:
    """Fill `starts` with the start of each chunk and then `size`, and return the number of chunks.

    Vector comparisons mark the spaces and START_BYTEs of a window as the bits of an integer, and
    only those places are visited. That is over three times as fast as a loop over the bytes.
    """
    count = 0
    for window in range(0, size, _WINDOW_BYTES):
        spaces = 0
        text_starts = 0
        for shift in range(0, _WINDOW_BYTES, VECTOR_BYTES):
            at = min(window + shift, size)  # Read no further than the slack after the data.
            spaces |= equal_bits(data, at, _SPACE) << shift
            text_starts |= equal_bits(data, at, START_BYTE) << shift
        if not is_safe_byte[_SPACE]:
            # Only the first space of a run can begin a chunk. Dropping the others here saves a
            # third of the time on indented source code.
            spaces &= ~(spaces << 1)
        within_data = (1 << min(size - window, _WINDOW_BYTES)) - 1
        candidates = (spaces | text_starts) & within_data
        while candidates:
            at = window + trailing_zeros(candidates)
            previous_byte = data[index(max(at - 1, 0))]
            begins_chunk = (data[index(at)] == START_BYTE) | is_safe_byte[previous_byte]
            # Each candidate is written, and the next overwrites it unless it was counted. That
            # takes up to 30% less time than an `if`.
            starts[index(count)] = at
            count += begins_chunk
            candidates &= candidates - 1  # Clear the lowest bit.
    starts[count] = size
    return count


class Chunker:
    """Cuts blocks into chunks, and chunks into words, for one pipeline."""

    def __init__(self, pipeline: Pipeline) -> None:
        safe_bytes = find_cuts(pipeline.description)
        self._lead = _choose_lead(safe_bytes)
        self._is_safe_byte = np.zeros(256, np.bool_)
        if self._lead:  # Without a lead, texts stay whole.
            self._is_safe_byte[list(safe_bytes)] = True
        self._breaks_long_chunks = pipeline.breaks_long_chunks
        self._word_reader = word_reader(pipeline)
        self._reader_lock = threading.Lock()  # The word reader serves one thread at a time.
        self._shortcut = Shortcut(pipeline.description)

    def chunks(self, blocks: Iterable[Bytes]) -> Iterator[Packed]:
        """The chunks of the blocks, in batches. Use each batch before taking the next."""
        starts = np.empty(0, np.int64)
        for block in blocks:
            if len(starts) < len(block):
                starts = np.empty(2 * len(block), np.int64)
            count = _find_chunks(block, len(block) - SLACK, self._is_safe_byte, starts)
            chunks = Packed(block, starts[: count + 1])
            if self._breaks_long_chunks and chunks.longest > _LONG_CHUNK_BYTES:
                broken = _with_long_chunks_broken(chunks)
                count = _find_chunks(broken, len(broken) - SLACK, self._is_safe_byte, starts)
                chunks = Packed(broken, starts[: count + 1])
            for first in range(0, chunks.size, _CHUNKS_AT_ONCE):
                yield chunks.part(first, min(first + _CHUNKS_AT_ONCE, chunks.size))

    def count_words(self, chunks: Packed, counts: Ints) -> Counted:
        """The distinct words of some chunks, by the shortcut or else by the real pipeline."""
        shortcut_words, declined_chunks = self.words_by_shortcut(chunks, counts)
        counter = StringCounter()
        counter.add(*shortcut_words)
        for pipeline_words in self.words_by_pipeline(*declined_chunks):
            counter.add(*pipeline_words)
        return counter.contents()

    def words_by_shortcut(
        self, chunks: Packed, counts: Ints, cut: Callable[[Counted], Counted] = lambda words: words
    ) -> tuple[Counted, Counted]:
        """The words that the shortcut gives, after `cut`, and the chunks that it declines.

        A pattern, or `cut`, turns source code into tiny words of which few are distinct. So equal
        ones are added up here, before they are respelled or go into a counter that needs a lock.
        """
        if not self._agrees_with_pipeline(_sample_of(chunks)):
            self._shortcut.give_up()
        respells = self._shortcut.respells
        distinct = StringCounter()
        is_declined = np.zeros(chunks.size, np.bool_)
        for first, last in slices(chunks.offsets, _SHORTCUT_BATCH_BYTES):
            batch = chunks.part(first, last)
            words, is_declined[first:last] = self._shortcut.split(batch, counts[first:last])
            distinct.add(*(words if respells else cut(words)))

        distinct_words, word_counts = distinct.contents()
        words = (self._shortcut.respell(distinct_words), word_counts)
        declined = np.flatnonzero(is_declined)
        return cut(words) if respells else words, (take(chunks, declined), counts[declined])

    def words_by_pipeline(self, chunks: Packed, counts: Ints) -> Iterator[Counted]:
        """Batch by batch: the words that the real pipeline gives."""
        for batch, chunk_count in _batches_of_equal_count(chunks, counts):
            words = self._run_pipeline(batch)
            if max(words.values(), default=0) * chunk_count > _LARGEST_COUNT:
                raise too_large_a_count()
            word_counts = np.fromiter(words.values(), np.int64, len(words))
            word_counts *= chunk_count
            yield pack_strings(words), word_counts

    def as_texts(self, chunks: Packed, counts: Ints) -> Iterator[tuple[list[str], list[str], int]]:
        """Batch by batch: texts that hold the chunks, the leads to subtract, and their count."""
        for batch, chunk_count in _batches_of_equal_count(chunks, counts):
            texts, lead_count = self._as_texts(batch)
            yield texts, [self._lead] * lead_count, chunk_count

    def _agrees_with_pipeline(self, chunks: Packed) -> bool:
        """Whether the shortcut gives the real pipeline's words for these distinct chunks."""
        ones = np.ones(chunks.size, np.int64)
        words, is_declined = self._shortcut.split(chunks, ones)
        distinct = StringCounter()
        distinct.add(*words)
        distinct_words, counts = distinct.contents()
        found = zip(self._shortcut.respell(distinct_words).strings(), counts.tolist(), strict=True)
        taken = take(chunks, np.flatnonzero(~is_declined)).split()
        return not taken or dict(found) == dict(self._run_pipeline(taken))

    def _run_pipeline(self, chunks: list[bytes]) -> Counter[str]:
        """Count the words of these chunks, each taken once, with the real pipeline."""
        texts, lead_count = self._as_texts(chunks)
        words = self._read_words(texts)
        if lead_count:
            for word, count in self._words_of_lead.items():
                words[word] -= count * lead_count
                if words[word] == 0:
                    del words[word]
        return words

    @cached_property
    def _words_of_lead(self) -> Counter[str]:
        return self._read_words([self._lead])

    def _read_words(self, texts: list[str]) -> Counter[str]:
        with self._reader_lock:
            return Counter(self._word_reader.count(texts))

    def _as_texts(self, chunks: list[bytes]) -> tuple[list[str], int]:
        """Texts that hold these chunks, and how many of the texts begin with the lead.

        The first chunk of a text becomes a text by itself. The others are joined after the lead,
        as long as a cut would be safe at each joint.
        """
        texts = []
        lead_count = 0
        waiting = []
        for chunk in chunks:
            if chunk[0] == START_BYTE:
                texts.append(chunk[1:].decode())
                continue
            waiting.append(chunk)
            if len(waiting) == _CHUNKS_PER_TEXT or not self._is_safe_byte[chunk[-1]]:
                texts.append(self._lead + b"".join(waiting).decode())
                lead_count += 1
                waiting = []
        if waiting:
            texts.append(self._lead + b"".join(waiting).decode())
            lead_count += 1
        return texts, lead_count


def _with_long_chunks_broken(chunks: Packed) -> Bytes:
    """A copy of the block, in which some line ends or else spaces of long chunks begin a text."""
    block = bytearray(chunks.data)
    for number in np.flatnonzero(np.diff(chunks.offsets) > _LONG_CHUNK_BYTES).tolist():
        start, stop = chunks.offsets[number : number + 2].tolist()
        for window_start in range(start + 2, stop - _BROKEN_CHUNK_BYTES, _BROKEN_CHUNK_BYTES):
            window = (window_start, window_start + _BROKEN_CHUNK_BYTES - 1)  # No text gets empty.
            place = block.find(b"\n", *window)
            if place < 0:
                place = block.find(b" ", *window)
            if place >= 0:
                block[place] = START_BYTE
    return np.frombuffer(block, np.uint8)


def _sample_of(chunks: Packed) -> Packed:
    """A few of the chunks, evenly spaced. Long ones are cut short, to keep the check quick."""
    step = max(chunks.size // _SAMPLE_CHUNKS, 1)
    sample = set()
    for number in range(0, chunks.size, step):
        start = chunks.offsets[number]
        stop = min(chunks.offsets[number + 1], start + _SAMPLE_CHUNK_BYTES)
        first_byte, rest = chunks.data[start : start + 1], chunks.data[start + 1 : stop]
        sample.add(first_byte.tobytes() + rest.tobytes().decode(errors="ignore").encode())
    return pack(sorted(sample))


def _choose_lead(safe_bytes: ByteSet) -> str:
    """A letter after which a cut is safe, or "" if there is none.

    To the real pipeline, a chunk from inside a text must not look like the start of one. So the
    pipeline gets the chunk after this *lead*, whose own words are subtracted afterwards.
    """
    for letter in ascii_lowercase:
        if ord(letter) in safe_bytes:
            return letter
    return ""


def _batches_of_equal_count(chunks: Packed, counts: Ints) -> Iterator[tuple[list[bytes], int]]:
    """Batches of chunks that all have one count, and that count. The pipeline takes no weights."""
    order = np.argsort(counts, kind="stable")
    chunks = take(chunks, order)
    counts = counts[order]
    for first, last in pairwise(_batch_edges(chunks, counts)):
        yield chunks.part(first, last).split(), int(counts[first])


def _batch_edges(chunks: Packed, counts: Ints) -> list[int]:
    """The first chunk of each batch, and then the number of chunks."""
    has_new_count = np.diff(counts, prepend=-1) != 0
    passes_size_limit = np.diff(chunks.offsets[:-1] // _PIPELINE_BATCH_BYTES, prepend=0) != 0
    firsts = np.flatnonzero(has_new_count | passes_size_limit)
    return [*firsts.tolist(), chunks.size]
