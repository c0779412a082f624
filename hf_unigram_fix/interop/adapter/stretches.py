"""Encoding each stretch of a text. On `tokenizers` 0.23, this is the adapter's pre-tokenizer.

A *stretch* is the text between two added tokens, or between one and an end of the text.
`tokenizers` finds the added tokens itself, and hands the pre-tokenizer one stretch at a time.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import tokenizers

from ...kernels.arrays import Flags, Ids, Ints, Packed, code_points, offsets_of, utf8_lengths
from ...kernels.strings import take
from ...spm.encoder import Encoder
from ...spm.sampling import Draws, Sampling

_FEW_EDGES = 8  # A text with no more word edges than this is sliced without halving it first.


class StretchTokens(NamedTuple):
    """The finished tokens of some stretches, end to end, and the words that they form."""

    ids: Ints
    starts: Ints  # Per token: where it begins, in characters of its own stretch.
    stops: Ints  # Per token: where it ends, likewise.
    begins_word: Flags  # Per token. The first token of a stretch is not marked.
    first_tokens: Ints  # Per stretch: its first token. The last entry is the number of tokens.


class StretchEncoder:
    """Cuts a stretch into words, which gives word ids, and hands each word its finished tokens.

    Args:
        prefix_once: Only the stretch that begins a text gets the dummy prefix.
        folder_ids: The id of each piece, where those are not the model's.
    """

    sampling: Sampling | None = None  # With it, each stretch gets a random segmentation.
    _calls = 0  # Of `pre_tokenize`.

    def __init__(
        self, encoder: Encoder, prefix_once: bool, folder_ids: Mapping[str, int] | None
    ) -> None:
        self._encoder = encoder
        self._prefix_once = prefix_once
        self._folder_ids = folder_ids
        self._unk_id = encoder.model.unk_id

        # The arrays are indexed by the model's id, and `token_names` by the id that comes out.
        pieces = encoder.model.pieces
        space = encoder.model.space
        self._starts_with_space = np.array([piece.startswith(space) for piece in pieces])
        self._ends_with_space = np.array([piece.endswith(space) for piece in pieces])
        if folder_ids is None:
            self._output_ids = np.arange(len(pieces))
            self.token_names = dict(enumerate(pieces))
        else:
            folder_unk_id = folder_ids[pieces[self._unk_id]]
            self._output_ids = np.array([folder_ids.get(piece, folder_unk_id) for piece in pieces])
            self.token_names = {id_: piece for piece, id_ in folder_ids.items()}

    def encode(self, text: str) -> list[int]:
        """The ids of a whole text, in which no added token is looked for."""
        ids, _ = self.ids_of_stretches([text], begins_text=[True])
        return list(ids.tolist())

    def ids_of_stretches(
        self, stretches: Sequence[str], begins_text: Sequence[bool]
    ) -> tuple[Ints, Ints]:
        """The `ids` and `first_tokens` of `encode_stretches`, without the work for the rest."""
        model_ids, surfaces, first_tokens = self._encoder.encode_with_surfaces(
            stretches, self._continues(begins_text), self._draws(stretches)
        )
        return self._renumber(model_ids, surfaces), first_tokens

    def encode_stretches(
        self, stretches: Sequence[str], begins_text: Sequence[bool]
    ) -> StretchTokens:
        """The tokens of all `stretches`. `begins_text` says of each whether it begins its text."""
        model_ids, starts, stops, surfaces, first_tokens = self._encoder.encode_with_spans(
            stretches, self._continues(begins_text), self._draws(stretches)
        )
        ids = self._renumber(model_ids, surfaces)
        begins_word = self._mark_words(model_ids, starts, stops, first_tokens)
        return StretchTokens(ids, starts, stops, begins_word, first_tokens)

    def _continues(self, begins_text: Sequence[bool]) -> list[bool]:
        return [self._prefix_once and not begins for begins in begins_text]

    def _draws(self, stretches: Sequence[str]) -> Draws | None:
        return self.sampling.draws(len(stretches)) if self.sampling else None

    def _renumber(self, model_ids: Ids, surfaces: Packed) -> Ints:
        ids = self._output_ids[model_ids]
        if self._folder_ids is not None:
            # The folder may have a piece for text that the model does not know.
            unknown_places = np.flatnonzero(model_ids == self._unk_id)
            unknown_texts = take(surfaces, unknown_places).strings()
            for place, text in zip(unknown_places, unknown_texts, strict=True):
                ids[place] = self._folder_ids.get(text, ids[place])
        return ids

    def _mark_words(self, model_ids: Ids, starts: Ints, stops: Ints, first_tokens: Ints) -> Flags:
        """Per token: whether it begins a word that is not the first of its stretch."""
        # These arrays have an entry for each pair of neighbouring tokens.
        space_on_left = self._ends_with_space[model_ids[:-1]]
        space_on_right = self._starts_with_space[model_ids[1:]]
        if self._encoder.model.whitespace_as_suffix:
            is_word_edge = space_on_left & ~space_on_right
        else:
            is_word_edge = space_on_right & ~space_on_left
        # Words are slices of the text, so they can neither overlap nor be empty.
        is_word_edge &= (stops[:-1] <= starts[1:]) & (starts[:-1] < starts[1:])

        # There is one spare entry, because `first_tokens` ends with the number of tokens.
        begins_word = np.zeros(len(model_ids) + 1, np.bool_)
        begins_word[1:-1] = is_word_edge
        begins_word[first_tokens] = False
        return begins_word[:-1]

    def is_run_by(self, pre_tokenizer: Any) -> bool:
        """Whether a pre-tokenizer of `tokenizers` is this very step.

        The library does not tell which object a custom pre-tokenizer holds. So this calls it, and
        sees whether the call arrives here.
        """
        is_custom = type(pre_tokenizer).__name__ == "PreTokenizer"  # It has only the base class.
        if not is_custom:
            return False
        calls_before = self._calls
        pre_tokenizer.pre_tokenize_str("")
        return self._calls > calls_before

    def pre_tokenize(self, pretokenized: Any) -> None:
        """The method that `tokenizers` calls, with a `PreTokenizedString`."""
        self._calls += 1
        tokens_by_word: list[list[Any]] = []
        pretokenized.split(partial(self._split_stretch, tokens_by_word))
        # `tokenize` calls back for each word, in the order in which the words were made.
        remaining = iter(tokens_by_word)
        pretokenized.tokenize(lambda word: next(remaining))

    def _split_stretch(
        self, tokens_by_word: list[list[Any]], place: int, stretch: Any
    ) -> list[Any]:
        """Return the words of a `NormalizedString`, and append their tokens to `tokens_by_word`.

        `place` is the number of stretches and added tokens before this stretch.
        """
        text = stretch.normalized
        if not text:
            return []
        ids, starts, stops, begins_word, _ = self.encode_stretches([text], [place == 0])
        word_starts = [0, *starts[begins_word].tolist()]  # In characters.
        word_edges = [0, *np.flatnonzero(begins_word).tolist(), len(ids)]  # In tokens.

        # The span of a `Token` is in bytes from the start of its word.
        byte_offsets = offsets_of(utf8_lengths(code_points(text)))
        word_origins = np.repeat(byte_offsets[word_starts], np.diff(word_edges))
        byte_starts = (byte_offsets[starts] - word_origins).tolist()
        byte_stops = (byte_offsets[stops] - word_origins).tolist()
        spans = zip(byte_starts, byte_stops, strict=True)

        id_list = ids.tolist()
        names = map(self.token_names.get, id_list)
        tokens = list(map(tokenizers.Token, id_list, names, spans))
        tokens_by_word.extend([tokens[first:last] for first, last in pairwise(word_edges)])
        return _slice_at(stretch, [*word_starts, len(text)])


def _slice_at(text: Any, edges: list[int]) -> list[Any]:
    """The slices of a `NormalizedString` between neighbouring `edges`, which begin with 0.

    Taking a slice walks all the text before it, so a long text is halved first.
    """
    if len(edges) <= _FEW_EDGES:
        return [text[start:stop] for start, stop in pairwise(edges)]
    half = len(edges) // 2
    middle = edges[half]
    left_edges = edges[: half + 1]
    right_edges = [edge - middle for edge in edges[half:]]
    return _slice_at(text[:middle], left_edges) + _slice_at(text[middle:], right_edges)
