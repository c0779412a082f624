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
from .tally import Tally, add_up


class WordCounts(Tally, Mapping[str, int]):
    """How often each word occurs, as `count_words` returns it. Add two with `+`.

    The words stay packed in arrays until someone looks one up.

    >>> dict(WordCounts.of({"a": 1, "b": 2}) + {"a": 4})
    {'a': 5, 'b': 2}
    """

    @classmethod
    def of(cls, counts: Tally | Mapping[str, int]) -> "WordCounts":
        if isinstance(counts, Tally):
            return cls(counts.words, counts.counts, counts.pipeline, counts.left_out_bytes)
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
    def _dict(self) -> dict[str, int]:
        ranked = self.subset(self.ranking())
        return dict(zip(ranked.words.strings(), ranked.counts.tolist(), strict=True))

    def __getitem__(self, word: str) -> int:
        return self._dict[word]

    def __iter__(self) -> Iterator[str]:
        return iter(self._dict)

    def __add__(self, other: Mapping[str, int]) -> "WordCounts":
        if not isinstance(other, Mapping):
            return NotImplemented
        return WordCounts.of(add_up([self, WordCounts.of(other)]))

    def __radd__(self, other: Any) -> "WordCounts":
        return self if other == 0 else self.__add__(other)  # sum() starts from 0.

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (*self.words, self.counts, self.pipeline, self.left_out_bytes)

    def __repr__(self) -> str:
        return f"<WordCounts of {len(self):,} words from the pipeline [{self.pipeline}]>"


def _restore(data: Bytes, offsets: Ints, *rest: Any) -> WordCounts:
    """Stored pickles name this function, so it keeps its name, its module and its arguments."""
    return WordCounts(Packed(data, offsets), *rest)
