"""Refusing a pattern of the user's own that `tokenizers` rejects, or that would lose text.

`tokenizers` keeps the text between two matches as a word. But tiktoken and other runtimes keep only
the matches. So a pattern must match every character, wherever it stands.
"""

import sys
import unicodedata
from itertools import product

from ..errors import InputError, suggestion
from ..hf.description import split
from ..hf.pipeline import Pipeline
from ..hf.word_readers import word_reader
from .patterns import PATTERNS

_CONTEXT_CHARACTERS = "aZ1'._ \t\r\né語\u0301"
_LONGEST_RUN = 9
_LONGEST_SHOWN = 10


def check_own_pattern(regex: str) -> None:
    names = ", ".join(PATTERNS)
    hint = suggestion(regex.lower(), PATTERNS)
    try:
        unmatched = _unmatched_text(regex)
    except InputError as error:
        reason = str(error).rstrip(".")
        raise InputError(
            f"The pattern is not valid ({reason}). Mend it, or use {names}."
        ) from error
    if unmatched is not None:
        raise InputError(
            f"The pattern {regex!r:.80} does not match {unmatched[:_LONGEST_SHOWN]!r}, so runtimes "
            f"such as tiktoken would lose that text. End it with |[\\s\\S], or use {names}.{hint}"
        )


def _unmatched_text(regex: str) -> str | None:
    """The shortest stretch of the trial texts that lies outside the matches, if any does."""
    leftovers = Pipeline({"pre_tokenizer": split(regex, "Removed"), "added_tokens": []})
    unmatched = word_reader(leftovers).count(_trial_texts())
    return min(unmatched, key=lambda text: (len(text), not text.isalnum(), text), default=None)


def _trial_texts() -> list[str]:
    """The first and last character of each run of one Unicode category, and some contexts."""
    texts = [chr(point) for point in range(0x100)]
    previous_category = ""
    for point in range(0x100, sys.maxunicode + 1):
        category = unicodedata.category(chr(point))
        if category != previous_category:
            texts += [chr(point - 1), chr(point)]
        previous_category = category
    texts = [text for text in texts if unicodedata.category(text) != "Cs"]

    texts += map("".join, product(_CONTEXT_CHARACTERS, repeat=3))
    for length in range(2, _LONGEST_RUN + 1):
        texts += [character * length for character in _CONTEXT_CHARACTERS]
    return texts
