"""The patterns that are built into llama.cpp. A GGUF file can only name one of them."""

from typing import NamedTuple

from ...hf.patterns import LOWER, PATTERNS, UPPER
from ...hf.phrases import BYTE_LEVEL_PATTERN
from ..byte_level import DIGIT


class BuiltIn(NamedTuple):
    """What a name stands for."""

    patterns: tuple[str, ...]  # Each cuts the words of the one before.
    takes_whole_words: bool = False  # As `ignore_merges` in a tokenizer.json.
    adds_bos: bool = False  # Unless the file says otherwise.
    approximates: str | None = None  # The pattern that it stands in for, if it is not that one.
    recurses: bool = False  # Whether a general engine runs it, which a long word overflows.


def _without_letter_cases(pattern: str) -> str:
    """llama.cpp tells upper from lower case only in ASCII, and takes no mark for a letter."""
    pattern = pattern.replace(UPPER, r"(?:(?=\p{L})[^a-z])")
    return pattern.replace(LOWER, r"(?:(?=\p{L})[^A-Z])")


_GPT2 = PATTERNS["gpt2"]
_O200K = PATTERNS["o200k"]
_TEKKEN = PATTERNS["tekken"]

# Each row has the names with one meaning. Export writes the first.
_ROWS = {
    "qwen35": BuiltIn((PATTERNS["qwen3.5"],)),
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan grok-2": BuiltIn((PATTERNS["qwen2"],)),
    "llama-bpe llama3 llama-v3 falcon3 pixtral lfm2": BuiltIn(
        (PATTERNS["llama3"],), takes_whole_words=True, adds_bos=True
    ),
    "dbrx smaug-bpe glm4 chatglm-bpe": BuiltIn((PATTERNS["llama3"],)),
    "exaone-moe": BuiltIn((BYTE_LEVEL_PATTERN,), recurses=True),
    "gpt-2 phi-2 mpt olmo jais roberta-bpe": BuiltIn((_GPT2,)),
    "smollm starcoder refact command-r exaone": BuiltIn((DIGIT, _GPT2)),
    "gpt-4o llama4 minimax-m2": BuiltIn(
        (_without_letter_cases(_O200K),), approximates=_O200K, recurses=True
    ),
    "tekken": BuiltIn(
        (_without_letter_cases(_TEKKEN),),
        takes_whole_words=True,
        adds_bos=True,
        approximates=_TEKKEN,
        recurses=True,
    ),
    "default": BuiltIn((r"[\p{P}$+<=>^~|]+", _GPT2, r"\p{N}+", "[0-9][0-9][0-9]")),
}
BUILT_IN = {name: meaning for names, meaning in _ROWS.items() for name in names.split()}


def names_for(patterns: tuple[str, ...] | None) -> list[str]:
    """The names that stand for these patterns or come close to them, the usual one first.

    >>> names_for((PATTERNS["tekken"],)), names_for((".",))
    (['tekken'], [])
    """
    return [
        name
        for name, meaning in BUILT_IN.items()
        if patterns in (meaning.patterns, (meaning.approximates,))
    ]
