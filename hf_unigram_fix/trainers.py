"""The trainers of `tokenizers`, for a program that changes one line:

    from hf_unigram_fix import trainers  # Was: from tokenizers import trainers

Each takes the stock keywords, and `num_threads`. docs/trainers.md says what they mean.
"""

import json
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar, Unpack

from tokenizers import AddedToken, Tokenizer

from .corpus.options import Counting, CountingKeywords
from .errors import check_count, options_from
from .hf.compat import token_object
from .hf.models import BPE, WORD_LEVEL, WORD_PIECE, WORD_PIECE_PREFIX, ModelJson
from .learning.stock.options import BARS, JSON_LINES, SILENT, MergeOptions
from .read.sources import Files
from .trainer import FixedUnigramTrainer
from .trainer_base import AlphabetTrainer, Trainer

if TYPE_CHECKING:
    from .corpus.tally import Tally
    from .read.texts import Corpus

__all__ = ["BpeTrainer", "Trainer", "UnigramTrainer", "WordLevelTrainer", "WordPieceTrainer"]

UnigramTrainer = FixedUnigramTrainer

_VOCAB_SIZE = 30_000
# How the state of a pickled trainer spells each `progress_format`.
_STORED_FORMATS = {BARS: "Indicatif", JSON_LINES: "JsonLines", SILENT: "Silent"}


class _StockTrainer(Trainer):
    """A trainer that gives the result of the stock trainer with the same name."""

    _options: ClassVar[tuple[str, ...]]  # The stock keywords, in the order of stock's pickles.
    _word_count = 0

    vocab_size: int
    min_frequency: int
    show_progress: bool
    num_threads: int | None = None

    def train(
        self, tokenizer: Tokenizer, files: Files, **keywords: Unpack[CountingKeywords]
    ) -> None:
        """Train in place on files. As in stock, CR, byte order marks and blank lines are text."""
        keywords.setdefault("verbatim", True)
        super().train(tokenizer, files, **keywords)

    def check(self) -> None:
        check_count("vocab_size", self.vocab_size, least=0)
        check_count("min_frequency", self.min_frequency, least=0)
        check_count("num_threads", self.num_threads, optional=True)

    def _train_on(
        self, tokenizer: Tokenizer, corpus: "Corpus | Tally", keywords: Mapping[str, object]
    ) -> None:
        from .learning.stock.in_place import train_as_stock

        defaults = {"num_threads": self.num_threads, "show_progress": self._shows_bars}
        counting = options_from(Counting, {**defaults, **keywords})
        self._word_count = train_as_stock(tokenizer, corpus, counting, self._specials, self._learn)

    @abstractmethod
    def _learn(self, words: "Tally", model: ModelJson) -> ModelJson:
        """A copy of `model` with the vocabulary that is learned from `words`."""

    @property
    def _shows_bars(self) -> bool:
        return self.show_progress

    @property
    def _special_names(self) -> list[str]:
        return [token["content"] for token in self._specials]

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._options)
        return f"{type(self).__name__}({options})"

    def __getstate__(self) -> bytes:
        """The options as JSON, as stock's `BpeTrainer` writes them. The words are not kept."""
        state = {name: getattr(self, name) for name in self._options}
        state["special_tokens"] = self._specials
        if "progress_format" in state:
            state["progress_format"] = _STORED_FORMATS[state["progress_format"]]
        state["words"] = {}
        if self.num_threads is not None:
            state["num_threads"] = self.num_threads
        named = {type(self).__name__: state}
        return json.dumps(named, separators=(",", ":"), default=int).encode()

    def __setstate__(self, stored: bytes) -> None:
        (state,) = json.loads(stored).values()
        del state["words"]
        state["special_tokens"] = [token_object(entry) for entry in state["special_tokens"]]
        for name, stored_name in _STORED_FORMATS.items():
            if state.get("progress_format") == stored_name:
                state["progress_format"] = name
        for name, value in state.items():
            setattr(self, name, value)


class _MergingTrainer(_StockTrainer, AlphabetTrainer, MergeOptions):
    def check(self) -> None:
        super().check()
        self.check_merging()

    @property
    def _shows_bars(self) -> bool:
        return self.show_progress and self.progress_format == BARS

    def _learn(self, words: "Tally", model: ModelJson) -> ModelJson:
        from .learning.stock.merges import MergeJob, learn_stock_merges
        from .learning.stock.models import with_pieces

        job = MergeJob(
            words=words,
            vocab_size=self.vocab_size,
            first_tokens=self._special_names,
            initial_alphabet=self.initial_alphabet,
            options=self,
            show_progress=self.show_progress,
            num_threads=self.num_threads,
        )
        tokens, merges = learn_stock_merges(job)
        return with_pieces(model, tokens, merges, self)


