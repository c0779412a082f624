"""From the sources of a corpus to all that a learner needs: their words, mixed, and their runs."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from ..corpus.gather import finish_sample
from ..corpus.mixing import Mixing, Share
from ..corpus.options import Counting
from ..corpus.tally import Tally
from ..read.rereading import for_two_passes
from ..read.texts import Corpus
from .learn import Learner
from .runs import Runs


class Counted(NamedTuple):
    words: Tally
    shares: list[Share]  # One for each source, if the sources were weighted.
    factors: list[float]  # Per source: by how much its counts were multiplied.
    runs: Runs | None = None


def count_sources(
    learner: Learner,
    names: Sequence[str],
    corpora: Sequence[Corpus],
    counting: Counting,
    mixing: Mixing,
) -> Counted:
    """Without `mixing`, there is one source."""
    if not learner.learns_phrases:
        return count_and_mix(learner, names, corpora, counting, mixing)

    with ExitStack() as stack:
        first_passes, second_passes = zip(
            *(for_two_passes(one, stack) for one in corpora), strict=True
        )
        counted = count_and_mix(learner, names, first_passes, counting, mixing)
        with warnings.catch_warnings(action="ignore"):  # The first pass has given them all.
            runs = learner.count_runs(zip(second_passes, counted.factors, strict=True), counting)
    return counted._replace(runs=runs)


def count_and_mix(
    learner: Learner,
    names: Sequence[str],
    sources: Iterable[Corpus | Tally],
    counting: Counting,
    mixing: Mixing,
) -> Counted:
    """The words alone, of sources that may be counted already."""
    tallies = (learner.count(source, counting) for source in sources)
    if not mixing:
        return Counted(finish_sample(next(tallies)), shares=[], factors=[1.0])
    mixture = mixing.mixed(
        zip(names, tallies, strict=True), learner.spelling, counting.sample_bytes
    )
    return Counted(*mixture)
