"""From word counts to a Unigram model: the job for the engine in `unigram/`, and its result."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..conventions import symbol_score
from ..corpus.length_limits import limits_for_length
from ..corpus.sampling import character_weights
from ..corpus.tally import Tally
from ..hf.description import Description
from ..hf.lossless import with_typed_token_guard
from ..hf.models import losing_score, unigram_model
from ..hf.references import with_model
from ..kernels.arrays import Flags, Floats
from ..kernels.workers import Workers
from ..progress import percent_bar
from ..settings import STOCK_RECIPE
from ..unigram.engine import Job, Recipe, Vocabulary
from ..unigram.recipes import Compression, Likelihood
from ..unigram.stock import Stock
from ..unigram.words import Words, build_words, covered_characters
from .kind import CountedCorpus, Learned, check_room, plan_coverage
from .layout import whole_word_tokens
from .phrases import scored_phrases
from .plan import Plan

_RECIPE_CLASSES: dict[str, Callable[[Job], Recipe]] = {
    "likelihood": Likelihood,
    "compression": Compression,
    STOCK_RECIPE: Stock,
}


class Characters(NamedTuple):
    """What may become of the characters. The arrays follow the corpus's alphabet."""

    covered: Flags  # Whether the character may be in a piece.
    optional: Flags  # Whether it competes with longer pieces for an id.
    unseen: list[str]  # The characters that are required, though the corpus lacks them.

    @property
    def certain(self) -> int:
        """How many characters get an id in any case."""
        in_corpus = self.covered & ~self.optional
        return int(in_corpus.sum()) + len(self.unseen)


def learn(plan: Plan, counts: CountedCorpus) -> Learned:
    if counts.runs is None:
        vocabulary = _learn_from_words(plan, counts.words)
    else:
        from .bpe import choose_pieces  # Most runs need no BPE.

        # BPE shows cheaply which phrases save more than the last pieces of words would.
        phrases = choose_pieces(plan, counts).phrases
        for_words = plan.with_size(plan.settings.vocab_size - len(phrases))
        of_words = _learn_from_words(for_words, counts.words)
        vocabulary = sorted_by_score(of_words + scored_phrases(phrases, of_words))
    return Learned(
        layout=plan.layout,
        pieces=[piece for piece, _ in vocabulary],
        scores=[score for _, score in vocabulary],
    )


def _learn_from_words(plan: Plan, tally: Tally) -> Vocabulary:
    """The pieces with their scores, the best first."""
    settings = plan.settings
    words = build_words(tally.words, tally.counts, tally.weights)
    characters = _plan_characters(plan, tally, words)
    reserved = len(plan.layout.reserved)
    check_room(settings.vocab_size, reserved, characters.certain)
    room = settings.vocab_size - reserved - characters.certain

    seeds = None
    if tally.omitted and not settings.has_stock_recipe:
        from .bpe import seeds_by_merging  # Most runs need no BPE.

        alphabet = [chr(point) for point in words.alphabet[characters.covered]]
        taken = {*plan.layout.reserved, *whole_word_tokens(plan.layout.added)}
        seeds = seeds_by_merging(plan, tally, alphabet, settings.vocab_size - reserved, taken)

    recipe = settings.recipe if callable(settings.recipe) else _RECIPE_CLASSES[settings.recipe]
    forbidden = whole_word_tokens(plan.layout.added)
    with open_engine_job(
        plan, words, characters, room, forbidden, bool(tally.omitted)
    ) as engine_job:
        pieces = recipe(replace(engine_job, given_seeds=seeds)).train()

    lowest = _lowest_score(pieces)
    unseen = [(character, lowest) for character in characters.unseen]
    return sorted_by_score(pieces + unseen)


def sorted_by_score(pieces: Vocabulary) -> Vocabulary:
    """The pieces by falling score, and those of equal score in the order of their text."""
    return sorted(pieces, key=lambda entry: (-entry[1], entry[0]))


def _lowest_score(pieces: Vocabulary) -> float:
    return min((score for _, score in pieces), default=-1.0)


def _plan_characters(plan: Plan, tally: Tally, words: Words) -> Characters:
    seen = {chr(point) for point in words.alphabet}
    coverage = plan_coverage(plan, seen)
    required = coverage.asked | coverage.space_marks
    is_required = np.isin(words.alphabet, [ord(character) for character in required])
    return Characters(
        covered=is_required
        | covered_characters(words, coverage.share, _exact_counts(tally, words)),
        optional=~is_required if coverage.characters_compete else np.zeros_like(is_required),
        unseen=sorted(required - seen),
    )


