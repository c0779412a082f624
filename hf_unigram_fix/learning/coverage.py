"""Which characters a new vocabulary must have, and how its other characters are chosen."""

from collections.abc import Collection
from typing import NamedTuple

from .jobs import TrainingJob
from .options import AUTO, Training


class Coverage(NamedTuple):
    asked: set[str]  # The characters of `initial_alphabet`.
    space_marks: set[str]  # They must be pieces, because their bytes would not decode to a space.
    share: float  # The most frequent characters may be pieces, up to this share of the text.
    characters_compete: bool  # Whether the other characters compete with longer pieces for ids.


def plan_coverage(job: TrainingJob[Training], seen: Collection[str]) -> Coverage:
    """`seen` has the characters of the corpus."""
    training = job.training
    reserved = set(job.layout.reserved)
    has_bytes = job.layout.byte_fallback

    space_marks = set()
    if has_bytes:
        space_marks = {mark for mark in job.rules.spaces if mark in seen}
        if job.is_lossless:  # Spaces must decode even if the corpus has none.
            space_marks.add(job.spelling.to_piece(" "))

    is_automatic = training.character_coverage == AUTO
    return Coverage(
        asked=set(training.initial_alphabet) - reserved,
        space_marks=space_marks - reserved,
        share=1.0 if is_automatic else float(training.character_coverage),
        characters_compete=is_automatic and has_bytes and not training.imitates_stock,
    )
