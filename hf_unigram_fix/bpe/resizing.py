"""What resizing needs of a finished merge list: encoding words with it, and taking pieces out."""

import heapq
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..kernels.arrays import Ids, Ints, Packed
from ..kernels.jit import kernel
from ..kernels.lookup import build_trie
from .merging import MergeTable, Work, character_map, merge_all, new_work, pair_map, start_symbols
from .tables import BLOCKED


def table_of_merge_list(ids: Mapping[str, int], merges: Sequence[Sequence[str]]) -> MergeTable:
    """The rules of `tokenizers`. Of a pair that is listed twice, the later rank holds."""
    ranks = {
        (ids[left], ids[right], ids[left + right]): n for n, (left, right) in enumerate(merges)
    }
    lefts, rights, results = np.array(list(ranks), np.int64).reshape(-1, 3).T
    characters = character_map({one: id_ for one, id_ in ids.items() if len(one) == 1})
    pairs = pair_map(lefts, rights, results, np.array(list(ranks.values()), np.int64))
    return MergeTable(build_trie({}), characters, pairs)


@kernel
def _encode(rules: MergeTable, words: Packed, work: Work, symbols: Ids, lengths: Ids) -> None:
    first = 0
    for word in range(len(words.offsets) - 1):
        count = start_symbols(rules, words.data, words.offsets[word], words.offsets[word + 1], work)
        merge_all(rules.pairs, work, count)
        place = 0
        while place < count:
            symbols[first + place] = work.symbols[place]
            lengths[first + place] = work.after[place] - place
            place = work.after[place]
        first += count


def encode_words(rules: MergeTable, words: Packed, characters: int) -> tuple[Ids, Ids]:
    """The `symbols` and `lengths` of a `Text`. An unknown character is BLOCKED, and of length 1."""
    symbols, lengths = np.full(characters, BLOCKED, np.int32), np.zeros(characters, np.int32)
    _encode(rules, words, new_work(int(np.diff(words.offsets).max(initial=0))), symbols, lengths)
    return symbols, lengths


def least_useful(
    uses: Ints, parts: Mapping[int, Sequence[int]], removable: Sequence[int], count: int
) -> Collection[int]:
    """Up to `count` pieces to remove, each of them when no piece that stays is built from it.

    Without a piece, each of its `uses` costs one more token, and falls to its two `parts`. Among
    equals, the piece that comes first in `removable` goes first.

    >>> parts = {2: (0, 1), 3: (2, 1), 4: (1, 1)}
    >>> sorted(least_useful(np.array([0, 0, 1, 7, 5]), parts, [2, 3, 4], 2))
    [3, 4]
    """
    uses, users = uses.copy(), Counter(part for both in parts.values() for part in both)
    order, removed = {piece: number for number, piece in enumerate(removable)}, set[int]()
    leaves = [(int(uses[piece]), order[piece], piece) for piece in removable if not users[piece]]
    heapq.heapify(leaves)
    while leaves and len(removed) < count:
        lost, _, piece = heapq.heappop(leaves)
        removed.add(piece)
        for part in parts.get(piece, ()):
            uses[part] += lost
            users[part] -= 1
            if not users[part] and part in order:
                heapq.heappush(leaves, (int(uses[part]), order[part], part))
    return removed
