"""How often a merge list uses each token on some words, as `tokenizers` encodes them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..kernels.arrays import Bytes, Flags, Floats, Packed
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from ..kernels.trie import NO_NODE, ROOT, Trie, build_trie, trie_step
from .merging import MergeTable, Work, merge_all, new_work, start_symbols
from .resizing import table_of_merge_list


class BpeUses:
    """
    >>> from ..kernels.arrays import pack_strings
    >>> model = BpeUses({"a": 0, "b": 1, "ab": 2}, [("a", "b")], ignore_merges=False)
    >>> uses = np.zeros(3)
    >>> model.add(pack_strings(["aba", "a?"]), np.array([5.0, 1.0]), uses).tolist(), uses.tolist()
    ([False, True], [5.0, 0.0, 5.0])
    """

    def __init__(
        self, ids: Mapping[str, int], merges: Sequence[Sequence[str]], ignore_merges: bool
    ) -> None:
        self._table = table_of_merge_list(ids, merges)
        whole_words = {piece: id_ for piece, id_ in ids.items() if piece} if ignore_merges else {}
        self._whole_words = build_trie(whole_words)

    def add(self, words: Packed, weights: Floats, uses: Floats) -> Flags:
        """Add to `uses`, by id. Returns which words are left out, for an unknown character."""
        is_left_out = np.zeros(words.size, np.bool_)
        work = new_work(words.longest)
        _add_uses(self._table, self._whole_words, words, weights, work, uses, is_left_out)
        return is_left_out


@helper
def _id_of(trie: Trie, data: Bytes, start: int, stop: int) -> int:
    """The id of the piece that is the whole word, or -1."""
    node = ROOT
    id_ = -1
    while node != NO_NODE and start < stop:
        node, id_, start = trie_step(trie, node, data, start, stop)
    return id_


@kernel
def _add_uses(
    table: MergeTable,
    whole_words: Trie,
    words: Packed,
    weights: Floats,
    work: Work,
    uses: Floats,
    is_left_out: Flags,
) -> None:
    for word in range(len(weights)):
        start, stop = words.offsets[word], words.offsets[word + 1]
        id_ = _id_of(whole_words, words.data, start, stop)
        if id_ >= 0:
            uses[index(id_)] += weights[word]
            continue

        count = start_symbols(table, words.data, start, stop, work)
        for place in range(count):
            if work.symbols[place] < 0:
                is_left_out[word] = True
        if is_left_out[word]:
            continue
        merge_all(table.pairs, work, count)
        place = 0
        while place < count:
            uses[index(work.symbols[place])] += weights[word]
            place = work.after[place]
