"""The trainers: the faces that stand where the stock trainers stood.

Their methods import the kernels when they run, so that making a trainer does not load Numba.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

from tokenizers import AddedToken, Tokenizer

from .corpus.options import CountingKeywords
from .errors import check_keywords
from .hf.compat import special_entry, token_object
from .hf.hook import PythonTrainer
from .learning.options import BpeTraining, Training, alphabet_of, listed
from .read.sources import Files

if TYPE_CHECKING:
    from .read.blocks import Texts


@dataclass(kw_only=True, eq=False, repr=False)
class _Trainer(Training, PythonTrainer):
    def __post_init__(self) -> None:
        self.check()

    @property  # type: ignore[misc]
    def special_tokens(self) -> list[AddedToken]:
        return list(map(token_object, self._specials))

    @special_tokens.setter
    def special_tokens(self, tokens: Iterable[str | AddedToken]) -> None:
        self._specials = list(map(special_entry, listed("special_tokens", tokens)))

    @property  # type: ignore[misc]
    def initial_alphabet(self) -> list[str]:
        return list(self._alphabet)

    @initial_alphabet.setter
    def initial_alphabet(self, characters: Iterable[str]) -> None:
        self._alphabet = alphabet_of(characters)

    def train(
        self, tokenizer: Tokenizer, files: Files, **keywords: Unpack[CountingKeywords]
    ) -> None:
        """Train in place on files, folders or globs. `keywords` are those of `count_words`."""
        from .learning.learn import train_in_place
        from .read.texts import open_corpus

        check_keywords("train", keywords, CountingKeywords)
        train_in_place(tokenizer, open_corpus(files, None, keywords), self.counting(keywords), self)

    def train_from_iterator(
        self,
        tokenizer: Tokenizer,
        texts: "Texts",
        length: int | None = None,
        **keywords: Unpack[CountingKeywords],
    ) -> None:
        """Train in place on strings, or batches of strings. `length` is for the progress bar."""
        from .learning.learn import train_in_place
        from .read.texts import open_corpus

        check_keywords("train_from_iterator", keywords, CountingKeywords)
        corpus = open_corpus(None, texts, keywords, length)
        train_in_place(tokenizer, corpus, self.counting(keywords), self)

    def train_from_counts(self, tokenizer: Tokenizer, counts: Mapping[str, int]) -> None:
        """Train in place on the counts of words that are already pre-tokenized."""
        from .corpus.counts import WordCounts
        from .learning.learn import train_in_place

        train_in_place(tokenizer, WordCounts.of(counts), self.counting({}), self)


class FixedUnigramTrainer(_Trainer):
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

    def __repr__(self) -> str:
        return f"FixedUnigramTrainer(vocab_size={self.vocab_size}, recipe={self.recipe!r})"


class SentencePieceBpeTrainer(_Trainer, BpeTraining):
    """Trains a BPE model, with the pieces that SentencePiece's trainer gives, in its order.

    It is used as `FixedUnigramTrainer` is, and has the same options and defaults, except for
    `recipe`, `shrinking_factor`, `n_sub_iterations` and `seed_size`.
    """

    def __repr__(self) -> str:
        return f"SentencePieceBpeTrainer(vocab_size={self.vocab_size})"
