"""The adapter's `encode_batch`, which runs our encoder once for many texts.

As a pre-tokenizer, the encoder is called for each stretch of text, and `tokenizers` calls back
for each word. That takes many times as long as the encoding itself.
"""

import re
from collections import ChainMap
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from ..hf.compat import build, token_entry
from ..hf.description import new_description, numbered
from ..hf.encodings import Columns, encodings_of, finished
from ..hf.patterns import longest_of
from ..kernels.arrays import offsets_of
from ..kernels.workers import slices
from .stretches import StretchEncoder

_FEW_TEXTS, _FEW_CHARACTERS = 2, 1000  # For so little, the pre-tokenizer is the quicker way.
_SLICE_CHARACTERS = 1 << 18


class _Parts(NamedTuple):
    """The added tokens in some texts, and the stretches between them."""

    texts: list[str]
    ids: list[int]  # -1 for a stretch.
    starts: list[int]  # In characters of its own text.
    firsts: list[int]  # Per text: its first part.


class _Cutter:
    """Finds added tokens with a tokenizer that has no others, so just as the library does."""

    def __init__(self, added: dict[int, Any]) -> None:
        self.added, ids = added, {token.content: id_ for id_, token in added.items()}
        model = {"type": "WordLevel", "vocab": {"": 0}, "unk_token": ""}
        entries = numbered(map(token_entry, added.values()), model)
        self._ids = [-1, *(ids[entry["content"]] for entry in entries)]
        self._tokenizer = build(new_description(model, added_tokens=entries))
        self._search = re.compile(longest_of(ids) if ids else "(?!)").search

    def parts(self, texts: Sequence[str], split_specials: bool) -> _Parts:
        if self._tokenizer.encode_special_tokens != split_specials:
            self._tokenizer.encode_special_tokens = split_specials
        holding = list(filter(self._search, texts))
        cuts = dict(zip(holding, self._tokenizer.encode_batch(holding), strict=True))
        parts = _Parts([], [], [], [0])
        for text in texts:
            if (cut := cuts.get(text)) is not None:
                parts.texts.extend(text[start:stop] for start, stop in cut.offsets)
                parts.ids.extend(self._ids[id_] for id_ in cut.ids)
                parts.starts.extend(start for start, _ in cut.offsets)
            elif text:
                parts.texts.append(text)
                parts.ids.append(-1)
                parts.starts.append(0)
            parts.firsts.append(len(parts.ids))
        return parts


def _encodings(step: StretchEncoder, parts: _Parts, type_id: int) -> list[Any]:
    ids, starts, first_parts = (np.array(column, np.int64) for column in parts[1:])
    added, stretches = np.flatnonzero(ids >= 0), np.flatnonzero(ids < 0)
    opening = np.isin(stretches, first_parts).tolist()
    found = step.words([parts.texts[one] for one in stretches.tolist()], opening)

    sizes = np.ones(len(ids), np.int64)
    sizes[stretches] = np.diff(found.firsts)
    owners, firsts = np.repeat(np.arange(len(ids)), sizes), offsets_of(sizes)
    places, firsts = firsts[added] - np.arange(len(added)), firsts[first_parts]
    # An added token's text includes the spaces that it took along. Its key is negative.
    names = {~number: parts.texts[one] for number, one in enumerate(added.tolist())}
    # Each part begins a word, even one that has no tokens.
    opens = offsets_of(np.insert(found.opens, places, False))
    first_words = np.repeat(first_parts[:-1] + opens[firsts[:-1]], np.diff(firsts))
    columns = Columns(
        ids=np.insert(found.ids, places, ids[added]),
        spellings=np.insert(found.ids, places, list(names)),
        words=owners + opens[1:] - first_words,
        starts=np.insert(found.starts, places, 0) + starts[owners],
        stops=np.insert(found.stops, places, list(map(len, names.values()))) + starts[owners],
    )
    return encodings_of(columns, ChainMap(step.names, names), firsts, type_id)


class BatchEncoder:
    """Stands in for the method `encode_batch` of `tokenizer`, and gives the same result."""

    def __init__(self, tokenizer: Tokenizer, step: StretchEncoder) -> None:
        self._tokenizer, self._step, self._cutter = tokenizer, step, _Cutter({})

    def __call__(
        self, input: Sequence[Any], is_pretokenized: bool = False, add_special_tokens: bool = True
    ) -> list[Any]:
        tokenizer = self._tokenizer
        if is_pretokenized or not (sides := self._sides(input)):
            return list(
                Tokenizer.encode_batch(tokenizer, input, is_pretokenized, add_special_tokens)
            )
        cutter = self._cutter
        if (added := tokenizer.get_added_tokens_decoder()) != cutter.added:
            cutter = self._cutter = _Cutter(added)
        encoded: list[list[Any]] = [[] for _ in sides]
        for side, texts in enumerate(sides):
            for span in slices(offsets_of([len(text) + 1 for text in texts]), _SLICE_CHARACTERS):
                parts = cutter.parts(texts[slice(*span)], tokenizer.encode_special_tokens)
                encoded[side] += _encodings(self._step, parts, side)
        return finished(tokenizer, encoded, add_special_tokens)

    def _sides(self, items: Any) -> list[Sequence[str]]:
        """The texts, or the first and the second texts of pairs. Empty if we leave the batch."""
        if not isinstance(items, list | tuple) or not self._runs_only_our_step():
            return []
        are_pairs = all(isinstance(item, list | tuple) and len(item) == 2 for item in items)
        sides: list[Sequence[str]] = list(zip(*items, strict=True)) if are_pairs else [items]
        if not all(isinstance(text, str) for text in chain(*sides)):
            return []
        is_little = len(items) <= _FEW_TEXTS and sum(map(len, chain(*sides))) <= _FEW_CHARACTERS
        return [] if is_little else sides

    def _runs_only_our_step(self) -> bool:
        """A user may have set another step. A custom pre-tokenizer has no class of its own."""
        kind = type(self._tokenizer.pre_tokenizer).__name__
        return self._tokenizer.normalizer is None and kind == "PreTokenizer"
