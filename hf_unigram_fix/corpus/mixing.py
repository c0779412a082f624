"""Weighing the sources of a corpus against each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, check_weight
from ..hf.spelling import Spelling
from .tally import Tally, add_up

_LEAST_FACTOR = 1e-30


@dataclass(frozen=True)
class Share:
    """A source's part of all the text, from 0 to 1."""

    name: str
    before: float
    after: float


@dataclass(frozen=True)
class Mixing:
    weights: Sequence[float] | None = None  # For each source: how many times its text counts.
    temperature: float | None = None  # A source's share goes with its size to the power 1 / this.

    def __post_init__(self) -> None:
        if isinstance(self.weights, str):
            raise TypeError(f"weights must be a list of numbers, not {self.weights!r}.")
        for weight in () if self.weights is None else self.weights:
            check_weight("A weight", weight)
        if self.temperature is not None:
            check_weight("temperature", self.temperature)

    def __bool__(self) -> bool:
        return self.weights is not None or self.temperature is not None

    def check_sources(self, count: int) -> None:
        if self.weights is not None and len(self.weights) != count:
            raise InputError(
                f"There are {len(self.weights)} weights for {count} sources. Give one for each "
                "file, folder or quoted glob, in their order."
            )

    def mixed(
        self, sources: Sequence[tuple[str, Tally]], spelling: Spelling
    ) -> tuple[Tally, list[Share]]:
        if empty := [name for name, tally in sources if not tally]:
            raise InputError(f"{empty[0]} has no words, so it can have no share. Leave it out.")
        sizes = np.array([_size(tally, spelling) for _, tally in sources])
        factors = (sizes / sizes.max()) ** (1 / (self.temperature or 1) - 1)
        factors *= 1 if self.weights is None else np.array(self.weights, np.float64)
        factors = np.maximum(factors / factors.max(), _LEAST_FACTOR)
        before, after = (list(map(float, some / some.sum())) for some in (sizes, sizes * factors))
        shares = list(map(Share, (name for name, _ in sources), before, after))
        if (factors == 1).all():
            return add_up(tally for _, tally in sources), shares
        return add_up(
            tally.times(factor) for (_, tally), factor in zip(sources, factors, strict=True)
        ), shares


def _size(tally: Tally, spelling: Spelling) -> float:
    """The bytes of the source's text, before any limits."""
    lengths = spelling.text_bytes(tally.words)
    return math.fsum(lengths * tally.weighted.astype(np.float64)) / (1 - tally.left_out)
