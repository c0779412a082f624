"""From word counts to the pieces and merges of the stock BPE trainer. WordPiece has the same."""

import json
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ...bpe.stock import Goal, StockBpe, stock_merges
from ...corpus.tally import Tally
from ...hf.affixes import Affixes
from ...hf.models import numbered
from ...kernels.strings import character_lengths, sorted_order
from ...progress import percent_bar
from ..bpe_text import PieceLimits, build_text, corpus_letter_counts, weight_scale
from .options import BARS, JSON_LINES, MergeOptions
from .symbols import choose_alphabet, number_symbols, without_blocked

_ROUNDING_MARGIN = 1 - 1e-6  # Weights that were scaled and rounded may fall just short of a whole.


@dataclass(frozen=True, kw_only=True)
class MergeJob:
    words: Tally
    vocab_size: int
    first_tokens: Sequence[str]  # They get the first ids, before the alphabet.
    initial_alphabet: Collection[str]
    options: MergeOptions
    show_progress: bool
    num_threads: int | None
    limits: PieceLimits = field(default_factory=PieceLimits)  # The stock trainer has none.


def learn_stock_merges(job: MergeJob) -> StockBpe:
    """The alphabet is never cut down to `vocab_size`, so the result may have more tokens."""
    options = job.options
    affixes = Affixes.of(vars(options))
    words = job.words
    if any(affixes):
        # The order of the words decides some ids, and so some ties. Stock's order is random.
        words = words.subset(sorted_order(words.words))

    text = build_text(words, job.limits, job.num_threads)
    counts = corpus_letter_counts(text, job.words)
    alphabet = choose_alphabet(counts, set(job.initial_alphabet), options.limit_alphabet)
    ids = numbered(dict.fromkeys([*job.first_tokens, *alphabet]))

    number_symbols(text, character_lengths(words.words), ids, affixes)
    if not ids.keys() >= counts.keys():
        text = without_blocked(text)
    if options.max_token_length is not None:
        # Stock's pieces stay below this length, except that any two letters may merge.
        longest = max(options.max_token_length - 1, 2)
        np.minimum(text.reach, min(longest, len(text.letters)), out=text.reach)

    scale = weight_scale(words)
    least_uses = options.min_frequency * scale
    if scale != 1:
        least_uses *= _ROUNDING_MARGIN
    goal = Goal(job.vocab_size, max(least_uses, 1))
    with _progress(job) as report:
        return stock_merges(text, list(ids), goal, affixes, report)


@contextmanager
def _progress(job: MergeJob) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the number of tokens so far."""
    if job.options.progress_format != JSON_LINES:
        show = job.show_progress and job.options.progress_format == BARS
        with percent_bar(show, "Training") as report:
            yield lambda token_count: report(token_count / job.vocab_size)
        return

    # These are stock's stages, which a program may wait for. The first two are done by now.
    for stage in ("Tokenize words", "Count pairs"):
        _print_stage(stage, 0, len(job.words))
        _print_stage(stage, len(job.words), len(job.words))
    _print_stage("Compute merges", 0, job.vocab_size)
    yield lambda token_count: _print_stage("Compute merges", token_count, job.vocab_size)
    _print_stage("Compute merges", job.vocab_size, job.vocab_size)


def _print_stage(stage: str, current: int, total: int) -> None:
    line = json.dumps(
        {"stage": stage, "current": current, "total": int(total)}, separators=(",", ":")
    )
    print(line, file=sys.stderr)
