"""The adapter's pre-tokenizer, which encodes each stretch of text between added tokens."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import tokenizers

from ..kernels.arrays import Ints
from ..spm.encoder import Encoder

_FEW_WORDS = 8


def _sliced(text: Any, edges: list[int]) -> list[Any]:
    """A slice of a `NormalizedString` walks all the text before it, so long ones are halved."""
    if len(edges) <= _FEW_WORDS:
        return [text[start:stop] for start, stop in pairwise(edges)]
    middle = edges[half := len(edges) // 2]
    right = [edge - middle for edge in edges[half:]]
    return _sliced(text[:middle], edges[: half + 1]) + _sliced(text[middle:], right)


class StretchEncoder:
    """It cuts a stretch into words, which gives word ids, and hands each its finished tokens.

    Args:
        prefix_once: Only the first stretch of a text gets the dummy prefix.
        folder_ids: The id of each piece, where those are not the model's.
    """

    def __init__(
        self, encoder: Encoder, prefix_once: bool, folder_ids: Mapping[str, int] | None
    ) -> None:
        self._encoder, self._prefix_once, self._folder_ids = encoder, prefix_once, folder_ids
        pieces, space = encoder.model.pieces, encoder.model.space
        self._opens = np.array([piece.startswith(space) for piece in pieces])
        self._closes = np.array([piece.endswith(space) for piece in pieces])
        self._unk_id = encoder.model.unk_id

    def pre_tokenize(self, pretokenized: Any) -> None:
        tokens_of_words: list[list[Any]] = []
        pretokenized.split(partial(self._words, tokens_of_words))
        waiting = iter(tokens_of_words)
        pretokenized.tokenize(lambda word: next(waiting))

    def encode(self, text: str) -> list[int]:
        return self._named(self._encoder.encode(text), text, continues=False)[0]

    def _named(self, ids: list[int], text: str, continues: bool) -> tuple[list[int], list[str]]:
        """The final ids, and their pieces."""
        all_pieces = self._encoder.model.pieces
        pieces = [all_pieces[id_] for id_ in ids]
        if (known := self._folder_ids) is None:
            return ids, pieces
        if self._unk_id in ids:  # The folder may have what the model does not know.
            surfaces = self._encoder.surfaces(text, continues)
            pieces = [
                surface.decode() if id_ == self._unk_id else piece
                for id_, piece, surface in zip(ids, pieces, surfaces, strict=True)
            ]
        pieces = [piece if piece in known else all_pieces[self._unk_id] for piece in pieces]
        return [known[piece] for piece in pieces], pieces

    def _word_starts(self, ids: list[int], starts: Ints, stops: Ints) -> list[int]:
        """The tokens, after the first, at which a word begins."""
        opens, closes = self._opens[ids[1:]], self._closes[ids[:-1]]
        begins = closes & ~opens if self._encoder.model.whitespace_as_suffix else opens & ~closes
        apart = (stops[:-1] <= starts[1:]) & (starts[:-1] < starts[1:])
        return list(map(int, np.flatnonzero(begins & apart) + 1))

    def _words(self, tokens_of_words: list[list[Any]], place: int, stretch: Any) -> list[Any]:
        text, continues = stretch.normalized, self._prefix_once and place > 0
        if not text:
            return []
        ids, starts, stops = self._encoder.encode_with_spans(text, continues)
        firsts = self._word_starts(ids, starts, stops)
        (ids, pieces), cuts = self._named(ids, text, continues), starts[firsts]
        origins = np.repeat([0, *cuts], np.diff([0, *firsts, len(ids)]))
        spans = zip((starts - origins).tolist(), (stops - origins).tolist(), strict=True)
        tokens = list(map(tokenizers.Token, ids, pieces, spans))
        tokens_of_words += [tokens[slice(*word)] for word in pairwise([0, *firsts, len(ids)])]
        if not text.isascii():  # Spans are in bytes, and slices in characters.
            data = np.frombuffer(text.encode(), np.uint8)
            cuts = np.cumsum(data & 0xC0 != 0x80)[cuts] - 1
        return _sliced(stretch, [0, *cuts.tolist(), len(text)])
