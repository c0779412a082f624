"""SentencePiece's whole normalizer, as normalizers of `tokenizers`.

`charsmap_steps.py` has the steps for the charsmap. This module puts the steps for the model's
whitespace flags around them. To *squeeze* is what `remove_extra_whitespaces` does: it strips the
spaces at both ends of a text, and makes one space of each run.
"""

from collections.abc import Sequence

from ...errors import InputError
from ...hf.description import Step, replace
from ...hf.marks import LEADING_SPACES, SQUEEZE_SPACES, trailing_spaces
from ...hf.regexes import ANY, class_body
from ...hf.splits import hide_start
from ...spm.charsmap import compile_charsmap, replacements_of
from ...spm.model import Normalization
from .charsmap_steps import convert_charsmap

_END_OF_NONEMPTY_TEXT = f"(?<={ANY})\\z"


def with_whitespace_steps(
    settings: Normalization, charsmap_steps: list[Step], prefix_once: bool = False
) -> list[Step]:
    """The whole normalizer: `charsmap_steps`, and around them the steps for the whitespace flags.

    With `prefix_once`, the dummy prefix is left to the pre-tokenizer, and a space after an added
    token stays.
    """
    space = settings.space
    squeezes = settings.remove_extra_whitespaces
    adds_suffix = settings.add_dummy_prefix and settings.whitespace_as_suffix
    adds_prefix = settings.add_dummy_prefix and not adds_suffix and not prefix_once
    normalizers = []

    # The dummy space goes in before the charsmap where a text that the charsmap deletes must still
    # get that space.
    if adds_suffix:
        if squeezes:
            normalizers.append(_strip_leading_blanks(settings))
        normalizers.append(replace(_END_OF_NONEMPTY_TEXT, " ", "Regex"))
    if adds_prefix and not squeezes:
        normalizers.append(_prepend(" " if charsmap_steps else space))

    normalizers += charsmap_steps

    if squeezes and not prefix_once:
        if adds_suffix:
            # A text of nothing but spaces has to keep one, which is its dummy suffix.
            normalizers.append(replace(r"\A +(?=[^ ])", "", "Regex"))
        else:
            normalizers.append(LEADING_SPACES)
    if squeezes:
        normalizers.append(SQUEEZE_SPACES)
    if prefix_once:
        normalizers.append(hide_start(space if squeezes else f" {space}"))
    if settings.escape_whitespaces:
        normalizers.append(replace(" ", space))
    if squeezes:
        normalizers.append(trailing_spaces(space, space if adds_suffix else ""))
    if adds_prefix and squeezes:
        normalizers.append(_prepend(space))
    return normalizers


def _prepend(text: str) -> Step:
    return {"type": "Prepend", "prepend": text}


def _strip_leading_blanks(settings: Normalization) -> Step:
    """A step that strips leading spaces, and the characters that the charsmap makes spaces of."""
    blanks = [" "]
    for key, value in replacements_of(settings.charsmap).items():
        if len(key) == 1 and value == " ":
            blanks.append(key)
    return replace(f"\\A[{class_body(blanks)}]+", "", "Regex")


def built_in_normalizer(
    name: str, prefix: bool, squeeze: bool, symbols: Sequence[str]
) -> list[Step]:
    """The whole normalizer for one of SentencePiece's own charsmaps, such as "nmt_nfkc".

    `prefix` adds the dummy prefix. `symbols` are user-defined pieces, which must stay as they are.
    """
    settings = Normalization(
        charsmap=compile_charsmap(name),
        add_dummy_prefix=prefix,
        remove_extra_whitespaces=squeeze,
        user_defined=tuple(dict.fromkeys(symbols)),
    )
    charsmap_steps, obstacle = convert_charsmap(settings)
    if obstacle:
        raise InputError(f"With the normalization {name}, {obstacle}. Drop or respell it.")
    return with_whitespace_steps(settings, charsmap_steps)
