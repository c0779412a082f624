"""The results of `train` and `resize`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .text import printable

if TYPE_CHECKING:  # It loads Numba, which `--help` must not wait for.
    from ..corpus.mixing import Share


@dataclass(frozen=True)
class Trained:
    """What `train` did."""

    vocab_size: int  # It is less than was asked for if the corpus is too small.
    shares: tuple["Share", ...] = ()  # One for each source, if the sources were weighted.


@dataclass(frozen=True)
class Resizing:
    """What `resize` did."""

    old_size: int
    new_size: int
    old_to_new: dict[int, int]  # The new id of each old token that stays, by its old id.
    # How many tokens the corpus takes, added tokens aside. For a large corpus these are estimates.
    tokens_before: int = field(default=0, compare=False)
    tokens_after: int = field(default=0, compare=False)


def training_text(result: Trained, output: str) -> str:
    lines = [
        f"{printable(share.name)}: {share.before:.1%} of the text, "
        f"and {share.after:.1%} after weighting"
        for share in result.shares
    ]
    return "\n".join([*lines, f"Wrote {result.vocab_size:,} tokens to {output}."])


def resizing_text(result: Resizing, output: str) -> str:
    from ..hf.folder import ID_MAP_FILE

    change = result.tokens_after / max(result.tokens_before, 1) - 1
    return (
        f"Wrote {result.new_size:,} tokens to {output}. {len(result.old_to_new):,} of the "
        f"{result.old_size:,} old ones stay, and {ID_MAP_FILE} has their new ids.\n"
        f"The corpus took about {result.tokens_before:,} tokens before, and takes about "
        f"{result.tokens_after:,} after ({change:+.1%})."
    )
