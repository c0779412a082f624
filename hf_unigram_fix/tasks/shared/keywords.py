"""The keywords that the public functions take, for type checkers and for `check_keywords`.

The command imports this module for `--help`, so it must load neither NumPy nor Numba.
"""

from collections.abc import Iterable, Sequence
from typing import TypedDict

from tokenizers import AddedToken

from ...corpus.options import CountingKeywords
from ...files import PathLike
from ...hf.location import HubKeywords
from ...read.options import ReadingKeywords

FOLDER_VOCAB_SIZE = 32_000  # The default of `train`. A trainer has the stock trainer's default.


class TrainingKeywords(TypedDict, total=False):
    """The training options of all kinds of model, apart from `vocab_size`."""

    show_progress: bool
    special_tokens: Iterable[str | AddedToken]
    initial_alphabet: Iterable[str]
    unk_token: str | None
    max_piece_length: int
    byte_fallback: bool | None
    character_coverage: float | str
    split_by_unicode_script: bool
    split_digits: bool
    num_threads: int | None
    # Only Unigram has these.
    recipe: str
    shrinking_factor: float
    n_sub_iterations: int
    seed_size: int | None


class RetrainKeywords(TrainingKeywords, total=False):
    """What `train_new_from_iterator` hands to its trainer. The affixes stay as they are."""

    min_frequency: int
    limit_alphabet: int | None
    max_token_length: int | None
    progress_format: str
    sample_mb: float | None


class CountKeywords(CountingKeywords, total=False):
    """All that the command `count` takes. None leaves a setting to the preset."""

    preset: str | None
    normalize: str | None
    prefix_space: bool | None
    spaces: str | None
    pattern: str | None


class TrainKeywords(TrainingKeywords, CountKeywords, total=False):
    """All that `train` takes."""

    phrases: bool | None
    bos_token: str | None
    eos_token: str | None
    pad_token: str | None
    add_bos: bool | None
    add_eos: bool | None
    user_symbols: Iterable[str]
    reserved: int
    chat_template: PathLike | None
    weights: Sequence[float] | None
    temperature: float | None


class ResizeKeywords(CountingKeywords, HubKeywords, total=False):
    """All that `resize` takes. None leaves a piece rule as the tokenizer was trained with it."""

    split_by_unicode_script: bool | None
    split_digits: bool | None
    only_script: str | Sequence[str] | None
    keep: str
    keep_tokens: Iterable[str]


class VerifyKeywords(ReadingKeywords, HubKeywords):
    """All that `verify` takes."""
