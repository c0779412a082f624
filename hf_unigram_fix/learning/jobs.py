"""What a kind of model is told when it is to be trained or resized, and what it answers."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Generic, NamedTuple, TypeVar
from unicodedata import category

from ..bpe.training import Merge
from ..conventions import BYTE_PIECES
from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..hf.description import Description
from ..hf.models import ModelJson
from ..hf.spelling import Spelling
from .layout import Layout
from .options import Training
from .runs import Runs

Options = TypeVar("Options", bound=Training, covariant=True)

_MOST_LETTERS_PER_CHARACTER = 4


@dataclass(frozen=True, kw_only=True)
class TrainingJob(Generic[Options]):
    words: Tally  # With the reserved tokens cut out.
    layout: Layout  # The tokens that get an id without being learned.
    rules: PieceRules
    spelling: Spelling
    training: Options
    is_lossless: bool  # Whether any text must decode to itself, as with the preset `llm`.
    keeps_ascii: bool = False  # Whether printable ASCII gets pieces, even where it saves no tokens.
    runs: Runs | None = None  # With these, phrases are learned too.
    max_phrase_length: int = 0  # In characters.
    # Jobs that differ only in size may share this. It has BPE's merges, by the pieces that were
    # taken already. Those of a smaller size are the first of a larger one's.
    known_merges: dict[frozenset[str], list[Merge]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class ResizeJob(Generic[Options]):
    description: Description  # The old tokenizer.
    tokens: list[str]  # Its token for each id, with the added tokens.
    reserved: set[str]  # Special tokens, byte pieces and user symbols, which always stay.
    keep: str  # The characters that the user wants to keep, as they are typed.
    kept_encodings: list[list[str]]  # The old tokens of each text that must be encoded as before.
    words: Tally  # With the reserved tokens cut out.
    rules: PieceRules  # They hold for the new pieces.
    spelling: Spelling
    training: Options  # Its `vocab_size` is the new size.

    @property
    def model(self) -> ModelJson:
        model: ModelJson = self.description["model"]
        return model

    @property
    def needed_pieces(self) -> set[str]:
        """The pieces that stay even if the corpus lacks them.

        Without the alphabet and the space, text outside the corpus would not decode to itself.
        """
        characters = {*self.spelling.alphabet, self.spelling.to_piece(" "), *self.keep}
        return characters.union(*self.kept_encodings)

    @property
    def forbidden_pieces(self) -> set[str]:
        """The strings that must not become pieces, because they could recut a kept text."""
        longest = _MOST_LETTERS_PER_CHARACTER * self.training.max_piece_length
        forbidden: set[str] = set()
        for tokens in self.kept_encodings:
            letters = "".join(tokens)
            for start in range(len(letters)):
                stops = range(start + 2, min(start + longest, len(letters)) + 1)
                forbidden.update(letters[start:stop] for stop in stops)
        return forbidden

    @property
    def characters_kept_as_bytes(self) -> set[str]:
        """The characters that a kept text has as byte pieces, as Llama 2 has the line end.

        Letters and marks are not among them, because growing is there to teach those.
        """
        byte_of_piece = {piece: byte for byte, piece in enumerate(BYTE_PIECES)}
        tokens = chain.from_iterable(self.kept_encodings)
        data = bytes(byte_of_piece[token] for token in tokens if token in byte_of_piece)
        characters = set(data.decode(errors="ignore"))
        return {character for character in characters if category(character)[0] not in "LM"}


class Resized(NamedTuple):
    description: Description  # The new tokenizer.
    kept_ids: list[int]  # The old ids of the tokens that stay. They get the first new ids.
