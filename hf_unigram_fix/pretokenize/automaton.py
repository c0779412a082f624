r"""A regular expression as a table, which finds the matches that a backtracking engine finds.

A state is the list of the ways that a backtracking engine could still try, in its order. So the
first alternative wins, and not the longest. What a set like `\p{L}` holds is not decided here: the
caller asks `tokenizers`, and gives each character as the sets that it is in.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ids

_MOST_GROUPS, _MOST_SETS, _MOST_NODES, _MOST_STATES = 64, 64, 1000, 1000
_ESCAPE = r"\\(?:[pP]\{\w+\}|x\{\w+\}|x[0-7]\w|u\w{4}|[sSdDwWrntfv]|[ -/:-@\[-`{-~])"
_SET = re.compile(rf"\[\^?(?:{_ESCAPE}|[^\\\[\]])+\]|{_ESCAPE}|[^\\\[\]()|?*+{{}}^$]")
_LOOK = re.compile(rf"\(\?([=!])({_SET.pattern})\)")
_GROUP = re.compile(r"\((?:\?(i?):|\?<\w+>|(?!\?))")
_REPEAT = re.compile(r"[?*+]|\{([0-9]{1,2})(?:(,)([0-9]{0,2}))?\}")
# Where case is ignored, a set beyond ASCII may hold "ß", and so match the two characters "ss".
_MAY_FOLD = re.compile(r"(?s)\(\?i:.*(?:[^\0-\x7f]|\\[xupPwWSD]|\[\^)")
_SIGNS: dict[str, tuple[int, int | None]] = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_ACCEPT = 0  # The node at which a match is complete.
DEAD, INITIAL = 0, 1  # States.

Sets = frozenset[int]  # A character, as the numbers of the sets that hold it.
END: Sets = frozenset()  # The end of the text, which is in none.


class NoShortcut(Exception):
    """This step or pattern is left to `tokenizers`."""


class _Tree(NamedTuple):
    kind: str  # "take", "ahead" or "not ahead" with a set. "all", "any" or "repeat" with members.
    members: Sequence["_Tree"] = ()
    characters: str = ""
    least: int = 1
    most: int | None = 1

    @property
    def may_be_empty(self) -> bool:
        empty = [member.may_be_empty for member in self.members]
        return self.kind != "take" and (
            not self.least or (any if self.kind == "any" else all)(empty)
        )


def _parse(pattern: str, at: int, any_case: bool) -> tuple[_Tree, int]:
    """The alternatives from `at` to the end of their group, and the place of that end."""
    wrap, rows = "(?i:{})" if any_case else "{}", [list[_Tree]()]
    while at < len(pattern) and pattern[at] != ")":
        if pattern[at] == "|":
            rows, at = [*rows, []], at + 1
            continue
        if found := _LOOK.match(pattern, at):
            kind = "ahead" if found[1] == "=" else "not ahead"
            item, at = _Tree(kind, (), wrap.format(found[2])), found.end()
        elif found := _GROUP.match(pattern, at):
            item, at = _parse(pattern, found.end(), any_case or bool(found[1]))
            at += 1
        elif found := _SET.match(pattern, at):
            item, at = _Tree("take", (), wrap.format(found[0])), found.end()
        else:
            raise NoShortcut
        if found := _REPEAT.match(pattern, at):
            least, comma, most = found.groups()
            least, most = _SIGNS.get(found[0]) or (
                int(least),
                int(most or least) if most or not comma else None,
            )
            if item.may_be_empty or (most is not None and most < least):  # Engines differ on these.
                raise NoShortcut
            item, at = _Tree("repeat", [item], "", least, most), found.end()
        rows[-1].append(item)
    return _Tree("any", [_Tree("all", row) for row in rows]), at


class _Node(NamedTuple):
    kind: str  # As in `_Tree`, or "fork".
    characters: int  # The number of a set.
    ways: list[int]  # The nodes that follow, the preferred one first.


class Pattern:
    r"""A pattern of sets, groups, alternatives, greedy repeats and one-character looks ahead.

    >>> pattern = Pattern(r" ?\w+|\s+(?!\S)")
    >>> pattern.sets
    [' ', '\\w', '\\s', '\\S']
    >>> space, letter = frozenset({0, 2}), frozenset({1, 3})
    >>> pattern.always_cuts(letter, space), pattern.always_cuts(space, space)
    (True, False)
    """

    def __init__(self, text: str) -> None:
        if text.count("(") > _MOST_GROUPS:
            raise NoShortcut
        tree, end = _parse(text, 0, any_case=False)
        if end != len(text) or tree.may_be_empty:
            raise NoShortcut
        self.sets: list[str] = []  # Each is a pattern for one character.
        self._number_sets(tree)
        self._nodes = [_Node("accept", -1, [])]
        self._start = (self._link(tree, _ACCEPT),)

    def _number_sets(self, tree: _Tree) -> None:
        if _MAY_FOLD.match(tree.characters):
            raise NoShortcut
        if tree.characters and tree.characters not in self.sets:
            self.sets.append(tree.characters)
        for member in tree.members:
            self._number_sets(member)

    def _add(self, kind: str, ways: list[int], characters: str = "") -> int:
        if len(self._nodes) > _MOST_NODES or len(self.sets) > _MOST_SETS:
            raise NoShortcut
        self._nodes.append(_Node(kind, self.sets.index(characters) if characters else -1, ways))
        return len(self._nodes) - 1

    def _link(self, tree: _Tree, then: int) -> int:
        """The first node of `tree`, whose last nodes lead to `then`."""
        if tree.characters:
            return self._add(tree.kind, [then], tree.characters)
        if tree.kind == "any":
            return self._add("fork", [self._link(member, then) for member in tree.members])
        out = then
        if tree.most is None:
            then = self._add("fork", ways := [out])
            ways.insert(0, self._link(tree.members[0], then))
        for _ in range((tree.most or 0) - tree.least):
            then = self._add("fork", [self._link(tree.members[0], then), out])
        for member in reversed([*tree.members] * tree.least):
            then = self._link(member, then)
        return then

    def _step(self, state: tuple[int, ...], character: Sets) -> tuple[tuple[int, ...], bool]:
        """The state after `character`, and whether a match is complete before it."""
        waiting, seen, after = list(reversed(state)), set(), list[int]()
        while waiting and waiting[-1] != _ACCEPT:  # A match ends all ways that are tried later.
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                kind, characters, ways = self._nodes[number]
                if kind == "take":
                    after += ways * (characters in character)
                elif kind == "fork" or (characters in character) == (kind == "ahead"):
                    waiting += reversed(ways)
        return tuple(dict.fromkeys(after)), bool(waiting)

    def table(self, classes: Sequence[Sets]) -> Ids:
        """By state and class: twice the next state, plus one if a match is complete."""
        states, rows = [(), self._start], []
        numbers = {state: number for number, state in enumerate(states)}
        for state in states:
            if len(states) > _MOST_STATES:
                raise NoShortcut
            for character in classes:
                after, complete = self._step(state, character)
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                rows.append(2 * numbers[after] + complete)
        return np.array(rows, np.int32).reshape(len(states), len(classes))

    def always_cuts(self, left: Sets, right: Sets) -> bool:
        """Whether, in any text, a match begins or ends between these two characters, and the
        matches before them are those of a text that ends there."""
        for kind, characters, (then, *_) in self._nodes[1:]:
            if kind == "take" and characters in left:
                ending = self._step((then,), END)[1]
                if self._step((then,), right) != ((), ending):
                    return False
        return self._always_matches(left) or self._always_matches(right)

    def _always_matches(self, character: Sets) -> bool:
        waiting, seen = list(self._step(self._start, character)[0]), set()
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                waiting += self._nodes[number].ways * (self._nodes[number].kind == "fork")
        return _ACCEPT in seen
