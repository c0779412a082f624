"""Best paths by the Viterbi algorithm: through the corpus, and through each piece without itself.

Among equal paths the one with the longest last piece wins, as in `tokenizers` and SentencePiece.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from ..kernels.intrinsics import index, prefetch, wide
from ..kernels.jit import helper, kernel
from ..kernels.workers import Workers
from .lattice import UnigramModel
from .shard_sums import ShardPass, sum_over_shards
from .words import Words

_PIECES_PER_TASK = 1 << 12
_PIECES_AHEAD = 4  # The node of a piece is prefetched so many pieces before its turn.


class _BestPaths(NamedTuple):
    """Per depth in the current word: the best path from the start of the word to that depth."""

    scores: Floats
    last_pieces: Ids


def _empty_best_paths(max_depth: int) -> _BestPaths:
    """A buffer for one thread. Depth 0 holds the empty path, whose score is 0."""
    return _BestPaths(np.zeros(max_depth + 1), np.empty(max_depth + 1, np.int32))


@helper
def _viterbi_step(model: UnigramModel, piece: int, depth: int, best: _BestPaths) -> None:
    """Find the best path to `depth`. Its last piece is `piece`, or one of that piece's suffixes."""
    best_score = -np.inf
    best_piece = piece
    while piece >= 0:
        start = depth - model.lattice.lengths[index(piece)]
        score = best.scores[index(start)] + model.scores[index(piece)]
        if score > best_score:
            best_score = score
            best_piece = piece
        piece = model.lattice.shorter[index(piece)]
    best.scores[index(depth)] = best_score
    best.last_pieces[index(depth)] = best_piece


@helper
def _flow_back(
    lengths: Ids, best: _BestPaths, flow: Floats, depth: int, kept_depth: int, sums: Ints
) -> None:
    """Pass the flow back from `depth` to `kept_depth`, and credit it to the pieces on its way."""
    while depth > kept_depth:
        piece = index(best.last_pieces[index(depth)])
        count = flow[index(depth)]
        sums[piece] += wide(count)
        flow[index(depth - lengths[piece])] += count
        flow[index(depth)] = 0.0
        depth -= 1


@kernel
def _add_viterbi_counts(
    words: Words,
    model: UnigramModel,
    best: _BestPaths,
    flow: Floats,
    shard_start: int,
    shard_stop: int,
    scale: float,
    sums: Ints,
) -> None:
    """The counts of words flow back as in `em.py`, but only along the best edge at each depth."""
    lattice = model.lattice
    depth = wide(0)
    for word in range(shard_start, shard_stop):
        kept_depth = wide(words.shared[word])
        _flow_back(lattice.lengths, best, flow, depth, kept_depth, sums)
        depth = kept_depth
        for node in range(words.offsets[word], words.offsets[word + 1]):
            depth += 1
            _viterbi_step(model, lattice.longest[index(node)], depth, best)
        flow[depth] += words.counts[word] * scale
    _flow_back(lattice.lengths, best, flow, depth, wide(0), sums)


def viterbi_counts(words: Words, model: UnigramModel, workers: Workers) -> Floats:
    """How often each piece is on the best paths of the corpus."""

    def make_pass() -> ShardPass:
        best = _empty_best_paths(words.depth)
        flow = np.zeros(words.depth + 1)
        return partial(_add_viterbi_counts, words, model, best, flow)

    return sum_over_shards(words, workers, make_pass, sum_count=len(model.scores))


class Splits(NamedTuple):
    """For each of some pieces, its best segmentation into other pieces, called its *parts*."""

    scores: Floats  # The sum of the scores of the parts.
    part_counts: Ids
    parts: Ints  # Piece after piece, and of each piece the last part first.


@helper
def _find_best_split(parents: Ids, model: UnigramModel, piece: int, best: _BestPaths) -> None:
    """Fill `best` for the text of `piece`, as if that text were a word and the piece were gone."""
    longest, shorter, lengths, nodes = model.lattice
    length = lengths[piece]

    # The trie leads only leftwards, so the head of each depth's chain is looked up beforehand.
    # The heads borrow `last_pieces`, where each is read just before a step overwrites it.
    chain_heads = best.last_pieces
    node = nodes[piece]
    for depth in range(length, 0, -1):
        chain_heads[index(depth)] = longest[index(node)]
        node = parents[index(node)]
    chain_heads[length] = shorter[piece]

    for depth in range(1, length + 1):
        part = chain_heads[index(depth)]
        while lengths[index(part)] > depth:  # This edge begins to the left of the piece.
            part = shorter[index(part)]
        _viterbi_step(model, part, depth, best)


@kernel
def _fill_splits(
    parents: Ids, model: UnigramModel, pieces: Ints, splits: Splits, best: _BestPaths
) -> int:
    """Return the number of parts."""
    lengths = model.lattice.lengths
    written = 0
    for row in range(len(pieces)):
        upcoming_node = model.lattice.nodes[pieces[min(row + _PIECES_AHEAD, len(pieces) - 1)]]
        prefetch(parents, upcoming_node)
        prefetch(model.lattice.longest, upcoming_node)
        _find_best_split(parents, model, pieces[row], best)
        depth = lengths[pieces[row]]
        splits.scores[row] = best.scores[depth]
        first_part = written
        while depth > 0:
            part = best.last_pieces[depth]
            splits.parts[written] = part
            written += 1
            depth -= lengths[part]
        splits.part_counts[row] = written - first_part
    return written


def best_splits(words: Words, model: UnigramModel, pieces: Ints) -> Splits:
    """What each of `pieces`, none of them a character, would be cut into if it were gone."""
    lengths = model.lattice.lengths[pieces]
    splits = Splits(
        scores=np.empty(len(pieces)),
        part_counts=np.empty(len(pieces), np.int32),
        parts=np.empty(lengths.sum(), np.int64),
    )
    best = _empty_best_paths(int(lengths.max(initial=0)))
    part_count = _fill_splits(words.parents, model, pieces, splits, best)
    return splits._replace(parts=splits.parts[:part_count])


def map_splits(
    function: Callable[[Ints, Splits], Floats],
    words: Words,
    model: UnigramModel,
    pieces: Ints,
    workers: Workers,
) -> Floats:
    """A number for each of `pieces`. `function` gets some of them at a time, and their splits."""

    def of_slice(start: int) -> Floats:
        some_pieces = pieces[start : start + _PIECES_PER_TASK]
        return function(some_pieces, best_splits(words, model, some_pieces))

    starts = range(0, len(pieces), _PIECES_PER_TASK)
    return np.concatenate([np.empty(0), *workers.map(of_slice, starts)])
