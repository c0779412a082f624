"""Word counts: a mapping that adds up, and remembers the pipeline that made it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..files import PathLike
from ..hf.patterns import longest_of
from ..kernels.arrays import Ints, Packed, pack, pack_strings
from ..kernels.counter import StringCounter, too_large_a_count
from ..kernels.strings import sorted_order, take

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MAX_WORD_BYTES = 1 << 26


class WordCounts(Mapping[str, int]):
    """How often each word occurs, as `count_words` returns it. Add two with `+`.

    The words stay packed in arrays until someone looks one up.
    """

    def __init__(
        self, words: Packed, counts: Ints, pipeline: str | None = None, left_out_bytes: int = 0
    ) -> None:
        self.words, self.counts = words, counts
        self.pipeline, self.left_out_bytes = pipeline, left_out_bytes
        if (longest := int(np.diff(words.offsets).max(initial=0))) > MAX_WORD_BYTES:
            raise InputError(
                f"A word has {longest:,} bytes, and the limit is {MAX_WORD_BYTES:,}. Give the "
                "tokenizer a pre-tokenizer that cuts it, or break the line up."
            )

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "WordCounts":
        if isinstance(counts, cls):
            return counts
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
    def load(path: PathLike, tokenizer: "Tokenizer | None" = None) -> "WordCounts":
        """Read a counts file. A plain list of raw words needs the `tokenizer`, to cut them."""
        from ..hf.pipeline import Pipeline
        from .counts_file import load_counts

        pipeline = None if tokenizer is None else Pipeline.from_tokenizer(tokenizer)
        return load_counts(path, pipeline)

    def save(self, path: PathLike) -> None:
        from .counts_file import save_counts

        save_counts(self, path)

    @property
    def text_bytes(self) -> int:
        """The bytes of all occurrences of all words."""
        return int(np.diff(self.words.offsets) @ self.counts.astype(np.float64))

    @property
    def left_out(self) -> float:
        """The share of the text, in bytes, that `min_count` and `max_words` left out."""
        return self.left_out_bytes / max(self.left_out_bytes + self.text_bytes, 1)

    def ranking(self) -> Ints:
        """The words by falling count, and equal counts in code point order."""
        order = sorted_order(self.words)
        return order[np.argsort(-self.counts[order], kind="stable")]

    def subset(self, chosen: Ints) -> "WordCounts":
        return WordCounts(take(self.words, chosen), self.counts[chosen], self.pipeline)

    def check_pipeline(self, name: str | None, whose: str = "The counts") -> None:
        if None not in (name, self.pipeline) and name != self.pipeline:
            raise InputError(
                f"{whose} come from the pipeline [{self.pipeline}], which does not go with "
                f"[{name}]. Count and train with one normalizer and pre-tokenizer (one --template)."
            )

    def without(self, tokens: Iterable[str]) -> "WordCounts":
        """The counts with `tokens` cut out of the words."""
        data = self.words.data.tobytes()
        tokens = list(tokens)
        heads = {token.encode()[:3] for token in tokens}
        # Both ends of a match, since one that straddles two words may hide one in the second.
        matches = (match for head in heads for match in re.finditer(re.escape(head), data))
        found = [at for match in matches for at in (match.start(), match.end() - 1)]
        touched = np.zeros(len(self) + 1, np.bool_)
        touched[np.searchsorted(self.words.offsets, found, side="right") - 1] = True
        suspects = self.subset(np.flatnonzero(touched[:-1]))
        if not suspects:
            return self
        pattern = re.compile(longest_of(tokens))
        cut = [pattern.split(word) for word in suspects.words.strings()]
        if all(len(parts) == 1 for parts in cut):
            return self
        parts = [[part.encode() for part in parts if part] for parts in cut]
        weights = np.repeat(suspects.counts, list(map(len, parts)))
        rest = self.subset(np.flatnonzero(~touched[:-1]))
        return add_up([rest, WordCounts(pack([p for some in parts for p in some]), weights)])

    @cached_property
    def _dict(self) -> dict[str, int]:
        ranked = self.subset(self.ranking())
        return dict(zip(ranked.words.strings(), ranked.counts.tolist(), strict=True))

    def __getitem__(self, word: str) -> int:
        return self._dict[word]

    def __iter__(self) -> Iterator[str]:
        return iter(self._dict)

    def __len__(self) -> int:
        return self.words.size

    def __add__(self, other: Mapping[str, int]) -> "WordCounts":
        return (
            add_up([self, WordCounts.of(other)]) if isinstance(other, Mapping) else NotImplemented
        )

    def __radd__(self, other: Any) -> "WordCounts":
        return self if other == 0 else self.__add__(other)  # sum() starts from 0.

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (*self.words, self.counts, self.pipeline, self.left_out_bytes)

    def __repr__(self) -> str:
        return f"<WordCounts of {len(self):,} words from the pipeline [{self.pipeline}]>"


def _restore(data: Any, offsets: Ints, counts: Ints, *rest: Any) -> WordCounts:
    # Dask hands over read-only arrays, for which Numba would compile again.
    data, offsets, counts = (
        np.require(array, requirements=["W", "A"]) for array in (data, offsets, counts)
    )
    return WordCounts(Packed(data, offsets), counts, *rest)


def add_up(parts: Iterable[WordCounts]) -> WordCounts:
    table, pipeline, left_out = StringCounter(), None, 0
    for part in parts:
        part.check_pipeline(pipeline)
        table.add(part.words, part.counts)
        pipeline, left_out = pipeline or part.pipeline, left_out + part.left_out_bytes
    return WordCounts(*table.contents(), pipeline, left_out)
