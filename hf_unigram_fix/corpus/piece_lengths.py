"""The limit on a piece's length in characters, where a character may be spelled in several letters.

It is given as a *reach*, which `piece_rules.py` defines, so it combines with the piece rules.
"""

from functools import cache

import numpy as np

from ..kernels.arrays import CODE_POINT_COUNT, Flags, Ids, Ints, code_points
from ..kernels.jit import kernel


def reach_within(
    max_characters: int, later_letters: str, letters: Ids, offsets: Ints, shared: Ids
) -> Ids:
    """Per letter: how many letters the longest piece has that ends there, and is within the limit.

    The words are a flat trie, as for `PieceRules.reach`. `later_letters` begin no character.

    >>> words = (code_points("a--bc-"), np.array([0, 6]), np.zeros(1, np.int32))
    >>> reach_within(2, "-", *words).tolist()
    [1, 2, 3, 4, 2, 3]
    """
    begins_character = _begins_character(later_letters)
    longest_word = int((np.diff(offsets) + shared).max(initial=0))
    characters_before = np.zeros(longest_word + 1, np.int32)
    starts = np.zeros(longest_word + 1, np.int32)
    reach = np.empty(len(letters), np.int32)
    limit = min(max_characters, longest_word)
    _fill_reach(begins_character[letters], offsets, shared, limit, characters_before, starts, reach)
    return reach


@cache
def _begins_character(later_letters: str) -> Flags:
    """Per code point: whether it is the first letter of a character."""
    flags = np.ones(CODE_POINT_COUNT, np.bool_)
    flags[code_points(later_letters)] = False
    return flags


@kernel
def _fill_reach(
    begins_character: Flags,
    offsets: Ints,
    shared: Ids,
    max_characters: int,
    characters_before: Ids,
    starts: Ids,
    reach: Ids,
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
            reach[node] = place - starts[max(characters - max_characters, 0)]
