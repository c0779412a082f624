"""A tokenizer's *pipeline*: its normalizer and pre-tokenizer, which hand words to its model."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tokenizers import Tokenizer

from .compat import IS_VERSION_1, custom_parts, describe, unwrapped
from .description import SPACE_MARK, Description, Step, steps
from .lossless import LLM, PLAIN, is_typed_token_guard
from .regexes import ANY
from .spelling import ByteLetters, MarkedSpaces, Spelling
from .splits import WORDS, purpose_of
from .typed_marks import taking_marks_for_spaces

# The parts that turn a text into words. Only 1.x has a piece normalizer: see `format2.py`.
_PIPELINE_PARTS = ("normalizer", "piece_normalizer", "pre_tokenizer")
_DIGEST_LENGTH = 16  # In hexadecimal digits.


@dataclass(frozen=True)
class Pipeline:
    """The steps that turn a text into words. It pickles, so a Dask worker can run it."""

    # Has only the normalizers, the pre-tokenizer and the added tokens.
    description: Description
    # On 0.23: the parts that are written in Python, by name.
    custom: dict[str, Any] = field(default_factory=dict)
    # On 1.x: the same parts in format 2.0, and the model's flag "byte_level".
    native: Description | None = None
    # The pipeline of the template that this one was made from.
    origin: "Pipeline | None" = None
    # Whether an added token in the text is counted as a word, as the stock trainers count it.
    counts_added_tokens: bool = False
    # Whether a very long chunk may be broken into several texts. A sample can do with that.
    breaks_long_chunks: bool = False

    @classmethod
    def from_description(cls, description: Description) -> "Pipeline":
        description = taking_marks_for_spaces(description)
        keys = (*_PIPELINE_PARTS, "added_tokens")
        return cls({key: description[key] for key in keys if key in description})

    @classmethod
    def from_tokenizer(cls, tokenizer: Tokenizer) -> "Pipeline":
        """The pipeline of `tokenizer`, including what a description cannot hold."""
        tokenizer = unwrapped(tokenizer)
        pipeline = cls.from_description(describe(tokenizer))
        if not IS_VERSION_1:
            return replace(pipeline, custom=custom_parts(tokenizer))
        saved = taking_marks_for_spaces(json.loads(tokenizer.to_str()))
        native = {part: saved[part] for part in _PIPELINE_PARTS}
        native["byte_level"] = saved["model"].get("byte_level")
        return replace(pipeline, native=native)

    def with_added(self, tokens: Sequence[Step]) -> "Pipeline":
        """A copy that has `tokens` in place of its added tokens."""
        return replace(self, description=self.description | {"added_tokens": list(tokens)})

    @property
    def word_pattern(self) -> str:
        """A pattern that matches each word, in text that is normalized already.

        It knows only the cuts between words that we write. Without one, all the text is one word.
        """
        unmarked_word = f"[^{SPACE_MARK}]+"
        for step in steps(self.description, "pre_tokenizer"):
            purpose, pattern = purpose_of(step)
            if purpose == WORDS:
                return f"{pattern}|{unmarked_word}"
            if step == PLAIN["pre_tokenizer"]:
                return f"{SPACE_MARK}[^{SPACE_MARK}]*|{unmarked_word}"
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
        """The types of the steps, and a digest of their settings.

        Counts that were made under one name can be added up. The added tokens and the guard are
        left out of the name, because training cuts those tokens out of any counts.
        """
        named_steps = []
        for step in self._steps():
            if not is_typed_token_guard(step):
                settings = dict(step)
                settings.pop("trim_offsets", None)  # It changes offsets, and never a word.
                named_steps.append(settings)
        digest = hashlib.sha256(json.dumps(named_steps, sort_keys=True).encode()).hexdigest()
        step_types = "+".join(step["type"] for step in named_steps) or "None"
        return f"{step_types} {digest[:_DIGEST_LENGTH]}"

    def _steps(self) -> list[Step]:
        return [step for part in _PIPELINE_PARTS for step in steps(self.description, part)]


# The words of these two pipelines differ only in their "▁", so counts of either serve the other.
LLM_NAME = Pipeline(LLM).name
PLAIN_NAME = Pipeline(PLAIN).name
