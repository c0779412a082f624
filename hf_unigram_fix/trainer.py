"""`FixedUnigramTrainer`: options, and the wiring from a corpus to a trained tokenizer."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from tokenizers import AddedToken, Tokenizer

from .corpus.counts import WordCounts
from .corpus.gather import count_with
from .errors import InputError, check_count
from .hf import hook
from .hf.compat import describe, install_model, special_entry, token_object
from .hf.description import Description, steps
from .hf.layout import Layout, plan_layout, whole_words
from .hf.lossless import decoding_bytes
from .hf.pipeline import BYTE_LEVEL_ALPHABET, Pipeline
from .kernels.workers import Workers
from .progress import percent_bar
from .read.blocks import Texts
from .read.sources import Files
from .unigram.engine import Job, Vocabulary
from .unigram.recipes import RECIPES, RecipeMaker
from .unigram.words import Words, build_words, covered_characters


class FixedUnigramTrainer:
    """Trains a Unigram model. It stands wherever `tokenizers.trainers.UnigramTrainer` does.

    Making one teaches `Tokenizer.train` and `Tokenizer.train_from_iterator` to take it.

    Args:
        vocab_size: The size of the vocabulary, with special tokens and byte pieces.
        special_tokens: They get the first ids, and are cut out of the corpus.
        initial_alphabet: Characters to include even if the corpus lacks them.
        shrinking_factor: The share of the pieces that a round of pruning keeps.
        unk_token: The unknown token. By default, the model's.
        max_piece_length: In characters.
        n_sub_iterations: EM steps between two prunes.
        seed_size: How many substrings training starts from. By default the recipe decides.
        recipe: "likelihood", "compression" (the fewest tokens), or "tokenizers" (stock's
            algorithm with the corrected loss, and no other change).
        byte_fallback: Whether unknown characters become bytes. By default, as in the model.
        character_coverage: The share of the text whose characters become pieces.
        num_threads: By default, all cores. The result does not depend on it.
    """

    def __init__(
        self,
        *,
        vocab_size: int = 8000,
        show_progress: bool = True,
        special_tokens: Iterable[str | AddedToken] = (),
        initial_alphabet: Iterable[str] = (),
        shrinking_factor: float = 0.75,
        unk_token: str | None = None,
        max_piece_length: int = 16,
        n_sub_iterations: int = 2,
        seed_size: int | None = None,
        recipe: str | RecipeMaker = "likelihood",
        byte_fallback: bool | None = None,
        character_coverage: float = 1.0,
        num_threads: int | None = None,
    ) -> None:
        self.vocab_size = vocab_size
        self.show_progress = show_progress
        self.special_tokens = special_tokens
        self.initial_alphabet = initial_alphabet
        self.shrinking_factor = shrinking_factor
        self.unk_token = unk_token
        self.max_piece_length = max_piece_length
        self.n_sub_iterations = n_sub_iterations
        self.seed_size = seed_size
        self.recipe = recipe
        self.byte_fallback = byte_fallback
        self.character_coverage = character_coverage
        self.num_threads = num_threads
        self._check()
        hook.install(FixedUnigramTrainer)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        hook.install(FixedUnigramTrainer)  # It may be the first one in this process.

    def __repr__(self) -> str:
        return f"FixedUnigramTrainer(vocab_size={self.vocab_size}, recipe={self.recipe!r})"

    @property
    def special_tokens(self) -> list[AddedToken]:
        return list(map(token_object, self._specials))

    @special_tokens.setter
    def special_tokens(self, tokens: Iterable[str | AddedToken]) -> None:
        if isinstance(tokens, str):
            raise TypeError(f"special_tokens must be a list, like [{tokens!r}].")
        self._specials = list(map(special_entry, tokens))

    @property
    def initial_alphabet(self) -> list[str]:
        return list(self._alphabet)

    @initial_alphabet.setter
    def initial_alphabet(self, characters: Iterable[str]) -> None:
        characters = list(characters)
        if not all(isinstance(character, str) for character in characters):
            raise TypeError("initial_alphabet must hold strings.")
        # As in stock, a longer string stands for its first character.
        self._alphabet = sorted({character[0] for character in characters if character})

    def train(self, tokenizer: Tokenizer, files: Files, **options: Any) -> None:
        """Train in place on files, folders or globs. `options` are those of `count_words`."""
        self._train(tokenizer, files=files, **options)

    def train_from_iterator(
        self, tokenizer: Tokenizer, texts: Texts, length: int | None = None, **options: Any
    ) -> None:
        """Train in place on strings, or batches of strings. `length` is for the progress bar."""
        self._train(tokenizer, texts=texts, length=length, **options)

    def train_from_counts(self, tokenizer: Tokenizer, counts: Mapping[str, int]) -> None:
        """Train in place on the counts of words that are already pre-tokenized."""
        self._train(tokenizer, counts=WordCounts.of(counts))

    def _train(self, tokenizer: Tokenizer, **corpus: Any) -> None:
        description = describe(tokenizer)
        if (kind := description["model"]["type"]) != "Unigram":
            raise InputError(
                f"FixedUnigramTrainer trains a Unigram model, and this tokenizer has {kind}. "
                "Give it a tokenizers.models.Unigram."
            )
        pipeline = Pipeline.from_tokenizer(tokenizer)
        install_model(tokenizer, _trained(self, description, pipeline, **corpus))

    def _check(self) -> None:
        for name in ("vocab_size", "max_piece_length", "n_sub_iterations"):
            check_count(name, getattr(self, name))
        for name in ("seed_size", "num_threads"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name, kinds, wanted in (
            ("shrinking_factor", Real, "a number"),
            ("character_coverage", Real, "a number"),
            ("unk_token", str | None, "a string"),
            ("byte_fallback", bool | None, "True or False"),
        ):
            if not isinstance(getattr(self, name), kinds):
                raise TypeError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
        if not 0 < self.shrinking_factor < 1:
            raise InputError(
                f"shrinking_factor must be above 0 and below 1, not {self.shrinking_factor}."
            )
        if not 0 < self.character_coverage <= 1:
            raise InputError(
                f"character_coverage must be above 0 and at most 1, not {self.character_coverage}."
            )
        if not callable(self.recipe) and self.recipe not in RECIPES:
            raise InputError(f"recipe must be one of {', '.join(RECIPES)}, not {self.recipe!r}.")


def _trained(
    trainer: FixedUnigramTrainer,
    description: Description,
    pipeline: Pipeline,
    *,
    counts: WordCounts | None = None,
    keep_front: bool = False,
    **corpus: Any,
) -> Description:
    """`description` with a new Unigram model, from `counts` or from a corpus for `count_words`."""
    trainer._check()  # The options can be assigned.
    layout = plan_layout(
        description,
        trainer._specials,
        trainer.unk_token,
        trainer.byte_fallback,
        trainer.vocab_size,
        keep_front,
    )
    if trainer.character_coverage < 1 and layout.unk_token is None:
        raise InputError("character_coverage below 1 needs an unk_token, or byte_fallback=True.")
    if counts is None:
        shown: dict[str, Any] = {
            "num_threads": trainer.num_threads,
            "show_progress": trainer.show_progress,
        }
        counts = count_with(pipeline.with_added(layout.added), **shown | corpus)
    counts.check_pipeline(pipeline.name)
    words = words_of(counts, set(layout.reserved) - whole_words(layout.added))
    del counts
    return layout.apply(description, _learn(trainer, layout, words))


def trained_like(trainer: FixedUnigramTrainer, template: Description, **corpus: Any) -> Description:
    """A new tokenizer with the pipeline of `template`, whose model may be of any kind.

    Its leading special tokens keep their ids, and the trainer's follow them.
    """
    trainer, pipeline = copy.copy(trainer), Pipeline.from_description(template)
    if pipeline.byte_level:
        trainer.initial_alphabet = [*trainer.initial_alphabet, *BYTE_LEVEL_ALPHABET]
        warnings.warn(
            "tokenizers 1.x cannot load a Unigram model behind the template's ByteLevel step. "
            "Use the result with 0.23, or train without the template.",
            stacklevel=2,
        )
    if any(step["type"] in ("WordPiece", "BPEDecoder") for step in steps(template, "decoder")):
        warnings.warn(
            "The template marks words in a way that Unigram pieces do not, so decoding will not "
            "restore them. Train without the template if you need to decode.",
            stacklevel=2,
        )
    return decoding_bytes(_trained(trainer, template, pipeline, keep_front=True, **corpus))


def words_of(counts: WordCounts, reserved: Iterable[str]) -> Words:
    """The engine's input. No piece may hold a reserved token, so those are cut out."""
    if not (counts := counts.without(reserved)):
        raise InputError("The corpus is empty: it has no words. Check the files or the iterator.")
    return build_words(counts.words, counts.counts)


