"""Words and their counts as arrays. This is the form in which counts travel inside the package."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError, check_weight
from ..hf.patterns import longest_of
from ..hf.pipeline import LLM_NAME, PLAIN_NAME
from ..kernels.arrays import Floats, Ints, Packed, pack
from ..kernels.counter import StringCounter
from ..kernels.search import Finder
from ..kernels.strings import sorted_order, take

MAX_WORD_BYTES = 1 << 26


@dataclass(eq=False)
class Tally:
    words: Packed  # In no order. They are distinct once they have been through `add_up`.
    counts: Ints
    pipeline: str | None = None  # The name of the pipeline that made the words, if it is known.
    left_out_bytes: int = 0  # How much of the text `min_count` and `max_words` left out.
    weights: Floats | None = None  # Per word: its count times its weight, if weights were given.

    def __post_init__(self) -> None:
        # Dask hands over read-only arrays, for which Numba would compile every kernel again.
        writable: Any = partial(np.require, requirements=["W", "A"])
        self.words, self.counts = Packed(*map(writable, self.words)), writable(self.counts)
        if (longest := int(np.diff(self.words.offsets).max(initial=0))) > MAX_WORD_BYTES:
            raise InputError(
                f"A word has {longest:,} bytes, and the limit is {MAX_WORD_BYTES:,}. Give the "
                "tokenizer a pre-tokenizer that cuts it, or break the line up."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (self.words, self.counts, self.pipeline, self.left_out_bytes, self.weights)

    def __len__(self) -> int:
        return self.words.size

    @property
    def text_bytes(self) -> int:
        """The bytes of all occurrences of all words."""
        return int(np.diff(self.words.offsets) @ self.counts.astype(np.float64))

    @property
    def left_out(self) -> float:
        """The share of the text, in bytes, that `min_count` and `max_words` left out."""
        return self.left_out_bytes / max(self.left_out_bytes + self.text_bytes, 1)

    @property
    def weighted(self) -> Ints | Floats:
        return self.counts if self.weights is None else self.weights

    def times(self, weight: float) -> "Tally":
        """The words weigh more or less, and were seen as often as before."""
        check_weight("A weight", weight)
        with np.errstate(over="ignore"):
            weights = np.asarray(self.weighted * float(weight), np.float64)
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(
                f"The weight {weight} takes a count out of range. Use one nearer to 1."
            )
        return Tally(self.words, self.counts, self.pipeline, self.left_out_bytes, weights)

    def ranking(self) -> Ints:
        """The words by falling count, and equal counts in code point order."""
        order = sorted_order(self.words)
        return order[np.argsort(-self.weighted[order], kind="stable")]

    def subset(self, chosen: Ints) -> "Tally":
        weights = None if self.weights is None else self.weights[chosen]
        return Tally(take(self.words, chosen), self.counts[chosen], self.pipeline, 0, weights)

    def regrouped(self, parts: Packed, sizes: Ints | list[int]) -> "Tally":
        """The tally of `parts`, of which each word has as many, in order, as `sizes` says."""
        weights = None if self.weights is None else np.repeat(self.weights, sizes)
        counts = np.repeat(self.counts, sizes)
        return add_up([Tally(parts, counts, self.pipeline, self.left_out_bytes, weights)])

    def check_pipeline(self, name: str | None, whose: str = "The counts") -> None:
        if {name, self.pipeline} == {LLM_NAME, PLAIN_NAME}:
            warnings.warn(
                "Counts of the presets plain and llm are used together. They differ in the ▁ "
                "before a text and in runs of spaces, so the result is near that of counting anew.",
                stacklevel=2,
            )
        elif None not in (name, self.pipeline) and name != self.pipeline:
            raise InputError(
                f"{whose} come from the pipeline [{self.pipeline}], which does not go with "
                f"[{name}]. Count and train with one normalizer and pre-tokenizer (one --template, "
                "or one --preset)."
            )

    def without(self, tokens: Iterable[str], mark: str = "") -> "Tally":
        """The counts with `tokens` cut out of the words. Each leaves the word `mark`, if given.

        >>> cut = Tally(pack([b"a<s>b", b"b"]), np.array([2, 1])).without(["<s>"])
        >>> cut.words.split(), cut.counts.tolist()
        ([b'b', b'a'], [3, 2])
        """
        touched = Finder(tokens := list(tokens)).may_hold(self.words)
        suspects = self.subset(np.flatnonzero(touched))
        if not suspects:
            return self
        pattern = re.compile(longest_of(tokens))
        cut = [pattern.split(word) for word in suspects.words.strings()]
        if all(len(parts) == 1 for parts in cut):
            return self
        parts = [
            [part.encode() for part in (*parts, *[mark] * (len(parts) - 1)) if part]
            for parts in cut
        ]
        pieces = suspects.regrouped(
            pack([p for some in parts for p in some]), list(map(len, parts))
        )
        return add_up([self.subset(np.flatnonzero(~touched)), pieces])


def add_up(parts: Iterable[Tally]) -> Tally:
    table, pipeline, left_out, weights = StringCounter(), None, 0, None
    for part in parts:
        part.check_pipeline(pipeline)
        if weights is None and part.weights is not None:
            weights = table.contents()[1].astype(np.float64)
        entries = np.empty(0 if weights is None else len(part), np.int64)
        table.add(part.words, part.counts, entries)
        if weights is not None:
            weights = np.pad(weights, (0, len(table) - len(weights)))
            weights += np.bincount(entries, part.weighted, len(table))
        pipeline = LLM_NAME if part.pipeline == LLM_NAME else pipeline or part.pipeline
        left_out += part.left_out_bytes
    return Tally(*table.contents(), pipeline, left_out, weights)
