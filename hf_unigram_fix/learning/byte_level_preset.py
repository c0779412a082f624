"""The untrained tokenizer of the preset `byte-level`: BPE over bytes, behind one Split."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError, check_text, check_type
from ..hf.byte_level import BYTE_LEVEL_STEP
from ..hf.description import Description, added_token, new_description, sequence, split
from ..hf.models import bpe_model
from .pattern_check import check_own_pattern
from .patterns import name_of, regex_of
from .presets import BYTE_LEVEL, Preset

END_OF_TEXT = "<|endoftext|>"
NORMALIZER_OF = {"none": None, "identity": None, "nfc": {"type": "NFC"}, "nfkc": {"type": "NFKC"}}


def byte_level_pipeline(preset: Preset) -> Description:
    """The normalizer, pre-tokenizer and decoder."""
    assert preset.pattern is not None  # Only this preset has one.
    if preset.normalize not in NORMALIZER_OF:
        raise InputError(
            f"The preset {BYTE_LEVEL} has no normalizer {preset.normalize}. Use nfc, nfkc or none."
        )
    cut = split(regex_of(preset.pattern), "Isolated")
    return {
        "normalizer": NORMALIZER_OF[preset.normalize],
        "pre_tokenizer": sequence("pre_tokenizer", [cut, BYTE_LEVEL_STEP]),
        "decoder": BYTE_LEVEL_STEP,
    }


def untrained_byte_level(preset: Preset, specials: Sequence[str]) -> Description:
    """A tokenizer with the preset's pipeline and these special tokens, and no pieces yet."""
    _check_settings(preset)
    model = bpe_model([], [], unk_token=None, byte_fallback=False) | {"fuse_unk": False}
    added = [added_token(token, id=id_) for id_, token in enumerate(dict.fromkeys(specials))]
    return new_description(model, added_tokens=added, **byte_level_pipeline(preset))


def _check_settings(preset: Preset) -> None:
    if preset.prefix_space or preset.spaces != "runs":
        raise InputError(
            f"Under the preset {BYTE_LEVEL} the pattern decides about spaces. Drop --prefix-space "
            "and --spaces, or use another preset."
        )
    if preset.byte_fallback:
        raise InputError(f"The preset {BYTE_LEVEL} has all bytes already. Drop --byte-fallback.")
    check_type("pattern", preset.pattern, str, "a string")
    check_text("pattern", [preset.pattern])
    if preset.pattern is not None and name_of(preset.pattern) is None:
        check_own_pattern(preset.pattern)


def byte_level_record(preset: Preset) -> Mapping[str, Any]:
    """What the folder's config records of the pipeline. A pattern of the user's has no name."""
    name = name_of(preset.pattern or "")
    return {} if name is None else {"pattern": name}
