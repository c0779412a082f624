"""The presets: named sets of defaults for a whole tokenizer. docs/presets.md explains each.

The command imports this module for `--help`, so it must load neither NumPy nor Numba.
"""

from dataclasses import dataclass

from ..errors import check_choice, check_type
from .options import AUTO

NORMALIZATIONS = ("none", "identity", "nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf")
SPACES = ("runs", "single", "squeeze")


@dataclass(frozen=True, kw_only=True)
class Preset:
    # These three decide the pipeline.
    normalize: str
    prefix_space: bool
    spaces: str
    # These are options of training and of reading.
    split_by_unicode_script: bool
    split_digits: bool
    character_coverage: float | str
    byte_fallback: bool
    text_unit: str

    def __post_init__(self) -> None:
        check_choice("normalize", self.normalize, NORMALIZATIONS)
        check_choice("spaces", self.spaces, SPACES)
        check_type("prefix_space", self.prefix_space, bool, "True or False")


DEFAULT_PRESET = "llm"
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
}
