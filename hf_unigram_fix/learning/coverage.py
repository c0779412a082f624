"""Which characters a vocabulary must have, and how the others are chosen."""

from collections.abc import Collection
from typing import NamedTuple

from ..corpus.piece_rules import PieceRules
from ..hf.description import SPACE_MARK
from .layout import Layout
from .options import AUTO, Training


class Coverage(NamedTuple):
    asked: set[str]  # By `initial_alphabet`.
    marks: set[str]  # The marks for a space, which as bytes would not decode to one.
    share: float  # Of the text, whose characters may be pieces.
    compete: bool  # Whether the other characters compete with longer pieces.


def coverage_of(
    seen: Collection[str], layout: Layout, rules: PieceRules, training: Training, lossless: bool
) -> Coverage:
    """A `lossless` tokenizer gets the mark for a space even if it is not `seen` in the corpus."""
    marks = {*set(rules.spaces).intersection(seen), *SPACE_MARK * lossless}
    share, reserved = training.character_coverage, set(layout.reserved)
    return Coverage(
        asked=set(training.initial_alphabet) - reserved,
        marks=marks - reserved if layout.byte_fallback else set(),
        share=1.0 if isinstance(share, str) else share,
        compete=share == AUTO and layout.byte_fallback and training.recipe != "tokenizers",
    )
