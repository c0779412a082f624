"""The one way from a corpus to pieces. `train`, the trainer, retraining and `resize` take it."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from tokenizers import Tokenizer

from ..corpus.gather import gather_words
from ..corpus.options import Counting
from ..corpus.tally import Tally
from ..errors import InputError
from ..hf.compat import describe, install_model, special_entry
from ..hf.description import Description, Step, steps
from ..hf.layout import Layout, plan_layout, whole_words
from ..hf.lossless import decoding_bytes
from ..hf.pipeline import BYTE_LEVEL_ALPHABET, Pipeline
from ..kernels.arrays import Flags
from ..kernels.workers import Workers
from ..progress import percent_bar
from ..read.texts import Corpus
from ..unigram.engine import Job, Recipe, Vocabulary
from ..unigram.recipes import Compression, Likelihood
from ..unigram.stock import Stock
from ..unigram.words import Words, build_words, covered_characters
from .options import RECIPES, Training

_CLASSES: tuple[Callable[[Job], Recipe], ...] = (Likelihood, Compression, Stock)
_RECIPE_CLASSES = dict(zip(RECIPES, _CLASSES, strict=True))


def train_in_place(
    tokenizer: Tokenizer, corpus: Corpus | Tally, counting: Counting, training: Training
) -> None:
    """Give `tokenizer` a new model. It is changed only at the very end, so an error leaves it."""
    training.check()  # A trainer's options can be assigned after it was made.
    description = describe(tokenizer)
    if (kind := description["model"]["type"]) != "Unigram":
        raise InputError(
            f"FixedUnigramTrainer trains a Unigram model, and this tokenizer has {kind}. "
            "Give it a tokenizers.models.Unigram."
        )
    layout = _layout(description, training, keep_front=False)
    pieces = _pieces(Pipeline.from_tokenizer(tokenizer), layout, corpus, counting, training)
    install_model(tokenizer, layout.apply(description, pieces))


def trained_like(
    template: Description, corpus: Corpus | Tally, counting: Counting, training: Training
) -> Description:
    """A new tokenizer with the pipeline of `template`, whose model may be of any kind.

    The template's leading special tokens keep their ids, and those of `training` follow them.
    """
    pipeline = Pipeline.from_description(template)
    if pipeline.byte_level:
        alphabet = [*training.initial_alphabet, *BYTE_LEVEL_ALPHABET]
        training = replace(training, initial_alphabet=alphabet)
        warnings.warn(
            "tokenizers 1.x cannot load a Unigram model behind the template's ByteLevel step. "
            "Use the result with 0.23, or train without the template.",
            stacklevel=3,
        )
    if any(step["type"] in ("WordPiece", "BPEDecoder") for step in steps(template, "decoder")):
        warnings.warn(
            "The template marks words in a way that Unigram pieces do not, so decoding will not "
            "restore them. Train without the template if you need to decode.",
            stacklevel=3,
        )
    layout = _layout(template, training, keep_front=True)
    pieces = _pieces(pipeline, layout, corpus, counting, training)
    return decoding_bytes(layout.apply(template, pieces))


def _layout(description: Description, training: Training, keep_front: bool) -> Layout:
    specials = list(map(special_entry, training.special_tokens))
    layout = plan_layout(
        description,
        specials,
        training.unk_token,
        training.byte_fallback,
        training.vocab_size,
        keep_front,
    )
    if training.character_coverage < 1 and layout.unk_token is None:
        raise InputError("character_coverage below 1 needs an unk_token, or byte_fallback=True.")
    return layout


def words_of(
    pipeline: Pipeline, corpus: Corpus | Tally, counting: Counting, reserved: Iterable[str]
) -> Words:
    """The engine's input. No piece may hold a `reserved` token, so those are cut out."""
    tally = corpus if isinstance(corpus, Tally) else gather_words(pipeline, corpus, counting)
    tally.check_pipeline(pipeline.name)
    tally = tally.without(set(reserved) - whole_words(pipeline.description["added_tokens"]))
    if not tally:
        raise InputError("The corpus is empty: it has no words. Check the files or the iterator.")
    return build_words(tally.words, tally.counts)


@contextmanager
def running(
    words: Words, covered: Flags, room: int, added: list[Step], training: Training
) -> Iterator[Job]:
    """A job for a recipe, with its threads and its progress bar."""
    bar = percent_bar(training.show_progress, "Training")
    with Workers(training.num_threads) as workers, bar as report:
        yield Job(
            words,
            covered,
            room,
            training.vocab_size,
            workers,
            max_piece_length=min(training.max_piece_length, words.depth),
            shrinking_factor=training.shrinking_factor,
            n_sub_iterations=training.n_sub_iterations,
            seed_size=training.seed_size,
            excluded=whole_words(added),
            report=report,
        )


def _pieces(
    pipeline: Pipeline,
    layout: Layout,
    corpus: Corpus | Tally,
    counting: Counting,
    training: Training,
) -> Vocabulary:
    words = words_of(pipeline.with_added(layout.added), corpus, counting, layout.reserved)
    required = set(training.initial_alphabet) - set(layout.reserved)
    covered = covered_characters(words, training.character_coverage)
    covered |= np.isin(words.alphabet, [ord(character) for character in required])
    unseen = sorted(required - set(map(chr, words.alphabet)))
    characters = int(covered.sum()) + len(unseen)
    least = len(layout.reserved) + characters
    if training.vocab_size < least:
        raise InputError(
            f"vocab_size={training.vocab_size} is too small. The smallest size that fits is "
            f"{least}: {characters} characters, and {len(layout.reserved)} special tokens and "
            "byte pieces. Raise vocab_size, or lower character_coverage."
        )
    recipe = training.recipe if callable(training.recipe) else _RECIPE_CLASSES[training.recipe]
    with running(words, covered, training.vocab_size - least, layout.added, training) as job:
        pieces = recipe(job).train()
    lowest = min(score for _, score in pieces)
    pieces += [(character, lowest) for character in unseen]
    warn_if_short(len(pieces) + len(layout.reserved), training.vocab_size)
    return pieces


def warn_if_short(size: int, vocab_size: int) -> None:
    if size < vocab_size:
        warnings.warn(
            f"The vocabulary has {size} tokens, not vocab_size={vocab_size}: the corpus has too "
            "few distinct substrings up to max_piece_length. Add text, or lower vocab_size.",
            stacklevel=2,
        )
