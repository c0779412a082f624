"""`WordCounts`: a tally as users see it, a mapping that adds up, saves and loads."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from ..errors import InputError
from ..files import PathLike
from ..hf.pipeline import Pipeline
from ..kernels.arrays import Bytes, Ints, Packed, pack_strings
from ..kernels.counter import too_large_a_count
from ..read.options import Reading
from ..read.sources import COUNTS, find_sources
from .counts_file import load_counts, save_counts
from .limits import Limits
from .tally import COUNT_LIMIT, Tally, add_up


class WordCounts(Tally, Mapping[str, float]):
    """How often each word occurs, as `count_words` returns it. Add with `+`, and weigh with `*`.

    The words stay packed in arrays until someone looks one up.

    >>> dict(WordCounts.of({"a": 1, "b": 2}) + {"a": 4})
    {'a': 5, 'b': 2}
    >>> dict(WordCounts.of({"a": 1, "b": 2}) * 1.5)
    {'b': 3, 'a': 1.5}
    """

    @classmethod
    def of(cls, counts: Tally | Mapping[str, int]) -> "WordCounts":
        """Wrap a tally, or pack a mapping without its empty word and its counts of 0."""
        if isinstance(counts, Tally):
            return cls(
                words=counts.words,
                counts=counts.counts,
                pipeline=counts.pipeline,
                left_out_bytes=counts.left_out_bytes,
                weights=counts.weights,
                omitted=counts.omitted,
            )
        _check_mapping(counts)
        kept = {word: count for word, count in counts.items() if word and count}
        try:
            words = pack_strings(kept)
        except UnicodeEncodeError as error:
            raise InputError(
                f"The word {error.object!r} holds a lone surrogate. Drop it."
            ) from error
        return cls(words, np.fromiter(kept.values(), np.int64, len(kept)))

    @staticmethod
    def load(path: PathLike, tokenizer: Tokenizer | None = None) -> "WordCounts":
        """Read a counts file. A plain list of raw words needs the `tokenizer`, to cut them."""
        pipeline = None if tokenizer is None else Pipeline.from_tokenizer(tokenizer)
        sources = find_sources(path, COUNTS)
        return WordCounts.of(load_counts(sources, pipeline, Reading(), Limits()))

    def save(self, path: PathLike) -> None:
        """Write a counts file, which is compressed if its name says so."""
        save_counts(self, path)

    @cached_property
    def _dict(self) -> dict[str, float]:
        """Each word's weight or count, the largest first. A whole number is an int."""
        ranked = self.subset(self.ranking())
        values = ranked.weighted.tolist()
        if self.weights is not None:
            values = [int(value) if value.is_integer() else value for value in values]
        return dict(zip(ranked.words.strings(), values, strict=True))

    def __getitem__(self, word: str) -> float:
        return self._dict[word]

    def __iter__(self) -> Iterator[str]:
        return iter(self._dict)

    def __add__(self, other: Mapping[str, int]) -> "WordCounts":
        if not isinstance(other, Mapping):
            return NotImplemented
        return WordCounts.of(add_up([self, WordCounts.of(other)]))

    def __radd__(self, other: Any) -> "WordCounts":
        if other == 0:  # sum() starts from 0.
            return self
        return self.__add__(other)

    def __mul__(self, weight: float) -> "WordCounts":
        """Weigh the words. Training still knows how often each was seen, to discount rare ones."""
        return WordCounts.of(self.times(weight))

    __rmul__ = __mul__

    def __reduce__(self) -> tuple[Any, ...]:
        data, offsets = self.words
        arguments = [data, offsets, self.counts, self.pipeline, self.left_out_bytes]
        if self.weights is not None:
            arguments.append(self.weights)
        if self.omitted:  # A sample always has weights.
            arguments.append(self.omitted)
        return _restore, tuple(arguments)

    def __repr__(self) -> str:
        return f"<WordCounts of {len(self):,} words from the pipeline [{self.pipeline}]>"


def _check_mapping(counts: object) -> None:
    """Raise an error unless `counts` maps strings to counts that a tally can hold."""
    if not isinstance(counts, Mapping):
        raise TypeError(f"counts must map words to counts, and is {type(counts).__name__}.")
    for word, count in counts.items():
        # The test for int is only there for speed: the one for an abstract class is slow.
        is_integer = type(count) is int or isinstance(count, Integral)
        if not (isinstance(word, str) and is_integer):
            raise TypeError(f"counts must map str to int, and holds {word!r}: {count!r}.")
        if count < 0:
            raise InputError(f"The count of {word!r} is {count}. It must not be negative.")
        if count >= COUNT_LIMIT:
            raise too_large_a_count()


def _restore(data: Bytes, offsets: Ints, *rest: Any) -> WordCounts:
    """Unpickle a `WordCounts`. `rest` has the fields of `Tally` from `counts` on.

    Stored pickles name this function, so it keeps its name, its module and its arguments.
    """
    return WordCounts(Packed(data, offsets), *rest)
