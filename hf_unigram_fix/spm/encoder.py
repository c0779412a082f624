"""`SentencePieceEncoder`: SentencePiece's ids, from our own kernels."""

from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ..errors import InputError, check_count
from ..files import PathLike
from ..kernels.arrays import Ints, Packed, offsets_of, pack
from ..kernels.workers import Workers, slices, usable_cores
from .bpe_segmenter import BpeSegmenter
from .charsmap import Charsmap
from .model import Kind, Model, read_model
from .normalizer import Normalizer, build_normalizer, normalize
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


class Encoder:
    """Normalizes, segments and resolves unknowns for one model. It never changes once built."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.segment = BpeSegmenter(model) if model.algorithm == "bpe" else UnigramSegmenter(model)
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

    def _rules(self, text: str, continues: bool) -> Normalizer:
        """A text that `continues` another gets no prefix, unless that stands for its own space."""
        rules = self._normalizer
        if not continues:
            return rules
        lost = rules.squeeze and (self._charsmap.get(text[:1]) or text[:1]) == " "
        return rules._replace(prefix=lost and not rules.suffix)

    def surfaces(self, text: str, continues: bool = False) -> list[bytes]:
        """The normalized text of each token, which for an unknown one is not its piece."""
        normalized, _ = normalize(self._rules(text, continues), pack(_utf8([text])))
        tokens = self._tokens(normalized)
        return Packed(normalized.data, offsets_of(tokens.lengths[: tokens.offsets[-1]])).split()

    def encode_with_spans(self, text: str, continues: bool = False) -> tuple[list[int], Ints, Ints]:
        """The ids, and for each the bytes of `text` that it starts and stops at."""
        packed, rules = pack(_utf8([text])), self._rules(text, continues)
        normalized, origins = normalize(rules, packed, track=True)
        tokens = self._tokens(normalized)
        count, size = tokens.offsets[-1], normalized.offsets[-1]
        edges = offsets_of(tokens.lengths[:count])
        # A token that holds part of what one character or rule became spans all of that.
        origins = origins[: size + 1]
        inside = packed.data[origins] & 0xC0 == 0x80
        origins = np.maximum.accumulate(np.where(inside, 0, origins))
        starts = origins[edges[:-1]]
        stops = origins[np.minimum(np.searchsorted(origins, origins[edges[1:] - 1], "right"), size)]
        if rules.prefix and count and edges[1] <= len(rules.space):
            stops[0] = starts[0]  # The dummy prefix alone covers no text.
        # A dummy suffix covers the last character: tokenizers mistakes an empty span at the end.
        last = packed.offsets[-1] - len(text[-1:].encode())
        return tokens.ids[:count].tolist(), np.minimum(starts, last), stops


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
