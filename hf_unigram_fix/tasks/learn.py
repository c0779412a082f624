"""The one way from a corpus to pieces. `train`, the trainer, retraining and `resize` take it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from ..corpus.bounds import within_bounds
from ..corpus.gather import gather_words
from ..corpus.options import Counting
from ..corpus.recut import as_words_of
from ..corpus.rules import PieceRules
from ..corpus.tally import Tally
from ..errors import InputError
from ..hf.compat import describe, install_model, special_entry, unwrapped
from ..hf.description import SPACE_MARK, Description, Step, steps
from ..hf.folder import Folder
from ..hf.layout import Layout, plan_layout, whole_words
from ..hf.lossless import decoding_bytes, guarded, has_guard
from ..hf.pipeline import BYTE_LEVEL_ALPHABET, Pipeline
from ..kernels.arrays import Flags
from ..kernels.workers import Workers
from ..progress import percent_bar
from ..read.texts import Corpus
from ..unigram.engine import Job, Recipe
from ..unigram.recipes import Compression, Likelihood
from ..unigram.stock import Stock
from ..unigram.words import Words, build_words, covered_characters
from .options import AUTO, RECIPES, Training
from .rules import rules_for
from .template import Template

_CLASSES: tuple[Callable[[Job], Recipe], ...] = (Likelihood, Compression, Stock)
_RECIPE_CLASSES = dict(zip(RECIPES, _CLASSES, strict=True))


class Characters(NamedTuple):
    covered: Flags  # Per character of the corpus: whether it may be in a piece.
    optional: Flags  # Whether it competes with longer pieces.
    unseen: list[str]  # Those that are required, and not in the corpus.

    @property
    def sure(self) -> int:
        return int((self.covered & ~self.optional).sum()) + len(self.unseen)


def train_in_place(
    tokenizer: Tokenizer, corpus: Corpus | Tally, counting: Counting, training: Training
) -> None:
    """Give `tokenizer` a new model. It is changed only at the very end, so an error leaves it."""
    training.check()  # A trainer's options can be assigned after it was made.
    description = describe(tokenizer := unwrapped(tokenizer))
    if (kind := description["model"]["type"]) != "Unigram":
        raise InputError(
            f"FixedUnigramTrainer can only train a Unigram model, and this tokenizer has {kind}. "
            "Give it a tokenizers.models.Unigram."
        )
    layout = _layout(description, training, [], keep_front=False)
    pipeline = Pipeline.from_tokenizer(tokenizer)
    itself = Template(Folder(description), pipeline, [], {})
    install_model(tokenizer, _learn(itself, layout, corpus, counting, training))


def trained_like(
    template: Template, corpus: Corpus | Tally, counting: Counting, training: Training
) -> Description:
    """A new tokenizer with the pipeline of `template`, whose model may be of any kind.

    The template's leading special tokens keep their ids, and those of `training` follow them.
    """
    description, pipeline = template.folder.description, template.pipeline
    if pipeline.byte_level:
        alphabet = [*training.initial_alphabet, *BYTE_LEVEL_ALPHABET]
        training = replace(training, initial_alphabet=alphabet)
        warnings.warn(
            "tokenizers 1.x cannot load a Unigram model behind the template's ByteLevel step. "
            "Use the result with 0.23, or train without the template.",
            stacklevel=3,
        )
    if any(step["type"] in ("WordPiece", "BPEDecoder") for step in steps(description, "decoder")):
        warnings.warn(
            "The template marks words in a way that Unigram pieces do not, so decoding will not "
            "restore them. Train without the template if you need to decode.",
            stacklevel=3,
        )
    layout = _layout(description, training, template.symbols, keep_front=True)
    trained = decoding_bytes(_learn(template, layout, corpus, counting, training))
    return guarded(trained) if has_guard(trained) else trained


def counting_pipeline(template: Template, training: Training) -> Pipeline:
    """The pipeline with which `trained_like` counts. It knows the new special tokens too."""
    layout = _layout(template.folder.description, training, template.symbols, keep_front=True)
    return template.pipeline.with_added(layout.added)


def _layout(
    description: Description, training: Training, symbols: list[str], keep_front: bool
) -> Layout:
    specials = list(map(special_entry, training.special_tokens))
    layout = plan_layout(
        description,
        specials,
        training.unk_token,
        training.byte_fallback,
        symbols,
        keep_front,
    )
    if training.character_coverage not in (1, AUTO):
        if layout.unk_token is None:
            raise InputError(
                "character_coverage below 1 needs an unk_token, or byte_fallback=True."
            )
        return replace(layout, optional_unknown=False)
    if layout.optional_unknown and training.recipe == "tokenizers":
        return layout.without_unknown()
    return layout


def tally_of(pipeline: Pipeline, corpus: Corpus | Tally, counting: Counting) -> Tally:
    return (
        as_words_of(pipeline, corpus)
        if isinstance(corpus, Tally)
        else gather_words(pipeline, corpus, counting)
    )


def words_of(tally: Tally) -> Words:
    """The engine's input."""
    if not (tally := within_bounds(tally)):
        raise InputError("The corpus is empty: it has no words. Check the files or the iterator.")
    return build_words(tally.words, tally.counts, tally.weights)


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
    bar = percent_bar(training.show_progress, "Training")
    reach = (
        rules.reach(words.alphabet[words.symbols], words.offsets, words.shared) if rules else None
    )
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
            excluded=whole_words(added),
            report=report,
            optional=alphabet.optional,
            reach=reach,
        )


