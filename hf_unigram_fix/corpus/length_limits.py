"""The length limit at each place in a word: how long the longest piece is that may end there.

The piece rules set one such limit. `piece_rules.py` gives each code point a *character class*, and
the kernels here see only those classes and the rule for spaces. The longest length of a piece sets
another, for it counts characters, and a character may be spelled in several letters.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import CODE_POINT_COUNT, Bytes, Flags, Ids, Ints, Packed, code_points
from ..kernels.intrinsics import index, wide
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at

# The character classes.
SPACE = 0
ALONE = 1  # It is in no piece of two or more characters.
INHERITS = 2  # It takes the script of the character before it, as a combining mark does.
JOINS_ANY = 3  # It goes with any script, and any script may follow it.
FIRST_SCRIPT = 4  # Each script is a class, with a number from this one on.

# The columns of a state, which is all that the limit needs to know of the characters so far.
_LIMIT = 0  # The limit at the last character, or 0 if no piece may go on from that character.
_SCRIPT = 1  # The class of the last character that has a script, or _NO_SCRIPT.
_SINCE_SCRIPT = 2  # How many characters have followed that one.
_SPACE_RUN = 3  # How many spaces the characters end with.
_STATE_COLUMNS = 4
_NO_SCRIPT = 0  # With this value, a row of zeros is the state at the start of a word.


class CompiledRules(NamedTuple):
    """`PieceRules` as the kernels take them."""

    classes: Bytes  # Per code point: its character class.
    space_is_prefix: bool  # A space may only begin a piece.
    space_is_suffix: bool  # A space may only end a piece.
    allows_space_runs: bool  # In spite of those two, a piece may consist of spaces.


def find_length_limits(rules: CompiledRules, points: Ids, offsets: Ints, shared: Ids) -> Ids:
    """The length limit at each node of a flat trie, which `PieceRules.length_limits` describes."""
    longest_word = int((np.diff(offsets) + shared).max(initial=0))
    states = np.zeros((longest_word + 1, _STATE_COLUMNS), np.int64)
    limits = np.empty(len(points), np.int32)
    _fill_length_limits(rules, points, offsets, shared, states, limits)
    return limits


@kernel
def _fill_length_limits(
    rules: CompiledRules, points: Ids, offsets: Ints, shared: Ids, states: Ints, limits: Ids
) -> None:
    """Fill `limits`. The limit grows by one with each character, unless a rule caps it.

    `states` has a row for each depth in the current word, so that the next word can go on from
    the prefix that the two have in common.
    """
    for word in range(len(shared)):
        depth = index(shared[word])
        limit = states[depth, _LIMIT]
        script = states[depth, _SCRIPT]
        since_script = states[depth, _SINCE_SCRIPT]
        space_run = states[depth, _SPACE_RUN]

        for node in range(offsets[word], offsets[word + 1]):
            point = points[index(node)]
            character_class = wide(rules.classes[index(point)])
            limit += 1
            since_script += 1
            depth += index(1)

            # A piece must begin after the last character of another script.
            if character_class >= FIRST_SCRIPT:
                if script != _NO_SCRIPT and script != character_class:
                    limit = min(limit, since_script)
                script = character_class
                since_script = 0
            elif character_class == JOINS_ANY:
                script = _NO_SCRIPT

            if character_class == SPACE:
                # Where a space may not follow what is before it, only a run of spaces is left.
                if rules.space_is_prefix or (rules.space_is_suffix and space_run > 0):
                    longest_run = space_run + 1 if rules.allows_space_runs else 1
                    limit = min(limit, longest_run)
                space_run += 1
            else:
                # After spaces, a piece begins with the last of them, or else with this character.
                if space_run > 0 and rules.space_is_prefix:
                    limit = min(limit, 2)
                elif space_run > 0 and rules.space_is_suffix:
                    limit = min(limit, 1)
                space_run = 0

            if character_class == ALONE:
                limit = 0  # So the next character has a limit of 1 too.
            limits[index(node)] = max(limit, 1)

            states[depth, _LIMIT] = limit
            states[depth, _SCRIPT] = script
            states[depth, _SINCE_SCRIPT] = since_script
            states[depth, _SPACE_RUN] = space_run


def build_cut_table(rules: CompiledRules) -> Flags:
    """By the classes of two neighbours: whether they are no valid piece, so that a cut is due.

    The table is read off the limits of every word of two classes, so it cannot disagree with them.
    """
    class_count = int(rules.classes.max()) + 1
    all_classes = np.arange(class_count, dtype=np.uint8)
    # In these words, the code point n stands for a character of class n.
    rules_on_classes = rules._replace(classes=all_classes)
    pairs = np.empty((class_count, class_count, 2), np.int32)
    pairs[:, :, 0] = all_classes[:, np.newaxis]
    pairs[:, :, 1] = all_classes

    offsets = np.arange(0, pairs.size + 1, 2)
    shared = np.zeros(class_count**2, np.int32)
    limits = find_length_limits(rules_on_classes, pairs.ravel(), offsets, shared).reshape(
        pairs.shape
    )
    return np.asarray(limits[:, :, 1] == 1)


def cut_words(
    classes: Bytes, cut_table: Flags, words: Packed, stays_whole: Flags
) -> tuple[Packed, Ints]:
    """The parts between the cuts, as a view of the words' bytes, and how many each word has."""
    most_parts = words.offsets[-1] - words.offsets[0]
    part_starts = np.empty(most_parts + 1, np.int64)
    first_parts = np.empty(words.size + 1, np.int64)
    _find_cuts(classes, cut_table, words, stays_whole, part_starts, first_parts)
    part_count = first_parts[-1]
    parts = Packed(words.data, part_starts[: part_count + 1])
    return parts, np.diff(first_parts)


