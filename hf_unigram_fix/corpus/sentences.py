"""From sentences to words as SentencePiece's trainer gets them, with our own normalizer."""

import codecs
import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from ..conventions import UNKNOWN_MARK
from ..errors import InputError
from ..kernels.arrays import SLACK, Bytes, Floats, Ints, Packed, offsets_of, pack, padded
from ..kernels.counter import StringCounter
from ..kernels.workers import Workers
from ..read.joining import START_BYTE, TEXT_START
from ..spm.normalizer import Normalizer, normalize
from .piece_rules import PieceRules
from .tally import Tally

_RESERVED = UNKNOWN_MARK.encode()  # SentencePiece skips a sentence that holds it.


def _with_counts(texts: list[bytes]) -> tuple[list[bytes], list[int]]:
    rows = [text.rstrip().split(b"\t") for text in texts]
    for text, row in zip(texts, rows, strict=True):
        if len(row) != 2 or not (row[1].strip().isdigit() and len(row[1]) < 19 and int(row[1])):
            raise InputError(
                f"input_format=tsv needs a sentence, a tab and a count above 0, and a line is "
                f"{text.decode()[:40]!r}. Mend it."
            )
    return [row[0] for row in rows], [int(row[1]) for row in rows]


def sentences_of(
    blocks: Iterable[Bytes], *, lines: bool, tsv: bool, longest: int
) -> Iterator[Tally]:
    """The sentences that are trained on, in batches, which may hold one twice.

    With `lines`, the blocks are verbatim lines of files, and lose their CR and BOM here. The usual
    reader would also drop a line of spaces, which a model that keeps spaces learns from.
    """
    too_long = 0
    for block in blocks:
        data = block[:-SLACK].tobytes()
        if lines:
            data = data.replace(b"\r", TEXT_START).replace(TEXT_START + codecs.BOM_UTF8, TEXT_START)
        if tsv or _RESERVED in data:
            texts = [text for text in data.split(TEXT_START) if text and _RESERVED not in text]
            texts, counts = (
                _with_counts([text for text in texts if text.strip()])
                if tsv
                else (texts, [1] * len(texts))
            )
            batch = Tally(pack(texts), np.array(counts, np.int64))
        else:
            starts = np.flatnonzero(np.frombuffer(data + TEXT_START, np.uint8) == START_BYTE)
            packed = Packed(padded(data.replace(TEXT_START, b"")), offsets_of(np.diff(starts) - 1))
            batch = Tally(packed, np.ones(packed.size, np.int64))
        sizes = np.diff(batch.words.offsets)
        too_long += int((sizes > longest).sum())
        fits = (sizes > 0) & (sizes <= longest)
        yield batch if fits.all() else batch.subset(np.flatnonzero(fits))
    if too_long:
        warnings.warn(
            f"Skipped {too_long:,} sentences of over {longest:,} bytes. Raise max_sentence_length "
            "to train on them.",
            stacklevel=2,
        )


def first_of(batches: Iterable[Tally], size: int) -> Iterator[Tally]:
    for batch in batches:
        yield batch.subset(np.arange(min(len(batch), size)))
        if (size := size - len(batch)) <= 0:
            return


def sample_of(batches: Iterable[Tally], size: int, seed: int) -> Iterator[Tally]:
    """A uniform sample: each sentence draws a number, and those with the least are kept."""
    generator, held, limit = np.random.default_rng(seed), list[tuple[Tally, Floats]](), 1.0

    def trim() -> float:
        drawn = np.concatenate([[1.0], *(numbers for _, numbers in held)])
        bound = float(np.partition(drawn, size)[size]) if len(drawn) > size else 1.0
        held[:] = [
            (one.subset(np.flatnonzero(n < bound)), n[n < bound])
            for one, n in held
            if (n < bound).any()
        ]
        return bound

    count = 0
    for batch in batches:
        numbers = generator.random(len(batch))
        held.append((batch.subset(np.flatnonzero(numbers < limit)), numbers[numbers < limit]))
        if (count := count + len(held[-1][1])) > 2 * size:
            limit, count = trim(), size
    trim()
    return (batch for batch, _ in held)


def words_of_sentences(
    batches: Iterable[Tally], normalizer: Normalizer, spaces: PieceRules, threads: int
) -> Tally:
    """The sentences, normalized and cut where `spaces` allows no piece."""

    def words_of(batch: Tally) -> tuple[Packed, Ints]:
        parts, sizes = spaces.parts(normalize(normalizer, batch.words)[0])
        return parts, np.repeat(batch.counts, sizes)

    table = StringCounter()
    with Workers(threads) as workers:
        for words, counts in workers.stream(words_of, batches):
            table.add(words, counts)
    return Tally(*table.contents())
