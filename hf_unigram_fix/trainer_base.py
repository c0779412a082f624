"""What all trainer classes have in common: three ways to train a tokenizer in place.

The methods import the kernels when they run, so that making a trainer does not load Numba.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Unpack

from tokenizers import AddedToken, Tokenizer

from .corpus.options import CountingKeywords
from .errors import InputError, check_keywords
from .garbage import collecting_seldom
from .hf.compat import describe, special_entry, token_object, unwrapped
from .hf.hook import PythonTrainer
from .learning.options import character_list, token_list
from .read.sources import Files

if TYPE_CHECKING:
    from .corpus.tally import Tally
    from .read.blocks import Texts
    from .read.texts import Corpus


class Trainer(PythonTrainer, ABC):
    """The base of our trainers. `Tokenizer.train` and `Tokenizer.train_from_iterator` take any."""

    _model_type: str  # The only kind of model that it trains.

    # Stored pickles hold `_specials`, so that attribute keeps its name.
    @property
    def special_tokens(self) -> list[AddedToken]:
        return [token_object(entry) for entry in self._specials]

    @special_tokens.setter
    def special_tokens(self, tokens: Iterable[str | AddedToken]) -> None:
        self._specials = [special_entry(token) for token in token_list("special_tokens", tokens)]

    @collecting_seldom()
    def train(
        self, tokenizer: Tokenizer, files: Files, **keywords: Unpack[CountingKeywords]
    ) -> None:
        """Train in place on files, folders or globs. `keywords` are those of `count_words`."""
        from .read.texts import open_corpus

        check_keywords("train", keywords, CountingKeywords)
        tokenizer = self._checked(tokenizer)
        self._train_on(tokenizer, open_corpus(files, None, keywords), keywords)

    @collecting_seldom()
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
        tokenizer = self._checked(tokenizer)
        self._train_on(tokenizer, open_corpus(None, texts, keywords, length), keywords)

    @collecting_seldom()
    def train_from_counts(
        self, tokenizer: Tokenizer, counts: Mapping[str, int], *, sample_mb: float | None = None
    ) -> None:
        """Train in place on the counts of words that are already pre-tokenized."""
        from .corpus.counts import WordCounts

        self._train_on(self._checked(tokenizer), WordCounts.of(counts), {"sample_mb": sample_mb})

    def _checked(self, tokenizer: Tokenizer) -> Tokenizer:
        """The plain `Tokenizer` to train, once it and the options are known to be sound."""
        self.check()  # A trainer's options can be assigned after it was made.
        tokenizer = unwrapped(tokenizer)
        model_type = describe(tokenizer)["model"]["type"]
        if model_type != self._model_type:
            raise InputError(
                f"{type(self).__name__} can only train a {self._model_type} model, and this "
                f"tokenizer has {model_type}. Give it a tokenizers.models.{self._model_type}."
            )
        return tokenizer

    @abstractmethod
    def check(self) -> None:
        """Refuse an option of the wrong type, or out of range."""

    @abstractmethod
    def _train_on(
        self, tokenizer: Tokenizer, corpus: "Corpus | Tally", keywords: Mapping[str, object]
    ) -> None:
        """Give `tokenizer` a new model. An error must leave the tokenizer as it was."""


class AlphabetTrainer(Trainer):
    """A trainer that can be given characters which the corpus may lack."""

    # Stored pickles hold `_alphabet`, so that attribute keeps its name.
    @property
    def initial_alphabet(self) -> list[str]:
        return list(self._alphabet)

    @initial_alphabet.setter
    def initial_alphabet(self, characters: Iterable[str]) -> None:
        self._alphabet = character_list(characters)
