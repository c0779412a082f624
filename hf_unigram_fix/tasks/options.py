"""The options for training. docs/training.md explains each."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypedDict

from tokenizers import AddedToken

from ..corpus.options import Counting, CountingKeywords
from ..errors import InputError, check_count, check_text, options_from
from ..hf.location import HubKeywords
from ..read.options import ReadingKeywords

RECIPES = ("likelihood", "compression", "tokenizers")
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
    character_coverage: float
    num_threads: int | None


class TrainKeywords(TrainingKeywords, CountingKeywords):
    """All that `train` takes."""


class ResizeKeywords(CountingKeywords, HubKeywords):
    """All that `resize` takes."""


class VerifyKeywords(ReadingKeywords, HubKeywords):
    """All that `verify` takes."""


@dataclass(kw_only=True, eq=False)
class Training:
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
    character_coverage: float = 1.0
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
            ("character_coverage", Real, "a number"),
            ("unk_token", str | None, "a string"),
            ("byte_fallback", bool | None, "True or False"),
        ):
            if not isinstance(getattr(self, name), kinds):
                raise TypeError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")
        check_text("unk_token", [self.unk_token])
        if not 0 < (share := self.shrinking_factor) < 1:
            raise InputError(f"shrinking_factor must be above 0 and below 1, not {share}.")
        if not 0 < (share := self.character_coverage) <= 1:
            raise InputError(f"character_coverage must be above 0 and at most 1, not {share}.")
        if not callable(self.recipe) and self.recipe not in RECIPES:
            raise InputError(f"recipe must be one of {', '.join(RECIPES)}, not {self.recipe!r}.")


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
