"""Building regular expressions that Oniguruma, fancy-regex and Python's `re` all read alike.

The first two are the engines of `tokenizers`. These patterns are written to files, and the digest
of a pipeline covers them, so their exact text must not change.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

ANY = r"[\s\S]"  # Any character, even a line break.

_METACHARACTERS = "\\^$.|?*+()[]{}-&~#"
_SHORTEST_RANGE = 3  # A character class writes this many consecutive characters as "a-c".
_MAX_BRANCHES = 8  # An alternation with more branches than this is split into groups.
_MAX_TRIE_DEPTH = 16  # tokenizers 1.x refuses groups that are nested 64 deep.


def escape(text: str) -> str:
    r"""A pattern that matches `text`, inside a character class or outside one.

    >>> print(escape("a+\n"))
    a\+\x0A
    """
    return "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character in _METACHARACTERS:
        return "\\" + character
    is_control = character < " " or character == "\x7f"
    if is_control:
        return f"\\x{ord(character):02X}"
    return character


def class_body(characters: Iterable[str]) -> str:
    """What goes between the brackets of a class that matches `characters`.

    >>> class_body("xcab")
    'a-cx'
    """
    runs: list[list[int]] = []  # Of consecutive code points.
    for point in sorted({ord(character) for character in characters}):
        if runs and runs[-1][-1] == point - 1:
            runs[-1].append(point)
        else:
            runs.append([point])

    parts = []
    for run in runs:
        members = [_escape_character(chr(point)) for point in run]
        if len(members) < _SHORTEST_RANGE:
            parts += members
        else:
            parts.append(f"{members[0]}-{members[-1]}")
    return "".join(parts)


def one_of(characters: Iterable[str]) -> str:
    """A pattern that matches any one of `characters`."""
    members = set(characters)
    if len(members) == 1:
        return escape(members.pop())
    return f"[{class_body(members)}]"


def longest_of(strings: Iterable[str], between: str = "") -> str:
    """A pattern, shaped as a trie, that prefers the longest of `strings` (which may not be empty).

    `between` is a pattern that stands between any two characters.

    >>> longest_of(["ab", "abc", "ad"])
    'a(?:b(?:c)?|d)'
    """
    return _trie_pattern(sorted(set(strings)), between, depth=0)


class _Branch(NamedTuple):
    """A branch of an alternation: any one of `firsts`, and then `rest`."""

    firsts: list[str]  # Characters.
    rest: str  # A pattern.


def _trie_pattern(tails: list[str], between: str, depth: int) -> str:
    """The pattern for a node of the trie, `depth` characters below its root.

    `tails` are what is left of the strings that lead through the node, in sorted order. An empty
    tail means that a string ends at the node.
    """
    lead = between if depth > 0 else ""  # What stands before the next character.
    if len(tails) == 1:
        return _literal_pattern(tails[0], lead, between)
    if depth > _MAX_TRIE_DEPTH:
        longest_first = sorted(tails, key=len, reverse=True)
        literals = [_literal_pattern(tail, lead, between) for tail in longest_first]
        return f"(?:{'|'.join(literals)})"

    tails_by_first = defaultdict(list)
    for tail in tails:
        if tail:
            tails_by_first[tail[0]].append(tail[1:])

    # Characters that go on in the same way become one branch, which begins with a class.
    firsts_by_rest = defaultdict(list)
    for first, child_tails in tails_by_first.items():
        rest = _trie_pattern(child_tails, between, depth + 1)
        firsts_by_rest[rest].append(first)
    branches = [_Branch(firsts, rest) for rest, firsts in firsts_by_rest.items()]

    pattern = _alternation(branches)
    if len(branches) != 1:
        pattern = f"(?:{pattern})"
    if "" in tails:
        return f"(?:{lead}{pattern})?"
    return lead + pattern


def _literal_pattern(tail: str, lead: str, between: str) -> str:
    if not tail:
        return ""
    return lead + between.join(map(_escape_character, tail))


def _alternation(branches: list[_Branch]) -> str:
    """A pattern that matches any of `branches`.

    The engines try branches one by one. So a long alternation is split into groups, and each group
    stands behind a look-ahead for the range of its first characters.
    """
    if len(branches) <= _MAX_BRANCHES:
        return "|".join(one_of(branch.firsts) + branch.rest for branch in branches)

    group_size = math.ceil(len(branches) / _MAX_BRANCHES)
    group_patterns = []
    for start in range(0, len(branches), group_size):
        group = branches[start : start + group_size]
        lowest = min(min(branch.firsts) for branch in group)
        highest = max(max(branch.firsts) for branch in group)
        in_range = f"(?=[{escape(lowest)}-{escape(highest)}])"
        group_patterns.append(f"{in_range}(?:{_alternation(group)})")
    return "|".join(group_patterns)
