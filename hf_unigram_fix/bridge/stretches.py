"""The adapter's pre-tokenizer, which encodes each stretch of text between added tokens."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from ..kernels.arrays import Flags, Ints, code_points, offsets_of
from ..kernels.strings import take
from ..spm.encoder import Encoder

_FEW_WORDS = 8


def _sliced(text: Any, edges: list[int]) -> list[Any]:
    """A slice of a `NormalizedString` walks all the text before it, so long ones are halved."""
    if len(edges) <= _FEW_WORDS:
        return [text[start:stop] for start, stop in pairwise(edges)]
    middle = edges[half := len(edges) // 2]
    right = [edge - middle for edge in edges[half:]]
    return _sliced(text[:middle], edges[: half + 1]) + _sliced(text[middle:], right)


class Words(NamedTuple):
    """The finished tokens of some stretches, end to end, and the words that they form."""

    ids: Ints
    starts: Ints  # In characters of the token's own stretch.
    stops: Ints
    opens: Flags  # Whether a word begins here. A stretch's first token is not marked.
    firsts: Ints  # Per stretch: its first token.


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
        pieces, space, self._unk_id = (
            encoder.model.pieces,
            encoder.model.space,
            encoder.model.unk_id,
        )
        self._opens = np.array([piece.startswith(space) for piece in pieces])
        self._closes = np.array([piece.endswith(space) for piece in pieces])
        self._ids, self.names = np.arange(len(pieces)), dict(enumerate(pieces))
        if folder_ids is not None:
            unknown = folder_ids[pieces[self._unk_id]]
            self._ids = np.array([folder_ids.get(piece, unknown) for piece in pieces])
            self.names = {id_: piece for piece, id_ in folder_ids.items()}

    def words(self, stretches: Sequence[str], opening: Sequence[bool]) -> Words:
        """`opening` says for each stretch whether it begins a text."""
        continues = [self._prefix_once and not first for first in opening]
        ids, starts, stops, surfaces, firsts = self._encoder.encode_with_spans(stretches, continues)
        before, after, opens = (
            self._closes[ids[:-1]],
            self._opens[ids[1:]],
            np.zeros(len(ids) + 1, np.bool_),
        )
        opens[1:-1] = (
            before & ~after if self._encoder.model.whitespace_as_suffix else after & ~before
        )
        opens[1:-1] &= (stops[:-1] <= starts[1:]) & (starts[:-1] < starts[1:])
        opens[firsts], final = False, self._ids[ids]
        if self._folder_ids is not None:  # The folder may have what the model does not know.
            unknown = np.flatnonzero(ids == self._unk_id)
            for place, surface in zip(unknown, take(surfaces, unknown).strings(), strict=True):
                final[place] = self._folder_ids.get(surface, final[place])
        return Words(final, starts, stops, opens[:-1], firsts)

    def encode(self, text: str) -> list[int]:
        return list(self.words([text], [True]).ids.tolist())

    def pre_tokenize(self, pretokenized: Any) -> None:
        tokens_of_words: list[list[Any]] = []
        pretokenized.split(partial(self._split, tokens_of_words))
        waiting = iter(tokens_of_words)
        pretokenized.tokenize(lambda word: next(waiting))

    def _split(self, tokens_of_words: list[list[Any]], place: int, stretch: Any) -> list[Any]:
        if not (text := stretch.normalized):
            return []
        ids, starts, stops, opens, _ = self.words([text], [place == 0])
        cuts, firsts = [0, *starts[opens].tolist()], [0, *np.flatnonzero(opens).tolist(), len(ids)]
        # A slice is in characters, and a token's span in bytes from the start of its word.
        places = offsets_of(np.digitize(code_points(text), (0, 0x80, 0x800, 0x10000)))
        zero = np.repeat(places[cuts], np.diff(firsts))
        spans = zip((places[starts] - zero).tolist(), (places[stops] - zero).tolist(), strict=True)
        numbers = ids.tolist()
        tokens = list(map(tokenizers.Token, numbers, map(self.names.get, numbers), spans))
        tokens_of_words += [tokens[slice(*word)] for word in pairwise(firsts)]
        return _sliced(stretch, [*cuts, len(text)])
