"""What resizing needs of a finished merge list: encoding words with it, and taking pieces out."""

import heapq
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..kernels.arrays import Ids, Ints, Packed
from ..kernels.jit import kernel
from ..kernels.trie import build_trie
from .merging import MergeTable, Work, character_map, merge_all, new_work, pair_map, start_symbols
from .text import INSIDE


def table_of_merge_list(ids: Mapping[str, int], merges: Sequence[Sequence[str]]) -> MergeTable:
    """The merge table that encodes as `tokenizers` does with this vocabulary and merge list."""
    rank_of_merge = {}
    for rank, (left, right) in enumerate(merges):
        # Of a pair that is listed twice, the later rank holds.
        rank_of_merge[ids[left], ids[right], ids[left + right]] = rank
    lefts, rights, merged = np.array(list(rank_of_merge), np.int64).reshape(-1, 3).T
    ranks = np.array(list(rank_of_merge.values()), np.int64)

    characters = {piece: id_ for piece, id_ in ids.items() if len(piece) == 1}
    return MergeTable(
        user_defined=build_trie({}),
        characters=character_map(characters),
        pairs=pair_map(lefts, rights, merged, ranks),
    )


@kernel
def _encode(table: MergeTable, words: Packed, work: Work, symbols: Ids) -> None:
    word_start = 0  # In characters, as the places in `work` are.
    for word in range(len(words.offsets) - 1):
        start, stop = words.offsets[word], words.offsets[word + 1]
        count = start_symbols(table, words.data, start, stop, work)
        merge_all(table.pairs, work, count)
        place = 0
        while place < count:
            symbols[word_start + place] = work.symbols[place]
            place = work.after[place]
        word_start += count


def encode_words(table: MergeTable, words: Packed, characters: int) -> Ids:
    """Encode words that have so many `characters` in all, as the symbols of a `Text`.

    An unknown character is BLOCKED, and the later characters of a token are INSIDE.

    >>> from ..kernels.arrays import pack_strings
    >>> table = table_of_merge_list({"a": 0, "b": 1, "ab": 2}, [("a", "b")])
    >>> encode_words(table, pack_strings(["aba", "?"]), 4).tolist()
    [2, -2, 0, -1]
    """
    symbols = np.full(characters, INSIDE, np.int32)
    longest_word = words.longest
    _encode(table, words, new_work(longest_word), symbols)
    return symbols


def least_useful(
    uses: Ints, parts: Mapping[int, Sequence[int]], removable: Sequence[int], count: int
) -> Collection[int]:
    """Choose up to `count` pieces to remove, one by one, always the *leaf* with the fewest uses.

    A leaf is a piece from which no remaining piece is built. Without it, each of its `uses` costs
    one more token, and becomes a use of its two `parts`. Among equals, the piece that comes first
    in `removable` goes first.

    >>> parts = {2: (0, 1), 3: (2, 1), 4: (1, 1)}
    >>> sorted(least_useful(np.array([0, 0, 1, 7, 5]), parts, [2, 3, 4], 2))
    [3, 4]
    """
    uses = uses.copy()
    dependents = Counter(part for pair in parts.values() for part in pair)
    position_of = {piece: position for position, piece in enumerate(removable)}

    # A heap of (uses, position in `removable`).
    leaves = [
        (int(uses[piece]), position_of[piece]) for piece in removable if not dependents[piece]
    ]
    heapq.heapify(leaves)

    removed = set[int]()
    while leaves and len(removed) < count:
        lost_uses, position = heapq.heappop(leaves)
        piece = removable[position]
        removed.add(piece)
        for part in parts.get(piece, ()):
            uses[part] += lost_uses
            dependents[part] -= 1
            if not dependents[part] and part in position_of:
                heapq.heappush(leaves, (int(uses[part]), position_of[part]))
    return removed
