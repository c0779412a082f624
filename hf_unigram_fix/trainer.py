"""The trainer classes, which a program uses where it used those of `tokenizers.trainers`.

A trainer is the training options of one kind of model, with methods to train a tokenizer in place.
The methods import the kernels when they run, so that making a trainer does not load Numba.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

from tokenizers import AddedToken, Tokenizer

from .corpus.options import CountingKeywords
from .errors import check_keywords
from .hf.compat import special_entry, token_object
from .hf.hook import PythonTrainer
from .learning.kinds import KINDS, own_options
from .learning.kinds.base import ModelKind
from .learning.kinds.unigram_options import UnigramTraining
from .learning.options import Training, character_list, token_list
from .read.sources import Files
from .tasks.shared.keywords import TrainingKeywords

if TYPE_CHECKING:
    from .corpus.tally import Tally
    from .read.blocks import Texts
    from .read.texts import Corpus


class _Trainer(Training, PythonTrainer):
    _kind: ClassVar[ModelKind[Any]]

    def __post_init__(self) -> None:
        self.check()  # The two setters below have already made lists of their options.

    def check(self) -> None:
        super().check()
        own_options(self._kind, vars(self))  # It refuses an assigned option of another kind.

    # Stored pickles hold `_specials` and `_alphabet`, so those two keep their names.
    @property
    def special_tokens(self) -> list[AddedToken]:
        return [token_object(entry) for entry in self._specials]

    @special_tokens.setter
    def special_tokens(self, tokens: Iterable[str | AddedToken]) -> None:
        self._specials = [special_entry(token) for token in token_list("special_tokens", tokens)]

    @property
    def initial_alphabet(self) -> list[str]:
        return list(self._alphabet)

    @initial_alphabet.setter
    def initial_alphabet(self, characters: Iterable[str]) -> None:
        self._alphabet = character_list(characters)

    def train(
        self, tokenizer: Tokenizer, files: Files, **keywords: Unpack[CountingKeywords]
    ) -> None:
        """Train in place on files, folders or globs. `keywords` are those of `count_words`."""
        from .read.texts import open_corpus

        check_keywords("train", keywords, CountingKeywords)
        corpus = open_corpus(files, None, keywords)
        self._train_on(tokenizer, corpus, keywords)

    def train_from_iterator(
        self,
        tokenizer: Tokenizer,
        texts: "Texts",
        length: int | None = None,
        **keywords: Unpack[CountingKeywords],
    ) -> None:
        """Train in place on strings, or batches of strings. `length` is for the progress bar."""
        from .read.texts import open_corpus

        check_keywords("train_from_iterator", keywords, CountingKeywords)
        corpus = open_corpus(None, texts, keywords, length)
        self._train_on(tokenizer, corpus, keywords)

    def train_from_counts(self, tokenizer: Tokenizer, counts: Mapping[str, int]) -> None:
        """Train in place on the counts of words that are already pre-tokenized."""
        from .corpus.counts import WordCounts

        self._train_on(tokenizer, WordCounts.of(counts), {})

    def _train_on(
        self, tokenizer: Tokenizer, corpus: "Corpus | Tally", keywords: Mapping[str, object]
    ) -> None:
        from .learning.learn import train_in_place

        counting = self.counting_options(keywords)
        train_in_place(self._kind, tokenizer, corpus, counting, training=self)


@dataclass(kw_only=True, eq=False, repr=False)
class FixedUnigramTrainer(_Trainer, UnigramTraining):
    """Trains a Unigram model. It stands wherever `tokenizers.trainers.UnigramTrainer` does.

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
        character_coverage: The share of the text whose characters become pieces. With "auto"
            and byte fallback, characters compete with longer pieces.
        split_by_unicode_script: No piece mixes scripts, or letters with punctuation.
        split_digits: Each digit is a piece of its own.
        num_threads: By default, all cores. The result does not depend on it.
    """

    _kind = KINDS["unigram"]

    def __repr__(self) -> str:
        return f"FixedUnigramTrainer(vocab_size={self.vocab_size}, recipe={self.recipe!r})"


class SentencePieceBpeTrainer(_Trainer):
    """Trains a BPE model, with the pieces that SentencePiece's trainer gives, in its order.

    It is used as `FixedUnigramTrainer` is, and has the same options and defaults, except for
    `recipe`, `shrinking_factor`, `n_sub_iterations` and `seed_size`.
    """

    _kind = KINDS["bpe"]

    def __init__(
        self, *, vocab_size: int = Training.vocab_size, **options: Unpack[TrainingKeywords]
    ) -> None:
        check_keywords("SentencePieceBpeTrainer", options, TrainingKeywords)
        super().__init__(vocab_size=vocab_size, **own_options(self._kind, options))

    def __repr__(self) -> str:
        return f"SentencePieceBpeTrainer(vocab_size={self.vocab_size})"
