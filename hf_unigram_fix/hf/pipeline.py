"""The words that a tokenizer's normalizer and pre-tokenizer hand to its model."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import tokenizers
from tokenizers import Tokenizer

from .compat import CUSTOM, V1, batch_encoder, build, custom_parts, describe, unwrapped
from .description import (
    BYTE_PIECES,
    SPACE_MARK,
    Description,
    Step,
    new_description,
    numbered,
    steps,
)
from .lossless import LLM, PLAIN, is_guard
from .patterns import ANY
from .splits import WORDS, purpose_of


def _byte_level_alphabet() -> list[str]:
    """GPT-2's spelling of bytes: printable ones stand for themselves, the rest count from 256."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    others = iter(range(256, 512))
    return [chr(byte if byte in printable else next(others)) for byte in range(256)]


BYTE_LEVEL_ALPHABET = _byte_level_alphabet()


def in_byte_alphabet(data: bytes) -> str:
    return data.decode("latin-1").translate(BYTE_LEVEL_ALPHABET)


@dataclass(frozen=True)
class Pipeline:
    """The steps that turn a text into words. It pickles, so a Dask worker can run it."""

    description: Description  # Only the normalizer, the pre-tokenizer and the added tokens.
    custom: dict[str, Any] = field(default_factory=dict)  # Steps written in Python, on 0.23.
    native: Description | None = None  # On 1.x: the same parts, as that version spells them.
    origin: "Pipeline | None" = None  # Of the template that it was made from.

    @classmethod
    def from_description(cls, description: Description) -> "Pipeline":
        parts = ("normalizer", "piece_normalizer", "pre_tokenizer", "added_tokens")
        return cls({part: description[part] for part in parts if part in description})

    @classmethod
    def from_tokenizer(cls, tokenizer: Tokenizer) -> "Pipeline":
        tokenizer = unwrapped(tokenizer)
        pipeline = cls.from_description(describe(tokenizer))
        if not V1:
            return replace(pipeline, custom=custom_parts(tokenizer))
        whole = json.loads(tokenizer.to_str())
        native = {part: whole[part] for part in ("normalizer", "piece_normalizer", "pre_tokenizer")}
        return replace(pipeline, native=native | {"byte_level": whole["model"].get("byte_level")})

    def with_added(self, tokens: Sequence[Step]) -> "Pipeline":
        return replace(self, description=self.description | {"added_tokens": list(tokens)})

    @property
    def word_pattern(self) -> str:
        """A pattern that matches each word, in text that is normalized already."""
        for step in steps(self.description, "pre_tokenizer"):
            if purpose_of(step)[0] == WORDS:
                return f"{purpose_of(step)[1]}|[^{SPACE_MARK}]+"
            if step == PLAIN["pre_tokenizer"]:
                return f"{SPACE_MARK}[^{SPACE_MARK}]*|[^{SPACE_MARK}]+"
        return f"{ANY}+"

    @property
    def byte_level(self) -> bool:
        return any(step["type"] == "ByteLevel" for step in self._steps())

    @property
    def name(self) -> str:
        """The steps, and a digest of their settings. Counts under one name can be added up.

        Added tokens and the guard that cuts them are left out: training cuts them from any counts.
        """
        members = [
            {key: value for key, value in step.items() if key != "trim_offsets"}
            for step in self._steps()
            if not is_guard(step)
        ]
        digest = hashlib.sha256(json.dumps(members, sort_keys=True).encode()).hexdigest()
        return f"{'+'.join(step['type'] for step in members) or 'None'} {digest[:16]}"

    def _steps(self) -> list[Step]:
        parts = ("normalizer", "piece_normalizer", "pre_tokenizer")
        return [step for part in parts for step in steps(self.description, part)]

    def word_reader(self) -> "WordReader":
        return _SpellingReader(self) if V1 else _TrainerReader(self)


# The words of these two differ only in their "▁", so the counts of either serve the other.
LLM_NAME, PLAIN_NAME = Pipeline(LLM).name, Pipeline(PLAIN).name


class WordReader:
    """Runs a pipeline inside `tokenizers`, behind a model from which its words can be read."""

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

    _REAL_NUL, _LAST_NUL, _ADDED = 256, 257, 258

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