def warn_if_short(size: int, vocab_size: int) -> None:
    if size < vocab_size:
        warnings.warn(
            f"The vocabulary has {size} tokens, not vocab_size={vocab_size}: the corpus has too "
            "few distinct substrings up to max_piece_length. Add text, or lower vocab_size.",
            stacklevel=2,
        )


def _learn(trainer: FixedUnigramTrainer, layout: Layout, words: Words) -> Vocabulary:
    required = set(trainer.initial_alphabet) - set(layout.reserved)
    covered = covered_characters(words, trainer.character_coverage)
    covered |= np.isin(words.alphabet, [ord(character) for character in required])
    unseen = sorted(required - set(map(chr, words.alphabet)))
    characters = int(covered.sum()) + len(unseen)
    least = len(layout.reserved) + characters
    if trainer.vocab_size < least:
        raise InputError(
            f"vocab_size={trainer.vocab_size} is too small. The smallest size that fits is "
            f"{least}: {characters} characters, and {len(layout.reserved)} special tokens and "
            "byte pieces. Raise vocab_size, or lower character_coverage."
        )
    recipe = trainer.recipe if callable(trainer.recipe) else RECIPES[trainer.recipe]
    with (
        Workers(trainer.num_threads) as workers,
        percent_bar(trainer.show_progress, "Training") as report,
    ):
        job = Job(
            words,
            covered,
            room=trainer.vocab_size - least,
            vocab_size=trainer.vocab_size,
            workers=workers,
            max_piece_length=min(trainer.max_piece_length, words.depth),
            shrinking_factor=trainer.shrinking_factor,
            n_sub_iterations=trainer.n_sub_iterations,
            seed_size=trainer.seed_size,
            excluded=whole_words(layout.added),
            report=report,
        )
        pieces = recipe(job).train()
    lowest = min(score for _, score in pieces)
    pieces += [(character, lowest) for character in unseen]
    warn_if_short(len(pieces) + len(layout.reserved), trainer.vocab_size)
    return pieces
