"""Regular expressions that Oniguruma, fancy-regex and Python's `re` all read alike."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

ANY = r"[\s\S]"


def escape(text: str) -> str:
    def one(character: str) -> str:
        if character in "\\^$.|?*+()[]{}-&~#":
            return "\\" + character
        return f"\\x{ord(character):02X}" if character < " " or character == "\x7f" else character

    return "".join(map(one, text))


def class_body(characters: Iterable[str]) -> str:
    """What goes between the brackets of a character class.

    >>> class_body("xcab")
    'a-cx'
    """
    points = sorted(set(map(ord, characters)))
    parts = []
    for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0]):
        members = [escape(chr(point)) for _, point in run]
        parts.append("".join(members) if len(members) < 3 else f"{members[0]}-{members[-1]}")
    return "".join(parts)


def one_of(characters: Iterable[str]) -> str:
    members = set(characters)
    return escape(members.pop()) if len(members) == 1 else f"[{class_body(members)}]"


_FEW = 8  # An alternation with more branches than this is split into groups.
_MAX_DEPTH = 16  # tokenizers 1.x refuses groups that are nested 64 deep.


def _either(branches: list[tuple[list[str], str]]) -> str:
    """An alternation of (first characters, rest). The engines try branches one by one, so many
    of them are put behind tests of the first character's range."""
    if len(branches) <= _FEW:
        return "|".join(one_of(first) + rest for first, rest in branches)
    size = -(-len(branches) // _FEW)
    groups = []
    for start in range(0, len(branches), size):
        group = branches[start : start + size]
        firsts = [character for first, _ in group for character in first]
        groups.append(f"(?=[{escape(min(firsts))}-{escape(max(firsts))}])(?:{_either(group)})")
    return "|".join(groups)


def longest_of(strings: Iterable[str], between: str = "") -> str:
    """A pattern, shaped as a trie, that prefers the longest of `strings` (which may not be empty).

    `between` is a pattern that stands between any two characters.

    >>> longest_of(["ab", "abc", "ad"])
    'a(?:b(?:c)?|d)'
    """

    def spelled(tail: str, joint: str) -> str:
        return joint + between.join(map(escape, tail)) if tail else ""

    def rest_of(tails: list[str], joint: str, depth: int) -> str:
        if len(tails) == 1:
            return spelled(tails[0], joint)
        if depth > _MAX_DEPTH:
            longest_first = sorted(tails, key=len, reverse=True)
            return f"(?:{'|'.join(spelled(tail, joint) for tail in longest_first)})"
        by_first, by_rest = defaultdict(list), defaultdict(list)
        for tail in filter(None, tails):
            by_first[tail[0]].append(tail[1:])
        for first, rests in by_first.items():
            by_rest[rest_of(rests, between, depth + 1)].append(first)
        branches = [(firsts, rest) for rest, firsts in by_rest.items()]
        body = _either(branches) if len(branches) == 1 else f"(?:{_either(branches)})"
        return f"(?:{joint}{body})?" if "" in tails else joint + body

    return rest_of(sorted(set(strings)), "", 0)
