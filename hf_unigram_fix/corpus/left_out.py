"""Telling the user what `min_count` and `max_words` have left out.

A few percent of a corpus can be most of one language. The words of all sources are counted
together, so each source's loss is estimated afterwards, from a few blocks of its text.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter

import numpy as np

from ..errors import warn
from ..kernels.arrays import Bytes
from ..kernels.counter import StringCounter
from ..read.blocks import file_blocks
from ..read.options import Reading
from ..read.ranges import cut_into_ranges
from ..read.sources import Source
from ..read.streams import BLOCK_SIZE, Reader
from ..read.texts import FileCorpus
from .limits import Limits
from .local import CountingPlan, count_blocks
from .tally import Tally

_MUCH = 0.1  # A source that loses this share of its text is trained on badly.
_MOST_SOURCES = 64  # So many sources are looked at, and so many blocks of each.
_MOST_BLOCKS = 8
_MOST_SOURCES_SHOWN = 5
_ADVICE = (
    "Rare words are most of the text in languages such as Chinese. To bound memory, use sample_mb "
    "(--sample-mb) instead."
)


def warn_of_left_out(tally: Tally, losses: Iterable[tuple[str, float]] = ()) -> None:
    """Say how much of the text was left out, if any. `losses` has each source's lost share."""
    if not tally.left_out_bytes:
        return
    message = (
        f"min_count and max_words kept {len(tally):,} words, and left out "
        f"{100 * tally.left_out:.3g}% of the text."
    )
    worst = sorted(losses, key=lambda loss: -loss[1])[:_MOST_SOURCES_SHOWN]
    heavy = [f"{share:.0%} of {name}" for name, share in worst if share >= _MUCH]
    if heavy:
        message += f" That is about {', and '.join(heavy)}."
    if heavy or tally.left_out >= _MUCH:
        message += f" {_ADVICE}"
    warn(message)


def losses_by_source(
    kept: Tally, plan: CountingPlan, corpus: FileCorpus
) -> Iterator[tuple[str, float]]:
    """For each file, folder or glob that can be read again: the share of its text that is lost."""
    known_words = StringCounter()
    known_words.add(kept.words)
    readable = [source for source in corpus.sources if source.size and not source.remote]
    groups = [(name, list(group)) for name, group in groupby(readable, attrgetter("entry"))]
    for name, sources in groups[:: len(groups) // _MOST_SOURCES + 1]:
        words = count_blocks(
            plan._replace(limits=Limits()), 1, [_some_blocks(sources, corpus.reading)]
        )
        entries = np.empty(len(words), np.int64)
        known_words.add(words.words, entries=entries)
        lost = words.subset(np.flatnonzero(entries >= len(kept)))
        yield name, lost.text_bytes / max(words.text_bytes, 1)


def _some_blocks(sources: list[Source], reading: Reading) -> Iterator[Bytes]:
    """The first block of each of a few ranges, which are evenly spaced."""
    total_bytes = sum(source.size or 0 for source in sources)
    ranges = cut_into_ranges(sources, reading, max(total_bytes // _MOST_BLOCKS + 1, BLOCK_SIZE))
    for file_range in ranges[:: (len(ranges) - 1) // _MOST_BLOCKS + 1]:
        yield from islice(file_blocks(Reader(file_range, reading)), 1)
