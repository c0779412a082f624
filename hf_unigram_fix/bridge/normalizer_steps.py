"""SentencePiece's normalizer, as normalizers of `tokenizers`.

`Precompiled` has the model's rules, but applies them grapheme by grapheme, where SentencePiece
takes the longest match. Decomposed Vietnamese loses its tone marks that way. The steps here make
`Precompiled` see one character at a time, and then redo the rules for several characters:

1. A soft mark goes beside each character that a rule or NFC could touch.
2. The soft mark at the end of each longest match becomes a hard one.
3. `Precompiled` replaces the single characters.
4. The soft marks are removed, and NFC joins what stood in one match. That is enough because nearly
   all rules for several characters are compositions. Each other one gets a Replace.
5. The hard marks, which kept NFC from joining across matches, are removed.
"""

import base64
import dataclasses
import re
import unicodedata
from collections.abc import Mapping, Sequence

from ..errors import InputError
from ..hf.description import Step, replace
from ..hf.marks import (
    ESCAPE,
    HARD,
    LEADING_SPACES,
    QUOTED,
    SOFT,
    followers_in,
    harden_after_matches,
    harden_outside_matches,
    trailing_marks,
)
from ..hf.patterns import ANY, class_body
from ..hf.splits import shield
from ..spm.charsmap import compile_charsmap, replacements_of
from ..spm.model import Kind, Model

# What NFC may move or join to the left: marks, Hangul vowels and finals, and the yet unassigned.
_RESTLESS = "\\p{M}\\p{Cn}\u1160-\u11ff"
# Scripts with compositions that the NFC of tokenizers 0.23 (Unicode 9) does not know.
_NEWER_THAN_NFC = re.compile("[\U000105c0-\U000105ff\U00011380-\U000113ff\U00011900-\U0001ffff]")
_MOST_REPLACES = 100  # Each is a pass over the text.

_APPEND = f"(?<={ANY})\\z"


class _Inexpressible(Exception):
    """The standard form of this model would not be exact. The message says why."""


def _would_change(piece: str) -> str:
    return f"a standard normalizer would change the user-defined piece {piece!r}"


def _composed(spelling: str) -> str:
    return unicodedata.normalize("NFC", spelling.replace(SOFT, ""))


def _joining_steps(rules: Mapping[str, str]) -> list[Step]:
    """Steps that turn each match, once its characters are replaced one by one, into its value."""
    singles = {ord(key): value + SOFT for key, value in rules.items() if len(key) == 1}
    others = {ord(character) for key in rules if len(key) > 1 for character in key} - singles.keys()
    table = singles | {point: chr(point) + SOFT for point in others}
    values: dict[str, str] = {}
    for key, value in rules.items():
        if values.setdefault(key.translate(table).removesuffix(SOFT), value) != value:
            raise _Inexpressible(f"the normalization rule for {key!r} has no standard form")

    joins = {spelling: value for spelling, value in values.items() if SOFT in spelling}
    compose = len(joins) > _MOST_REPLACES
    if compose:
        joins = {
            spelling: value
            for spelling, value in joins.items()
            if _composed(spelling) != value or _NEWER_THAN_NFC.search(value)
        }
    if len(joins) > _MOST_REPLACES:
        raise _Inexpressible("its normalization rules for several characters are no compositions")
    ordered = sorted(joins, key=lambda spelling: (-len(spelling), spelling))

    # Run the steps on all matches at once, and on all other characters that NFC would change.
    unmatched = (chr(point) for point in range(0x30000 * compose) if point not in singles)
    values |= {text: text for text in unmatched if not unicodedata.is_normalized("NFC", text)}
    result = "\0".join(values)
    for spelling in ordered:
        result = result.replace(spelling, joins[spelling])
    if (_composed(result) if compose else result) != "\0".join(values.values()):
        raise _Inexpressible("its normalization rules disagree with NFC")
    members = [*(replace(spelling, joins[spelling]) for spelling in ordered), replace(SOFT, "")]
    return [*members, {"type": "NFC"}] if compose else members


