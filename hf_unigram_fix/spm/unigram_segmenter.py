"""From normalized text to Unigram pieces, with SentencePiece's float32 arithmetic.

Rounding decides between paths that tie on paper, and it depends on all the text before. So a text
is never cut into words here, and there is no cache.
"""

import numpy as np
from numpy.typing import NDArray

from ..conventions import UNKNOWN_PENALTY, symbol_score
from ..kernels.arrays import Ids, Packed
from ..kernels.jit import kernel
from ..kernels.lookup import Trie, build_trie, look_up
from ..kernels.strings import character_length
from .model import Kind, Model
from .tokens import UNKNOWN, Tokens, new_tokens

_RESET = 100_000.0  # Beyond this, SentencePiece moves the scores back to zero.


def piece_scores(model: Model) -> list[float]:
    """The scores that count: a user-defined piece gets a bonus for its length instead."""
    scores = list(model.scores)
    for piece, id_ in model.of_kind(Kind.USER_DEFINED).items():
        scores[id_] = symbol_score(piece)
    return scores


@kernel
def _encode(
    trie: Trie,
    scores: NDArray[np.float32],
    texts: Packed,
    best: NDArray[np.float32],
    last: Ids,
    tokens: Tokens,
) -> None:
    """`scores[UNKNOWN]` is the last one. `last` has rows of (id, length or 0 if unreached)."""
    done = 0
    for text in range(len(texts.offsets) - 1):
        first, size = texts.offsets[text], texts.offsets[text + 1] - texts.offsets[text]
        for at in range(size + 1):
            best[at], last[at, 1] = 0.0, 0
        start = frontier = 0
        while start < size:
            so_far = best[start]
            if abs(so_far) > _RESET:
                for at in range(start, frontier + 1):
                    best[at] -= so_far
                so_far = best[start]
            width = min(character_length(texts.data[first + start]), size - start)
            state, stop = 0, start
            while stop < size and (state >= 0 or stop < start + width):
                if state >= 0:
                    state = look_up(trie.steps, state << 8 | texts.data[first + stop])
                stop += 1
                id_ = trie.ids[state] if state >= 0 else UNKNOWN
                if id_ != UNKNOWN or stop == start + width:
                    frontier = max(frontier, stop)
                    if last[stop, 1] == 0 or so_far + scores[id_] > best[stop]:
                        best[stop] = so_far + scores[id_]
                        last[stop, 0], last[stop, 1] = id_, stop - start
            start += width

        at = size
        while at > 0:
            at, done = at - last[at, 1], done + 1
        at, token = size, done
        while at > 0:
            token -= 1
            tokens.ids[token], tokens.lengths[token] = last[at, 0], last[at, 1]
            at -= last[at, 1]
        tokens.offsets[text + 1] = done


class UnigramSegmenter:
    def __init__(self, model: Model) -> None:
        normal = [model.scores[id_] for id_ in model.of_kind(Kind.NORMAL).values()]
        lowest = np.float32(min(normal, default=np.finfo(np.float32).max))
        self._scores = np.array([*piece_scores(model), lowest - UNKNOWN_PENALTY], np.float32)
        self._trie = build_trie(model.of_kind(Kind.NORMAL, Kind.USER_DEFINED))

    def __call__(self, texts: Packed) -> Tokens:
        size, tokens = int(np.diff(texts.offsets).max(initial=0)) + 1, new_tokens(texts)
        best, last = np.empty(size, np.float32), np.empty((size, 2), np.int32)
        _encode(self._trie, self._scores, texts, best, last, tokens)
        return tokens
