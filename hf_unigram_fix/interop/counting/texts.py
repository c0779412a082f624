"""The tokens of texts, found from their distinct chunks and words, as in counting for training."""

import threading
from collections import deque
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...corpus.local import THREAD_SHARE, is_full
from ...hf.description import SPACE_MARK, added_token
from ...hf.lossless import START_OF_A_BYTE_PIECE, has_typed_token_guard, without_typed_token_guard
from ...hf.models import is_bpe
from ...hf.pipeline import Pipeline
from ...hf.splits import cut_between_words
from ...hf.typed_marks import taking_marks_for_spaces
from ...kernels.arrays import Bytes, Counted, Floats, Ids, Ints, Packed
from ...kernels.counter import StringCounter
from ...kernels.strings import take
from ...kernels.workers import Workers
from ...pretokenize.chunks import Chunker
from ...read.joining import START_BYTE
from ..opened import OpenedTokenizer
from .spaces import count_between_spaces
from .windows import encoded_in_parts
from .words import WordTokens, in_slices

_LONGEST_WORD_BYTES = 1 << 17  # A chunk with a longer word is encoded in windows.


class TokenCounts(NamedTuple):
    uses: Ints  # By id.
    texts: int
    bytes: int
    words: int  # Here a word is what stands between whitespace.


class TokenCounter:
    """Counts what encoding every text would give. Any threads call `add`, and then one `finish`.

    It is then ready for another corpus.
    """

    def __init__(self, tokenizer: OpenedTokenizer) -> None:
        self.tokenizer = tokenizer
        self._word_tokens = WordTokens(tokenizer)
        self._chunker = Chunker(_pipeline_for_shortcut(tokenizer))
        self._lock = threading.Lock()  # It guards the attributes that `_reset` sets.
        self._encoding_lock = threading.Lock()  # The real tokenizer has threads of its own.
        self._reset()

    def _reset(self) -> None:
        self._chunks_by_thread: dict[int, StringCounter] = {}
        self._words = StringCounter()
        self._words_to_encode = deque[Counted]()  # The slices of a counter that was full.
        self._declined_chunks = StringCounter()
        self._uses = np.zeros(self._word_tokens.size)
        self._sizes = np.zeros(3, np.int64)  # The texts, the bytes and the words.

    def add(self, blocks: Iterable[Bytes]) -> None:
        thread = threading.get_ident()
        if thread not in self._chunks_by_thread:
            self._chunks_by_thread[thread] = StringCounter()
        counter = self._chunks_by_thread[thread]
        for chunks in self._chunker.chunks(blocks):
            counter.add(chunks)
            if is_full(counter, THREAD_SHARE):
                self._add_chunks(counter)
                counter.clear()
            self._encode_waiting_words()

    def finish(self, workers: Workers) -> TokenCounts:
        workers.map(self._add_chunks, self._chunks_by_thread.values())
        self._chunks_by_thread.clear()
        self._words_to_encode.extend(in_slices(*self._words.contents()))
        workers.map(lambda _: self._encode_waiting_words(), range(workers.threads))
        uses = self._uses + self._uses_by_real_tokenizer(*self._declined_chunks.contents())
        counts = TokenCounts(uses.astype(np.int64), *self._sizes.tolist())
        self._reset()
        return counts

    def _add_chunks(self, counter: StringCounter) -> None:
        chunks, counts = counter.contents()
        lengths = np.diff(chunks.offsets)
        texts = counts[chunks.data[chunks.offsets[:-1]] == START_BYTE].sum()
        sizes = (texts, lengths @ counts - texts, count_between_spaces(chunks, counts))
        with self._lock:
            self._sizes += sizes

        groups = [(chunks, counts)]
        if (is_long := lengths > _LONGEST_WORD_BYTES).any():  # Each of these is judged on its own.
            members = [np.flatnonzero(~is_long), *np.flatnonzero(is_long)[:, None]]
            groups = [(take(chunks, one), counts[one]) for one in members]
        for group in groups:
            self._collect(*self._words_of(*group))

    def _words_of(self, chunks: Packed, counts: Ints) -> tuple[Counted, Counted]:
        """The words, and the chunks that are left to the real tokenizer."""
        all_declined = (chunks.part(0, 0), counts[:0]), (chunks, counts)
        if not self.tokenizer.is_standard:  # An adapter's scores depend on the text before a word.
            return all_declined
        words, declined_chunks = self._chunker.words_by_shortcut(chunks, counts)
        has_long_word = min(chunks.longest, words[0].longest) > _LONGEST_WORD_BYTES
        return all_declined if has_long_word else (words, declined_chunks)

    def _collect(self, words: Counted, declined_chunks: Counted) -> None:
        """A full counter is encoded and forgotten, which bounds the memory."""
        full_chunks = None
        with self._lock:
            self._words.add(*words)
            self._declined_chunks.add(*declined_chunks)
            if is_full(self._words):
                self._words_to_encode.extend(in_slices(*self._words.contents()))
                self._words = StringCounter()
            if is_full(self._declined_chunks, THREAD_SHARE):
                full_chunks, self._declined_chunks = self._declined_chunks, StringCounter()
        if full_chunks is not None:
            self._add_uses(self._uses_by_real_tokenizer(*full_chunks.contents()))

    def _encode_waiting_words(self) -> None:
        """Each thread that comes by helps, so the one that reads holds the others up less."""
        while True:
            with self._lock:
                if not self._words_to_encode:
                    return
                words, counts = self._words_to_encode.popleft()
            self._add_uses(self._word_tokens.uses(words, counts))

    def _add_uses(self, uses: Floats) -> None:
        with self._lock:
            self._uses += uses

    def _uses_by_real_tokenizer(self, chunks: Packed, counts: Ints) -> Floats:
        uses = np.zeros(self._word_tokens.size)
        for texts, leads, count in self._chunker.as_texts(chunks, counts):
            with self._encoding_lock:
                np.add.at(uses, self._encode(texts), count)
                np.subtract.at(uses, self._encode(leads), count)
        return uses

    def _encode(self, texts: list[str]) -> Ids:
        parts = encoded_in_parts(texts, self.tokenizer.encode)
        return np.fromiter(chain.from_iterable(parts), np.int32)


def _pipeline_for_shortcut(tokenizer: OpenedTokenizer) -> Pipeline:
    """A pipeline that the shortcut can run, and whose words have the tokenizer's tokens.

    It lacks the steps for typed tokens and typed marks. Text on which they act counts as an added
    token here, and the shortcut declines any chunk with one of those.
    """
    if not tokenizer.is_standard:
        return Pipeline({"added_tokens": []})  # It cuts no text.
    description = tokenizer.description
    typed = []
    if has_typed_token_guard(description):
        typed.append(START_OF_A_BYTE_PIECE)
    if taking_marks_for_spaces(description) is not description:
        typed.append(SPACE_MARK)

    model = description["model"]
    if is_bpe(model) and tokenizer.has_plain_pieces and not model["ignore_merges"]:
        # A model that drops a character can merge what stood on its two sides.
        drops_characters = not (model["unk_token"] or model["byte_fallback"])
        description = description if drops_characters else cut_between_words(description)
    pipeline = Pipeline.from_description(without_typed_token_guard(description))
    return pipeline.with_added([*description["added_tokens"], *map(added_token, typed)])
