"""SentencePiece's ids, from this package's own kernels.

Encoding has three steps: normalize the text, segment it into pieces, and resolve the unknown
characters. `Encoder` does that for a `Model`. Its public face is in `tasks/encode.py`.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ..errors import InputError
from ..kernels.arrays import Packed, offsets_of, pack
from ..kernels.workers import Workers, slices, usable_cores
from ..released_names import moved_names
from .bpe_segmenter import BpeSegmenter
from .charsmap import Charsmap
from .model import Model, PieceType
from .normalizer import build_normalizer, normalize
from .spans import SpannedTokens, add_spans
from .tokens import Tokens, new_tokens, resolve_unknowns
from .unigram_segmenter import UnigramSegmenter

# A batch is cut into tasks for the threads. Each task starts with an empty cache of words, so
# large tasks are faster.
_TASKS_PER_THREAD = 4
_LEAST_TASK_BYTES = 1 << 16
_MOST_TASK_BYTES = 1 << 20
_MAX_TEXT_BYTES = (1 << 31) - 2 * _MOST_TASK_BYTES  # The kernels keep places and lengths as int32.


class Encoder:
    """Normalizes, segments and resolves unknowns for one model. It never changes once built."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.segment = BpeSegmenter(model) if model.is_bpe else UnigramSegmenter(model)
        self._normalizer = build_normalizer(model)
        self._charsmap = Charsmap(model.charsmap)
        self._unk_id = model.unk_id
        # The names of the byte pieces sort by their byte, from <0x00> to <0xFF>.
        byte_pieces = model.pieces_of_type(PieceType.BYTE)
        self._byte_ids = np.array([byte_pieces[piece] for piece in sorted(byte_pieces)], np.int32)
        # All lists of ids reuse these int objects, which is faster than making one for each token.
        self._id_objects = np.arange(len(model.pieces)).astype(object)

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.model,)

    def encode(self, text: str) -> list[int]:
        return self._encode_utf8(_to_utf8([text]))[0]

    def encode_batch(self, texts: Iterable[str], threads: int | None = None) -> list[list[int]]:
        utf8_texts = _to_utf8(texts)
        threads = threads or usable_cores()
        offsets = offsets_of([len(text) + 1 for text in utf8_texts])  # An empty text is work too.
        task_bytes = int(offsets[-1]) // (_TASKS_PER_THREAD * threads)
        task_bytes = min(max(task_bytes, _LEAST_TASK_BYTES), _MOST_TASK_BYTES)

        def run_task(task: tuple[int, int]) -> list[list[int]]:
            start, stop = task
            return self._encode_utf8(utf8_texts[start:stop])

        with Workers(threads) as workers:
            results = workers.map(run_task, slices(offsets, task_bytes))
        return list(chain.from_iterable(results))

    def normalized(self, texts: Sequence[str]) -> list[str]:
        """The texts as the segmenter gets them."""
        normalized, _ = normalize(self._normalizer, pack(_to_utf8(texts)))
        return normalized.strings()

    def encode_with_spans(self, texts: Sequence[str], continues: Sequence[bool]) -> SpannedTokens:
        """The tokens of `texts`, each with the characters that it stands for.

        `continues` says for each text whether it goes on from another.
        """
        raw = pack(_to_utf8(texts))
        prefixed = np.full(len(texts), self._normalizer.adds_prefix)
        for number in np.flatnonzero(continues).tolist():
            prefixed[number] = self._continuation_needs_prefix(texts[number])

        normalized, origins = normalize(self._normalizer, raw, prefixed, track=True)
        tokens = self._tokenize(normalized)
        prefix_bytes = len(self._normalizer.space)
        return add_spans(tokens, raw, normalized, origins, prefixed, prefix_bytes)

    def _continuation_needs_prefix(self, text: str) -> bool:
        """Whether a text that goes on from another gets the dummy prefix.

        It does only if it begins with a space that squeezing drops. The prefix then stands for
        that space.
        """
        if not self._normalizer.squeezes or self._normalizer.adds_suffix:
            return False
        first_character = text[:1]
        normalized = self._charsmap.get(first_character) or first_character
        return normalized == " "

    def _encode_utf8(self, texts: list[bytes]) -> list[list[int]]:
        normalized, _ = normalize(self._normalizer, pack(texts))
        tokens = self._tokenize(normalized)
        del normalized  # It is large, and the lists need the memory.
        total = tokens.offsets[-1]
        ids = self._id_objects[tokens.ids[:total]]
        return [ids[start:stop].tolist() for start, stop in pairwise(tokens.offsets.tolist())]

    def _tokenize(self, normalized: Packed) -> Tokens:
        """Segment normalized texts, and resolve their unknown characters."""
        if normalized.offsets[-1] > _MAX_TEXT_BYTES:
            raise InputError("A text is over 2 GB once normalized. Encode it in parts.")
        resolved = new_tokens(normalized)
        segmented = self.segment(normalized)
        resolve_unknowns(normalized, segmented, self._unk_id, self._byte_ids, resolved)
        return resolved


def _to_utf8(texts: Iterable[str]) -> list[bytes]:
    """The texts as bytes. What cannot be encoded gets an error that names the remedy."""
    try:
        return list(map(str.encode, texts))
    except UnicodeEncodeError as error:
        raise InputError(
            f"A text holds a lone surrogate at index {error.start}. Decode it with the right "
            "encoding, or with errors='replace'."
        ) from error
    except TypeError as error:
        raise TypeError(f"encode takes a str, and encode_batch a list of them ({error}).") from None


__getattr__ = moved_names(__name__)  # Older pickles look for `SentencePieceEncoder` here.
