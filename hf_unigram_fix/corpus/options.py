"""The options for counting words. docs/corpora.md explains each.

The command line takes its defaults from here, also for `--help`. So this module must load neither
NumPy nor Numba, which are slow to import.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from ..errors import InputError, check_count, check_weight
from ..files import PathLike
from ..read.options import ReadingKeywords

MEGABYTE = 10**6
# The `sample_mb` of the tasks that write a folder. docs/corpora.md has its cost in memory.
FOLDER_SAMPLE_MB = 100


class RunKeywords(TypedDict, total=False):
    num_threads: int | None
    show_progress: bool


class SampleKeywords(RunKeywords, total=False):
    sample_mb: float | None


class CountingKeywords(SampleKeywords, total=False):
    """The fields of `Counting`, as the keywords of a public function."""

    client: Any
    scheduler: str | None
    min_count: int
    max_words: int | None


class CorpusKeywords(ReadingKeywords, CountingKeywords):
    """Those of a function that reads a corpus and counts its words."""


class MixingKeywords(TypedDict, total=False):
    """The fields of `Mixing`."""

    weights: Sequence[float] | None
    temperature: float | None
    balance: Mapping[PathLike, PathLike] | None


@dataclass(frozen=True)
class Counting:
    """Where words are counted, and which are kept. Threads and progress hold for training too."""

    client: Any = None  # A `dask.distributed.Client`.
    scheduler: str | None = None  # The address of a cluster, in place of `client`.
    min_count: int = 1  # A word that occurs less often is left out.
    max_words: int | None = None  # Only this many of the most frequent words are kept.
    sample_mb: float | None = None  # Beyond so many megabytes, the distinct words are sampled.
    num_threads: int | None = None  # None stands for all usable cores.
    show_progress: bool = False

    def __post_init__(self) -> None:
        check_count("min_count", self.min_count)
        check_count("max_words", self.max_words, optional=True)
        check_count("num_threads", self.num_threads, optional=True)
        if self.sample_mb is not None:
            check_weight("sample_mb", self.sample_mb)
        if self.client is not None and self.scheduler is not None:
            raise InputError("client and scheduler both name a cluster. Drop one.")

    @property
    def sample_bytes(self) -> int | None:
        if self.sample_mb is None:
            return None
        return int(min(self.sample_mb * MEGABYTE, sys.maxsize))

    def with_default_sample(self, sample_mb: float) -> "Counting":
        """The options of a task that samples unless it is told otherwise."""
        return replace(self, sample_mb=self.sample_mb or sample_mb)
