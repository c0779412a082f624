"""A model's charsmap, as normalizers of `tokenizers`.

`Precompiled` has the charsmap's replacements, but applies them grapheme by grapheme, where
SentencePiece takes the longest match. Decomposed Vietnamese loses its tone marks that way. The
steps here make `Precompiled` see one character at a time, and then redo the replacements whose
keys have several characters. The *marks* that they use are noncharacters from `hf/marks.py`.

1. A soft mark goes beside each character that a replacement or NFC could touch.
2. The soft mark at the end of each longest match becomes a hard one.
3. `Precompiled` replaces the single characters.
4. The soft marks are removed, and NFC joins what stood in one match. That is enough because nearly
   all replacements of several characters are compositions. Each other one gets a Replace.
5. The hard marks, which kept NFC from joining across matches, are removed.

What step 3 leaves of a match is its *draft*: the replacements of its single characters, with soft
marks between them. Step 4 turns each draft into the value of the whole match.
"""

import base64
import re
import unicodedata
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import lru_cache

from ...hf.description import Step, replace
from ...hf.marks import (
    ESCAPE,
    HARD,
    QUOTED,
    SOFT,
    followers_in,
    harden_after_matches,
    harden_outside_matches,
)
from ...hf.regexes import ANY, class_body
from ...spm.charsmap import replacements_of
from ...spm.model import Normalization

# What NFC may move or join to the left, as the body of a character class: combining marks, the yet
# unassigned, and Hangul vowels and finals.
_MOVED_BY_NFC = "\\p{M}\\p{Cn}\u1160-\u11ff"
# Scripts with compositions that the NFC of tokenizers 0.23 (Unicode 9) does not know.
_NEWER_THAN_NFC = re.compile("[\U000105c0-\U000105ff\U00011380-\U000113ff\U00011900-\U0001ffff]")
_NFC_POINTS_END = 0x30000  # NFC changes no character from this code point on.
_MOST_REPLACE_STEPS = 100  # Each is a pass over the text.


class _Inexpressible(Exception):
    """No standard steps are exact for this charsmap. The message is the obstacle."""


def convert_charsmap(settings: Normalization) -> tuple[list[Step], str | None]:
    """The steps for the model's charsmap, and why the normalizer is not exact, or None if it is.

    If no steps are exact, `Precompiled` alone stands in for them.
    """
    user_defined = settings.user_defined
    charsmap_steps: list[Step] = []
    if settings.charsmap:
        try:
            # The copy keeps callers from changing the cached steps.
            charsmap_steps = deepcopy(_exact_steps(settings.charsmap, user_defined))
        except _Inexpressible as error:
            return [_precompiled_step(settings.charsmap)], str(error)
    if settings.remove_extra_whitespaces:
        # SentencePiece does not squeeze the spaces inside a user-defined piece.
        for piece in user_defined:
            if "  " in piece:
                return charsmap_steps, _changed_piece_obstacle(piece)
    return charsmap_steps, None


def _changed_piece_obstacle(piece: str) -> str:
    return f"a standard normalizer would change the user-defined piece {piece!r}"


def _precompiled_step(charsmap: bytes) -> Step:
    return {
        "type": "Precompiled",
        "precompiled_charsmap": base64.b64encode(charsmap).decode(),
    }


@lru_cache(maxsize=4)  # A conversion or an export asks several times.
def _exact_steps(charsmap: bytes, protected: tuple[str, ...]) -> list[Step]:
    """Steps 1 to 5 of the module's docstring. Raises _Inexpressible if they would not be exact.

    `protected` are the user-defined pieces, which SentencePiece does not normalize.
    """
    replacements = replacements_of(charsmap)
    long_keys = [key for key in replacements if len(key) > 1]
    if any(" " in key for key in replacements):
        raise _Inexpressible("its normalization rules change spaces")
    for piece in protected:
        if any(character in replacements for character in piece) or _compose(piece) != piece:
            raise _Inexpressible(_changed_piece_obstacle(piece))

    return [
        replace(ESCAPE, QUOTED),  # So that nothing in the text is taken for a mark.
        _soft_marking_step(replacements, long_keys, protected),
        _hardening_step(long_keys, protected),
        _precompiled_step(charsmap),
        *_joining_steps(replacements),
        replace(HARD, ""),
        replace(QUOTED, ESCAPE),
    ]


