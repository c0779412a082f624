"""The Splits that let a piece be a *phrase*: several whole words, such as "▁of▁the".

Such a Split keeps each *run* of words together, where only single spaces stand between letters.
It has a twin that cuts the runs into their words too. Training counts words with that twin.
"""

import re
import unicodedata

from .description import SPACE_MARK, Description, Step, sequence, split, steps
from .splits import BEFORE_SPACES, WORDS, named_split

WORD = r"\p{L}[\p{L}\p{M}]*"


def _byte_level_pattern(letters: str) -> str:
    return (
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?{letters}|\p{{N}}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n/]?|\s*[\r\n]|\s+(?!\S)|\s+"
    )


# The pattern of LG's K-EXAONE, which is built into llama.cpp.
BYTE_LEVEL_PATTERN = _byte_level_pattern(r"(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+")
_MARKED_PATTERN = (
    rf"{SPACE_MARK}*(?:[\p{{L}}\p{{M}}]{SPACE_MARK}(?=\p{{L}})|[^{SPACE_MARK}])+|{SPACE_MARK}+"
)

# Each Split that keeps runs together, and its twin.
BYTE_LEVEL_SPLIT = split(BYTE_LEVEL_PATTERN, "Isolated")
MARKED_SPLIT = named_split(WORDS, _MARKED_PATTERN)
_TWINS = (
    (BYTE_LEVEL_SPLIT, split(_byte_level_pattern(WORD), "Isolated")),
    (MARKED_SPLIT, BEFORE_SPACES),
)
_AROUND_A_SPACE = re.compile(f"(?=([^{SPACE_MARK}]){SPACE_MARK}([^{SPACE_MARK}]))")


def allows_phrases(description: Description) -> bool:
    pre_tokenizers = steps(description, "pre_tokenizer")
    return any(step in pre_tokenizers for step, _ in _TWINS)


def cutting_runs(description: Description) -> Description:
    """The description with a pipeline that gives single words, where it gave runs of them."""
    if not allows_phrases(description):
        return description

    def twin_of(step: Step) -> Step:
        return next((twin for own, twin in _TWINS if step == own), step)

    twins = [twin_of(step) for step in steps(description, "pre_tokenizer")]
    return description | {"pre_tokenizer": sequence("pre_tokenizer", twins)}


def is_phrase(shown: str) -> bool:
    """Whether a piece, as reports show it, joins words. Any maker's phrases count.

    >>> [is_phrase(piece) for piece in ("▁of▁the", "▁है▁कि", "▁▁if", "▁a▁=")]
    [True, True, False, False]
    """
    if SPACE_MARK not in shown[1:]:
        return False
    return any(
        unicodedata.category(before)[0] in "LM" and after.isalpha()
        for before, after in _AROUND_A_SPACE.findall(shown)
    )
