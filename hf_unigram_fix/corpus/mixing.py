"""Weighing the sources of a corpus against each other, as one does to help a small language.

Each source gets a *factor*, by which the weights of its words are multiplied. The factor is the
user's weight for the source, times what the temperature asks for.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError, check_type, check_weight
from ..files import PathLike
from ..hf.spelling import Spelling
from ..kernels.arrays import Floats, pack_strings
from .sampling import draw_from_sources, warn_of_sample, weighed
from .tally import Tally, add_up

_LEAST_FACTOR = 1e-30  # An extreme option must not round a factor to 0, which is no valid weight.


@dataclass(frozen=True)
class Share:
    """A source's fraction of all the text, from 0 to 1, before and after weighting."""

    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Mixing:
    """The options that weigh sources. It is false if none is given."""

    weights: Sequence[float] | None = None  # For each source: how many times its text counts.
    temperature: float | None = None  # A source's share goes with its size to the power 1 / this.
    # For some sources: a translation of one text. The share of those is then divided anew.
    balance: Mapping[PathLike, PathLike] | None = None
    names: Sequence[str] = ()  # Of the sources.

    def __post_init__(self) -> None:
        if isinstance(self.weights, str):
            raise TypeError(f"weights must be a list of numbers, not {self.weights!r}.")
        if self.weights is not None:
            for weight in self.weights:
                check_weight("A weight", weight)
        if self.temperature is not None:
            check_weight("temperature", self.temperature)
        check_type("balance", self.balance, Mapping | None, "a dict of translations by source")

    def __bool__(self) -> bool:
        return self.weights is not None or self.temperature is not None or bool(self.balance)

    def of_sources(self, names: Sequence[str]) -> "Mixing":
        """The options for these sources. If there are weights, each source must have one."""
        count = len(names)
        if self.weights is not None and len(self.weights) != count:
            raise InputError(
                f"There are {len(self.weights)} weights for {count} sources. Give one for each "
                "file, folder or quoted glob, in their order."
            )
        return replace(self, names=names)

    def mixed(
        self, sources: Iterable[Tally], spelling: Spelling, budget: int | None
    ) -> tuple[Tally, list[Share], list[float]]:
        """The weighted sum of the sources, with their shares and their factors.

        The tallies may be unweighed samples. They are taken one at a time, and cut down to a
        sample of `budget` bytes in all.
        """
        tallies: list[Tally] = []
        sizes = np.empty(0)
        for name, tally in zip(self.names, sources, strict=True):
            tallies.append(tally)
            sizes = np.append(sizes, source_bytes(name, tally, spelling))
            # More sources can only raise the threshold, so this drops no word of the final sample.
            if budget is not None and sum(one.word_bytes for one in tallies) > 2 * budget:
                tallies = draw_from_sources(tallies, self.factors(sizes), budget * 3 // 2)

        factors = self.factors(sizes)
        shares_before = _fractions(sizes)
        shares_after = _fractions(sizes * factors)
        shares = [
            Share(name, before, after)
            for name, before, after in zip(self.names, shares_before, shares_after, strict=True)
        ]

        if budget is not None:
            tallies = draw_from_sources(tallies, factors, budget)
        warn_of_sample(*tallies)
        if (factors == 1).all():
            return add_up(map(weighed, tallies)), shares, factors.tolist()
        weighted = (
            weighed(tally).times(factor) for tally, factor in zip(tallies, factors, strict=True)
        )
        return add_up(weighted), shares, factors.tolist()

    def factors(self, sizes: Floats) -> Floats:
        """The factor of each of the first sources, scaled so that the largest is 1.

        >>> Mixing(temperature=2).factors(np.array([400.0, 100.0])).tolist()
        [0.5, 1.0]
        """
        temperature = self.temperature or 1
        # With this exponent, size * factor goes with size ** (1 / temperature).
        factors = (sizes / sizes.max()) ** (1 / temperature - 1)
        if self.weights is not None:
            factors *= np.array(self.weights[: len(sizes)], np.float64)
        return np.asarray(np.maximum(factors / factors.max(), _LEAST_FACTOR))


def source_bytes(name: str, tally: Tally, spelling: Spelling) -> float:
    """The bytes of the source's text, before any limits. The tally may be an unweighed sample."""
    if not tally and not tally.omitted:
        raise InputError(f"{name} has no words, so it can have no share. Leave it out.")
    tally = weighed(tally)
    word_bytes = spelling.text_bytes(tally.words)
    kept_bytes = math.fsum(word_bytes * tally.weighted.astype(np.float64))
    lacks = tally.omitted.characters
    if lacks:
        kept_bytes += math.fsum(spelling.text_bytes(pack_strings(lacks)) * list(lacks.values()))
    return kept_bytes / (1 - tally.left_out)


def _fractions(sizes: Floats) -> list[float]:
    return [float(fraction) for fraction in sizes / sizes.sum()]
