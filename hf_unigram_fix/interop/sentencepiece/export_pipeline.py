"""Reading a pipeline back into the settings of a SentencePiece model, for `export.py`.

Only the steps that `train` and `convert` write are understood. Any other step is refused by name.
"""

import base64
import json
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ...errors import InputError
from ...hf.description import SPACE_MARK, Description, Step, metaspace, steps
from ...hf.description import replace as replace_step
from ...hf.lossless import is_typed_token_guard
from ...hf.marks import HARD
from ...hf.splits import (
    GREEDY,
    HIDDEN,
    PREFIX_AT_START,
    USER_DEFINED,
    WORDS,
    pieces_matching,
    purpose_of,
)
from ...spm.model import Model
from .charsmap_steps import convert_charsmap
from .normalizer_steps import with_whitespace_steps

_CONVERTED_STEP_TYPES = ("Prepend", "Replace", "Precompiled", "NFC")  # Those of our normalizers.
EXPORT_ADVICE = (
    " Export takes the presets of `hf-unigram-fix train`, and standard files from `convert`."
)
_SHOWN_CHARACTERS = 90  # How much of a step's settings a refusal shows.


class PreTokenizerSettings(NamedTuple):
    """What a pre-tokenizer says about the SentencePiece model."""

    prefix_once: bool  # The pre-tokenizer adds the dummy prefix, and only at the start of a text.
    user_defined: set[str]  # The pieces that a Split isolates as user-defined.
    greedy: set[str]  # The pieces that a Split isolates as those of the top score.
    implied_normalizers: list[Step]  # What a Metaspace step does in place of the normalizer.


def refusal(part: str, step: Step, why: str = "") -> InputError:
    """The error for a step that SentencePiece cannot express. `why` continues its sentence."""
    settings = {key: value for key, value in step.items() if key != "type"}
    shown = step["type"]
    if settings:
        text = json.dumps(settings, ensure_ascii=False)
        if len(text) > _SHOWN_CHARACTERS:
            text = text[:_SHOWN_CHARACTERS] + "..."
        shown = f"{shown} {text}"
    return InputError(f"SentencePiece cannot express the {part} {shown}{why}.{EXPORT_ADVICE}")


def read_pre_tokenizer(description: Description, pieces: list[str]) -> PreTokenizerSettings:
    """Read the pre-tokenizer of a description whose vocabulary is `pieces`."""
    pre_tokenizers = steps(description, "pre_tokenizer")
    prefix_once = pre_tokenizers[: len(PREFIX_AT_START)] == PREFIX_AT_START
    if prefix_once:
        pre_tokenizers = pre_tokenizers[len(PREFIX_AT_START) :]

    takes_whole_words = description["model"].get("ignore_merges")
    user_defined: set[str] = set()
    greedy: set[str] = set()
    implied_normalizers = []
    for step in pre_tokenizers:
        purpose, pattern = purpose_of(step)
        isolates_pieces = takes_whole_words and step.get("behavior") == "Isolated"
        if step["type"] == "Metaspace":
            _check_metaspace(step, pieces)
            implied_normalizers = [replace_step(" ", SPACE_MARK)]
        elif is_typed_token_guard(step) or purpose in (HIDDEN, WORDS):
            pass  # SentencePiece never gives a piece that this step cuts.
        elif isolates_pieces and purpose == USER_DEFINED:
            user_defined = set(pieces_matching(pattern, pieces))
        elif isolates_pieces and purpose == GREEDY:
            greedy = set(pieces_matching(pattern, pieces)) - user_defined
        else:
            raise refusal("pre-tokenizer", step)
    return PreTokenizerSettings(prefix_once, user_defined, greedy, implied_normalizers)


def _check_metaspace(step: Step, pieces: list[str]) -> None:
    """Refuse a Metaspace step unless all that it does to the tokens is to mark the spaces."""
    if step == metaspace("never", cut=False):
        return
    if step != metaspace("never"):
        raise refusal("pre-tokenizer", step, ", which adds no mark before a leading space")
    for piece in pieces:
        if SPACE_MARK in piece[1:]:
            raise refusal("pre-tokenizer", step, f", which cuts the piece {piece!r}")


def with_normalizer(model: Model, normalizers: list[Step], prefix_once: bool) -> Model:
    """The model with the charsmap and whitespace flags for which `convert` writes `normalizers`.

    The flags are found by trying all 16 combinations.
    """
    model = replace(model, charsmap=find_charsmap(normalizers))
    charsmap_steps, _ = convert_charsmap(model.normalization)
    actual = _without_hardening(normalizers)
    most_matched = 0
    for add_dummy, squeeze, escape, as_suffix in product((False, True), repeat=4):
        candidate = replace(
            model,
            add_dummy_prefix=add_dummy,
            remove_extra_whitespaces=squeeze,
            escape_whitespaces=escape,
            whitespace_as_suffix=as_suffix,
        )
        written = with_whitespace_steps(candidate.normalization, charsmap_steps, prefix_once)
        expected = _without_hardening(written)
        # A pre-tokenizer that adds the prefix needs a model that has one.
        if expected == actual and (add_dummy or not prefix_once):
            return candidate
        most_matched = max(most_matched, _common_prefix_length(expected, actual))
    raise refusal("normalizer", _step_to_blame(actual, most_matched))


def find_charsmap(normalizers: list[Step]) -> bytes:
    """The charsmap of the first Precompiled step, or an empty one."""
    for step in normalizers:
        if step["type"] == "Precompiled":
            return base64.b64decode(step["precompiled_charsmap"] or "")
    return b""


def _without_hardening(normalizers: list[Step]) -> list[Step]:
    """The steps to compare, which are all but the one that hardens the marks of `hf/marks.py`.

    That step can be written in two ways. The test of the exported model on probes covers both.
    """
    return [step for step in normalizers if step.get("content") != HARD]


def _common_prefix_length(expected: list[Step], actual: list[Step]) -> int:
    length = 0
    for expected_step, actual_step in zip(expected, actual, strict=False):
        if expected_step != actual_step:
            break
        length += 1
    return length


def _step_to_blame(normalizers: list[Step], matched: int) -> Step:
    """The step that a refusal names. The first `matched` steps fit some combination of flags."""
    for step in normalizers:
        if step["type"] not in _CONVERTED_STEP_TYPES:
            return step
    if matched < len(normalizers):
        return normalizers[matched]
    if normalizers:
        return normalizers[-1]  # Every step fits, but a further one is missing.
    return PREFIX_AT_START[0]  # With no normalizer, only the prefix can be at fault.
