"""Which strings may be pieces, as SentencePiece's `IsValidSentencePiece` decides it.

Every part of a valid piece is valid too. So one number for each place in a word says all: its
*reach*, the length of the longest valid piece that ends there. Where the reach is 1, no piece
crosses from the character before, and the word can be cut.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ..conventions import BOUNDARY, UNKNOWN_MARK
from ..kernels.arrays import Bytes, Counted, Flags, Ids, Ints, Packed, code_points
from ..kernels.intrinsics import index, wide
from ..kernels.jit import kernel
from ..kernels.search import Finder
from ..kernels.strings import code_point_at
from .scripts import of_scripts, script_numbers
from .tally import Tally

# The classes of characters. Each script has a number from _FIRST_SCRIPT on.
_SPACE, _ALONE, _INHERITS, _JOINS_ANY, _FIRST_SCRIPT = range(5)
_DIGITS = "0123456789０１２３４５６７８９"
_SIGNALS = "\0" + BOUNDARY + UNKNOWN_MARK  # No longer piece may hold one of these.
_REACH, _SCRIPT, _SINCE_SCRIPT, _SPACES = range(4)  # The columns of a state.


@dataclass(frozen=True)
class PieceRules:
    """The names and meanings are SentencePiece's. It is false if it allows every piece."""

    split_by_unicode_script: bool = False
    split_digits: bool = False
    split_by_number: bool = True  # If not, a digit goes with any script.
    split_by_whitespace: bool = False  # A space may only begin a piece.
    allow_whitespace_only_pieces: bool = True
    treat_whitespace_as_suffix: bool = False  # It may only end one.
    open_edges: bool = True  # If not, no piece ends in a space, or with a suffix begins with one.
    spaces: str = "▁ "  # What the pipeline makes of a space.
    only_scripts: tuple[str, ...] = ()  # If any: the codes of those that may be in pieces.
    as_letters: str = ""  # Characters that stand for parts of others, and pass for Latin letters.

    def __bool__(self) -> bool:
        return self.split_by_unicode_script or self.split_digits or self.split_by_whitespace

    def forbids_edge(self, piece: str) -> bool:
        """The one rule that a part of a valid piece can break, so that no reach expresses it."""
        edge = piece[0] if self.treat_whitespace_as_suffix else piece[-1]
        is_run = self.allow_whitespace_only_pieces and not piece.strip(self.spaces)
        return not self.open_edges and edge in self.spaces and len(piece) > 1 and not is_run

    def admits(self, points: Ids) -> Flags:
        """Per character: whether it is of `only_scripts`, or may stand beside those that are."""
        return _admitted(self)[points]

    def reach(self, points: Ids, offsets: Ints, shared: Ids) -> Ids:
        """The reach at each node of a flat trie, in which each word begins after `shared` nodes.

        >>> rules = PieceRules(True, True, split_by_whitespace=True)
        >>> rules.reach(code_points("▁▁if(42"), np.array([0, 7]), np.zeros(1, np.int32)).tolist()
        [1, 2, 2, 3, 1, 1, 1]
        """
        return _reach(_compiled(self), points, offsets, shared)

    def cut(self, tally: Tally) -> Tally:
        """The words, cut wherever no piece may cross."""
        if not self:
            return tally
        parts, sizes = self.parts(tally.words)
        return tally if parts.size == len(tally) else tally.regrouped(parts, sizes)

    def parts(self, words: Packed, whole: Flags | None = None) -> tuple[Packed, Ints]:
        """The parts between the cuts, and how many each word has. Some words may stay `whole`."""
        starts = np.empty(words.offsets[-1] - words.offsets[0] + 1, np.int64)
        firsts = np.empty(words.size + 1, np.int64)
        whole = np.zeros(words.size, np.bool_) if whole is None else whole
        _find_cuts(_compiled(self).classes, _apart(self), words, whole, starts, firsts)
        return Packed(words.data, starts[: firsts[-1] + 1]), np.diff(firsts)


class EarlyCut:
    """Cuts words while they are counted, so that the many long ones are never held.

    A word that may hold one of the `reserved` tokens stays whole, since training cuts those first.
    """

    def __init__(self, rules: PieceRules, reserved: Iterable[str]) -> None:
        self._rules, self._reserved = rules, Finder(reserved)

    def __call__(self, words: Packed, counts: Ints) -> Counted:
        parts, sizes = self._rules.parts(words, self._reserved.may_hold(words))
        return parts, np.repeat(counts, sizes)


