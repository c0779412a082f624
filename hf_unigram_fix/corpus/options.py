"""The options for counting words. docs/corpora.md explains each."""

from dataclasses import dataclass
from typing import Any

from ..errors import InputError, check_count
from ..read.options import ReadingKeywords


class CountingKeywords(ReadingKeywords, total=False):
    client: Any
    scheduler: str | None
    min_count: int
    max_words: int | None
    num_threads: int | None
    show_progress: bool


@dataclass(frozen=True)
class Counting:
    client: Any = None  # A `dask.distributed.Client`.
    scheduler: str | None = None  # The address of a cluster, in place of `client`.
    min_count: int = 1
    max_words: int | None = None
    num_threads: int | None = None
    show_progress: bool = False

    def __post_init__(self) -> None:
        check_count("min_count", self.min_count)
        check_count("max_words", self.max_words, optional=True)
        check_count("num_threads", self.num_threads, optional=True)
        if self.client is not None and self.scheduler is not None:
            raise InputError("client and scheduler both name a cluster. Drop one.")
