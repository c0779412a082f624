r"""Turns a regular expression into a table that finds the matches of a backtracking engine.

Thompson's construction makes a graph of *nodes* from the syntax tree, and the subset construction
makes a deterministic automaton from that graph. A *state* lists the nodes that a backtracking
engine could still try, in the order in which it would try them. So the first alternative wins, and
not the longest.

The automaton never sees a character, only its *membership*: the numbers of the pattern's character
sets that hold it. What a set like `\p{L}` holds is not decided here. The caller asks `tokenizers`.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..errors import NoShortcut
from ..kernels.arrays import Ids
from .regex_syntax import Alternatives, Character, Concatenation, Lookahead, Repeat, Tree, parse

Membership = frozenset[int]
END_OF_TEXT: Membership = frozenset()  # The end of the text acts as a character that no set holds.

# The first two rows of a table.
DEAD_STATE = 0  # No match can go on from here.
INITIAL_STATE = 1

# A larger pattern is left to `tokenizers`.
_MOST_SETS = 64
_MOST_NODES = 1000
_MOST_STATES = 1000

_ACCEPTING_NODE = 0
_NO_SET = -1

_State = tuple[int, ...]  # The numbers of some nodes, the preferred one first.


class _Action(Enum):
    """What happens at a node."""

    TAKE = auto()  # Take the next character, which must be in the node's set.
    LOOK_FOR = auto()  # Go on if the next character is in the set, without taking it.
    LOOK_AGAINST = auto()  # Go on if it is not in the set.
    FORK = auto()  # Try each successor in turn.
    ACCEPT = auto()  # A match is complete.


class _Node(NamedTuple):
    action: _Action
    set_number: int  # The character set that the action tests, or _NO_SET.
    successors: list[int]  # The nodes that follow, the preferred one first.

    def lets_pass(self, character: Membership) -> bool:
        """Whether the successors are tried when `character` comes next."""
        if self.action is _Action.FORK:
            return True
        if self.action is _Action.LOOK_AGAINST:
            return self.set_number not in character
        return self.set_number in character


class _Transition(NamedTuple):
    state: _State  # The state after a character.
    ends_match: bool  # Whether a match is complete before that character.


class Pattern:
    r"""The automaton of a regular expression. It raises `NoShortcut` for one that it cannot run.

    >>> pattern = Pattern(r" ?\w+|\s+(?!\S)")
    >>> pattern.character_sets
    [' ', '\\w', '\\s', '\\S']
    >>> space, letter = frozenset({0, 2}), frozenset({1, 3})
    >>> pattern.always_cuts(letter, space), pattern.always_cuts(space, space)
    (True, False)
    """

    def __init__(self, regex: str) -> None:
        tree, self.character_sets = parse(regex)
        if len(self.character_sets) > _MOST_SETS:
            raise NoShortcut
        self._nodes = [_Node(_Action.ACCEPT, _NO_SET, successors=[])]
        first_node = self._add_tree(tree, then=_ACCEPTING_NODE)
        self._initial_state: _State = (first_node,)

    def table(self, memberships: Sequence[Membership]) -> Ids:
        """The transition table, with a row for each state and a column for each membership.

        An entry is `next_state << 1`, plus 1 if a match is complete before the character.
        """
        states: list[_State] = [(), self._initial_state]  # DEAD_STATE and INITIAL_STATE.
        state_numbers = {state: number for number, state in enumerate(states)}
        entries = []
        for state in states:  # The list grows as new states are reached.
            if len(states) > _MOST_STATES:
                raise NoShortcut
            for character in memberships:
                next_state, ends_match = self._advance(state, character)
                if next_state not in state_numbers:
                    state_numbers[next_state] = len(states)
                    states.append(next_state)
                entries.append(state_numbers[next_state] << 1 | ends_match)
        return np.array(entries, np.int32).reshape(len(states), len(memberships))

    def always_cuts(self, left: Membership, right: Membership) -> bool:
        """Whether any text can be cut between these two characters without changing its split.

        That needs two things. Whatever has taken `left` must treat `right` like the end of the
        text, so that no match crosses the cut or depends on what is after it. And one of the two
        characters must always be in a match, so that no gap between matches crosses the cut.
        """
        for node in self._nodes:
            if node.action is _Action.TAKE and node.set_number in left:
                after_left = tuple(node.successors)
                if self._advance(after_left, right) != self._advance(after_left, END_OF_TEXT):
                    return False
        return self._always_matches(left) or self._always_matches(right)

    def _always_matches(self, character: Membership) -> bool:
        """Whether the pattern matches this character alone, whatever follows it."""
        waiting = list(self._advance(self._initial_state, character).state)
        seen = set()
        while waiting:
            number = waiting.pop()
            if number in seen:
                continue
            seen.add(number)
            node = self._nodes[number]
            if node.action is _Action.FORK:  # Any other node depends on the next character.
                waiting += node.successors
        return _ACCEPTING_NODE in seen

    def _advance(self, state: _State, character: Membership) -> _Transition:
        """Where `character` leads from `state`. A depth-first search keeps the engine's order."""
        stack = list(reversed(state))
        seen = set()
        reached: list[int] = []
        ends_match = False
        while stack:
            number = stack.pop()
            if number == _ACCEPTING_NODE:
                ends_match = True
                break  # After a match, the engine never tries the nodes that it likes less.
            if number in seen:
                continue
            seen.add(number)
            node = self._nodes[number]
            if not node.lets_pass(character):
                continue
            if node.action is _Action.TAKE:
                reached += node.successors
            else:
                stack += reversed(node.successors)
        without_repeats = tuple(dict.fromkeys(reached))
        return _Transition(without_repeats, ends_match)

    def _add_tree(self, tree: Tree, then: int) -> int:
        """Add nodes that match `tree` and go on to the node `then`, and return the first of them.

        A node must know its successors, so the graph is built from the end to the start.
        """
        match tree:
            case Character(character_set):
                return self._add_test(_Action.TAKE, character_set, then)
            case Lookahead(character_set, negated):
                action = _Action.LOOK_AGAINST if negated else _Action.LOOK_FOR
                return self._add_test(action, character_set, then)
            case Concatenation(members):
                first = then
                for member in reversed(members):
                    first = self._add_tree(member, then=first)
                return first
            case Alternatives(members):
                return self._add_fork([self._add_tree(member, then) for member in members])
            case Repeat():
                return self._add_repeat(tree, then)

    def _add_repeat(self, repeat: Repeat, then: int) -> int:
        """Spell out a repeat: `a{2,}` as `aaa*`, and `a{1,3}` as `a(aa?)?`."""
        if repeat.most is None:
            first = self._add_fork([then])
            once_more = self._add_tree(repeat.member, then=first)
            self._nodes[first].successors.insert(0, once_more)  # Greedy, so it is preferred.
        else:
            first = then
            for _ in range(repeat.most - repeat.least):
                once_more = self._add_tree(repeat.member, then=first)
                first = self._add_fork([once_more, then])
        for _ in range(repeat.least):
            first = self._add_tree(repeat.member, then=first)
        return first

    def _add_test(self, action: _Action, character_set: str, then: int) -> int:
        set_number = self.character_sets.index(character_set)
        return self._add_node(_Node(action, set_number, successors=[then]))

    def _add_fork(self, successors: list[int]) -> int:
        return self._add_node(_Node(_Action.FORK, _NO_SET, successors))

    def _add_node(self, node: _Node) -> int:
        if len(self._nodes) > _MOST_NODES:
            raise NoShortcut
        self._nodes.append(node)
        return len(self._nodes) - 1
