"""What all trainer classes have in common: three ways to train a tokenizer in place.

The methods import the kernels when they run, so that making a trainer does not load Numba.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from tokenizers import AddedToken, Tokenizer

from ..corpus.options import CorpusKeywords, Counting, CountingKeywords
from ..errors import InputError
from ..garbage import collecting_seldom
from ..hf.compat import describe, install_model, special_entry, token_object, unwrapped
from ..hf.hook import PythonTrainer
from ..keywords import split_keywords
from ..read.options import Reading, ReadingKeywords
from ..read.sources import Files
from ..settings import Settings, character_list, token_list

if TYPE_CHECKING:
    from ..corpus.tally import Tally
    from ..read.blocks import Texts
    from ..read.texts import Corpus
    from ..training.plan import Plan


class Trainer(PythonTrainer, ABC):
    """The base of our trainers. `Tokenizer.train` and `Tokenizer.train_from_iterator` take any."""

    vocab_size: int
    show_progress: bool
    num_threads: int | None = None

    # Stored pickles hold `_specials`, so that attribute keeps its name.
    @property
    def special_tokens(self) -> list[AddedToken]:
        return [token_object(entry) for entry in self._specials]

    @special_tokens.setter
    def special_tokens(self, tokens: Iterable[str | AddedToken]) -> None:
        self._specials = [special_entry(token) for token in token_list("special_tokens", tokens)]

    @collecting_seldom()
    def train(self, tokenizer: Tokenizer, files: Files, **keywords: Unpack[CorpusKeywords]) -> None:
        """Train in place on files, folders or globs. `keywords` are those of `count_words`."""
        from ..read.texts import open_corpus

        reading, counting = split_keywords("train", keywords, ReadingKeywords, CountingKeywords)
        plan = self._plan(tokenizer, counting)
        self._train(tokenizer, plan, open_corpus(files, None, Reading(**reading)))

    @collecting_seldom()
    def train_from_iterator(
        self,
        tokenizer: Tokenizer,
        texts: "Texts",
        length: int | None = None,
        **keywords: Unpack[CorpusKeywords],
    ) -> None:
        """Train in place on strings, or batches of strings. `length` is for the progress bar."""
        from ..read.texts import open_corpus

        reading, counting = split_keywords(
            "train_from_iterator", keywords, ReadingKeywords, CountingKeywords
        )
        plan = self._plan(tokenizer, counting)
        self._train(tokenizer, plan, open_corpus(None, texts, Reading(**reading), length))

    @collecting_seldom()
    def train_from_counts(
        self, tokenizer: Tokenizer, counts: Mapping[str, int], *, sample_mb: float | None = None
    ) -> None:
        """Train in place on the counts of words that are already pre-tokenized."""
        from ..corpus.counts import WordCounts

        plan = self._plan(tokenizer, {"sample_mb": sample_mb})
        self._train(tokenizer, plan, WordCounts.of(counts))

    @abstractmethod
    def _settings(self) -> Settings:
        """The options as they are now, since they can be assigned. Making this checks them."""

    def _counting(self) -> Counting:
        return Counting(num_threads=self.num_threads, show_progress=self.show_progress)

    def _check(self) -> None:
        self._settings()
        self._counting()

    def _plan(self, tokenizer: Tokenizer, counting: CountingKeywords) -> "Plan":
        from ..training.plan import plan_in_place

        settings = self._settings()
        wanted = settings.model.model_type
        found = describe(unwrapped(tokenizer))["model"]["type"]
        if found != wanted:
            raise InputError(
                f"{type(self).__name__} can only train a {wanted} model, and this tokenizer has "
                f"{found}. Give it a tokenizers.models.{wanted}."
            )
        return plan_in_place(unwrapped(tokenizer), settings, replace(self._counting(), **counting))

    def _train(self, tokenizer: Tokenizer, plan: "Plan", corpus: "Corpus | Tally") -> None:
        """The tokenizer is changed only at the very end, so an error leaves it as it was."""
        from ..training import driver
        from ..training.sources import Sources

        words = driver.count(plan, Sources([corpus]))
        install_model(unwrapped(tokenizer), driver.train(plan, words).description)
        self._word_count = len(words.words)


class AlphabetTrainer(Trainer):
    """A trainer that can be given characters which the corpus may lack."""

    # Stored pickles hold `_alphabet`, so that attribute keeps its name.
    @property
    def initial_alphabet(self) -> list[str]:
        return list(self._alphabet)

    @initial_alphabet.setter
    def initial_alphabet(self, characters: Iterable[str]) -> None:
        self._alphabet = character_list(characters)