class _Compiled(NamedTuple):
    classes: Bytes  # Per code point.
    prefix: bool
    suffix: bool
    runs: bool


@cache
def _admitted(rules: PieceRules) -> Flags:
    if not rules.only_scripts:
        return np.ones(0x110000, np.bool_)
    admitted = of_scripts(rules.only_scripts)
    admitted[code_points(rules.spaces)] = True
    return admitted


@cache
def _compiled(rules: PieceRules) -> _Compiled:
    by_script = rules.split_by_unicode_script
    classes = (
        script_numbers(_FIRST_SCRIPT, _INHERITS)
        if by_script
        else np.full(0x110000, _INHERITS, np.uint8)
    )
    if rules.split_digits or not rules.split_by_number:
        classes[code_points(_DIGITS)] = _ALONE if rules.split_digits else _JOINS_ANY
    letter = classes[ord("a")]
    for characters, kind in (
        (_SIGNALS, _ALONE),
        (rules.as_letters, letter),
        (rules.spaces, _SPACE),
    ):
        classes[code_points(characters)] = kind
    classes[~_admitted(rules)] = _ALONE
    cuts, suffix = rules.split_by_whitespace, rules.treat_whitespace_as_suffix
    return _Compiled(
        classes, cuts and not suffix, cuts and suffix, rules.allow_whitespace_only_pieces
    )


@cache
def _apart(rules: PieceRules) -> Flags:
    """By the classes of two neighbours: whether they are no valid piece, so that a cut is due."""
    count = int(_compiled(rules).classes.max()) + 1
    pairs = np.indices((count, count), np.int32).reshape(2, -1).T.ravel()
    of_classes = _compiled(rules)._replace(classes=np.arange(count, dtype=np.uint8))
    reach = _reach(of_classes, pairs, np.arange(0, len(pairs) + 1, 2), np.zeros(count**2, np.int32))
    return np.asarray(reach[1::2] == 1).reshape(count, count)


def _reach(rules: _Compiled, points: Ids, offsets: Ints, shared: Ids) -> Ids:
    depth = int((np.diff(offsets) + shared).max(initial=0))
    reach, states = np.empty(len(points), np.int32), np.zeros((depth + 1, 4), np.int64)
    _find_reach(rules, points, offsets, shared, states, reach)
    return reach


@kernel
def _find_reach(
    rules: _Compiled, points: Ids, offsets: Ints, shared: Ids, states: Ints, found: Ids
) -> None:
    """`states` has a row for each depth in the current word."""
    for word in range(len(shared)):
        depth = index(shared[word])
        reach, script = states[depth, _REACH], states[depth, _SCRIPT]
        since, spaces = states[depth, _SINCE_SCRIPT], states[depth, _SPACES]
        for node in range(offsets[word], offsets[word + 1]):
            kind = wide(rules.classes[index(points[index(node)])])
            reach, since, depth = reach + 1, since + 1, depth + index(1)
            if kind >= _FIRST_SCRIPT:
                reach = min(reach, since) if script != 0 and script != kind else reach
                script, since = kind, 0
            elif kind == _JOINS_ANY:
                script = 0
            if kind == _SPACE and (rules.prefix or (rules.suffix and spaces > 0)):
                reach = min(reach, spaces + 1 if rules.runs else 1)
            elif kind != _SPACE and spaces > 0 and (rules.prefix or rules.suffix):
                reach = min(reach, 2 if rules.prefix else 1)
            reach, spaces = 0 if kind == _ALONE else reach, spaces + 1 if kind == _SPACE else 0
            found[index(node)] = max(reach, 1)
            states[depth, _REACH], states[depth, _SCRIPT] = reach, script
            states[depth, _SINCE_SCRIPT], states[depth, _SPACES] = since, spaces


@kernel
def _find_cuts(
    classes: Bytes, apart: Flags, words: Packed, whole: Flags, starts: Ints, firsts: Ints
) -> None:
    """`starts` gets the first byte of each part, and `firsts` the first part of each word."""
    found = 0
    for word in range(len(whole)):
        at, stop = words.offsets[index(word)], words.offsets[index(word + 1)]
        firsts[index(word)], before = found, index(_ALONE)
        stop = min(stop, at + 1) if whole[index(word)] else stop
        while at < stop:
            point, length = code_point_at(words.data, at)
            starts[index(found)], kind = at, index(classes[index(point)])
            found += apart[before, kind]
            at, before = at + length, kind
    firsts[len(whole)], starts[found] = found, words.offsets[len(whole)]
