"""From word counts to a Unigram model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..hf.description import Step
from ..kernels.arrays import Flags
from ..kernels.workers import Workers
from ..progress import percent_bar
from ..unigram.engine import Job, Recipe, Vocabulary
from ..unigram.recipes import Compression, Likelihood
from ..unigram.stock import Stock
from ..unigram.words import Words, build_words, covered_characters
from .coverage import coverage_of
from .layout import Layout, whole_words
from .options import RECIPES, Training
from .sizes import check_room

_CLASSES: tuple[Callable[[Job], Recipe], ...] = (Likelihood, Compression, Stock)
_RECIPE_CLASSES = dict(zip(RECIPES, _CLASSES, strict=True))


class Characters(NamedTuple):
    covered: Flags  # Per character of the corpus: whether it may be in a piece.
    optional: Flags  # Whether it competes with longer pieces.
    unseen: list[str]  # Those that are required, and not in the corpus.

    @property
    def sure(self) -> int:
        return int((self.covered & ~self.optional).sum()) + len(self.unseen)


@contextmanager
def running(
    words: Words,
    alphabet: Characters,
    room: int,
    rules: PieceRules,
    added: list[Step],
    training: Training,
) -> Iterator[Job]:
    """A job for a recipe, with its threads and its progress bar."""
    bar, whole = percent_bar(training.show_progress, "Training"), whole_words(added)
    reach = (
        rules.reach(words.alphabet[words.symbols], words.offsets, words.shared) if rules else None
    )

    def is_excluded(piece: str) -> bool:
        return piece in whole or rules.forbids_edge(piece)

    with Workers(training.num_threads) as workers, bar as report:
        yield Job(
            words,
            alphabet.covered,
            room,
            training.vocab_size,
            workers,
            max_piece_length=min(training.max_piece_length, words.depth),
            shrinking_factor=training.shrinking_factor,
            n_sub_iterations=training.n_sub_iterations,
            seed_size=training.seed_size,
            excluded=is_excluded if whole or not rules.open_edges else None,
            report=report,
            optional=alphabet.optional,
            reach=reach,
        )


def _characters(
    words: Words, lossless: bool, layout: Layout, rules: PieceRules, training: Training
) -> Characters:
    seen = set(map(chr, words.alphabet))
    asked, marks, share, compete = coverage_of(seen, layout, rules, training, lossless)
    required = asked | marks
    sure = np.isin(words.alphabet, [ord(character) for character in required])
    covered = sure | covered_characters(words, share)
    unseen = sorted(required - seen)
    return Characters(covered, ~sure if compete else np.zeros_like(sure), unseen)


def learn_unigram(
    tally: Tally, layout: Layout, rules: PieceRules, training: Training, *, lossless: bool
) -> Vocabulary:
    """The learned pieces. They are in no order."""
    words = build_words(tally.words, tally.counts, tally.weights)
    alphabet = _characters(words, lossless, layout, rules, training)
    check_room(training.vocab_size, len(layout.reserved), alphabet.sure)
    recipe = training.recipe if callable(training.recipe) else _RECIPE_CLASSES[training.recipe]
    room = training.vocab_size - len(layout.reserved) - alphabet.sure
    with running(words, alphabet, room, rules, layout.added, training) as job:
        pieces = recipe(job).train()
    lowest = min((score for _, score in pieces), default=-1.0)
    return pieces + [(character, lowest) for character in alphabet.unseen]