def _characters(
    words: Words, description: Description, layout: Layout, rules: PieceRules, training: Training
) -> Characters:
    coverage, required = training.character_coverage, set(training.initial_alphabet)
    compete = coverage == AUTO and layout.byte_fallback and training.recipe != "tokenizers"
    if layout.byte_fallback:  # As bytes, the mark for a space would not decode to a space.
        required |= set(rules.spaces) & set(map(chr, words.alphabet))
        required |= {SPACE_MARK} if has_guard(description) else set()
    required -= set(layout.reserved)
    sure = np.isin(words.alphabet, [ord(character) for character in required])
    covered = sure | covered_characters(words, 1.0 if isinstance(coverage, str) else coverage)
    unseen = sorted(required - set(map(chr, words.alphabet)))
    return Characters(covered, ~sure if compete else np.zeros_like(sure), unseen)


def _learn(
    template: Template,
    layout: Layout,
    corpus: Corpus | Tally,
    counting: Counting,
    training: Training,
) -> Description:
    description, pipeline = template.folder.description, template.pipeline
    in_words = whole_words(layout.added)
    asked = {name: getattr(training, name) for name in ("split_by_unicode_script", "split_digits")}
    rules = rules_for(pipeline, template.settings | asked)
    tally = tally_of(pipeline.with_added(layout.added), corpus, counting)
    # No piece may hold a reserved token, so those are cut out.
    words = words_of(rules.cut(tally.without(set(layout.reserved) - in_words)))
    alphabet = _characters(words, description, layout, rules, training)
    if layout.optional_unknown and len(layout.reserved) + alphabet.sure > training.vocab_size:
        layout = layout.without_unknown()
        words = words_of(rules.cut(tally.without(set(layout.reserved) - in_words)))
        alphabet = _characters(words, description, layout, rules, training)
    del tally  # The engine needs the memory.

    least = len(layout.reserved) + max(alphabet.sure, 1)
    if training.vocab_size < least:
        raise InputError(
            f"vocab_size={training.vocab_size} is too small. The smallest size that fits is "
            f"{least}: {len(layout.reserved)} for special tokens and byte pieces, and the rest for "
            "characters. Raise vocab_size, or lower character_coverage."
        )
    recipe = training.recipe if callable(training.recipe) else _RECIPE_CLASSES[training.recipe]
    room = training.vocab_size - len(layout.reserved) - alphabet.sure
    with running(words, alphabet, room, rules, layout.added, training) as job:
        pieces = recipe(job).train()
    lowest = min((score for _, score in pieces), default=-1.0)
    pieces += [(character, lowest) for character in alphabet.unseen]
    warn_if_short(len(pieces) + len(layout.reserved), training.vocab_size)
    return layout.apply(description, pieces)


def warn_if_short(size: int, vocab_size: int) -> None:
    if size < vocab_size:
        warnings.warn(
            f"The vocabulary has {size} tokens, not vocab_size={vocab_size}: the corpus has too "
            "few distinct substrings up to max_piece_length. Add text, or lower vocab_size.",
            stacklevel=2,
        )
