"""What a kind of model is told when it is to be trained or resized, and what it answers."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..hf.description import Description
from ..hf.models import ModelJson
from ..hf.spelling import Spelling
from .layout import Layout
from .options import Training

Options = TypeVar("Options", bound=Training, covariant=True)


@dataclass(frozen=True, kw_only=True)
class TrainingJob(Generic[Options]):
    words: Tally  # With the reserved tokens cut out.
    layout: Layout  # The tokens that get an id without being learned.
    rules: PieceRules
    spelling: Spelling
    training: Options
    is_lossless: bool  # Whether any text must decode to itself, as with the preset `llm`.


@dataclass(frozen=True, kw_only=True)
class ResizeJob(Generic[Options]):
    description: Description  # The old tokenizer.
    tokens: list[str]  # Its token for each id, with the added tokens.
    reserved: set[str]  # Special tokens, byte pieces and user symbols, which always stay.
    keep: str  # The characters that the user wants to keep, as they are typed.
    words: Tally  # With the reserved tokens cut out.
    rules: PieceRules  # They hold for the new pieces.
    spelling: Spelling
    training: Options  # Its `vocab_size` is the new size.

    @property
    def model(self) -> ModelJson:
        model: ModelJson = self.description["model"]
        return model

    @property
    def needed_characters(self) -> set[str]:
        """The pieces of one character that stay even if the corpus lacks them.

        Without the alphabet and the space, text outside the corpus would not decode to itself.
        """
        return {*self.spelling.alphabet, self.spelling.to_piece(" "), *self.keep}


class Resized(NamedTuple):
    description: Description  # The new tokenizer.
    kept_ids: list[int]  # The old ids of the tokens that stay. They get the first new ids.
