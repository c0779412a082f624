"""The trainers that give the results of the stock ones. Each also takes `num_threads`."""

import json
from collections.abc import Iterable
from typing import ClassVar, Unpack

from tokenizers import AddedToken, Tokenizer

from ..corpus.options import CorpusKeywords, Counting
from ..hf.compat import token_object
from ..hf.models import WORD_PIECE_PREFIX
from ..read.sources import Files
from ..settings import BARS, JSON_LINES, SILENT, ModelKind, Settings
from .base import AlphabetTrainer, Trainer

_VOCAB_SIZE = 30_000
# How the state of a pickled trainer spells each `progress_format`.
_STORED_FORMATS = {BARS: "Indicatif", JSON_LINES: "JsonLines", SILENT: "Silent"}


class _StockTrainer(Trainer):
    """A trainer that gives the result of the stock trainer with the same name."""

    _options: ClassVar[tuple[str, ...]]  # The stock keywords, in the order of stock's pickles.
    _word_count = 0

    min_frequency: int

    def train(self, tokenizer: Tokenizer, files: Files, **keywords: Unpack[CorpusKeywords]) -> None:
        """Train in place on files. As in stock, CR, byte order marks and blank lines are text."""
        keywords.setdefault("verbatim", True)
        super().train(tokenizer, files, **keywords)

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


class _MergingTrainer(_StockTrainer, AlphabetTrainer):
    _model: ClassVar[ModelKind]

    limit_alphabet: int | None
    continuing_subword_prefix: str | None
    end_of_word_suffix: str | None
    max_token_length: int | None = None  # Only `BpeTrainer` takes these two.
    progress_format: str = BARS

    def _settings(self) -> Settings:
        return Settings(
            model=self._model,
            is_drop_in=True,
            vocab_size=self.vocab_size,
            min_frequency=self.min_frequency,
            special_tokens=self.special_tokens,
            initial_alphabet=self.initial_alphabet,
            limit_alphabet=self.limit_alphabet,
            continuing_subword_prefix=self.continuing_subword_prefix,
            end_of_word_suffix=self.end_of_word_suffix,
            max_token_length=self.max_token_length,
            progress_format=self.progress_format,
        )

    def _counting(self) -> Counting:
        shows_bars = self.show_progress and self.progress_format == BARS
        return Counting(num_threads=self.num_threads, show_progress=shows_bars)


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

    _model = ModelKind.STOCK_BPE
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
        self._check()

    def get_word_count(self) -> int:
        """The number of distinct words in the corpus that it last trained on."""
        return self._word_count


class WordPieceTrainer(_MergingTrainer):
    """Trains a WordPiece model as `tokenizers.trainers.WordPieceTrainer` does, but repeatably.

    It learns the pieces of `BpeTrainer`, whose options mean the same here.
    """

    _model = ModelKind.WORD_PIECE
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
        self._check()


class WordLevelTrainer(_StockTrainer):
    """Trains a WordLevel model, with the ids of `tokenizers.trainers.WordLevelTrainer`.

    Args:
        vocab_size: The size of the vocabulary, with the special tokens.
        min_frequency: A word that occurs less often gets no id.
        special_tokens: They get the first ids. The most frequent words follow.
        num_threads: For counting. By default, all cores. The result does not depend on it.
    """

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
        self._check()

    def _settings(self) -> Settings:
        return Settings(
            model=ModelKind.WORD_LEVEL,
            is_drop_in=True,
            vocab_size=self.vocab_size,
            min_frequency=self.min_frequency,
            special_tokens=self.special_tokens,
        )
