"""SentencePiece's ids, from this package's own kernels.

Encoding has three steps: normalize the text, segment it into pieces, and resolve the unknown
characters. `Encoder` does that for a `Model`. Its public face is in `tasks/encode.py`.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from ..garbage import collecting_seldom
from ..kernels.arrays import Flags, Ids, Ints, Packed, offsets_of, pack_strings
from ..kernels.workers import Workers, slices
from ..released_names import moved_names
from .bpe_segmenter import BpeSegmenter
from .charsmap import Charsmap
from .model import Model, PieceType
from .normalizer import build_normalizer, normalize
from .sampling import Draws, Sampler
from .spans import SpannedTokens, add_spans
from .tokens import Tokens, new_tokens, resolve_unknowns
from .unigram_segmenter import UnigramSegmenter

Result = TypeVar("Result")

# A batch is cut into tasks of about so many characters.
_TASK_CHARACTERS = 1 << 18
_MAX_TEXT_BYTES = (1 << 31) - (1 << 21)  # The kernels keep places and lengths as int32.


class Encoder:
    """Normalizes, segments and resolves unknowns for one model. Threads can share one.

    A method that is given `draws` samples a segmentation, and otherwise takes the best.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.segment = BpeSegmenter(model) if model.is_bpe else UnigramSegmenter(model)
        self._normalizer = build_normalizer(model.normalization)
        self._charsmap = Charsmap(model.charsmap)
        self._unk_id = model.unk_id
        # The names of the byte pieces sort by their byte, from <0x00> to <0xFF>.
        byte_pieces = model.pieces_of_type(PieceType.BYTE)
        self._byte_ids = np.array([byte_pieces[piece] for piece in sorted(byte_pieces)], np.int32)
        # All lists of ids reuse these int objects, which is faster than making one for each token.
        self._id_objects = np.arange(len(model.pieces)).astype(object)

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.model,)

    def encode(self, text: str, draws: Draws | None = None) -> list[int]:
        return self._as_lists(self._encode([text], draws))[0]

    def encode_batch(
        self, texts: Sequence[str], threads: int | None = None, draws: Draws | None = None
    ) -> list[list[int]]:
        with collecting_seldom():  # It would walk all the lists so far, again and again.
            results = self._run_tasks(texts, threads, draws, self._as_lists)
        return list(chain.from_iterable(results))

    def encode_packed(self, texts: Sequence[str], threads: int | None = None) -> tuple[Ids, Ints]:
        """The ids of all texts end to end, and the offsets at which the texts begin."""
        results = self._run_tasks(texts, threads, None, _as_ids_and_counts)
        ids = np.concatenate([np.empty(0, np.int32), *(ids for ids, _ in results)])
        counts = np.concatenate([np.empty(0, np.int64), *(counts for _, counts in results)])
        return ids, offsets_of(counts)

    def nbest(self, text: str, wanted: int) -> list[list[int]]:
        """The ids of the best segmentations of a text, for a Unigram model."""
        normalized = self._normalize([text])
        paths = self._sampler.best_paths(normalized, wanted).tokens
        return [
            self._as_lists(self._resolve(normalized, paths.of_text(number)))[0]
            for number in range(len(paths.offsets) - 1)
        ]

    def normalized(self, texts: Sequence[str]) -> list[str]:
        """The texts as the segmenter gets them."""
        return self._normalize(texts).strings()

    def encode_with_surfaces(
        self, texts: Sequence[str], continues: Sequence[bool], draws: Draws | None = None
    ) -> tuple[Ids, Packed, Ints]:
        """The ids of `texts`, the normalized text of each token, and each text's first token.

        `continues` says for each text whether it goes on from another.
        """
        prefixed = self._find_prefixed(texts, continues)
        normalized, _ = normalize(self._normalizer, _pack(texts), prefixed)
        tokens = self._tokenize(normalized, draws).filled()
        return tokens.ids, Packed(normalized.data, offsets_of(tokens.lengths)), tokens.offsets

    def encode_with_spans(
        self, texts: Sequence[str], continues: Sequence[bool], draws: Draws | None = None
    ) -> SpannedTokens:
        """As `encode_with_surfaces`, and with the characters that each token stands for."""
        raw = _pack(texts)
        prefixed = self._find_prefixed(texts, continues)
        normalized, origins = normalize(self._normalizer, raw, prefixed, track=True)
        tokens = self._tokenize(normalized, draws)
        prefix_bytes = len(self._normalizer.space)
        return add_spans(tokens, raw, normalized, origins, prefixed, prefix_bytes)

    def _find_prefixed(self, texts: Sequence[str], continues: Sequence[bool]) -> Flags:
        """Per text: whether it gets the dummy prefix."""
        prefixed = np.full(len(texts), self._normalizer.adds_prefix)
        for number in np.flatnonzero(continues).tolist():
            prefixed[number] = self._continuation_needs_prefix(texts[number])
        return prefixed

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

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.model, self.segment)

    def _run_tasks(
        self,
        texts: Sequence[str],
        threads: int | None,
        draws: Draws | None,
        finish: Callable[[Tokens], Result],
    ) -> list[Result]:
        """Encode a batch slice by slice, and give what `finish` makes of each slice's tokens."""
        try:
            sizes = np.fromiter(map(len, texts), np.int64, len(texts))
        except TypeError as error:
            raise _not_a_text(error) from None
        tasks = slices(offsets_of(sizes + 1), _TASK_CHARACTERS)  # An empty text is work too.

        def run_task(task: tuple[int, int]) -> Result:
            start, stop = task
            return finish(self._encode(texts[start:stop], draws and draws.part(start, stop)))

        with Workers(threads) as workers:
            return workers.map(run_task, tasks)

    def _encode(self, texts: Sequence[str], draws: Draws | None) -> Tokens:
        return self._tokenize(self._normalize(texts), draws)

    def _normalize(self, texts: Sequence[str]) -> Packed:
        normalized, _ = normalize(self._normalizer, _pack(texts))
        return normalized

    def _tokenize(self, normalized: Packed, draws: Draws | None) -> Tokens:
        """Segment normalized texts, and resolve their unknown characters."""
        if normalized.offsets[-1] > _MAX_TEXT_BYTES:
            raise InputError("A text is over 2 GB once normalized. Encode it in parts.")
        if draws is None:
            return self._resolve(normalized, self.segment(normalized))
        return self._resolve(normalized, self._sampler.sample(normalized, draws))

    def _resolve(self, normalized: Packed, segmented: Tokens) -> Tokens:
        resolved = new_tokens(normalized)
        resolve_unknowns(normalized, segmented, self._unk_id, self._byte_ids, resolved)
        return resolved

    def _as_lists(self, tokens: Tokens) -> list[list[int]]:
        ids = self._id_objects[tokens.filled().ids]
        return [ids[start:stop].tolist() for start, stop in pairwise(tokens.offsets.tolist())]


def _as_ids_and_counts(tokens: Tokens) -> tuple[Ids, Ints]:
    return tokens.filled().ids.copy(), np.diff(tokens.offsets)  # A view would keep all the room.


def _pack(texts: Sequence[str]) -> Packed:
    """The texts as bytes. What cannot be encoded gets an error that names the remedy."""
    try:
        return pack_strings(texts)
    except UnicodeEncodeError as error:
        raise InputError(
            f"A text holds a lone surrogate at index {error.start}. Decode it with the right "
            "encoding, or with errors='replace'."
        ) from error
    except TypeError as error:
        raise _not_a_text(error) from None


def _not_a_text(cause: TypeError) -> TypeError:
    return TypeError(f"encode takes a str, and a batch is a list of them ({cause}).")


__getattr__ = moved_names(__name__)  # Older pickles look for `SentencePieceEncoder` here.
