"""What single pieces are worth in context, from one best-path pass in each direction.

With the best scores from the start and to the end of a word at hand, the best path through any
edge costs one sum. That gives the gain from a new edge at once.

It also gives the loss from removing an edge of the best path. A *detour* is a path without that
edge. Every detour takes another edge over the removed edge's first character, so the best detour
is the best path through any of those other edges.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel
from ..kernels.workers import Workers
from .lattice import Lattice, UnigramModel
from .shard_sums import ShardPass, sum_over_shards
from .viterbi import BestPaths, empty_best_paths, viterbi_step
from .words import Words

# The pass for removal losses keeps two sums for each piece, side by side.
_SUMS_PER_PIECE = 2
_COUNT = 0
_LOSS = 1


class _Buffers(NamedTuple):
    """Per depth in the current word. A *cut* is where a piece of the best path starts or ends."""

    forward: BestPaths  # The best path from the start of the word.
    backward: Floats  # The score of the best path to the end of the word.
    nodes: Ids  # The node of the character that ends here.
    next_cuts: Ids  # The first cut at or after this depth.
    detours: Floats  # At a cut: the score of the best detour around the piece that starts here.


def _empty_buffers(words: Words) -> _Buffers:
    depth_count = words.depth + 1
    return _Buffers(
        forward=empty_best_paths(words.depth),
        backward=np.zeros(depth_count),
        nodes=np.empty(depth_count, np.int32),
        next_cuts=np.empty(depth_count, np.int32),
        detours=np.zeros(depth_count),
    )


@helper
def _walk_forward(words: Words, model: UnigramModel, buffers: _Buffers, word: int) -> int:
    """Run the forward pass over the nodes that `word` owns, and return the word's length."""
    depth = wide(words.shared[word])
    for node in range(words.offsets[word], words.offsets[word + 1]):
        depth += 1
        buffers.nodes[depth] = node
        viterbi_step(model, model.lattice.longest[index(node)], depth, buffers.forward)
    return depth


@helper
def _start_detours(lengths: Ids, buffers: _Buffers, word_length: int) -> None:
    """Mark the cuts of the best path, and clear what the word before left in the buffers."""
    cut = word_length
    buffers.next_cuts[word_length] = cut
    buffers.backward[word_length] = 0.0
    for depth in range(word_length - 1, -1, -1):
        piece_before_cut = buffers.forward.last_pieces[cut]
        if depth == cut - lengths[piece_before_cut]:
            cut = depth
        buffers.next_cuts[depth] = cut
        buffers.backward[depth] = -np.inf
        buffers.detours[depth] = -np.inf


@helper
def _find_detours(model: UnigramModel, buffers: _Buffers, word_length: int) -> None:
    """Run the backward pass. An edge off the best path is a detour for each cut that it covers."""
    forward, backward, nodes, next_cuts, detours = buffers
    longest, shorter, lengths, _ = model.lattice
    for end in range(word_length, 0, -1):
        piece_on_best_path = forward.last_pieces[end] if next_cuts[end] == end else -1
        piece = longest[index(nodes[end])]
        while piece >= 0:
            start = index(end - lengths[index(piece)])
            score_from_start = backward[end] + model.scores[index(piece)]
            backward[start] = max(backward[start], score_from_start)
            cut = next_cuts[start]
            while cut < end and piece != piece_on_best_path:
                path_score = forward.scores[start] + score_from_start
                detours[index(cut)] = max(detours[index(cut)], path_score)
                cut = next_cuts[index(cut + 1)]
            piece = shorter[index(piece)]


@kernel
def _add_removal_losses(
    words: Words,
    model: UnigramModel,
    buffers: _Buffers,
    shard_start: int,
    shard_stop: int,
    scale: float,
    sums: Ints,
) -> None:
    lengths = model.lattice.lengths
    for word in range(shard_start, shard_stop):
        word_length = _walk_forward(words, model, buffers, word)
        _start_detours(lengths, buffers, word_length)
        _find_detours(model, buffers, word_length)

        scaled_count = words.counts[word] * scale
        best_score = buffers.forward.scores[word_length]
        cut = word_length
        while cut > 0:
            piece = buffers.forward.last_pieces[cut]
            cut -= lengths[piece]
            sums[_SUMS_PER_PIECE * piece + _COUNT] += wide(scaled_count)
            if lengths[piece] > 1:
                loss = max(best_score - buffers.detours[cut], 0.0)
                sums[_SUMS_PER_PIECE * piece + _LOSS] += wide(scaled_count * loss)


@kernel
def _add_addition_gains(
    words: Words,
    model: UnigramModel,
    pool: Lattice,
    new_score: float,
    buffers: _Buffers,
    shard_start: int,
    shard_stop: int,
    scale: float,
    sums: Ints,
) -> None:
    forward = buffers.forward.scores
    backward = buffers.backward
    longest, shorter, lengths, _ = model.lattice
    for word in range(shard_start, shard_stop):
        word_length = _walk_forward(words, model, buffers, word)
        for depth in range(word_length):
            backward[depth] = -np.inf
        backward[word_length] = 0.0

        scaled_count = words.counts[word] * scale
        for end in range(word_length, 0, -1):
            node = index(buffers.nodes[end])

            # The model's edges carry the backward pass on.
            piece = longest[node]
            while piece >= 0:
                start = index(end - lengths[index(piece)])
                backward[start] = max(backward[start], backward[end] + model.scores[index(piece)])
                piece = shorter[index(piece)]

            # The best path through each of the pool's edges is compared with the word's best path.
            gain_without_prefix = backward[end] + new_score - forward[word_length]
            piece = pool.longest[node]
            while piece >= 0:
                start = index(end - pool.lengths[index(piece)])
                gain = forward[start] + gain_without_prefix
                sums[index(piece)] += wide(scaled_count * max(gain, 0.0))
                piece = pool.shorter[index(piece)]


def _max_margin(model: UnigramModel, lattice: Lattice) -> float:
    """A bound on the worth of an edge of `lattice`: what its characters would cost one by one."""
    worst_cost = np.abs(model.scores).max()
    return max(float(worst_cost * lattice.lengths.max()), 1.0)


def removal_losses(words: Words, model: UnigramModel, workers: Workers) -> tuple[Floats, Floats]:
    """Per piece: its count on the best paths, and the score that they would lose without it.

    Each occurrence is removed on its own. A character has no detour, and its loss is given as 0.
    """

    def make_pass() -> ShardPass:
        return partial(_add_removal_losses, words, model, _empty_buffers(words))

    sums = sum_over_shards(
        words,
        workers,
        make_pass,
        sum_count=_SUMS_PER_PIECE * len(model.scores),
        max_per_character=_max_margin(model, model.lattice),
    )
    return sums[_COUNT::_SUMS_PER_PIECE], sums[_LOSS::_SUMS_PER_PIECE]


def addition_gains(
    words: Words, model: UnigramModel, pool: Lattice, new_score: float, workers: Workers
) -> Floats:
    """Per piece of `pool`: what the best paths would gain if the model had it, at `new_score`."""

    def make_pass() -> ShardPass:
        return partial(_add_addition_gains, words, model, pool, new_score, _empty_buffers(words))

    return sum_over_shards(
        words,
        workers,
        make_pass,
        sum_count=len(pool.lengths),
        max_per_character=_max_margin(model, pool),
    )