class BpeTrainer(_MergingTrainer):
    """Trains a BPE model, with the pieces, merges and ids of `tokenizers.trainers.BpeTrainer`.

    Args:
        vocab_size: The size of the vocabulary, with the special tokens and the alphabet.
        min_frequency: A pair that occurs less often is not merged.
        progress_format: "indicatif" for bars, "json" for lines on standard error, or "silent".
        special_tokens: They get the first ids.
        limit_alphabet: Only so many characters get an id, the most frequent first.
        initial_alphabet: Characters to include even if the corpus lacks them.
        continuing_subword_prefix: It marks each piece that does not begin a word.
        end_of_word_suffix: It marks each piece that ends a word.
        max_token_length: A piece of three or more characters is shorter than this.
        num_threads: For counting. By default, all cores. The result does not depend on it.
    """

    _model_type = BPE
    _options = (
        "min_frequency",
        "vocab_size",
        "show_progress",
        "progress_format",
        "special_tokens",
        "limit_alphabet",
        "initial_alphabet",
        "continuing_subword_prefix",
        "end_of_word_suffix",
        "max_token_length",
    )

    def __init__(
        self,
        *,
        vocab_size: int = _VOCAB_SIZE,
        min_frequency: int = 0,
        show_progress: bool = True,
        progress_format: str = BARS,
        special_tokens: Iterable[str | AddedToken] = (),
        limit_alphabet: int | None = None,
        initial_alphabet: Iterable[str] = (),
        continuing_subword_prefix: str | None = None,
        end_of_word_suffix: str | None = None,
        max_token_length: int | None = None,
        num_threads: int | None = None,
    ) -> None:
        self.vocab_size = vocab_size
        self.min_frequency = min_frequency
        self.show_progress = show_progress
        self.progress_format = progress_format
        self.special_tokens = special_tokens
        self.limit_alphabet = limit_alphabet
        self.initial_alphabet = initial_alphabet
        self.continuing_subword_prefix = continuing_subword_prefix
        self.end_of_word_suffix = end_of_word_suffix
        self.max_token_length = max_token_length
        self.num_threads = num_threads
        self.check()

    def get_word_count(self) -> int:
        """The number of distinct words in the corpus that it last trained on."""
        return self._word_count


class WordPieceTrainer(_MergingTrainer):
    """Trains a WordPiece model as `tokenizers.trainers.WordPieceTrainer` does, but repeatably.

    It learns the pieces of `BpeTrainer`, whose options mean the same here.
    """

    _model_type = WORD_PIECE
    _options = (
        "min_frequency",
        "vocab_size",
        "show_progress",
        "special_tokens",
        "limit_alphabet",
        "initial_alphabet",
        "continuing_subword_prefix",
        "end_of_word_suffix",
    )

    def __init__(
        self,
        *,
        vocab_size: int = _VOCAB_SIZE,
        min_frequency: int = 0,
        show_progress: bool = True,
        special_tokens: Iterable[str | AddedToken] = (),
        limit_alphabet: int | None = None,
        initial_alphabet: Iterable[str] = (),
        continuing_subword_prefix: str | None = WORD_PIECE_PREFIX,
        end_of_word_suffix: str | None = None,
        num_threads: int | None = None,
    ) -> None:
        self.vocab_size = vocab_size
        self.min_frequency = min_frequency
        self.show_progress = show_progress
        self.special_tokens = special_tokens
        self.limit_alphabet = limit_alphabet
        self.initial_alphabet = initial_alphabet
        self.continuing_subword_prefix = continuing_subword_prefix
        self.end_of_word_suffix = end_of_word_suffix
        self.num_threads = num_threads
        self.check()


class WordLevelTrainer(_StockTrainer):
    """Trains a WordLevel model, with the ids of `tokenizers.trainers.WordLevelTrainer`.

    Args:
        vocab_size: The size of the vocabulary, with the special tokens.
        min_frequency: A word that occurs less often gets no id.
        special_tokens: They get the first ids. The most frequent words follow.
        num_threads: For counting. By default, all cores. The result does not depend on it.
    """

    _model_type = WORD_LEVEL
    _options = ("min_frequency", "vocab_size", "show_progress", "special_tokens")

    def __init__(
        self,
        *,
        vocab_size: int = _VOCAB_SIZE,
        min_frequency: int = 0,
        show_progress: bool = True,
        special_tokens: Iterable[str | AddedToken] = (),
        num_threads: int | None = None,
    ) -> None:
        self.vocab_size = vocab_size
        self.min_frequency = min_frequency
        self.show_progress = show_progress
        self.special_tokens = special_tokens
        self.num_threads = num_threads
        self.check()

    def _learn(self, words: "Tally", model: ModelJson) -> ModelJson:
        from .learning.stock.words import word_level_vocab

        vocab = word_level_vocab(words, self._special_names, self.vocab_size, self.min_frequency)
        return model | {"vocab": vocab}
