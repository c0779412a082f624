"""What the two kinds of model are told when they are resized."""

from dataclasses import dataclass

from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..hf.description import Description
from .options import Training


@dataclass(frozen=True)
class ResizeJob:
    description: Description
    names: list[str]  # The token of each id, with the added ones.
    reserved: set[str]  # Special tokens, bytes and user-defined symbols, which always stay.
    needed: set[str]  # Characters that stay even if the corpus lacks them.
    keep: str  # Those of them that the user named, as they are typed.
    tally: Tally
    byte_level: bool
    rules: PieceRules
    training: Training
