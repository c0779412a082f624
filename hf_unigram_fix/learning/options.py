"""The training options that every kind of model has. docs/training.md explains each.

The command imports this module for `--help`, so it must load neither NumPy nor Numba.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real

from tokenizers import AddedToken

from ..corpus.options import Counting
from ..errors import InputError, check_count, check_text, check_type, options_from

AUTO = "auto"  # As the character coverage, it lets characters compete with longer pieces.


@dataclass(kw_only=True, eq=False)
class Training:
    """The options of one training run. A kind of model with more options has a subclass."""

    vocab_size: int = 8000
    show_progress: bool = True
    special_tokens: Iterable[str | AddedToken] = ()
    initial_alphabet: Iterable[str] = ()
    unk_token: str | None = None
    max_piece_length: int = 16
    byte_fallback: bool | None = None
    character_coverage: float | str = 1.0  # A share of the text, or AUTO.
    split_by_unicode_script: bool = False
    split_digits: bool = False
    num_threads: int | None = None

    def __post_init__(self) -> None:
        self.special_tokens = token_list("special_tokens", self.special_tokens)
        self.initial_alphabet = character_list(self.initial_alphabet)
        self.check()

    @property
    def imitates_stock(self) -> bool:
        """Whether the run must decide as the trainer of `tokenizers` does, where ours differs."""
        return False

    def counting_options(self, keywords: Mapping[str, object]) -> Counting:
        """The counting options among `keywords`. Threads and progress default to training's."""
        defaults = {"num_threads": self.num_threads, "show_progress": self.show_progress}
        return options_from(Counting, {**defaults, **keywords})

    def check(self) -> None:
        """Refuse an option of the wrong type, or out of range."""
        check_count("vocab_size", self.vocab_size)
        check_count("max_piece_length", self.max_piece_length)
        check_count("num_threads", self.num_threads, optional=True)
        check_type("split_by_unicode_script", self.split_by_unicode_script, bool, "True or False")
        check_type("split_digits", self.split_digits, bool, "True or False")
        check_type("byte_fallback", self.byte_fallback, bool | None, "True or False")
        check_type("unk_token", self.unk_token, str | None, "a string")
        check_text("unk_token", [self.unk_token])
        _check_coverage(self.character_coverage)


def _check_coverage(coverage: float | str) -> None:
    check_type("character_coverage", coverage, Real | str, f"a number or {AUTO!r}")
    if coverage == AUTO:
        return
    if isinstance(coverage, str) or not 0 < coverage <= 1:
        raise InputError(
            f"character_coverage must be {AUTO!r}, or above 0 and at most 1, not {coverage!r}."
        )


def token_list(option: str, tokens: Iterable[str | AddedToken]) -> list[str | AddedToken]:
    """The tokens as a list. A bare string is refused, as it would pass for its characters."""
    if isinstance(tokens, str):
        raise TypeError(f"{option} must be a list, like [{tokens!r}].")
    tokens = list(tokens)
    check_text(option, tokens)
    return tokens


def character_list(alphabet: Iterable[str]) -> list[str]:
    """The distinct characters of an `initial_alphabet`, in order.

    As in the stock trainer, a longer string stands for its first character.

    >>> character_list(["zebra", "a", ""])
    ['a', 'z']
    """
    strings = list(alphabet)
    if not all(isinstance(string, str) for string in strings):
        raise TypeError("initial_alphabet must hold strings.")
    check_text("initial_alphabet", strings)
    return sorted({string[0] for string in strings if string})
