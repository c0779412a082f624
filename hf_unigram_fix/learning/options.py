"""The options for training. docs/training.md explains each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

from tokenizers import AddedToken

from ..corpus.options import Counting, CountingKeywords
from ..errors import InputError, check_choice, check_count, check_text, options_from
from ..files import PathLike
from ..hf.location import HubKeywords
from ..read.options import ReadingKeywords

RECIPES = ("likelihood", "compression", "tokenizers")
AUTO = "auto"
NORMALIZATIONS = ("none", "identity", "nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf")
SPACES = ("runs", "single", "squeeze")
FOLDER_VOCAB_SIZE = 32_000  # The default of `train`. A trainer has the stock trainer's default.


class TrainingKeywords(TypedDict, total=False):
    show_progress: bool
    special_tokens: Iterable[str | AddedToken]
    initial_alphabet: Iterable[str]
    shrinking_factor: float
    unk_token: str | None
    max_piece_length: int
    n_sub_iterations: int
    seed_size: int | None
    recipe: str
    byte_fallback: bool | None
    character_coverage: float | str
    split_by_unicode_script: bool
    split_digits: bool
    num_threads: int | None


class CountKeywords(CountingKeywords, total=False):
    """All that the command `count` takes. None leaves a setting to the preset."""

    preset: str | None
    normalize: str | None
    prefix_space: bool | None
    spaces: str | None


class TrainKeywords(TrainingKeywords, CountKeywords, total=False):
    """All that `train` takes."""

    add_bos: bool | None
    add_eos: bool | None
    user_symbols: Iterable[str]
    reserved: int
    chat_template: PathLike | None
    weights: Sequence[float] | None
    temperature: float | None


class ResizeKeywords(CountingKeywords, HubKeywords, total=False):
    """All that `resize` takes. None leaves a rule as the tokenizer was trained with it."""

    split_by_unicode_script: bool | None
    split_digits: bool | None
    only_script: str | Sequence[str] | None
    keep: str


class VerifyKeywords(ReadingKeywords, HubKeywords):
    """All that `verify` takes."""


@dataclass(frozen=True)
class Preset:
    normalize: str
    prefix_space: bool
    spaces: str
    split_by_unicode_script: bool
    split_digits: bool
    character_coverage: float | str
    byte_fallback: bool
    text_unit: str

    def __post_init__(self) -> None:
        check_choice("normalize", self.normalize, NORMALIZATIONS)
        check_choice("spaces", self.spaces, SPACES)
        if not isinstance(self.prefix_space, bool):
            raise TypeError(f"prefix_space must be True or False, not {self.prefix_space!r}.")


PRESETS = {  # The first is the default.
    "llm": Preset("none", False, "runs", True, True, AUTO, True, "line"),
    "sentencepiece": Preset("nmt_nfkc", True, "squeeze", True, False, 0.9995, False, "sentence"),
    "plain": Preset("none", True, "single", False, False, 1.0, True, "line"),
}


@dataclass(kw_only=True, eq=False)
class Training:
    algorithm = "Unigram"  # The type of the model, as `tokenizers` spells it. It is no option.

    vocab_size: int = 8000
    show_progress: bool = True
    special_tokens: Iterable[str | AddedToken] = ()
    initial_alphabet: Iterable[str] = ()
    shrinking_factor: float = 0.75
    unk_token: str | None = None
    max_piece_length: int = 16
    n_sub_iterations: int = 2
    seed_size: int | None = None
    recipe: str | Callable[..., Any] = RECIPES[0]  # Or a subclass of `unigram.engine.Recipe`.
    byte_fallback: bool | None = None
    character_coverage: float | str = 1.0  # Or AUTO.
    split_by_unicode_script: bool = False
    split_digits: bool = False
    num_threads: int | None = None

    def __post_init__(self) -> None:
        self.special_tokens = listed("special_tokens", self.special_tokens)
        self.initial_alphabet = alphabet_of(self.initial_alphabet)
        self.check()

    def counting(self, keywords: Mapping[str, object]) -> Counting:
        """The counting options among `keywords`. Threads and progress default to training's."""
        shared = {"num_threads": self.num_threads, "show_progress": self.show_progress}
        return options_from(Counting, {**shared, **keywords})

    def check(self) -> None:
        for name in ("vocab_size", "max_piece_length", "n_sub_iterations"):
            check_count(name, getattr(self, name))
        for name in ("seed_size", "num_threads"):
            check_count(name, getattr(self, name), optional=True)
        for name, kinds, wanted in (
            ("shrinking_factor", Real, "a number"),
            ("character_coverage", Real | str, f"a number or {AUTO!r}"),
            ("split_by_unicode_script", bool, "True or False"),
            ("split_digits", bool, "True or False"),
            ("unk_token", str | None, "a string"),
            ("byte_fallback", bool | None, "True or False"),
        ):
            if not isinstance(getattr(self, name), kinds):
                raise TypeError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
        check_text("unk_token", [self.unk_token])
        if not 0 < (share := self.shrinking_factor) < 1:
            raise InputError(f"shrinking_factor must be above 0 and below 1, not {share}.")
        coverage = self.character_coverage
        if coverage != AUTO and (isinstance(coverage, str) or not 0 < coverage <= 1):
            raise InputError(
                f"character_coverage must be {AUTO!r}, or above 0 and at most 1, not {coverage!r}."
            )
        if not callable(self.recipe):
            check_choice("recipe", self.recipe or "", RECIPES)


class BpeTraining(Training):
    algorithm = "BPE"

    def check(self) -> None:
        super().check()
        for name in ("recipe", "shrinking_factor", "n_sub_iterations", "seed_size"):
            if getattr(self, name) != getattr(Training, name):
                raise InputError(
                    f"{name} is an option of Unigram, and means nothing to BPE. Drop it."
                )


MODELS = {"unigram": Training, "bpe": BpeTraining}  # The first is the default.


def listed(name: str, tokens: Iterable[str | AddedToken]) -> list[str | AddedToken]:
    """The tokens as a list. A bare string is refused, as it would pass for its characters."""
    if isinstance(tokens, str):
        raise TypeError(f"{name} must be a list, like [{tokens!r}].")
    check_text(name, tokens := list(tokens))
    return tokens


def alphabet_of(characters: Iterable[str]) -> list[str]:
    """As in the stock trainer, a longer string stands for its first character.

    >>> alphabet_of(["zebra", "a", ""])
    ['a', 'z']
    """
    characters = list(characters)
    if not all(isinstance(character, str) for character in characters):
        raise TypeError("initial_alphabet must hold strings.")
    check_text("initial_alphabet", characters)
    return sorted({character[0] for character in characters if character})
