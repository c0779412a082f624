"""The patterns by which byte-level tokenizers cut text into words, under their makers' names.

The command imports this module for `--help`, so it must load neither NumPy nor Numba.
"""

from .byte_level import GPT2_WORDS

_ENDINGS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"  # A space or a sign may begin a word.
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_WHITESPACE = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _any_of(*branches: str) -> str:
    return "|".join(branches)


_LLAMA_3 = _any_of(_ENDINGS, _LEAD + r"\p{L}+", r"\p{N}{1,3}", _SIGNS + r"[\r\n]*", _WHITESPACE)

DEFAULT_PATTERN = "qwen3.5"
PATTERNS = {
    "qwen3.5": _any_of(
        _ENDINGS,
        _LEAD + r"[\p{L}\p{M}]+",
        r"\p{N}",
        r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*",
        _WHITESPACE,
    ),
    "qwen2": _any_of(_ENDINGS, _LEAD + r"\p{L}+", r"\p{N}", _SIGNS + r"[\r\n]*", _WHITESPACE),
    "llama3": _LLAMA_3,
    "cl100k": _LLAMA_3,
    "o200k": _any_of(
        f"{_LEAD}{UPPER}*{LOWER}+{_ENDINGS}?",
        f"{_LEAD}{UPPER}+{LOWER}*{_ENDINGS}?",
        r"\p{N}{1,3}",
        _SIGNS + r"[\r\n/]*",
        _WHITESPACE,
    ),
    "tekken": _any_of(
        f"{_LEAD}{UPPER}*{LOWER}+",
        f"{_LEAD}{UPPER}+{LOWER}*",
        r"\p{N}",
        _SIGNS + r"[\r\n/]*",
        _WHITESPACE,
    ),
    "gpt2": GPT2_WORDS,
}


def regex_of(pattern: str) -> str:
    """`pattern` is a name, or a regular expression itself."""
    return PATTERNS.get(pattern, pattern)


def name_of(pattern: str) -> str | None:
    """The first name of a pattern that is given by any name, or spelled out. None if it has none.

    >>> name_of("cl100k"), name_of(GPT2_WORDS), name_of(".")
    ('llama3', 'gpt2', None)
    """
    for name, regex in PATTERNS.items():
        if regex == regex_of(pattern):
            return name
    return None
