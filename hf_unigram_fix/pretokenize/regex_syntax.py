r"""Parses the regular expressions that the shortcut can run.

It takes character sets, groups, alternatives, greedy repeats, and lookaheads of one character.
Any other syntax raises `NoShortcut`.

A *character set* is a part of a pattern that matches exactly one character, such as `a`, `.`,
`[^a-z]` or `\p{L}`. It is kept as text, because only `tokenizers` decides what it holds.
"""

import re
from dataclasses import dataclass

from ..errors import NoShortcut

_MOST_GROUPS = 64  # Groups are parsed by recursion, so their depth needs a limit.

_ESCAPE = (
    r"\\(?:"
    r"[pP]\{\w+\}"  # A Unicode property.
    r"|x\{[0-9a-fA-F]+\}|x[0-7][0-9a-fA-F]|u[0-9a-fA-F]{4}"  # A code point.
    r"|[sSdDwWrntfv]"  # A named set, or a control character.
    r"|[ -/:-@\[-`{-~]"  # A space or ASCII punctuation, taken literally.
    r")"
)
_BRACKETS = rf"\[\^?(?:{_ESCAPE}|[^\\\[\]])+\]"
_LITERAL_OR_DOT = r"[^\\\[\]()|?*+{}^$]"
_CHARACTER_SET = re.compile(f"{_BRACKETS}|{_ESCAPE}|{_LITERAL_OR_DOT}")
_LOOKAHEAD = re.compile(rf"\(\?(?P<sign>[=!])(?P<set>{_CHARACTER_SET.pattern})\)")
# One of "(?:", "(?i:", "(?<name>" and a plain "(".
_GROUP_START = re.compile(r"\((?:\?(?P<ignore_case>i?):|\?<\w+>|(?!\?))")
_QUANTIFIER = re.compile(r"[?*+]|\{(?P<least>[0-9]{1,2})(?:,(?P<most>[0-9]{0,2}))?\}")
_BOUNDS_OF_SIGN: dict[str, tuple[int, int | None]] = {"?": (0, 1), "*": (0, None), "+": (1, None)}
# The signs that a character set may hold more than ASCII.
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]|\\[xupPwWSD]|\[\^")


@dataclass(frozen=True)
class Character:
    """Takes one character of a set."""

    character_set: str


@dataclass(frozen=True)
class Lookahead:
    """Requires that the next character is in a set, or if `negated` that it is not."""

    character_set: str
    negated: bool


@dataclass(frozen=True)
class Concatenation:
    members: list["Tree"]


@dataclass(frozen=True)
class Alternatives:
    members: list["Tree"]  # An earlier one is preferred.


@dataclass(frozen=True)
class Repeat:
    """Takes `member` as often as it can."""

    member: "Tree"
    least: int
    most: int | None  # None stands for no limit.


Tree = Character | Lookahead | Concatenation | Alternatives | Repeat


def parse(pattern: str) -> tuple[Tree, list[str]]:
    """The syntax tree of `pattern`, and its distinct character sets in the order of appearance.

    >>> tree, character_sets = parse("[ab]+|(?i:c)")
    >>> tree.members[0].members
    [Repeat(member=Character(character_set='[ab]'), least=1, most=None)]
    >>> character_sets
    ['[ab]', '(?i:c)']
    """
    if pattern.count("(") > _MOST_GROUPS:
        raise NoShortcut
    parser = _Parser(pattern)
    tree = parser.read_alternatives(ignore_case=False)
    if not parser.at_end or _may_be_empty(tree):
        raise NoShortcut
    return tree, parser.character_sets


def _may_be_empty(tree: Tree) -> bool:
    """Whether `tree` can match without taking a character."""
    match tree:
        case Character():
            return False
        case Lookahead():
            return True
        case Concatenation(members):
            return all(_may_be_empty(member) for member in members)
        case Alternatives(members):
            return any(_may_be_empty(member) for member in members)
        case Repeat(member, least):
            return least == 0 or _may_be_empty(member)


def _bounds(quantifier: re.Match[str]) -> tuple[int, int | None]:
    """How often a quantifier repeats, at least and at most."""
    if quantifier[0] in _BOUNDS_OF_SIGN:
        return _BOUNDS_OF_SIGN[quantifier[0]]
    least = int(quantifier["least"])
    if quantifier["most"] is None:  # As in {2}.
        return least, least
    if quantifier["most"] == "":  # As in {2,}.
        return least, None
    return least, int(quantifier["most"])


class _Parser:
    """A recursive descent parser. Each `read_` method moves past what it returns."""

    def __init__(self, pattern: str) -> None:
        self.character_sets: list[str] = []
        self._pattern = pattern
        self._at = 0

    @property
    def at_end(self) -> bool:
        return self._at == len(self._pattern)

    def read_alternatives(self, ignore_case: bool) -> Tree:
        """Everything up to the end of the pattern, or up to the ")" of the current group."""
        members = [self._read_concatenation(ignore_case)]
        while self._skip("|"):
            members.append(self._read_concatenation(ignore_case))
        return Alternatives(members)

    def _read_concatenation(self, ignore_case: bool) -> Tree:
        members = []
        while not self.at_end and self._pattern[self._at] not in "|)":
            atom = self._read_atom(ignore_case)
            members.append(self._read_quantifier(atom))
        return Concatenation(members)

    def _read_atom(self, ignore_case: bool) -> Tree:
        """A lookahead, a group or a character set."""
        if lookahead := self._read(_LOOKAHEAD):
            character_set = self._add_set(lookahead["set"], ignore_case)
            return Lookahead(character_set, negated=lookahead["sign"] == "!")
        if group_start := self._read(_GROUP_START):
            group = self.read_alternatives(ignore_case or group_start["ignore_case"] == "i")
            if not self._skip(")"):
                raise NoShortcut
            return group
        if written_set := self._read(_CHARACTER_SET):
            return Character(self._add_set(written_set[0], ignore_case))
        raise NoShortcut

    def _read_quantifier(self, atom: Tree) -> Tree:
        """A repeat of `atom` if a quantifier follows, and otherwise `atom` itself."""
        quantifier = self._read(_QUANTIFIER)
        if quantifier is None:
            return atom
        least, most = _bounds(quantifier)
        is_backwards = most is not None and most < least
        if is_backwards or _may_be_empty(atom):
            raise NoShortcut  # Engines differ on what such a repeat means.
        return Repeat(atom, least, most)

    def _add_set(self, character_set: str, ignore_case: bool) -> str:
        """Record a character set, and return it as a pattern that means the same on its own."""
        if ignore_case:
            if _BEYOND_ASCII.search(character_set):
                raise NoShortcut  # The set may hold "ß", and so match the two characters "ss".
            character_set = f"(?i:{character_set})"
        if character_set not in self.character_sets:
            self.character_sets.append(character_set)
        return character_set

    def _read(self, syntax: re.Pattern[str]) -> re.Match[str] | None:
        match = syntax.match(self._pattern, self._at)
        if match:
            self._at = match.end()
        return match

    def _skip(self, sign: str) -> bool:
        """Move past `sign` if it comes next, and return whether it did."""
        if not self._pattern.startswith(sign, self._at):
            return False
        self._at += len(sign)
        return True
