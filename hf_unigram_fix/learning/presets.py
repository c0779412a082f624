"""The presets: named sets of defaults for a whole tokenizer. docs/presets.md explains each.

The command imports this module for `--help`, so it must load neither NumPy nor Numba.
"""

from dataclasses import dataclass

from ..errors import check_choice, check_type
from .options import AUTO, Training
from .patterns import DEFAULT_PATTERN

NORMALIZATIONS = ("none", "identity", "nfc", "nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf")
SPACES = ("runs", "single", "squeeze")


@dataclass(frozen=True, kw_only=True)
class Preset:
    # These four decide the pipeline.
    normalize: str
    prefix_space: bool
    spaces: str
    pattern: str | None = None  # With one, the pipeline is a Split and a ByteLevel step.
    # These are options of training and of reading.
    split_by_unicode_script: bool
    split_digits: bool
    character_coverage: float | str
    byte_fallback: bool
    text_unit: str
    max_piece_length: int = Training.max_piece_length
    whole_characters: bool = False  # `PieceRules` explains these two.
    split_clauses: bool = False

    def __post_init__(self) -> None:
        check_choice("normalize", self.normalize, NORMALIZATIONS)
        check_choice("spaces", self.spaces, SPACES)
        check_type("prefix_space", self.prefix_space, bool, "True or False")


DEFAULT_PRESET = "llm"
BYTE_LEVEL = "byte-level"
PRESETS = {
    "llm": Preset(
        normalize="none",
        prefix_space=False,
        spaces="runs",
        split_by_unicode_script=True,
        split_digits=True,
        character_coverage=AUTO,
        byte_fallback=True,
        text_unit="line",
    ),
    "sentencepiece": Preset(
        normalize="nmt_nfkc",
        prefix_space=True,
        spaces="squeeze",
        split_by_unicode_script=True,
        split_digits=False,
        character_coverage=0.9995,
        byte_fallback=False,
        text_unit="sentence",
    ),
    "plain": Preset(
        normalize="none",
        prefix_space=True,
        spaces="single",
        split_by_unicode_script=False,
        split_digits=False,
        character_coverage=1.0,
        byte_fallback=True,
        text_unit="line",
    ),
    BYTE_LEVEL: Preset(
        normalize="none",
        prefix_space=False,
        spaces="runs",
        pattern=DEFAULT_PATTERN,
        split_by_unicode_script=False,
        split_digits=False,
        character_coverage=1.0,
        byte_fallback=False,
        text_unit="line",
        max_piece_length=64,
        whole_characters=True,
        split_clauses=True,
    ),
}
