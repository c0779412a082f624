"""From word counts to a Unigram model: the job for the engine in `unigram/`, and its result."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...conventions import symbol_score
from ...corpus.piece_lengths import reach_within
from ...corpus.sampling import character_weights
from ...corpus.tally import Tally
from ...hf.description import Description
from ...hf.lossless import guarded
from ...hf.models import losing_score, unigram_model
from ...hf.references import with_model
from ...kernels.arrays import Flags, Floats
from ...kernels.workers import Workers
from ...progress import percent_bar
from ...unigram.engine import Job, Recipe, Vocabulary
from ...unigram.recipes import Compression, Likelihood
from ...unigram.stock import Stock
from ...unigram.words import Words, build_words, covered_characters
from ..coverage import plan_coverage
from ..jobs import ResizeJob, TrainingJob
from ..layout import whole_word_tokens
from ..sizes import check_room
from .unigram_options import STOCK_RECIPE, UnigramTraining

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


def learn_unigram(job: TrainingJob[UnigramTraining]) -> Vocabulary:
    """The learned pieces with their scores, the best first."""
    if job.runs is None:
        return _learn_from_words(job)
    from ..phrases.scoring import scored_phrases
    from .bpe_training import learn_bpe

    # BPE shows cheaply which phrases save more than the last pieces of words would.
    phrases = learn_bpe(job).phrases
    training = replace(job.training, vocab_size=job.training.vocab_size - len(phrases))
    pieces = _learn_from_words(replace(job, training=training))
    return sorted_by_score(pieces + scored_phrases(phrases, pieces))


def _learn_from_words(job: TrainingJob[UnigramTraining]) -> Vocabulary:
    training = job.training
    words = build_words(job.words.words, job.words.counts, job.words.weights)
    characters = _plan_characters(job, words)
    reserved = len(job.layout.reserved)
    check_room(training.vocab_size, reserved, characters.certain)
    room = training.vocab_size - reserved - characters.certain

    seeds = None
    if job.words.omitted and not training.imitates_stock:
        from .sample_seeds import seeds_by_merging  # Most runs need no BPE.

        alphabet = [chr(point) for point in words.alphabet[characters.covered]]
        forbidden = {*job.layout.reserved, *whole_word_tokens(job.layout.added)}
        seeds = seeds_by_merging(job, alphabet, training.vocab_size - reserved, forbidden)

    recipe = training.recipe if callable(training.recipe) else _RECIPE_CLASSES[training.recipe]
    with engine_job(job, words, characters, room, whole_word_tokens(job.layout.added)) as engine:
        pieces = recipe(replace(engine, given_seeds=seeds)).train()

    lowest = _lowest_score(pieces)
    unseen = [(character, lowest) for character in characters.unseen]
    return sorted_by_score(pieces + unseen)


def sorted_by_score(pieces: Vocabulary) -> Vocabulary:
    """The pieces by falling score, and those of equal score in the order of their text."""
    return sorted(pieces, key=lambda entry: (-entry[1], entry[0]))


def _lowest_score(pieces: Vocabulary) -> float:
    return min((score for _, score in pieces), default=-1.0)


def _plan_characters(job: TrainingJob[UnigramTraining], words: Words) -> Characters:
    seen = {chr(point) for point in words.alphabet}
    coverage = plan_coverage(job, seen)
    required = coverage.asked | coverage.space_marks
    is_required = np.isin(words.alphabet, [ord(character) for character in required])
    return Characters(
        covered=is_required
        | covered_characters(words, coverage.share, _exact_counts(job.words, words)),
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
def engine_job(
    job: TrainingJob[UnigramTraining] | ResizeJob[UnigramTraining],
    words: Words,
    characters: Characters,
    room: int,
    forbidden: Collection[str],
) -> Iterator[Job]:
    """A job for one of the engine's recipes. Its threads and progress bar end with the block.

    None of the `forbidden` strings becomes a new piece.
    """
    rules = job.rules
    training = job.training
    reach = None
    if rules:
        reach = rules.reach(words.alphabet[words.symbols], words.offsets, words.shared)

    max_letters = training.max_piece_length
    if not (job.spelling.letters_are_characters or training.imitates_stock):
        letters = words.alphabet[words.symbols]
        later_letters = job.spelling.later_letters
        limit = reach_within(max_letters, later_letters, letters, words.offsets, words.shared)
        reach = limit if reach is None else np.minimum(reach, limit)
        max_letters = int(limit.max())

    excludes_any = bool(forbidden) or not rules.open_edges

    def is_excluded(piece: str) -> bool:
        return piece in forbidden or rules.forbids_edge(piece)

    with (
        Workers(training.num_threads) as workers,
        percent_bar(training.show_progress, "Training") as report,
    ):
        yield Job(
            words=words,
            covered=characters.covered,
            optional=characters.optional,
            room=room,
            vocab_size=training.vocab_size,
            workers=workers,
            max_piece_length=min(max_letters, words.depth),
            shrinking_factor=training.shrinking_factor,
            n_sub_iterations=training.n_sub_iterations,
            seed_size=training.seed_size,
            excluded=is_excluded if excludes_any else None,
            report=report,
            reach=reach,
            is_sample=bool(job.words.omitted),
        )


def unigram_tokenizer(
    job: TrainingJob[UnigramTraining], untrained: Description, learned: Vocabulary
) -> Description:
    """A copy of `untrained` whose model has the job's reserved tokens and the `learned` pieces."""
    layout = job.layout
    lowest = _lowest_score(learned)
    whole_words = whole_word_tokens(layout.added)

    def special_score(token: str) -> float:
        # The model must not match a whole-word token inside a word.
        return losing_score(token, lowest) if token in whole_words else 0.0

    vocab = [(token, special_score(token)) for token in layout.leading]
    vocab += [(symbol, symbol_score(symbol)) for symbol in layout.symbols]
    vocab += _scored_byte_pieces(job, learned, lowest)
    vocab += learned
    vocab += [(token, special_score(token)) for token in layout.trailing]

    unk_id = None
    if layout.unk_token is not None:
        unk_id = [token for token, _ in vocab].index(layout.unk_token)
    model = unigram_model(vocab, unk_id, layout.byte_fallback)
    trained = with_model(untrained, model, layout.added)
    # The guard is made anew, as it must know the special tokens that training has added.
    return guarded(trained) if job.is_lossless else trained


def _scored_byte_pieces(
    job: TrainingJob[UnigramTraining], learned: Vocabulary, lowest: float
) -> Vocabulary:
    """The byte pieces, with scores at which a typed `<0x41>` does not become one.

    Both libraries score an unknown character by their worst piece, but SentencePiece leaves the
    byte pieces out of that. The difference shows where a longer piece holds a character that is
    no piece itself. In that case the byte pieces get the worst learned score, provided that the
    guard is there to keep typed text from matching them.
    """
    pieces = [piece for piece, _ in learned]
    characters = {piece for piece in pieces if len(piece) == 1}
    every_character_is_a_piece = characters.issuperset("".join(pieces))
    if job.is_lossless and not every_character_is_a_piece:
        return [(piece, lowest) for piece in job.layout.byte_pieces]
    return [(piece, losing_score(piece, lowest)) for piece in job.layout.byte_pieces]
