"""Keeping the tallies of many sources for repeated use, in bounded memory."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from ..files import temporary_file
from .tally import Tally


class Shelf:
    """Tallies that can be iterated many times. Those beyond `budget` bytes wait on the disk."""

    def __init__(self, tallies: Iterable[Tally], budget: int | None, stack: ExitStack) -> None:
        self._entries: list[Tally | int] = []  # A tally, or its place in the file.
        self._file = stack.enter_context(temporary_file())
        word_bytes = 0
        for tally in tallies:
            word_bytes += tally.word_bytes
            if budget is None or word_bytes <= budget:
                self._entries.append(tally)
            else:
                self._entries.append(self._file.tell())
                pickle.dump(tally, self._file)

    def __iter__(self) -> Iterator[Tally]:
        for entry in self._entries:
            if isinstance(entry, Tally):
                yield entry
            else:
                self._file.seek(entry)
                yield pickle.load(self._file)
