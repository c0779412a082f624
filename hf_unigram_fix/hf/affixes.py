"""Affixes: how the pieces of some models show their place in a word, as "##ing" does."""

from functools import cached_property
from typing import NamedTuple

from .description import SPACE_MARK, Description
from .models import WORD_LEVEL, ModelJson, model_ids
from .pipeline import Pipeline
from .word_readers import keeps_spaces, word_reader


class Affixes(NamedTuple):
    """Each is empty if the model has none.

    >>> affixes = Affixes(prefix="##", suffix="</w>")
    >>> affixes.added_to("g", begins_word=False, ends_word=True)
    '##g</w>'
    >>> affixes.join("##in", "##g</w>"), affixes.removed_from("##ing</w>")
    ('##ing</w>', 'ing')
    """

    prefix: str = ""  # It stands before each piece that does not begin its word.
    suffix: str = ""  # It stands after each piece that ends its word.

    @classmethod
    def of(cls, model: ModelJson) -> "Affixes":
        """The affixes of a model."""
        return cls(
            prefix=model.get("continuing_subword_prefix") or "",
            suffix=model.get("end_of_word_suffix") or "",
        )

    def added_to(self, letters: str, *, begins_word: bool, ends_word: bool) -> str:
        prefix = "" if begins_word else self.prefix
        suffix = self.suffix if ends_word else ""
        return prefix + letters + suffix

    def removed_from(self, piece: str) -> str:
        """A piece that is only an affix, such as "##", is that text at the start of a word."""
        piece = piece.removeprefix(self.prefix) or piece
        return piece.removesuffix(self.suffix) or piece

    def join(self, left: str, right: str) -> str:
        """The piece that a merge makes of two neighbours."""
        return left + right.removeprefix(self.prefix)


class PiecesAsText:
    """Shows the pieces of a tokenizer for people to read, in one way for all kinds of model.

    A space is "▁". If the pipeline drops the spaces, the edge of a word stands for one. So BERT's
    "play" and "##ing" are shown as "▁play" and "ing", as SentencePiece has them.
    """

    def __init__(self, description: Description) -> None:
        model = description["model"]
        pipeline = Pipeline.from_description(description)
        self._model = model
        self._pipeline = pipeline
        self._spelling = pipeline.spelling
        self._affixes = Affixes.of(model)
        self._knows_starts = bool(self._affixes.prefix) or model["type"] == WORD_LEVEL
        knows_edges = self._knows_starts or bool(self._affixes.suffix)
        self._edges_are_spaces = knows_edges and not keeps_spaces(pipeline)

    def shown(self, piece: str) -> str:
        letters = self._affixes.removed_from(piece)
        text = self._spelling.shown(letters)
        if not self._edges_are_spaces:
            return text
        if self._knows_starts:
            return SPACE_MARK + text if self._begins_word(piece) else text
        ends_word = piece == letters + self._affixes.suffix
        return text + SPACE_MARK if ends_word else text

    def bytes_of(self, piece: str) -> bytes:
        """What the piece stands for in running text, for matching it with another vocabulary's.

        Other vocabularies have the space before a word, so "the</w>" has it there too. A sign that
        is a word even without a space, as BERT's "," is, stands for itself alone.
        """
        letters = self._affixes.removed_from(piece)
        data = self._spelling.to_bytes(letters)
        if not self._edges_are_spaces or letters[:1] in self.letters_that_stand_alone:
            return data
        has_edge = self._begins_word(piece) if self._knows_starts else piece != letters
        return b" " + data if has_edge else data

    def _begins_word(self, piece: str) -> bool:
        prefix = self._affixes.prefix
        return not prefix or piece == prefix or not piece.startswith(prefix)

    @cached_property
    def letters_that_stand_alone(self) -> set[str]:
        """The letters that the pipeline cuts off from a word before them."""
        letters = {self._affixes.removed_from(piece)[:1] for piece in model_ids(self._model)}
        words = word_reader(self._pipeline).count([f"aa{letter}" for letter in letters])
        return letters.intersection(words)