@kernel
def _find_cuts(
    classes: Bytes,
    cut_table: Flags,
    words: Packed,
    stays_whole: Flags,
    part_starts: Ints,
    first_parts: Ints,
) -> None:
    """Cut each word between the neighbours that `cut_table` keeps apart.

    `part_starts` gets the first byte of each part, and `first_parts` the first part of each word.
    Both get one more entry, for the end.
    """
    word_count = len(stays_whole)
    part_count = 0
    for word in range(word_count):
        first_parts[index(word)] = part_count
        at = words.offsets[index(word)]
        stop = words.offsets[index(word + 1)]
        if stays_whole[index(word)]:
            stop = min(stop, at + 1)  # Only its first character is looked at.

        previous_class = index(ALONE)  # So the first character always begins a part.
        while at < stop:
            point, length = code_point_at(words.data, at)
            character_class = index(classes[index(point)])
            # The start is always written, and is overwritten next time unless a cut is due here.
            # With an `if` in place of this, the kernel takes 1.2 to 2 times as long.
            part_starts[index(part_count)] = at
            part_count += cut_table[previous_class, character_class]
            previous_class = character_class
            at += length

    first_parts[word_count] = part_count
    part_starts[part_count] = words.offsets[word_count]


def limits_for_length(
    max_characters: int, later_letters: str, letters: Ids, offsets: Ints, shared: Ids
) -> Ids:
    """Per letter: how many letters the longest piece has that ends there, and is within the limit.

    The words are a flat trie, as for `PieceRules.length_limits`. No character begins with one of
    the `later_letters`.

    >>> words = (code_points("a--bc-"), np.array([0, 6]), np.zeros(1, np.int32))
    >>> limits_for_length(2, "-", *words).tolist()
    [1, 2, 3, 4, 2, 3]
    """
    begins_character = _begins_character(later_letters)
    longest_word = int((np.diff(offsets) + shared).max(initial=0))
    characters_before = np.zeros(longest_word + 1, np.int32)
    starts = np.zeros(longest_word + 1, np.int32)
    limits = np.empty(len(letters), np.int32)
    limit = min(max_characters, longest_word)
    _fill_limits(
        begins_character[letters], offsets, shared, limit, characters_before, starts, limits
    )
    return limits


@cache
def _begins_character(later_letters: str) -> Flags:
    """Per code point: whether it is the first letter of a character."""
    flags = np.ones(CODE_POINT_COUNT, np.bool_)
    flags[code_points(later_letters)] = False
    return flags


@kernel
def _fill_limits(
    begins_character: Flags,
    offsets: Ints,
    shared: Ids,
    max_characters: int,
    characters_before: Ids,
    starts: Ids,
    limits: Ids,
) -> None:
    """Two buffers describe the current word, and so also the prefix that the next word shares.

    `characters_before` has the number of characters that begin before each place of the word, and
    `starts` has the place at which each character begins.
    """
    for word in range(len(shared)):
        place = shared[word]
        for node in range(offsets[word], offsets[word + 1]):
            characters = characters_before[place]
            if begins_character[node] or characters == 0:
                starts[characters] = place
                characters += 1
            place += 1
            characters_before[place] = characters
            limits[node] = place - starts[max(characters - max_characters, 0)]
