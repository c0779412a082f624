"""From normalized text to Unigram pieces, by Viterbi with SentencePiece's float32 arithmetic.

SentencePiece adds up scores along the whole text. The larger that *running score* is, the coarser
it rounds, and rounding decides between paths that nearly tie. So a word need not get the same
tokens everywhere. But it does wherever its best path leads by more than the rounding can reach.

The cache therefore keeps a *limit* with each word: the largest running score, without its sign, at
which the word's tokens are certain. Past the limit, Viterbi runs from the true running score.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bytes, Ids, Ints, Packed
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel
from ..kernels.trie import NO_NODE, ROOT, trie_step
from .lattice import (
    ID,
    LENGTH,
    NO_PIECE,
    Pieces,
    Scores,
    build_pieces,
    new_token_table,
    write_path,
)
from .model import Model
from .tokens import UNKNOWN, Tokens, new_tokens
from .unigram_sampling import sample_paths
from .words import (
    ABSENT,
    WordCache,
    WordCaches,
    build_edge_table,
    copy_tokens,
    cut_into_words,
    find_word,
    keep_word,
    limit_of,
)

_MAX_PATH_SCORE = 100_000.0  # Beyond this, SentencePiece moves the scores of paths back to zero.
# A sum in float32 is off by at most half of this share. The other half is a margin.
_ROUNDING = 2.0**-23
_MOST_CACHED_BYTES = 48  # A longer word seldom recurs, and its limit is low.
_NO_LIMIT_HOLDS = -1
_NO_PATH = np.float32(-np.inf)


class _Work(NamedTuple):
    """The buffers for one text. The first three have a row for each place in a word."""

    scores: Scores  # Of the best path to the place.
    runners_up: Scores  # The best score of a path that ends in another token.
    last_tokens: Ids
    word_edges: Ids


class UnigramSegmenter:
    """Call it with normalized texts to get their tokens, among which some may be UNKNOWN."""

    def __init__(self, model: Model) -> None:
        self.pieces = build_pieces(model)
        self._edge_table = build_edge_table(model)
        self._caches = WordCaches()

    def __call__(self, texts: Packed) -> Tokens:
        places = texts.longest + 2
        work = _Work(
            scores=np.empty(places, np.float32),
            runners_up=np.empty(places, np.float32),
            last_tokens=new_token_table(places),
            word_edges=np.empty(places, np.int32),
        )
        tokens = new_tokens(texts)
        with self._caches.borrow() as cache:
            _encode(self.pieces, self._edge_table, texts, work, cache, tokens)
        return tokens

    def sample(self, texts: Packed, alpha: float, seeds: Ints) -> Tokens:
        return sample_paths(self.pieces, texts, alpha, seeds)


@helper
def _offer(work: _Work, end: int, score: np.float32, id_: int, length: int) -> None:
    """Offer a path to the place `end`. Of two paths that tie, the earlier one stays."""
    best_score = work.scores[index(end)]
    runner_up = work.runners_up[index(end)]
    loser = best_score if score > best_score else score
    work.runners_up[index(end)] = loser if loser > runner_up else runner_up
    work.scores[index(end)] = score if score > best_score else best_score
    row = index(end * (score > best_score))  # A loser goes to row 0, where no path ends.
    work.last_tokens[row, ID] = id_
    work.last_tokens[row, LENGTH] = length


@helper
def _find_best_paths(
    pieces: Pieces, data: Bytes, start: int, stop: int, running_score: np.float32, work: _Work
) -> None:
    """Viterbi's forward pass over one word.

    It walks the trie itself, and offers what is no piece at an endless loss. That takes far fewer
    branches than `list_matches` would.
    """
    size = stop - start
    for place in range(size + 1):
        work.scores[index(place)] = _NO_PATH
        work.runners_up[index(place)] = _NO_PATH
        work.last_tokens[index(place), ID] = UNKNOWN  # It stays only if absurd scores overflow.
        work.last_tokens[index(place), LENGTH] = 1
    work.scores[0] = running_score

    place = 0
    frontier = 0  # No path has gone beyond this place.
    while place < size:
        score_so_far = work.scores[index(place)]
        if abs(score_so_far) > _MAX_PATH_SCORE:
            for reached in range(place, frontier + 1):
                work.scores[reached] -= score_so_far
            score_so_far = work.scores[place]

        # The first character is a token even if it is no piece.
        node, id_, at = trie_step(pieces.trie, ROOT, data, start + place, stop)
        next_place = at - start
        _offer(work, next_place, score_so_far + pieces.scores[id_], id_, next_place - place)
        while node != NO_NODE and at < stop:
            node, id_, at = trie_step(pieces.trie, node, data, at, stop)
            score = score_so_far + pieces.scores[id_ if id_ >= 0 else NO_PIECE]
            _offer(work, at - start, score, id_, at - start - place)
        frontier = max(frontier, at - start)
        place = next_place


@helper
def _find_limit(work: _Work, size: int, largest_score: float) -> int:
    """The limit of a word of `size` bytes, whose paths were found from a running score of zero.

    A path has at most `size` tokens. So it adds no more than `reach` to the running score, and is
    rounded `size` times at most. The lead must outlast the rounding of two paths, both in the pass
    that measured it and in the text.
    """
    reach = size * largest_score
    if reach >= _MAX_PATH_SCORE:
        return _NO_LIMIT_HOLDS

    lead = np.inf
    place = size
    while place > 0:
        lead = min(lead, float(work.scores[place]) - float(work.runners_up[place]))
        place -= work.last_tokens[place, LENGTH]

    before_rounding_decides = lead / (2 * size * _ROUNDING) - 2 * reach
    before_scores_move = _MAX_PATH_SCORE - 2 * reach
    return wide(min(before_rounding_decides, before_scores_move)) - 1  # This rounds it down.


@kernel
def _encode(
    pieces: Pieces,
    edge_table: Bytes,
    texts: Packed,
    work: _Work,
    cache: WordCache,
    tokens: Tokens,
) -> None:
    data = texts.data
    edges = work.word_edges
    written = 0
    for text in range(len(texts.offsets) - 1):
        text_start, text_stop = texts.offsets[text], texts.offsets[text + 1]
        # The running score is added up only when it may have come near a limit. These say how far.
        running_score = np.float32(0)
        tokens_added, bytes_added = written, text_start
        for word in range(cut_into_words(edge_table, data, text_start, text_stop, edges)):
            start, stop = wide(edges[index(word)]), wide(edges[index(word + 1)])
            size = stop - start
            first = written

            entry = ABSENT
            if size <= _MOST_CACHED_BYTES:
                entry = find_word(cache, data, start, stop)
                if entry == ABSENT:
                    _find_best_paths(pieces, data, start, stop, np.float32(0), work)
                    last = write_path(work.last_tokens, size, tokens, first)
                    limit = _find_limit(work, size, pieces.largest_score)
                    entry = keep_word(cache, data, start, stop, tokens, first, last, limit)

            limit = limit_of(cache, entry) if entry != ABSENT else _NO_LIMIT_HOLDS
            most_since = 2 * pieces.largest_score * (start - bytes_added)  # Twice, for rounding.
            if abs(running_score) + most_since > limit:
                for token in range(tokens_added, first):
                    running_score += pieces.scores[tokens.ids[index(token)]]
                tokens_added, bytes_added = first, start

            if abs(running_score) <= limit:
                written = copy_tokens(cache, entry, tokens, first)
            else:
                _find_best_paths(pieces, data, start, stop, running_score, work)
                written = write_path(work.last_tokens, size, tokens, first)
                running_score = work.scores[size]
                tokens_added, bytes_added = written, stop
        tokens.offsets[text + 1] = written
