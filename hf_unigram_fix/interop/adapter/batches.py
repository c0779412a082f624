"""The adapter's `encode_batch` on `tokenizers` 0.23, which runs our encoder once for many texts.

As a pre-tokenizer, the encoder is called for each stretch of text, and `tokenizers` calls back
for each word. That takes many times as long as the encoding itself. So this module cuts the texts
into parts, encodes all their stretches in one call, and makes the `Encoding` objects from arrays.
"""

from collections import ChainMap
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ...hf.encodings import Columns, encodings_of, finish_encodings
from ...kernels.arrays import Flags, Ints, offsets_of
from .parts import Cutter, Parts
from .stretches import StretchEncoder

# For a batch within both of these limits, the pre-tokenizer is the quicker way.
_FEW_TEXTS = 2
_FEW_CHARACTERS = 1000


def _encode_parts(step: StretchEncoder, parts: Parts, type_id: int) -> list[Any]:
    """An `Encoding` for each text of `parts`, before truncation, post-processing and padding."""
    tokens = step.encode_stretches(*parts.stretches())
    part_offsets, insert_at = parts.lay_out(tokens.first_tokens)
    part_of_token = np.repeat(np.arange(len(parts.ids)), np.diff(part_offsets))
    first_tokens = part_offsets[parts.first_parts]

    # Each use of an added token has its own text, so it is named by a key that no id can be.
    added_texts = [parts.texts[part] for part in parts.added.tolist()]
    added_keys = [-1 - number for number in range(len(added_texts))]
    added_lengths = [len(text) for text in added_texts]
    names = ChainMap(step.token_names, dict(zip(added_keys, added_texts, strict=True)))

    begins_word = np.insert(tokens.begins_word, insert_at, False)
    columns = Columns(
        ids=np.insert(tokens.ids, insert_at, parts.ids[parts.added]),
        spellings=np.insert(tokens.ids, insert_at, added_keys),
        words=_word_ids(begins_word, part_of_token, parts.first_parts, first_tokens),
        starts=np.insert(tokens.starts, insert_at, 0) + parts.starts[part_of_token],
        stops=np.insert(tokens.stops, insert_at, added_lengths) + parts.starts[part_of_token],
    )
    return encodings_of(columns, names, first_tokens, type_id)


def _word_ids(
    begins_word: Flags, part_of_token: Ints, first_parts: Ints, first_tokens: Ints
) -> Ints:
    """Per token: the number of its word within its text.

    Each part begins a word, even a part that has no tokens. `begins_word` marks the other words.
    `first_parts` and `first_tokens` say where each text begins, and where the last one ends.
    """
    marks_before = offsets_of(begins_word)
    word_in_batch: Ints = part_of_token + marks_before[1:]
    first_words = first_parts[:-1] + marks_before[first_tokens[:-1]]
    return word_in_batch - np.repeat(first_words, np.diff(first_tokens))


class BatchEncoder:
    """Stands in for the method `encode_batch` of `tokenizer`, and gives the same result."""

    def __init__(self, tokenizer: Tokenizer, step: StretchEncoder) -> None:
        self._tokenizer = tokenizer
        self._step = step
        self._cutter = Cutter({})

    def __call__(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Any]:
        tokenizer = self._tokenizer
        sides = [] if is_pretokenized else self._sides_to_encode(input)
        if not sides:
            return list(
                Tokenizer.encode_batch(tokenizer, input, is_pretokenized, add_special_tokens)
            )

        cutter = self._current_cutter()
        encodings_by_side = []
        for type_id, texts in enumerate(sides):
            encodings = []
            for parts in cutter.cut(texts, tokenizer.encode_special_tokens):
                encodings += _encode_parts(self._step, parts, type_id)
            encodings_by_side.append(encodings)
        return finish_encodings(tokenizer, encodings_by_side, add_special_tokens)

    def _current_cutter(self) -> Cutter:
        """A cutter for the tokenizer's added tokens, which a user may change between calls."""
        cutter = self._cutter
        added_tokens = self._tokenizer.get_added_tokens_decoder()
        if added_tokens != cutter.added_tokens:
            cutter = Cutter(added_tokens)
            self._cutter = cutter
        return cutter

    def _sides_to_encode(self, batch: Any) -> list[Sequence[str]]:
        """One sequence with the texts of a batch, or two with the first and second texts of pairs.

        The list is empty if the batch is better left to `tokenizers`.
        """
        if not isinstance(batch, list | tuple) or not self._runs_only_our_step():
            return []
        are_pairs = all(isinstance(item, list | tuple) and len(item) == 2 for item in batch)
        sides: list[Sequence[str]] = list(zip(*batch, strict=True)) if are_pairs else [batch]
        if not all(isinstance(text, str) for text in chain(*sides)):
            return []
        if len(batch) <= _FEW_TEXTS and sum(len(text) for text in chain(*sides)) <= _FEW_CHARACTERS:
            return []
        return sides

    def _runs_only_our_step(self) -> bool:
        """Whether the user has set neither a normalizer nor another pre-tokenizer."""
        tokenizer = self._tokenizer
        return tokenizer.normalizer is None and self._step.is_run_by(tokenizer.pre_tokenizer)
