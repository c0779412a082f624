"""An untrained tokenizer for BPE over bytes, and the check of the pattern that cuts its words.

`tokenizers` keeps the text between two matches as a word. But tiktoken and other runtimes keep only
the matches. So a pattern must match every character, wherever it stands.
"""

import sys
import unicodedata
from collections.abc import Sequence
from itertools import product

from ..errors import InputError, suggestion
from .byte_level import BYTE_LEVEL_STEP
from .description import Description, added_token, new_description, sequence, split
from .models import bpe_model
from .patterns import PATTERNS, name_of
from .pipeline import Pipeline
from .spelling import ByteLetters
from .word_readers import word_reader

_CONTEXT_CHARACTERS = "aZ1'._ \t\r\né語\u0301"
_LONGEST_RUN = 9
_LONGEST_SHOWN = 10


def untrained_byte_level(regex: str, specials: Sequence[str] = ()) -> Description:
    """A tokenizer with one Split and these special tokens, and with no pieces yet."""
    ByteLetters().check_added_tokens(specials)
    model = bpe_model([], [], unk_token=None, byte_fallback=False) | {"fuse_unk": False}
    return new_description(
        model,
        added_tokens=[
            added_token(name, id=id_) for id_, name in enumerate(dict.fromkeys(specials))
        ],
        pre_tokenizer=sequence("pre_tokenizer", [split(regex, "Isolated"), BYTE_LEVEL_STEP]),
        decoder=BYTE_LEVEL_STEP,
    )


def check_pattern(regex: str) -> None:
    """Refuse a pattern that `tokenizers` rejects, or that would lose text."""
    if name_of(regex) is not None:
        return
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
