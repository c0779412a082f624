"""From sentences to words as SentencePiece's trainer gets them, with our own normalizer.

Sentences travel in *batches*: tallies whose "words" are whole sentences, which need not be
distinct. `sentence_batches` makes the batches, `first_sentences` or `sample_sentences` may select
from them, and `words_of_sentences` counts their words.
"""

import codecs
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..conventions import UNKNOWN_MARK
from ..errors import InputError, warn
from ..kernels.arrays import SLACK, Bytes, Counted, Floats, Packed, offsets_of, pack, padded
from ..kernels.counter import StringCounter
from ..kernels.strings import take
from ..kernels.workers import Workers
from ..read.joining import START_BYTE, TEXT_START
from ..spm.normalizer import Normalizer, normalize
from .piece_rules import PieceRules
from .tally import Tally

_RESERVED = UNKNOWN_MARK.encode()  # SentencePiece skips a sentence that holds it.
_MOST_COUNT_DIGITS = 18  # Any such number fits in 64 bits.


def sentence_batches(
    blocks: Iterable[Bytes], *, lines: bool, tsv: bool, longest: int
) -> Iterator[Tally]:
    """The sentences that are trained on, in a batch for each block of texts.

    With `tsv`, each text is a sentence, a tab and a count. Sentences of over `longest` bytes are
    skipped, with a warning at the end.

    With `lines`, the blocks are verbatim lines of files, and lose their CR and BOM here. The usual
    reader would also drop a line of spaces, which a model that keeps spaces learns from.
    """
    too_long = 0
    for block in blocks:
        data = block[:-SLACK].tobytes()
        if lines:
            data = data.replace(b"\r", TEXT_START)
            data = data.replace(TEXT_START + codecs.BOM_UTF8, TEXT_START)
        sentences, counts = _parse_tsv(data) if tsv else _parse_plain(data)

        sizes = np.diff(sentences.offsets)
        too_long += int((sizes > longest).sum())
        fits = (sizes > 0) & (sizes <= longest)
        if not fits.all():
            sentences = take(sentences, np.flatnonzero(fits))
        yield Tally(sentences, counts[fits])
    if too_long:
        warn(
            f"Skipped {too_long:,} sentences of over {longest:,} bytes. Raise max_sentence_length "
            "to train on them."
        )


def _parse_plain(data: bytes) -> Counted:
    """The texts of a block, each with a count of 1. Some may be empty."""
    if _RESERVED in data:
        sentences = pack(_usable_texts(data))
    else:
        # The usual block is packed as a whole, with no Python object for each sentence.
        starts = np.flatnonzero(np.frombuffer(data + TEXT_START, np.uint8) == START_BYTE)
        lengths = np.diff(starts) - 1
        sentences = Packed(padded(data.replace(TEXT_START, b"")), offsets_of(lengths))
    return sentences, np.ones(sentences.size, np.int64)


def _parse_tsv(data: bytes) -> Counted:
    """The sentences and counts of a block in which each text has both, with a tab between."""
    sentences = []
    counts = []
    for text in _usable_texts(data):
        fields = text.rstrip().split(b"\t")
        if fields == [b""]:  # The line is blank.
            continue
        count = 0
        if len(fields) == 2:
            sentence, digits = fields
            if digits.strip().isdigit() and len(digits) <= _MOST_COUNT_DIGITS:
                count = int(digits)
        if count == 0:
            raise InputError(
                f"input_format=tsv needs a sentence, a tab and a count above 0, and a line is "
                f"{text.decode()[:40]!r}. Mend it."
            )
        sentences.append(sentence)
        counts.append(count)
    return pack(sentences), np.array(counts, np.int64)


def _usable_texts(data: bytes) -> list[bytes]:
    return [text for text in data.split(TEXT_START) if text and _RESERVED not in text]


def first_sentences(batches: Iterable[Tally], size: int) -> Iterator[Tally]:
    """The first `size` sentences. No batch beyond them is read."""
    remaining = size
    for batch in batches:
        yield batch.subset(np.arange(min(len(batch), remaining)))
        remaining -= len(batch)
        if remaining <= 0:
            return


class _Candidates(NamedTuple):
    """The sentences of one batch that may still be in the sample."""

    sentences: Tally
    keys: Floats  # Per sentence: a random number from 0 to 1.

    def below(self, threshold: float) -> "_Candidates":
        kept = np.flatnonzero(self.keys < threshold)
        return _Candidates(self.sentences.subset(kept), self.keys[kept])


def sample_sentences(batches: Iterable[Tally], size: int, seed: int) -> Iterator[Tally]:
    """A uniform sample of `size` sentences, in their order.

    This is reservoir sampling with random keys: the sentences with the smallest keys are kept. The
    reservoir is trimmed whenever it holds more than twice `size`.
    """
    generator = np.random.default_rng(seed)
    reservoir: list[_Candidates] = []
    sentences_held = 0
    threshold = 1.0  # A sentence whose key is not below this cannot be in the sample.
    for batch in batches:
        keys = generator.random(len(batch))
        reservoir.append(_Candidates(batch, keys).below(threshold))
        sentences_held += len(reservoir[-1].keys)
        if sentences_held > 2 * size:
            reservoir, threshold = _trim(reservoir, size)
            sentences_held = size
    reservoir, _ = _trim(reservoir, size)
    return (candidates.sentences for candidates in reservoir)


def _trim(reservoir: list[_Candidates], size: int) -> tuple[list[_Candidates], float]:
    """The `size` sentences with the smallest keys, and the threshold that their keys are below."""
    # The extra key, which is above all others, gives NumPy an array even for an empty reservoir.
    keys = np.concatenate([[1.0], *(candidates.keys for candidates in reservoir)])
    threshold = 1.0
    if len(keys) > size:
        threshold = float(np.partition(keys, size)[size])

    trimmed = []
    for candidates in reservoir:
        if (candidates.keys < threshold).any():
            trimmed.append(candidates.below(threshold))
    return trimmed, threshold


def words_of_sentences(
    batches: Iterable[Tally], normalizer: Normalizer, spaces: PieceRules, threads: int | None
) -> Tally:
    """The tally of the sentences, normalized and cut where the rules `spaces` allow no piece."""

    def cut_into_words(batch: Tally) -> Counted:
        normalized, _ = normalize(normalizer, batch.words)
        words, words_per_sentence = spaces.cut_into_parts(normalized)
        return words, np.repeat(batch.counts, words_per_sentence)

    counter = StringCounter()
    with Workers(threads) as workers:
        for words, counts in workers.stream(cut_into_words, batches):
            counter.add(words, counts)
    return Tally(*counter.contents())