def _soft_marking_step(
    replacements: Mapping[str, str], long_keys: list[str], protected: Sequence[str]
) -> Step:
    """Step 1. A soft mark also goes after each character that can end a protected piece."""
    single_keys = {key for key in replacements if len(key) == 1}
    touched = class_body(single_keys | followers_in(long_keys)) + _MOVED_BY_NFC
    endings = class_body(piece[-1] for piece in protected)
    after_character = f"(?<=[{endings}{touched}])"
    before_character = f"(?<={ANY})(?=[{touched}])"
    return replace(f"{after_character}|{before_character}", SOFT, "Regex")


def _hardening_step(long_keys: list[str], protected: Sequence[str]) -> Step:
    """Step 2, where possible with a pattern that JavaScript reads too."""
    if long_keys and not protected:
        portable_step = harden_outside_matches(long_keys)
        if portable_step is not None:
            return portable_step
    return harden_after_matches(long_keys, protected)


def _joining_steps(replacements: Mapping[str, str]) -> list[Step]:
    """Step 4, which turns the draft of each match into its value."""
    value_by_draft = _values_by_draft(replacements)
    joins = {draft: value for draft, value in value_by_draft.items() if SOFT in draft}

    # A few joins get a Replace each. Of many, NFC does all that it can.
    uses_nfc = len(joins) > _MOST_REPLACE_STEPS
    if uses_nfc:
        joins = {draft: value for draft, value in joins.items() if not _nfc_joins(draft, value)}
    if len(joins) > _MOST_REPLACE_STEPS:
        raise _Inexpressible("its normalization rules for several characters are no compositions")
    longest_first = sorted(joins, key=lambda draft: (-len(draft), draft))
    ordered_joins = {draft: joins[draft] for draft in longest_first}

    expected = value_by_draft
    if uses_nfc:
        # A character that the charsmap leaves alone must come through NFC unchanged.
        expected |= {character: character for character in _changed_only_by_nfc(replacements)}
    _check_joins(ordered_joins, uses_nfc, expected)

    joining_steps = [replace(draft, value) for draft, value in ordered_joins.items()]
    joining_steps.append(replace(SOFT, ""))
    if uses_nfc:
        joining_steps.append({"type": "NFC"})
    return joining_steps


def _values_by_draft(replacements: Mapping[str, str]) -> dict[str, str]:
    """The value for the draft of each key. Keys that have one draft must have one value."""
    # This table does to a key what steps 1 to 3 do.
    table = {}
    for character in set("".join(replacements)):
        table[ord(character)] = replacements.get(character, character) + SOFT

    value_by_draft: dict[str, str] = {}
    for key, value in replacements.items():
        draft = key.translate(table).removesuffix(SOFT)
        first_value = value_by_draft.setdefault(draft, value)
        if value != first_value:
            raise _Inexpressible(f"the normalization rule for {key!r} has no standard form")
    return value_by_draft


def _compose(text: str) -> str:
    """What is left of `text` after the soft marks are removed and NFC has run."""
    return unicodedata.normalize("NFC", text.replace(SOFT, ""))


def _nfc_joins(draft: str, value: str) -> bool:
    """Whether NFC turns the draft into its value, in every version of `tokenizers`."""
    return _compose(draft) == value and not _NEWER_THAN_NFC.search(value)


def _changed_only_by_nfc(replacements: Mapping[str, str]) -> list[str]:
    """The characters that NFC changes, and that have no replacement."""
    return [
        character
        for character in map(chr, range(_NFC_POINTS_END))
        if not unicodedata.is_normalized("NFC", character) and character not in replacements
    ]


def _check_joins(joins: Mapping[str, str], uses_nfc: bool, expected: Mapping[str, str]) -> None:
    """Run step 4 on all keys of `expected` at once, and raise unless that gives their values."""
    text = "\0".join(expected)
    for draft, value in joins.items():
        text = text.replace(draft, value)
    if uses_nfc:
        text = _compose(text)
    if text != "\0".join(expected.values()):
        raise _Inexpressible("its normalization rules disagree with NFC")
