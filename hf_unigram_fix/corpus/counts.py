"""`WordCounts`: a tally as users see it, a mapping that adds up, saves and loads."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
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
from .tally import Tally, add_up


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
        if isinstance(counts, Tally):
            return cls(*(getattr(counts, field.name) for field in fields(Tally)))
        if not isinstance(counts, Mapping):
            raise TypeError(f"counts must map words to counts, and is {type(counts).__name__}.")
        for word, count in counts.items():
            if not isinstance(word, str) or not (type(count) is int or isinstance(count, Integral)):
                raise TypeError(f"counts must map str to int, and holds {word!r}: {count!r}.")
            if count < 0:
                raise InputError(f"The count of {word!r} is {count}. It must not be negative.")
            if count >= 1 << 63:
                raise too_large_a_count()
        kept = {word: count for word, count in counts.items() if word and count}
        try:
            return cls(pack_strings(kept), np.fromiter(kept.values(), np.int64, len(kept)))
        except UnicodeEncodeError as error:
            raise InputError(
                f"The word {error.object!r} holds a lone surrogate. Drop it."
            ) from error

    @staticmethod
    def load(path: PathLike, tokenizer: Tokenizer | None = None) -> "WordCounts":
        """Read a counts file. A plain list of raw words needs the `tokenizer`, to cut them."""
        pipeline = None if tokenizer is None else Pipeline.from_tokenizer(tokenizer)
        return WordCounts.of(load_counts(find_sources(path, COUNTS), pipeline, Reading(), Limits()))

    def save(self, path: PathLike) -> None:
        save_counts(self, path)

    @cached_property
    def _dict(self) -> dict[str, float]:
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
        return self if other == 0 else self.__add__(other)  # sum() starts from 0.

    def __mul__(self, weight: float) -> "WordCounts":
        """Training still knows how often each word was seen, and doubts a rare one as before."""
        return WordCounts.of(self.times(weight))

    __rmul__ = __mul__

    def __reduce__(self) -> tuple[Any, ...]:
        weights = () if self.weights is None else (self.weights,)
        return _restore, (*self.words, self.counts, self.pipeline, self.left_out_bytes, *weights)

    def __repr__(self) -> str:
        return f"<WordCounts of {len(self):,} words from the pipeline [{self.pipeline}]>"


def _restore(data: Bytes, offsets: Ints, *rest: Any) -> WordCounts:
    """Stored pickles name this function, so it keeps its name, its module and its arguments."""
    return WordCounts(Packed(data, offsets), *rest)
