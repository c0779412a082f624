"""Words and their counts as arrays. This is how counts travel inside the package.

A word's *count* is how often it was seen. If the user weighs a source, each word also has a
*weight*, which is its count times the source's factor. Training needs both: the weight says how
much a word matters, and the count how likely the word is to recur in new text.
"""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, check_weight
from ..hf.patterns import longest_of
from ..hf.pipeline import LLM_NAME, PLAIN_NAME
from ..kernels.arrays import Floats, Ints, Packed, pack_strings
from ..kernels.counter import StringCounter
from ..kernels.search import Finder
from ..kernels.strings import sorted_order, take

MAX_WORD_BYTES = 1 << 26
COUNT_LIMIT = 1 << 63  # Every count is below this, so that it fits a signed 64-bit integer.


@dataclass(eq=False)
class Tally:
    """Words, with a count for each. It is false if it has no words."""

    words: Packed  # In no order. They are distinct once they have been through `add_up`.
    counts: Ints
    pipeline: str | None = None  # The name of the pipeline that made the words, if it is known.
    left_out_bytes: int = 0  # How much of the text `min_count` and `max_words` left out.
    weights: Floats | None = None  # Per word: its weight, if any source was weighed.

    def __post_init__(self) -> None:
        # Dask hands over read-only arrays, for which Numba would compile every kernel again.
        data, offsets = self.words
        self.words = Packed(_make_writable(data), _make_writable(offsets))
        self.counts = _make_writable(self.counts)

        longest = int(np.diff(self.words.offsets).max(initial=0))
        if longest > MAX_WORD_BYTES:
            raise InputError(
                f"A word has {longest:,} bytes, and the limit is {MAX_WORD_BYTES:,}. Give the "
                "tokenizer a pre-tokenizer that cuts it, or break the line up."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle through the constructor, so that `__post_init__` makes the arrays writable."""
        return Tally, (self.words, self.counts, self.pipeline, self.left_out_bytes, self.weights)

    def __len__(self) -> int:
        return self.words.size

    @property
    def text_bytes(self) -> int:
        """The bytes of all occurrences of all words."""
        word_bytes = np.diff(self.words.offsets)
        return int(word_bytes @ self.counts.astype(np.float64))

    @property
    def left_out(self) -> float:
        """The share of the text, in bytes, that `min_count` and `max_words` left out."""
        all_bytes = self.left_out_bytes + self.text_bytes
        return self.left_out_bytes / max(all_bytes, 1)

    @property
    def weighted(self) -> Ints | Floats:
        """Per word: its weight, or its count if the tally has no weights."""
        return self.counts if self.weights is None else self.weights

    def times(self, weight: float) -> "Tally":
        """A tally whose words weigh `weight` times as much. Their counts stay as they are."""
        check_weight("A weight", weight)
        with np.errstate(over="ignore"):
            weights = np.asarray(self.weighted * float(weight), np.float64)
        in_range = np.isfinite(weights) & (weights > 0)
        if not in_range.all():
            raise InputError(
                f"The weight {weight} takes a count out of range. Use one nearer to 1."
            )
        return Tally(
            words=self.words,
            counts=self.counts,
            pipeline=self.pipeline,
            left_out_bytes=self.left_out_bytes,
            weights=weights,
        )

    def ranking(self) -> Ints:
        """The indices of the words by falling weight or count, with ties in code point order."""
        order = sorted_order(self.words)
        return order[np.argsort(-self.weighted[order], kind="stable")]

    def subset(self, chosen: Ints) -> "Tally":
        """The words at the indices `chosen`, in that order.

        Its `left_out_bytes` is 0, so that subsets can be added up without repeating that number.
        """
        return Tally(
            words=take(self.words, chosen),
            counts=self.counts[chosen],
            pipeline=self.pipeline,
            weights=None if self.weights is None else self.weights[chosen],
        )

    def count_parts(self, parts: Packed, parts_per_word: Ints | list[int]) -> "Tally":
        """The tally of the parts into which the words were cut, given word after word.

        Each part takes the count and the weight of its word, and equal parts are added up.

        >>> tally = Tally(pack_strings(["ab", "b"]), np.array([2, 1]))
        >>> parts = tally.count_parts(pack_strings(["a", "b", "b"]), [2, 1])
        >>> parts.words.strings(), parts.counts.tolist()
        (['a', 'b'], [2, 3])
        """
        with_repeats = Tally(
            words=parts,
            counts=np.repeat(self.counts, parts_per_word),
            pipeline=self.pipeline,
            left_out_bytes=self.left_out_bytes,
            weights=None if self.weights is None else np.repeat(self.weights, parts_per_word),
        )
        return add_up([with_repeats])

    def check_pipeline(self, name: str | None, whose: str = "The counts") -> None:
        """Raise InputError if the words come from another pipeline than the one called `name`.

        An unknown pipeline goes with any. Those of the presets plain and llm are so alike that
        they only draw a warning. `whose` is how the error names this tally.
        """
        if name is None or self.pipeline is None or name == self.pipeline:
            return
        if {name, self.pipeline} != {LLM_NAME, PLAIN_NAME}:
            raise InputError(
                f"{whose} come from the pipeline [{self.pipeline}], which does not go with "
                f"[{name}]. Count and train with one normalizer and pre-tokenizer (one --template, "
                "or one --preset)."
            )
        warnings.warn(
            "Counts of the presets plain and llm are used together. They differ in the ▁ "
            "before a text and in runs of spaces, so the result is near that of counting anew.",
            stacklevel=2,
        )

    def without(self, tokens: Iterable[str], mark: str = "") -> "Tally":
        """The tally with `tokens` cut out of the words.

        If `mark` is given, it is counted as a word in the place of each token that is cut out.

        >>> cut = Tally(pack_strings(["a<s>b", "b"]), np.array([2, 1])).without(["<s>"])
        >>> cut.words.strings(), cut.counts.tolist()
        (['b', 'a'], [3, 2])
        """
        tokens = list(tokens)
        # A compiled filter picks the few words that the slower pattern has to look at.
        is_suspect = Finder(tokens).may_hold(self.words)
        suspects = self.subset(np.flatnonzero(is_suspect))
        if not suspects:
            return self

        any_token = re.compile(longest_of(tokens))
        parts_by_word = []
        has_token = False
        for word in suspects.words.strings():
            parts = any_token.split(word)
            tokens_in_word = len(parts) - 1
            if tokens_in_word:
                has_token = True
                parts += [mark] * tokens_in_word
            parts_by_word.append([part for part in parts if part])
        if not has_token:
            return self

        cut_words = suspects.count_parts(
            pack_strings(chain.from_iterable(parts_by_word)),
            [len(parts) for parts in parts_by_word],
        )
        whole_words = self.subset(np.flatnonzero(~is_suspect))
        return add_up([whole_words, cut_words])


def add_up(parts: Iterable[Tally]) -> Tally:
    """The sum of some tallies, in which each word occurs once. Their pipelines must agree.

    The tallies are taken one at a time, so a generator need not hold them all. If any has weights,
    so has the sum, and the others contribute their counts as weights.
    """
    counter = StringCounter()
    pipeline: str | None = None
    left_out_bytes = 0
    weights: Floats | None = None  # Per word of the counter.

    for tally in parts:
        tally.check_pipeline(pipeline)
        # A mix of the presets plain and llm goes by the name of llm, whichever came first.
        if not pipeline or tally.pipeline == LLM_NAME:
            pipeline = tally.pipeline
        left_out_bytes += tally.left_out_bytes

        if weights is None and tally.weights is not None:
            weights = _counts_as_weights(counter)
        if weights is None:
            counter.add(tally.words, tally.counts)
        else:
            places_in_counter = np.empty(len(tally), np.int64)
            counter.add(tally.words, tally.counts, places_in_counter)
            new_words = len(counter) - len(weights)
            weights = np.pad(weights, (0, new_words))
            weights += np.bincount(places_in_counter, tally.weighted, minlength=len(counter))

    words, counts = counter.contents()
    return Tally(words, counts, pipeline=pipeline, left_out_bytes=left_out_bytes, weights=weights)


def _counts_as_weights(counter: StringCounter) -> Floats:
    _, counts = counter.contents()
    return counts.astype(np.float64)


def _make_writable(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself if it is writable and aligned, or else a copy that is."""
    return np.require(array, requirements=["W", "A"])
