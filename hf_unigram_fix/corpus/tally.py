"""Words and their counts as arrays. This is how counts travel inside the package.

A word's *count* is how often it was seen. If the user weighs a source, each word also has a
*weight*, which is its count times the source's factor. Training needs both: the weight says how
much a word matters, and the count how likely the word is to recur in new text.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, check_weight, warn
from ..hf.pipeline import LLM_NAME, PLAIN_NAME
from ..hf.regexes import longest_of
from ..kernels.arrays import Floats, Ints, Packed, end_to_end, pack_strings
from ..kernels.counter import StringCounter
from ..kernels.search import Finder
from ..kernels.strings import sorted_order, take

MAX_WORD_BYTES = 1 << 26
COUNT_LIMIT = 1 << 63  # Every count is below this, so that it fits a signed 64-bit integer.


@dataclass(frozen=True)
class Omitted:
    """What sampling has left out of a tally. `sampling.py` explains the terms."""

    word_bytes: int = 0  # Of the distinct words that are gone.
    # Per character: by how much its weight in the remaining words falls short of the corpus.
    characters: Mapping[str, float] = field(default_factory=dict)
    # The best priority that was left out. It is 0 again once the weights make up for that.
    threshold: float = 0.0

    def __bool__(self) -> bool:
        return self.word_bytes > 0

    def __add__(self, other: "Omitted") -> "Omitted":
        if other == Omitted():
            return self
        characters = Counter(self.characters)
        characters.update(other.characters)
        threshold = max(self.threshold, other.threshold)
        return Omitted(self.word_bytes + other.word_bytes, dict(characters), threshold)

    def times(self, factor: float) -> "Omitted":
        characters = {character: factor * lack for character, lack in self.characters.items()}
        return Omitted(self.word_bytes, characters, factor * self.threshold)


@dataclass(eq=False)
class Tally:
    """Words, with a count for each. It is false if it has no words."""

    words: Packed  # In no order. They are distinct once they have been through `add_up`.
    counts: Ints
    pipeline: str | None = None  # The name of the pipeline that made the words, if it is known.
    left_out_bytes: int = 0  # How much of the text `min_count` and `max_words` left out.
    weights: Floats | None = None  # Per word: its weight, if it was weighed or sampled.
    omitted: Omitted = field(default_factory=Omitted)

    def __post_init__(self) -> None:
        # Dask hands over read-only arrays, for which Numba would compile every kernel again.
        data, offsets = self.words
        self.words = Packed(_make_writable(data), _make_writable(offsets))
        self.counts = _make_writable(self.counts)

        longest = self.words.longest
        if longest > MAX_WORD_BYTES:
            raise InputError(
                f"A word has {longest:,} bytes, and the limit is {MAX_WORD_BYTES:,}. Give the "
                "tokenizer a pre-tokenizer that cuts it, or break the line up."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle through the constructor, so that `__post_init__` makes the arrays writable."""
        return Tally, tuple(getattr(self, part.name) for part in fields(Tally))

    def __len__(self) -> int:
        return self.words.size

    @property
    def word_bytes(self) -> int:
        """The bytes of the words, each taken once."""
        return int(self.words.offsets[-1] - self.words.offsets[0])

    @property
    def text_bytes(self) -> int:
        """The bytes of all occurrences of all words. A sample counts those that it stands for."""
        lengths = np.diff(self.words.offsets)
        occurrences = self.weighted if self.omitted else self.counts
        lacks = self.omitted.characters
        lacking_bytes = sum(len(character.encode()) * lack for character, lack in lacks.items())
        return int((lengths * occurrences.astype(np.float64)).sum() + lacking_bytes)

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
            omitted=self.omitted.times(float(weight)),
        )

    def with_losses_of(self, origin: "Tally") -> "Tally":
        """This tally, which was made of all words of `origin`, with what that one has lost."""
        return replace(self, left_out_bytes=origin.left_out_bytes, omitted=origin.omitted)

    def ranking(self) -> Ints:
        """The indices of the words by falling weight or count, with ties in code point order."""
        order = sorted_order(self.words)
        return order[np.argsort(-self.weighted[order], kind="stable")]

    def subset(self, chosen: Ints) -> "Tally":
        """The words at the indices `chosen`, in that order.

        It has none of this tally's losses, so that subsets can be added up without repeating them.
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
        warn(
            "Counts of the presets plain and llm are used together. They differ in the ▁ "
            "before a text and in runs of spaces, so the result is near that of counting anew."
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
    omitted = Omitted()
    weights: Floats | None = None  # Per word of the counter.

    for tally in parts:
        tally.check_pipeline(pipeline)
        # A mix of the presets plain and llm goes by the name of llm, whichever came first.
        if not pipeline or tally.pipeline == LLM_NAME:
            pipeline = tally.pipeline
        left_out_bytes += tally.left_out_bytes
        omitted += tally.omitted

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
    return Tally(words, counts, pipeline, left_out_bytes, weights, omitted)


def side_by_side(parts: Sequence[Tally]) -> Tally:
    """As `add_up`, but much quicker, for partitions of one tally, which have no word in common."""
    weights = None
    if any(part.weights is not None for part in parts):
        weights = np.concatenate([part.weighted for part in parts], dtype=np.float64)
    return Tally(
        words=end_to_end([part.words for part in parts]),
        counts=np.concatenate([part.counts for part in parts]),
        pipeline=parts[0].pipeline,
        left_out_bytes=sum(part.left_out_bytes for part in parts),
        weights=weights,
        omitted=sum((part.omitted for part in parts), Omitted()),
    )


def _counts_as_weights(counter: StringCounter) -> Floats:
    _, counts = counter.contents()
    return counts.astype(np.float64)


def _make_writable(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself if it is writable and aligned, or else a copy that is."""
    return np.require(array, requirements=["W", "A"])