def _exact_counts(tally: Tally, words: Words) -> Floats | None:
    """Per character of the alphabet: its weight in the whole corpus. None if nothing is omitted."""
    if not tally.omitted:
        return None
    in_sample = character_weights(tally.words, tally.weighted)
    lacks = tally.omitted.characters
    characters = map(chr, words.alphabet.tolist())
    counts = [in_sample[character] + lacks.get(character, 0.0) for character in characters]
    # The last bits show in which order the weights were added up, so they are rounded away.
    return np.array(counts, np.float32).astype(np.float64)


@contextmanager
def open_engine_job(
    plan: Plan,
    words: Words,
    characters: Characters,
    room: int,
    forbidden: Collection[str],
    is_sample: bool,
) -> Iterator[Job]:
    """A job for one of the engine's recipes. Its threads and progress bar end with the block.

    None of the `forbidden` strings becomes a new piece.
    """
    rules = plan.rules
    settings = plan.settings
    length_limits = None
    if rules:
        length_limits = rules.length_limits(
            words.alphabet[words.symbols], words.offsets, words.shared
        )

    max_letters = settings.max_piece_length
    if plan.spelling.is_byte_level and not settings.has_stock_recipe:
        letters = words.alphabet[words.symbols]
        later_letters = plan.spelling.later_letters
        limit = limits_for_length(max_letters, later_letters, letters, words.offsets, words.shared)
        length_limits = limit if length_limits is None else np.minimum(length_limits, limit)
        max_letters = int(limit.max())

    excludes_any = bool(forbidden) or not rules.open_edges

    def is_excluded(piece: str) -> bool:
        return piece in forbidden or rules.forbids_edge(piece)

    with (
        Workers(plan.counting.num_threads) as workers,
        percent_bar(plan.counting.show_progress, "Training") as report,
    ):
        yield Job(
            words=words,
            covered=characters.covered,
            optional=characters.optional,
            room=room,
            vocab_size=settings.vocab_size,
            workers=workers,
            max_piece_length=min(max_letters, words.depth),
            shrinking_factor=settings.shrinking_factor,
            n_sub_iterations=settings.n_sub_iterations,
            seed_size=settings.seed_size,
            excluded=is_excluded if excludes_any else None,
            report=report,
            length_limits=length_limits,
            is_sample=is_sample,
        )


def describe(plan: Plan, learned: Learned) -> Description:
    layout = learned.layout
    scored = list(zip(learned.pieces, learned.scores, strict=True))
    lowest = _lowest_score(scored)
    whole_words = whole_word_tokens(layout.added)

    def special_score(token: str) -> float:
        # The model must not match a whole-word token inside a word.
        return losing_score(token, lowest) if token in whole_words else 0.0

    vocab = [(token, special_score(token)) for token in layout.leading]
    vocab += [(symbol, symbol_score(symbol)) for symbol in layout.symbols]
    vocab += _scored_byte_pieces(plan, learned, lowest)
    vocab += scored
    vocab += [(token, special_score(token)) for token in layout.trailing]

    unk_id = None
    if layout.unk_token is not None:
        unk_id = [token for token, _ in vocab].index(layout.unk_token)
    model = unigram_model(vocab, unk_id, layout.byte_fallback)
    trained = with_model(plan.base.description, model, layout.added)
    # The guard is made anew, as it must know the special tokens that training has added.
    return with_typed_token_guard(trained) if plan.guards_typed_tokens else trained


def _scored_byte_pieces(plan: Plan, learned: Learned, lowest: float) -> Vocabulary:
    """The byte pieces, with scores at which a typed `<0x41>` does not become one.

    Both libraries score an unknown character by their worst piece, but SentencePiece leaves the
    byte pieces out of that. The difference shows where a longer piece holds a character that is
    no piece itself. In that case the byte pieces get the worst learned score, provided that the
    guard is there to keep typed text from matching them.
    """
    pieces = learned.pieces
    characters = {piece for piece in pieces if len(piece) == 1}
    every_character_is_a_piece = characters.issuperset("".join(pieces))
    if plan.guards_typed_tokens and not every_character_is_a_piece:
        return [(piece, lowest) for piece in learned.layout.byte_pieces]
    return [(piece, losing_score(piece, lowest)) for piece in learned.layout.byte_pieces]
