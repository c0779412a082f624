"""Running a pipeline inside `tokenizers`, behind a model from which its words can be read."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import tokenizers

from ..conventions import BYTE_PIECES
from .byte_level import in_byte_alphabet
from .compat import CUSTOM, V1, batch_encoder, build
from .description import new_description, numbered
from .pipeline import Pipeline


class WordReader:
    def count(self, texts: Sequence[str]) -> Mapping[str, int]:
        """The words of `texts`, without the added tokens."""
        raise NotImplementedError


class _TrainerReader(WordReader):
    """On 0.23 a WordLevel trainer collects the words, and its pickled state lists them.

    `pre_tokenize_str` is slower, and loses the offsets that Metaspace(first) depends on.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        model = {"type": "WordLevel", "vocab": {}, "unk_token": ""}
        parts = {
            part: None if step == CUSTOM else step for part, step in pipeline.description.items()
        }
        parts["added_tokens"] = added = numbered(parts["added_tokens"] or (), model)
        self._tokenizer = build(new_description(model, **parts))
        for name, part in pipeline.custom.items():
            setattr(self._tokenizer, name, part)
        normalizer = self._tokenizer.normalizer
        self._added = {
            normalizer.normalize_str(token["content"])
            if normalizer and token["normalized"]
            else token["content"]
            for token in added
        }
        self._strips = any(token["lstrip"] or token["rstrip"] for token in added)

    def count(self, texts: Sequence[str]) -> Mapping[str, int]:
        trainer = tokenizers.trainers.WordLevelTrainer(
            vocab_size=0, min_frequency=1 << 62, show_progress=False
        )
        self._tokenizer.train_from_iterator([list(texts)], trainer)
        words: dict[str, int] = json.loads(trainer.__getstate__())["WordLevelTrainer"]["words"]
        # The trainer is handed added tokens too, with the whitespace that they took along.
        stripped = [word for word in words if word.strip() in self._added] if self._strips else []
        for word in ("", *self._added, *stripped):
            words.pop(word, None)
        return words


class _SpellingReader(WordReader):
    """On 1.x a BPE model without merges spells each word in bytes, and ends it with a NUL."""

    _ADDED = 258  # The ids before it are the bytes, a NUL of the text, and one that ends a word.

    def __init__(self, pipeline: Pipeline) -> None:
        parts = pipeline.native
        if parts is None:
            empty = {"type": "BPE", "vocab": {}, "merges": []}
            whole = new_description(empty, **pipeline.description | {"added_tokens": []})
            parts = Pipeline.from_tokenizer(build(whole)).native or {}
        self._byte_level = parts["byte_level"]
        vocab = {piece: id_ for id_, piece in enumerate((*BYTE_PIECES, "\0", "\0\0"))}
        model = {"type": "BPE", "vocab": vocab, "merges": [], "byte_level": False}
        model |= {"byte_fallback": True, "end_of_word_suffix": "\0"}
        added = numbered(pipeline.description["added_tokens"], model)
        parts = {part: step for part, step in parts.items() if part != "byte_level"}
        self._encode = batch_encoder(
            build(new_description(model, **parts, version="2.0", added_tokens=added))
        )

    def count(self, texts: Sequence[str]) -> Mapping[str, int]:
        ids = np.fromiter(chain.from_iterable(self._encode(texts)), np.int32)
        ids = ids[ids < self._ADDED]
        # UTF-8 never has the bytes 0xFE and 0xFF, so they can stand for the ends of words.
        spelling = np.array([0xFF, *range(1, 256), 0, 0xFE], np.uint8)[ids].tobytes()
        words = Counter(spelling.replace(b"\xfe", b"\0\xff").split(b"\xff")[:-1])
        if self._byte_level:
            return {in_byte_alphabet(word): count for word, count in words.items()}
        return {word.decode(): count for word, count in words.items()}


def word_reader(pipeline: Pipeline) -> WordReader:
    return _SpellingReader(pipeline) if V1 else _TrainerReader(pipeline)
