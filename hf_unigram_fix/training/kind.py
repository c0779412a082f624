"""What the driver hands to a kind of model, what it gets back, and what all kinds must do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from ..bpe.training import Merge
from ..corpus.mixing import Share
from ..corpus.tally import Tally
from ..errors import InputError, warn
from ..hf.description import Description
from ..settings import AUTO
from .layout import Layout
from .phrases import Runs
from .plan import Plan


@dataclass(frozen=True, kw_only=True)
class CountedCorpus:
    """All that training sees of a corpus."""

    words: Tally
    runs: Runs | None = None  # With these, phrases are learned too.
    shares: Sequence[Share] = ()  # One for each source, if the sources were weighted.
    are_cut: bool = False  # Whether counting has cut the words where no piece may cross.
    # BPE's merges, by the pieces that were taken already. Those of a smaller size are the first of
    # a larger one's, so a sweep learns them only once.
    known_merges: dict[frozenset[str], list[Merge]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Learned:
    """The pieces that a kind has learned. `layout` has the other tokens."""

    layout: Layout
    pieces: Sequence[str]  # In the order of their ids.
    scores: Sequence[float] = ()  # One for each piece, if a `.model` can hold this kind.
    merges: Sequence[tuple[str, str]] = ()
    has_unused_merges: bool = False  # Whether some merges only fill the vocabulary.


class Kind(Protocol):
    """A module that trains one kind of model."""

    def learn(self, plan: Plan, counts: CountedCorpus) -> Learned:
        """Learn from the words, out of which the plan's reserved tokens have been cut."""

    def describe(self, plan: Plan, learned: Learned) -> Description:
        """A copy of the plan's base tokenizer, with a model of the learned pieces.

        That tokenizer may have a Split for typed tokens, which only Unigram needs.
        """


class TooSmall(InputError):
    """The reserved tokens and the characters alone do not fit into `vocab_size`."""


def check_room(vocab_size: int, reserved: int, characters: int) -> None:
    """Refuse a size with no room for this many reserved tokens and characters."""
    least = reserved + max(characters, 1)
    if vocab_size < least:
        raise TooSmall(
            f"vocab_size={vocab_size} is too small. The smallest size that fits is {least}: "
            f"{reserved} for special tokens and byte pieces, and the rest for characters. Raise "
            "vocab_size, or lower character_coverage."
        )


def warn_if_short(size: int, vocab_size: int) -> None:
    if size < vocab_size:
        warn(
            f"The vocabulary has {size} tokens, not vocab_size={vocab_size}: the corpus has too "
            "few distinct substrings that the options allow, such as the piece rules and the "
            "limits on a piece's length and frequency. Add text, or lower the size."
        )


class Coverage(NamedTuple):
    asked: set[str]  # The characters of `initial_alphabet`.
    space_marks: set[str]  # They must be pieces, because their bytes would not decode to a space.
    share: float  # The most frequent characters may be pieces, up to this share of the text.
    characters_compete: bool  # Whether the other characters compete with longer pieces for ids.


def plan_coverage(plan: Plan, seen: Collection[str]) -> Coverage:
    """Which characters must be pieces, and how the others are chosen. The corpus has `seen`."""
    settings = plan.settings
    reserved = set(plan.layout.reserved)
    has_bytes = plan.layout.byte_fallback

    space_marks = set()
    if has_bytes:
        space_marks = {mark for mark in plan.rules.spaces if mark in seen}
        if plan.guards_typed_tokens:  # Spaces must decode even if the corpus has none.
            space_marks.add(plan.spelling.to_piece(" "))

    is_automatic = settings.character_coverage == AUTO
    return Coverage(
        asked=set(settings.initial_alphabet) - reserved,
        space_marks=space_marks - reserved,
        share=1.0 if is_automatic else float(settings.character_coverage),
        characters_compete=is_automatic and has_bytes and not settings.has_stock_recipe,
    )
