"""The adapter's counterpart of a `CompiledTokenizer`, for `tokenizers` 1.x.

That version runs no Python code in its pipeline. So our encoder finds the ids of each text first,
and they are *spelled*: each id becomes one character. A tokenizer whose vocabulary is those
characters reads them back. It has the adapter's post-processor, truncation and padding, so the
library itself does that work, and makes its own `Encoding` objects.
"""

import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ...errors import InputError
from ...hf.compat import EMPTY_MODEL, build
from ...hf.description import Description, new_description
from .description import build_stretch_encoder, without_encoder
from .parts import Cutter

_FIRST_LETTER = 0xE000  # It spells the id 0. From here on, every code point is a character.
_LAST_ID = sys.maxunicode - _FIRST_LETTER
_KEPT_AROUND_THE_IDS = ("post_processor", "truncation", "padding")

Input = str | Sequence[str]  # A text, or a pair of them.


class CompiledAdapter:
    """It has the methods of a `CompiledTokenizer`. It never changes, so threads can share it."""

    def __init__(self, description: Description) -> None:
        if description["normalizer"]:
            raise InputError(
                "This adapter was given a normalizer, which only tokenizers 0.23 can run. Use "
                "that version, or convert the model again and normalize the texts yourself."
            )
        self._description = description
        self._step = build_stretch_encoder(description)
        self._vocabulary = build(without_encoder(description)).compile()  # It does all but encode.
        self._cutter = Cutter(self._vocabulary.added_tokens)

        ids = self._vocabulary.get_vocab().values()
        if max(ids, default=0) > _LAST_ID:
            raise InputError(f"On 1.x, an adapter's ids end at {_LAST_ID:,}. Use tokenizers 0.23.")
        letters = {chr(_FIRST_LETTER + id_): id_ for id_ in ids}
        around_the_ids = {key: description[key] for key in _KEPT_AROUND_THE_IDS}
        reader = new_description(EMPTY_MODEL | {"vocab": letters}, **around_the_ids)
        self._reader = build(reader).compile()

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledAdapter, (self._description,)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<CompiledAdapter: {self.get_vocab_size():,} tokens>"

    def encode(self, input: Input, **options: Any) -> Any:
        return self.encode_batch([input], **options)[0]

    def encode_batch(
        self, inputs: Sequence[Input], *, encode_special_tokens: bool = False, **options: Any
    ) -> list[Any]:
        """`options` are the library's: `add_special_tokens`, `padding` and `truncation`."""
        if isinstance(inputs, str):
            raise TypeError("encode_batch takes a list of texts. For one text, call encode.")
        inputs = list(inputs)
        texts = [text for one in inputs for text in _texts_of(one)]
        spelled = iter(self._spell(texts, encode_special_tokens))
        spelled_inputs = [
            next(spelled) if isinstance(one, str) else (next(spelled), next(spelled))
            for one in inputs
        ]
        return list(self._reader.encode_batch(spelled_inputs, **options))

    def tokenize(self, input: Input, **options: Any) -> list[str]:
        return self.decode_tokens(self.encode(input, **options))

    def decode(self, ids: Any, skip_special_tokens: bool = True) -> str:
        return str(self._vocabulary.decode(ids, skip_special_tokens))

    def decode_tokens(self, ids: Any, skip_special_tokens: bool = False) -> list[str]:
        return list(self._vocabulary.decode_tokens(ids, skip_special_tokens))

    def decode_stream(self, ids: Any = None, skip_special_tokens: bool = False) -> Any:
        return self._vocabulary.decode_stream(ids, skip_special_tokens)

    @property
    def added_tokens(self) -> dict[int, Any]:
        return dict(self._vocabulary.added_tokens)

    def get_added_tokens_decoder(self) -> dict[int, Any]:
        return self.added_tokens

    def get_vocab(self, with_added_tokens: bool = True) -> dict[str, int]:
        return dict(self._vocabulary.get_vocab(with_added_tokens))

    def get_vocab_size(self, with_added_tokens: bool = True) -> int:
        return int(self._vocabulary.get_vocab_size(with_added_tokens))

    def token_to_id(self, token: str) -> int | None:
        id_: int | None = self._vocabulary.token_to_id(token)
        return id_

    def id_to_token(self, id: int) -> str | None:
        token: str | None = self._vocabulary.id_to_token(id)
        return token

    def _spell(self, texts: list[str], encode_special_tokens: bool) -> list[str]:
        """For each text, its ids as characters."""
        spelled = []
        for parts in self._cutter.cut(texts, encode_special_tokens):
            stretch_ids, first_tokens = self._step.ids_of_stretches(*parts.stretches())
            part_offsets, insert_at = parts.lay_out(first_tokens)
            ids = np.insert(stretch_ids, insert_at, parts.ids[parts.added])
            letters = (ids + _FIRST_LETTER).astype("<u4").tobytes().decode("utf-32-le")
            text_offsets = part_offsets[parts.first_parts].tolist()
            spelled += [letters[start:stop] for start, stop in pairwise(text_offsets)]
        return spelled


def _texts_of(input: Input) -> Sequence[str]:
    if isinstance(input, str):
        return [input]
    is_pair = isinstance(input, tuple | list) and len(input) == 2
    if not is_pair or not all(isinstance(text, str) for text in input):
        raise TypeError(f"An input must be a str or a pair of them, not {input!r:.60}.")
    return input
