"""How often a finished Unigram model uses each token on some words.

Libraries differ in how they score an unknown character, and in how they round and break ties. So a
word is left out wherever that could matter. A tie between two orders of the same pieces does not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Flags, Floats, Ints, Packed
from ..kernels.hashing import scramble
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel
from ..kernels.strings import character_length
from ..kernels.trie import NO_NODE, ROOT, Trie, build_trie, trie_step

_TIE = 1e-5  # Two scores tie if they differ by less than this share. 32 bits round more finely.


class _Paths(NamedTuple):
    """Per byte of a word: the best path that ends before it."""

    scores: Floats
    last_ids: Ints  # Of its last piece.
    starts: Ints  # Where that piece begins.
    digests: Ints  # A sum over its pieces, and so the same for any order of them.
    are_doubtful: Flags  # Whether a path of other pieces ties with it, or with a part of it.


class UnigramUses:
    """
    >>> from ..kernels.arrays import pack_strings
    >>> model = UnigramUses([("<unk>", 0), ("a", -2), ("aa", -3), ("b", -2), ("ab", -4)], 0)
    >>> words, uses = pack_strings(["aaa", "ab", "a?"]), np.zeros(5)
    >>> model.add(words, np.ones(3), uses).tolist(), uses.tolist()
    ([False, True, True], [0.0, 1.0, 1.0, 0.0, 0.0])
    """

    def __init__(self, vocab: Sequence[tuple[str, float]], unknown_id: int) -> None:
        self._trie = build_trie({piece: id_ for id_, (piece, _) in enumerate(vocab) if piece})
        self._scores = np.array([score for _, score in vocab], np.float64)
        self._unknown_id = unknown_id

    def add(self, words: Packed, weights: Floats, uses: Floats) -> Flags:
        """Add to `uses`, by id. Returns which words are left out."""
        room = words.longest + 1
        last_ids, starts, digests = np.empty((3, room), np.int64)
        paths = _Paths(np.empty(room), last_ids, starts, digests, np.empty(room, np.bool_))
        is_left_out = np.zeros(words.size, np.bool_)
        model = (self._trie, self._scores, self._unknown_id)
        _add_uses(*model, words, weights, paths, uses, is_left_out)
        return is_left_out


@helper
def _offer(paths: _Paths, start: int, stop: int, id_: int, piece_score: float) -> None:
    """Consider the best path up to `start`, with one more piece up to `stop`."""
    score = paths.scores[index(start)] + piece_score
    lead = score - paths.scores[index(stop)]
    margin = _TIE * (1 + abs(score))
    if lead < -margin:
        return
    digest = wide(paths.digests[index(start)] + scramble(id_ + 1))
    is_doubtful = paths.are_doubtful[index(start)]
    if lead <= margin:
        is_doubtful |= paths.are_doubtful[index(stop)] or digest != paths.digests[index(stop)]
    paths.are_doubtful[index(stop)] = is_doubtful
    if lead > 0:
        paths.scores[index(stop)] = score
        paths.last_ids[index(stop)] = id_
        paths.starts[index(stop)] = start
        paths.digests[index(stop)] = digest


@helper
def _find_paths(
    trie: Trie, scores: Floats, unknown_id: int, words: Packed, word: int, paths: _Paths
) -> bool:
    """Whether the word has a best path that is beyond doubt."""
    first, stop = words.offsets[word], words.offsets[word + 1]
    for place in range(stop - first + 1):
        paths.scores[place] = -np.inf
    paths.scores[0] = 0.0
    paths.digests[0] = 0
    paths.are_doubtful[0] = False

    start = first
    while start < stop:
        node, id_, after = trie_step(trie, ROOT, words.data, start, stop)
        if id_ < 0:
            return False  # The character is no piece.
        while node != NO_NODE:
            if id_ == unknown_id:
                return False
            if id_ >= 0:
                _offer(paths, start - first, after - first, id_, scores[index(id_)])
            if after == stop:
                break
            node, id_, after = trie_step(trie, node, words.data, after, stop)
        start += character_length(words.data[index(start)])
    return not paths.are_doubtful[stop - first]


@kernel
def _add_uses(
    trie: Trie,
    scores: Floats,
    unknown_id: int,
    words: Packed,
    weights: Floats,
    paths: _Paths,
    uses: Floats,
    is_left_out: Flags,
) -> None:
    for word in range(len(weights)):
        if not _find_paths(trie, scores, unknown_id, words, word, paths):
            is_left_out[word] = True
            continue
        place = words.offsets[word + 1] - words.offsets[word]
        while place > 0:
            uses[index(paths.last_ids[index(place)])] += weights[word]
            place = paths.starts[index(place)]
