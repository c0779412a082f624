r"""Translating a pattern between tiktoken's dialect and Oniguruma's, which a `tokenizer.json` has.

Some syntax is valid in both, and means something else in each. No test on texts could be sure to
show that, so each such form is translated or refused.

>>> print(from_tiktoken(r"\p{N}{1,3}+|\s++$"))
(?>\p{N}{1,3})|\s++\z
>>> print(to_tiktoken(r"(?:ab){1,3}+|[$]$"))
(?:(?:ab){1,3})+|[$](?m:$)
"""

import re
from collections.abc import Iterator, Mapping

from ...errors import InputError
from ...hf.patterns import PATTERNS

_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|.)"
_PART = re.compile(
    rf"""
    \(\?m:[$^]\)
    | (?P<count>\{{\d+(?:,\d*)?\}})(?P<mode>[+?]?)
    | (?P<repeat>[*+?][+?]?)
    | (?P<open>\((?:\?(?:<[=!]|P?<\w+>|[=!>]|[a-zA-Z-]*:))?(?!\?))
    | (?P<flags>\(\?[a-zA-Z-]+\))
    | (?P<set>\[\^?\]?)
    | {_ESCAPE} | .
    """,
    re.VERBOSE | re.DOTALL,
)
_IN_A_SET = re.compile(rf"\[:\^?\w+:\]|\[\^?\]?|--|~~|{_ESCAPE}|.", re.DOTALL)

# These differ in ways that we do not translate: flags other than i, POSIX classes, operations on
# sets, and escapes that only one dialect has.
_UNTRANSLATED = re.compile(
    r"\(\?-?i?-?[a-hj-zA-Z].*|\[:.*|--|~~|\\[hHZRNOKXyYG<>]|\\[pPU]", re.DOTALL
)
_LINE_END = "(?m:$)"
_LINE_START = "(?m:^)"

# By a part as it is written, and for a count by the sign after it: what the other dialect needs.
_FROM_TIKTOKEN = {
    "$": r"\z",
    "^": r"\A",
    _LINE_END: "$",
    _LINE_START: "^",
    "+": "(?>{})",
    "?": "{}",
}
_TO_TIKTOKEN = {"$": _LINE_END, "^": _LINE_START, "+": "(?:{})+", "?": "(?:{})?"}


def from_tiktoken(pattern: str) -> str:
    return _translate(pattern, _FROM_TIKTOKEN)


def to_tiktoken(pattern: str) -> str:
    return _translate(pattern, _TO_TIKTOKEN)


def _translate(pattern: str, forms: Mapping[str, str]) -> str:
    written = ""
    atom_start = 0  # Where the thing that a count would repeat begins in `written`.
    group_starts: list[int] = []
    for part, text in _parts(pattern, forms):
        is_exact_count = part["count"] is not None and "," not in part["count"]
        if part["mode"] == "+" or (part["mode"] == "?" and is_exact_count):
            counted = written[atom_start:] + part["count"]
            written = written[:atom_start] + forms[part["mode"]].replace("{}", counted)
        elif part["count"] or part["repeat"]:
            written += text
        elif text == ")":
            atom_start = group_starts.pop() if group_starts else 0
            written += text
        else:
            atom_start = len(written)
            if part["open"]:
                group_starts.append(atom_start)
            written += forms.get(text, text)
    return written


def _parts(pattern: str, forms: Mapping[str, str]) -> Iterator[tuple[re.Match[str], str]]:
    """Each part of a pattern, with its text. For a set, that is the whole set."""
    at = 0
    while part := _PART.match(pattern, at):
        if part[0] not in forms:
            _check(part[0], pattern)
        if part["flags"] and at > 0:  # Its reach past a later "|" differs.
            raise _untranslated(part[0], pattern)
        stop = _end_of_set(pattern, part.end()) if part["set"] else part.end()
        yield part, pattern[at:stop]
        at = stop


def _end_of_set(pattern: str, at: int) -> int:
    depth = 1
    while depth and (member := _IN_A_SET.match(pattern, at)):
        _check(member[0], pattern)
        depth += member[0].startswith("[") - (member[0] == "]")
        at = member.end()
    return at


def _check(part: str, pattern: str) -> None:
    if _UNTRANSLATED.fullmatch(part):
        raise _untranslated(part, pattern)


def _untranslated(part: str, pattern: str) -> InputError:
    return InputError(
        f"tiktoken and tokenizers read {part} differently, and the pattern {pattern!r:.80} has it. "
        f"Write the pattern without it, or use one of {', '.join(PATTERNS)}."
    )
