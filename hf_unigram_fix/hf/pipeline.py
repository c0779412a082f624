"""A tokenizer's normalizer and pre-tokenizer, which hand words to its model."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tokenizers import Tokenizer

from .compat import V1, custom_parts, describe, unwrapped
from .description import SPACE_MARK, Description, Step, steps
from .lossless import LLM, PLAIN, is_guard
from .patterns import ANY
from .spelling import ByteLetters, MarkedSpaces, Spelling
from .splits import WORDS, purpose_of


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
    def spelling(self) -> Spelling:
        """How the words, and so the pieces, spell the text."""
        if any(step["type"] == "ByteLevel" for step in self._steps()):
            return ByteLetters()
        for step in steps(self.description, "pre_tokenizer"):
            if step["type"] == "Metaspace":
                return MarkedSpaces(step["replacement"])
        return MarkedSpaces()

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


# The words of these two differ only in their "▁", so the counts of either serve the other.
LLM_NAME, PLAIN_NAME = Pipeline(LLM).name, Pipeline(PLAIN).name
