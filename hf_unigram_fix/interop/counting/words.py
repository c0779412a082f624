"""The tokens of counted words. Whatever needs the tokens of a corpus comes here."""

import threading
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ...bpe.uses import BpeUses
from ...hf.models import is_bpe, is_unigram
from ...kernels.arrays import Floats, Ints, Item, Packed
from ...kernels.strings import take
from ...kernels.workers import slices
from ...unigram.uses import UnigramUses
from ..opened import OpenedTokenizer

_SLICE_BYTES = 1 << 19  # `tokenizers` takes 100 bytes for each byte that it encodes at once.


def in_slices(words: Packed, weights: NDArray[Item]) -> list[tuple[Packed, NDArray[Item]]]:
    ranges = slices(words.offsets - words.offsets[0], _SLICE_BYTES)
    return [(words.part(first, last), weights[first:last]) for first, last in ranges]


class WordTokens:
    """Counts the tokens that a tokenizer's model makes of words. Threads can share it.

    Our kernels encode most words. The real model gets those of which they cannot be sure.
    """

    def __init__(self, tokenizer: OpenedTokenizer) -> None:
        self.size = max(tokenizer.tokens, default=-1) + 1
        self._tokenizer = tokenizer
        self._lock = threading.Lock()  # The real model has threads of its own.
        self._kernel: BpeUses | UnigramUses | None = None
        model = tokenizer.description["model"]
        if tokenizer.is_standard and is_unigram(model):
            self._kernel = UnigramUses(model["vocab"], model.get("unk_id") or 0)
        elif tokenizer.is_standard and is_bpe(model) and tokenizer.has_plain_pieces:
            self._kernel = BpeUses(model["vocab"], model["merges"], model["ignore_merges"])

    def uses(self, words: Packed, weights: Ints | Floats) -> Floats:
        """By id: the total weight of its uses. Many words must be given `in_slices`."""
        weights = weights.astype(np.float64)
        uses = np.zeros(self.size)
        if self._kernel is not None:
            left_out = np.flatnonzero(self._kernel.add(words, weights, uses))
            words, weights = take(words, left_out), weights[left_out]
        if words.size:
            with self._lock:
                encodings = self._tokenizer.encode_words(words.strings())
            ids = np.fromiter(chain.from_iterable(encodings), np.int64)
            uses += np.bincount(ids, weights.repeat(list(map(len, encodings))), self.size)
        return uses
