"""From normalized text to Unigram pieces, by Viterbi with SentencePiece's float32 arithmetic.

Rounding decides between paths that tie on paper, and it depends on all the text before. So a text
is never cut into words here, and there is no cache.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..conventions import UNKNOWN_PENALTY, symbol_score
from ..kernels.arrays import Ids, Packed
from ..kernels.jit import helper, kernel
from ..kernels.lookup import Trie, build_trie, look_up
from ..kernels.strings import character_length
from .model import Model, PieceType
from .tokens import UNKNOWN, Tokens, new_tokens

_Scores = NDArray[np.float32]

_MAX_PATH_SCORE = 100_000.0  # Beyond this, SentencePiece moves the scores of paths back to zero.
_ID, _LENGTH = 0, 1  # The columns of `_Paths.last_tokens`.
_UNREACHED = 0  # The length at a place where no path ends so far.


class _Paths(NamedTuple):
    """For each place between the bytes of one text: the best path from the start to there."""

    scores: _Scores
    last_tokens: Ids  # The _ID of the path's last token, and that token's _LENGTH in bytes.


def piece_scores(model: Model) -> list[float]:
    """The scores that encoding uses. A user-defined piece is scored by its length alone."""
    scores = list(model.scores)
    for piece, id_ in model.pieces_of_type(PieceType.USER_DEFINED).items():
        scores[id_] = symbol_score(piece)
    return scores


class UnigramSegmenter:
    """Call it with normalized texts to get their tokens, among which some may be UNKNOWN."""

    def __init__(self, model: Model) -> None:
        normal_scores = [
            model.scores[id_] for id_ in model.pieces_of_type(PieceType.NORMAL).values()
        ]
        lowest = np.float32(min(normal_scores, default=np.finfo(np.float32).max))
        unknown_score = lowest - UNKNOWN_PENALTY
        # UNKNOWN is -1, so as an index it finds the last score.
        self._scores = np.array([*piece_scores(model), unknown_score], np.float32)
        self._trie = build_trie(model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED))

    def __call__(self, texts: Packed) -> Tokens:
        longest = texts.longest
        tokens = new_tokens(texts)
        path_scores = np.empty(longest + 1, np.float32)
        last_tokens = np.empty((longest + 1, 2), np.int32)
        _encode(self._trie, self._scores, texts, _Paths(path_scores, last_tokens), tokens)
        return tokens


@helper
def _find_best_paths(trie: Trie, scores: _Scores, texts: Packed, text: int, paths: _Paths) -> None:
    """Viterbi's forward pass over one text. Of two paths that tie, the earlier found stays."""
    text_start = texts.offsets[text]
    size = texts.offsets[text + 1] - text_start
    for place in range(size + 1):
        paths.scores[place] = 0.0
        paths.last_tokens[place, _LENGTH] = _UNREACHED

    start = 0
    frontier = 0  # The furthest place that a path has reached.
    while start < size:
        score_so_far = paths.scores[start]
        if abs(score_so_far) > _MAX_PATH_SCORE:
            for place in range(start, frontier + 1):
                paths.scores[place] -= score_so_far
            score_so_far = paths.scores[start]

        # Try each piece that begins here. The first character is a token even if it is no piece,
        # so the walk goes on to its end after it has left the trie, where the state is negative.
        width = min(character_length(texts.data[text_start + start]), size - start)
        character_stop = start + width
        state = 0
        stop = start
        while stop < size and (state >= 0 or stop < character_stop):
            if state >= 0:
                state = look_up(trie.steps, state << 8 | texts.data[text_start + stop])
            stop += 1
            id_ = trie.ids[state] if state >= 0 else UNKNOWN
            if id_ != UNKNOWN or stop == character_stop:
                frontier = max(frontier, stop)
                score = score_so_far + scores[id_]
                if paths.last_tokens[stop, _LENGTH] == _UNREACHED or score > paths.scores[stop]:
                    paths.scores[stop] = score
                    paths.last_tokens[stop, _ID] = id_
                    paths.last_tokens[stop, _LENGTH] = stop - start
        start = character_stop


@helper
def _write_best_path(last_tokens: Ids, size: int, tokens: Tokens, written: int) -> int:
    """Append the best path through `size` bytes to `tokens`, and return their new number.

    A path can only be followed backwards, so it is followed twice: to count, and to write.
    """
    place = size
    while place > 0:
        place -= last_tokens[place, _LENGTH]
        written += 1

    place = size
    token = written
    while place > 0:
        token -= 1
        tokens.ids[token] = last_tokens[place, _ID]
        tokens.lengths[token] = last_tokens[place, _LENGTH]
        place -= last_tokens[place, _LENGTH]
    return written


@kernel
def _encode(trie: Trie, scores: _Scores, texts: Packed, paths: _Paths, tokens: Tokens) -> None:
    written = 0
    for text in range(len(texts.offsets) - 1):
        size = texts.offsets[text + 1] - texts.offsets[text]
        _find_best_paths(trie, scores, texts, text, paths)
        written = _write_best_path(paths.last_tokens, size, tokens, written)
        tokens.offsets[text + 1] = written
