"""The adapter's `encode_batch`, which runs our encoder once for many texts.

As a pre-tokenizer, the encoder is called for each stretch of text, and `tokenizers` calls back
for each word. That takes many times as long as the encoding itself. So this module cuts the texts
into *parts*, each of them an added token or a stretch, encodes all the stretches in one call, and
makes the `Encoding` objects from arrays.
"""

import re
from collections import ChainMap
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from ..hf.compat import build, token_entry
from ..hf.description import new_description, with_loaded_ids
from ..hf.encodings import Columns, encodings_of, finish_encodings
from ..hf.models import word_level_model
from ..hf.patterns import longest_of
from ..kernels.arrays import Flags, Ints, offsets_of
from ..kernels.workers import slices
from .stretches import StretchEncoder

# For a batch within both of these limits, the pre-tokenizer is the quicker way.
_FEW_TEXTS = 2
_FEW_CHARACTERS = 1000

_SLICE_CHARACTERS = 1 << 18  # About how much text is encoded in one call.
_STRETCH = -1  # In place of an id, for a part that is no added token.
_MATCHES_NOTHING = "(?!)"


class _Parts(NamedTuple):
    """The added tokens in some texts, and the stretches between them, in the order of the text."""

    texts: list[str]  # An added token's text includes the spaces that the token took along.
    ids: list[int]  # The id of an added token, or _STRETCH.
    starts: list[int]  # In characters of the text that holds the part.
    first_parts: list[int]  # Per text: its first part. The last entry is the number of parts.


class _Cutter:
    """Cuts texts into parts, exactly where `tokenizers` would.

    For that it asks a tokenizer that has only the added tokens, and one unknown token, which
    stands for any stretch.
    """

    def __init__(self, added_tokens: dict[int, Any]) -> None:
        self.added_tokens = added_tokens
        model = word_level_model({"": 0}, "")
        entries = with_loaded_ids([token_entry(token) for token in added_tokens.values()], model)
        self._tokenizer = build(new_description(model, added_tokens=entries))

        # That tokenizer numbers the tokens in its own way. This list leads back to the adapter's.
        ids = {token.content: id_ for id_, token in added_tokens.items()}
        self._adapter_ids = [_STRETCH] + [ids[entry["content"]] for entry in entries]
        self._any_added_token = re.compile(longest_of(ids) if ids else _MATCHES_NOTHING)

    def cut(self, texts: Sequence[str], encode_special_tokens: bool) -> _Parts:
        """The parts of `texts`. With `encode_special_tokens`, a special token is plain text."""
        if self._tokenizer.encode_special_tokens != encode_special_tokens:
            self._tokenizer.encode_special_tokens = encode_special_tokens
        # Most texts spell no added token, and need not go through the tokenizer.
        texts_to_cut = list(filter(self._any_added_token.search, texts))
        encodings = self._tokenizer.encode_batch(texts_to_cut)
        encoding_by_text = dict(zip(texts_to_cut, encodings, strict=True))

        parts = _Parts(texts=[], ids=[], starts=[], first_parts=[0])
        for text in texts:
            encoding = encoding_by_text.get(text)
            if encoding is not None:
                parts.texts.extend(text[start:stop] for start, stop in encoding.offsets)
                parts.ids.extend(self._adapter_ids[id_] for id_ in encoding.ids)
                parts.starts.extend(start for start, _ in encoding.offsets)
            elif text:
                parts.texts.append(text)
                parts.ids.append(_STRETCH)
                parts.starts.append(0)
            parts.first_parts.append(len(parts.ids))
        return parts


def _encode_parts(step: StretchEncoder, parts: _Parts, type_id: int) -> list[Any]:
    """An `Encoding` for each text of `parts`, before truncation, post-processing and padding."""
    part_ids = np.array(parts.ids, np.int64)
    part_starts = np.array(parts.starts, np.int64)
    first_parts = np.array(parts.first_parts, np.int64)
    added_parts = np.flatnonzero(part_ids != _STRETCH)
    stretch_parts = np.flatnonzero(part_ids == _STRETCH)

    stretches = [parts.texts[part] for part in stretch_parts.tolist()]
    begins_text = np.isin(stretch_parts, first_parts).tolist()
    tokens = step.encode_stretches(stretches, begins_text)

    # Lay out the tokens of all parts end to end. An added token is a part with one token.
    token_counts = np.ones(len(part_ids), np.int64)
    token_counts[stretch_parts] = np.diff(tokens.first_tokens)
    part_offsets = offsets_of(token_counts)
    part_of_token = np.repeat(np.arange(len(part_ids)), token_counts)
    first_tokens = part_offsets[first_parts]
    # Where each added token goes among the tokens of the stretches, as `np.insert` counts.
    insert_at = part_offsets[added_parts] - np.arange(len(added_parts))

    # Each use of an added token has its own text, so it is named by a key that no id can be.
    added_texts = [parts.texts[part] for part in added_parts.tolist()]
    added_keys = [-1 - number for number in range(len(added_texts))]
    added_lengths = [len(text) for text in added_texts]
    names = ChainMap(step.token_names, dict(zip(added_keys, added_texts, strict=True)))

    begins_word = np.insert(tokens.begins_word, insert_at, False)
    columns = Columns(
        ids=np.insert(tokens.ids, insert_at, part_ids[added_parts]),
        spellings=np.insert(tokens.ids, insert_at, added_keys),
        words=_word_ids(begins_word, part_of_token, first_parts, first_tokens),
        starts=np.insert(tokens.starts, insert_at, 0) + part_starts[part_of_token],
        stops=np.insert(tokens.stops, insert_at, added_lengths) + part_starts[part_of_token],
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
        self._cutter = _Cutter({})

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
            text_offsets = offsets_of([len(text) + 1 for text in texts])
            for start, stop in slices(text_offsets, _SLICE_CHARACTERS):
                parts = cutter.cut(texts[start:stop], tokenizer.encode_special_tokens)
                encodings += _encode_parts(self._step, parts, type_id)
            encodings_by_side.append(encodings)
        return finish_encodings(tokenizer, encodings_by_side, add_special_tokens)

    def _current_cutter(self) -> _Cutter:
        """A cutter for the tokenizer's added tokens, which a user may change between calls."""
        cutter = self._cutter
        added_tokens = self._tokenizer.get_added_tokens_decoder()
        if added_tokens != cutter.added_tokens:
            cutter = _Cutter(added_tokens)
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
