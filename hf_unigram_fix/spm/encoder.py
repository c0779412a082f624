"""`SentencePieceEncoder`: SentencePiece's ids, from our own kernels."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, check_count
from ..files import PathLike
from ..kernels.arrays import Ids, Ints, Packed, offsets_of, pack
from ..kernels.workers import Workers, slices, usable_cores
from .bpe_segmenter import BpeSegmenter
from .charsmap import Charsmap
from .model import Kind, Model, read_model
from .normalizer import build_normalizer, normalize
from .tokens import Tokens, new_tokens, resolve_unknowns
from .unigram_segmenter import UnigramSegmenter

_LEAST_TASK_BYTES, _MOST_TASK_BYTES = 1 << 16, 1 << 20
_MAX_TEXT_BYTES = (1 << 31) - 2 * _MOST_TASK_BYTES


def _utf8(texts: Iterable[str]) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeEncodeError as error:
        raise InputError(
            f"A text holds a lone surrogate at index {error.start}. Decode it with the right "
            "encoding, or with errors='replace'."
        ) from error
    except TypeError as error:
        raise TypeError(f"encode takes a str, and encode_batch a list of them ({error}).") from None


class Spanned(NamedTuple):
    """The tokens of some texts, end to end."""

    ids: Ids
    starts: Ints  # In characters of the token's own text.
    stops: Ints
    surfaces: Packed  # The normalized text, which for an unknown token is not its piece.
    firsts: Ints  # Per text: its first token.


class Encoder:
    """Normalizes, segments and resolves unknowns for one model. It never changes once built."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.segment = BpeSegmenter(model) if model.is_bpe else UnigramSegmenter(model)
        self._normalizer, self._charsmap = build_normalizer(model), Charsmap(model.charsmap)
        self._unk_id = model.unk_id
        byte_ids = [id_ for _, id_ in sorted(model.of_kind(Kind.BYTE).items())]
        self._byte_ids = np.array(byte_ids, np.int32)
        # Lists of ids share these int objects, which is faster than making one for each token.
        self._numbers = np.arange(len(model.pieces)).astype(object)

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.model,)

    def encode_batch(self, texts: Iterable[str], threads: int | None = None) -> list[list[int]]:
        encoded, threads = _utf8(texts), threads or usable_cores()
        offsets = offsets_of([len(text) + 1 for text in encoded])
        # Each task starts with an empty cache of words, so large tasks are faster.
        size = min(max(int(offsets[-1]) // (4 * threads), _LEAST_TASK_BYTES), _MOST_TASK_BYTES)
        with Workers(threads) as workers:
            parts = workers.map(
                lambda span: self._lists(encoded[slice(*span)]), slices(offsets, size)
            )
        return list(chain.from_iterable(parts))

    def encode(self, text: str) -> list[int]:
        return self._lists(_utf8([text]))[0]

    def _lists(self, texts: list[bytes]) -> list[list[int]]:
        tokens = self._tokens(normalize(self._normalizer, pack(texts))[0])
        ids = self._numbers[tokens.ids[: tokens.offsets[-1]]]
        return [ids[start:stop].tolist() for start, stop in pairwise(tokens.offsets.tolist())]

    def _tokens(self, normalized: Packed) -> Tokens:
        if normalized.offsets[-1] > _MAX_TEXT_BYTES:
            raise InputError("A text is over 2 GB once normalized. Encode it in parts.")
        resolved = new_tokens(normalized)
        resolve_unknowns(
            normalized, self.segment(normalized), self._unk_id, self._byte_ids, resolved
        )
        return resolved

    def normalized(self, texts: Sequence[str]) -> list[str]:
        return normalize(self._normalizer, pack(_utf8(texts)))[0].strings()

    def _keeps_prefix(self, text: str) -> bool:
        """A text that continues another gets no prefix, unless that stands for its own space."""
        rules = self._normalizer
        lost = rules.squeeze and (self._charsmap.get(text[:1]) or text[:1]) == " "
        return lost and not rules.suffix

    def encode_with_spans(self, texts: Sequence[str], continues: Sequence[bool]) -> Spanned:
        """`continues` says for each text whether it goes on from another."""
        raw, rules = pack(_utf8(texts)), self._normalizer
        prefixed = np.full(len(texts), rules.prefix)
        for number in np.flatnonzero(continues).tolist():
            prefixed[number] = self._keeps_prefix(texts[number])
        normalized, (origins, ends) = normalize(rules, raw, prefixed, track=True)
        ids, lengths, firsts = self._tokens(normalized)
        edges, sizes = offsets_of(lengths[: firsts[-1]]), np.diff(firsts)
        # A token that holds part of what one character or rule became spans all of that.
        begins = raw.data & 0xC0 != 0x80
        origins = origins[: normalized.offsets[-1]]
        origins = np.maximum.accumulate(origins * begins[origins])
        starts, nexts = (
            origins[edges[:-1]],
            np.searchsorted(origins, origins[edges[1:] - 1], "right"),
        )
        inside = nexts < np.repeat(normalized.offsets[1:], sizes)
        stops = np.where(inside, origins[nexts * inside], np.repeat(ends, sizes))
        alone = firsts[:-1][prefixed & (sizes > 0)]
        alone = alone[lengths[alone] <= len(rules.space)]
        stops[alone] = starts[alone]  # The dummy prefix alone covers no text.
        characters = offsets_of(begins)
        zero, last = (
            np.repeat(characters[at], sizes) for at in (raw.offsets[:-1], raw.offsets[1:])
        )
        # A dummy suffix covers the last character: tokenizers mistakes an empty span at the end.
        starts, stops = np.minimum(characters[starts], last - 1) - zero, characters[stops] - zero
        return Spanned(ids[: firsts[-1]], starts, stops, Packed(normalized.data, edges), firsts)


class SentencePieceEncoder:
    """Encodes text to the ids that sentencepiece gives, for a BPE or Unigram `.model` file.

    It adds no `<s>` or `</s>`. Threads can share one, and it pickles without its file.
    """

    def __init__(self, path: PathLike) -> None:
        self._encoder = Encoder(read_model(path))

    def __repr__(self) -> str:
        model = self._encoder.model
        return f"<SentencePieceEncoder: {model.algorithm}, {len(model.pieces):,} pieces>"

    def encode(self, text: str) -> list[int]:
        return self._encoder.encode(text)

    def encode_batch(
        self, texts: Iterable[str], *, num_threads: int | None = None
    ) -> list[list[int]]:
        """The ids of each text. By default it runs on all cores."""
        if isinstance(texts, str):
            raise TypeError("encode_batch takes a list of texts. For one text, call encode.")
        check_count("num_threads", num_threads, optional=True)
        return self._encoder.encode_batch(texts, num_threads)