def _precompiled(model: Model) -> Step:
    return {
        "type": "Precompiled",
        "precompiled_charsmap": base64.b64encode(model.charsmap).decode(),
    }


def _rule_steps(model: Model) -> list[Step]:
    rules, protected = replacements_of(model.charsmap), list(model.of_kind(Kind.USER_DEFINED))
    long_keys = [key for key in rules if len(key) > 1]
    followers = followers_in(long_keys)
    touched = class_body({key for key in rules if len(key) == 1} | followers) + _RESTLESS
    if " " in rules or any(" " in key for key in long_keys):
        raise _Inexpressible("its normalization rules change spaces")
    for piece in protected:
        if any(character in rules for character in piece) or _composed(piece) != piece:
            raise _Inexpressible(_would_change(piece))

    endings = class_body(piece[-1] for piece in protected)
    portable = harden_outside_matches(long_keys) if long_keys and not protected else None
    return [
        replace(ESCAPE, QUOTED),
        replace(f"(?<=[{endings}{touched}])|(?<={ANY})(?=[{touched}])", SOFT, "Regex"),
        portable or harden_after_matches(long_keys, protected),
        _precompiled(model),
        *_joining_steps(rules),
        replace(HARD, ""),
        replace(QUOTED, ESCAPE),
    ]


def with_whitespace_steps(
    model: Model, rule_steps: list[Step], prefix_once: bool = False
) -> list[Step]:
    """The whole normalizer: `rule_steps`, and around them the steps for the whitespace flags.

    The dummy space goes in before the rules where a text that they delete must still get it. With
    `prefix_once` it is left to the pre-tokenizer, and a space after an added token stays.
    """
    space, squeeze = model.space, model.remove_extra_whitespaces
    suffix = model.add_dummy_prefix and model.whitespace_as_suffix
    prefix = model.add_dummy_prefix and not suffix and not prefix_once
    before, after = [], []
    if suffix and squeeze:
        blanks = [
            key
            for key, value in replacements_of(model.charsmap).items()
            if value == " " and len(key) == 1
        ]
        before.append(replace(f"\\A[{class_body([' ', *blanks])}]+", "", "Regex"))
    if suffix:
        before.append(replace(_APPEND, " ", "Regex"))
    if prefix and not squeeze:
        before.append({"type": "Prepend", "prepend": " " if rule_steps else space})
    if squeeze:
        leading = replace(r"\A +(?=[^ ])", "", "Regex") if suffix else LEADING_SPACES
        after += [] if prefix_once else [leading]
        after.append(replace(" {2,}", " ", "Regex"))
    if prefix_once:
        after.append(shield(space if squeeze else f" {space}"))
    if model.escape_whitespaces:
        after.append(replace(" ", space))
    if squeeze:
        after.append(trailing_marks(space, space if suffix else ""))
    if prefix and squeeze:
        after.append({"type": "Prepend", "prepend": space})
    return [*before, *rule_steps, *after]


def rule_steps_of(model: Model) -> tuple[list[Step], str | None]:
    """The steps for the model's rules, and why the normalizer is not exact, if it is not."""
    spaced = [piece for piece in model.of_kind(Kind.USER_DEFINED) if "  " in piece]
    obstacle = _would_change(spaced[0]) if spaced and model.remove_extra_whitespaces else None
    try:
        return _rule_steps(model) if model.charsmap else [], obstacle
    except _Inexpressible as error:
        return [_precompiled(model)], str(error)


def built_in_normalizer(
    name: str, prefix: bool, squeeze: bool, symbols: Sequence[str]
) -> list[Step]:
    """The whole normalizer for one of SentencePiece's own sets of rules."""
    kinds = [Kind.USER_DEFINED] * len(symbols)
    model = Model(
        "unigram", list(symbols), [0.0] * len(symbols), kinds, charsmap=compile_charsmap(name)
    )
    model = dataclasses.replace(model, add_dummy_prefix=prefix, remove_extra_whitespaces=squeeze)
    rule_steps, obstacle = rule_steps_of(model)
    if obstacle:
        raise InputError(f"With the normalization {name}, {obstacle}. Drop or respell it.")
    return with_whitespace_steps(model, rule_steps)
