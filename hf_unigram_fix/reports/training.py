"""The results of `train` and `resize`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .text import aligned, printable

if TYPE_CHECKING:  # It loads Numba, which `--help` must not wait for.
    from ..corpus.mixing import Share


@dataclass(frozen=True)
class LanguageCost:
    name: str  # That of its sources.
    weights: list[float]  # Of its sources.
    tokens: int  # Of its translation.
    relative_tokens: float  # Those over the tokens of the cheapest language.
    is_stuck: bool  # Whether no weight could bring it level with the others.


@dataclass(frozen=True)
class Balance:
    """What the search for fair weights has found."""

    weights: list[float]  # Of all sources. With these, training without a search gives the same.
    languages: list[LanguageCost]
    rounds: int


@dataclass(frozen=True)
class Trained:
    """What `train` did."""

    vocab_size: int  # It is less than was asked for if the corpus is too small.
    shares: tuple["Share", ...] = ()  # One for each source, if the sources were weighted.
    balance: Balance | None = None


@dataclass(frozen=True)
class Resizing:
    """What `resize` did."""

    old_size: int
    new_size: int
    old_to_new: dict[int, int]  # The new id of each old token that stays, by its old id.
    # How many tokens the corpus takes, added tokens aside. With a sample of the words these are
    # estimates, and without a corpus they are 0.
    tokens_before: int = 0
    tokens_after: int = 0


def training_text(result: Trained, output: str) -> str:
    lines = [
        f"{printable(share.name)}: {share.before:.1%} of the text, "
        f"and {share.after:.1%} after weighting"
        for share in result.shares
    ]
    if result.balance is not None:
        lines += ["", *balance_lines(result.balance), ""]
    return "\n".join([*lines, f"Wrote {result.vocab_size:,} tokens to {output}."])


def balance_lines(balance: Balance) -> list[str]:
    rows = [["Language", "Weight", "Tokens", "Relative", ""]]
    for language in balance.languages:
        cells = [f"{language.tokens:,}", f"{language.relative_tokens:.2f}"]
        remark = "cannot come level" if language.is_stuck else ""
        rows.append([printable(language.name), _listed(language.weights), *cells, remark])
    return [
        *(line.rstrip() for line in aligned(rows)),
        f"To repeat this without the search, give --weights {_listed(balance.weights)} in place of "
        "the flags for mixing.",
    ]


def _listed(weights: list[float]) -> str:
    return ",".join(f"{weight:g}" for weight in weights)


def resizing_text(result: Resizing, output: str) -> str:
    from ..hf.folder import ID_MAP_FILE

    text = (
        f"Wrote {result.new_size:,} tokens to {output}. {len(result.old_to_new):,} of the "
        f"{result.old_size:,} old ones stay, and {ID_MAP_FILE} has their new ids."
    )
    if not result.tokens_before:
        return text
    change = result.tokens_after / result.tokens_before - 1
    return (
        f"{text}\nThe corpus took about {result.tokens_before:,} tokens before, and takes about "
        f"{result.tokens_after:,} after ({change:+.1%})."
    )
