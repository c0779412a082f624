"""The ways to cut a text into Unigram pieces, which form its *lattice*.

A *place* lies between two bytes. A *path* is a row of tokens from the start of the text to a place.
The best path, the sampler and the search for the n best all walk this lattice.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..conventions import UNKNOWN_PENALTY, symbol_score
from ..kernels.arrays import Bytes, Ids
from ..kernels.intrinsics import index
from ..kernels.jit import helper
from ..kernels.trie import NO_NODE, ROOT, Trie, build_trie, trie_step
from .model import Model, PieceType
from .tokens import UNKNOWN, Tokens

Scores = NDArray[np.float32]

NO_PIECE = UNKNOWN - 1  # In place of an id, for a string that cannot be a token.
ID, LENGTH = 0, 1  # The columns of a table of tokens. A length is in bytes.


class Pieces(NamedTuple):
    """A Unigram model, as kernels read it.

    Two scores follow those of the pieces, which NO_PIECE and UNKNOWN index from the end.
    """

    trie: Trie
    scores: Scores  # By id, for the best path.
    sampling_scores: Scores  # By id, for sampling and for the n best.
    largest_score: float  # Without its sign.
    most_matches: int  # The rows that `list_matches` needs: one for each step in the trie.


def piece_scores(model: Model) -> list[float]:
    """The scores that encoding uses. A user-defined piece is scored by its length alone."""
    scores = list(model.scores)
    for piece, id_ in model.pieces_of_type(PieceType.USER_DEFINED).items():
        scores[id_] = symbol_score(piece)
    return scores


def build_pieces(model: Model) -> Pieces:
    normal_scores = [model.scores[id_] for id_ in model.pieces_of_type(PieceType.NORMAL).values()]
    lowest = np.float32(min(normal_scores, default=np.finfo(np.float32).max))
    scores = np.array([*piece_scores(model), -np.inf, lowest - UNKNOWN_PENALTY], np.float32)

    # When it samples, SentencePiece measures a user-defined piece in characters, and not in bytes.
    sampling_scores = scores.copy()
    for piece, id_ in model.pieces_of_type(PieceType.USER_DEFINED).items():
        sampling_scores[id_] = symbol_score("x" * len(piece))

    ids = model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED)
    return Pieces(
        trie=build_trie(ids),
        scores=scores,
        sampling_scores=sampling_scores,
        largest_score=float(np.abs(np.delete(scores, NO_PIECE)).max()),
        most_matches=max(map(len, ids), default=0) + 1,
    )


def new_token_table(rows: int) -> Ids:
    return np.empty((rows, 2), np.int32)


@helper
def list_matches(trie: Trie, data: Bytes, start: int, stop: int, matches: Ids) -> int:
    """Fill a table with the tokens that begin at `start`, and return their number.

    The shortest comes first. It is always one character, which is UNKNOWN if it is no piece.
    """
    node, id_, at = trie_step(trie, ROOT, data, start, stop)
    matches[0, ID] = id_ if id_ >= 0 else UNKNOWN
    matches[0, LENGTH] = at - start
    count = 1
    while node != NO_NODE and at < stop:
        node, id_, at = trie_step(trie, node, data, at, stop)
        matches[index(count), ID] = id_
        matches[index(count), LENGTH] = at - start
        count += id_ >= 0
    return count


@helper
def write_path(last_tokens: Ids, size: int, tokens: Tokens, written: int) -> int:
    """Append a path through `size` bytes to the `written` tokens, and return their new number.

    `last_tokens` has, for each place, the last token of the path to there. A path can only be
    followed backwards, so it is followed twice: to count, and to write.
    """
    place = size
    while place > 0:
        place -= last_tokens[index(place), LENGTH]
        written += 1

    place = size
    token = written
    while place > 0:
        token -= 1
        tokens.ids[index(token)] = last_tokens[index(place), ID]
        tokens.lengths[index(token)] = last_tokens[index(place), LENGTH]
        place -= last_tokens[index(place), LENGTH]
    return written
