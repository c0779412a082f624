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
from .lattice import Lattice, UnigramModel, prefetch_chain
from .shard_sums import ShardPass, sum_over_shards
from .words import Words

# The pass for removal losses keeps two sums for each piece, side by side.
_SUMS_PER_PIECE = 2
_COUNT = 0
_LOSS = 1


class _Prefixes(NamedTuple):
    """Per depth in the current word. A *cut* is where a piece of the best path starts or ends."""

    forward: Floats  # The score of the best path from the start of the word.
    last_edges: Ints  # The last edge of that path.
    backward: Floats  # The score of the best path to the end of the word.
    nodes: Ids  # The node of the character that ends here.
    edge_counts: Ints  # How many edges end here or earlier.
    next_cuts: Ids  # The first cut at or after this depth.
    detours: Floats  # At a cut: the score of the best detour around the piece that starts here.


class _Edges(NamedTuple):
    """Per edge of the current word, in the order of their ends.

    Words share their forward passes, but each needs a backward pass of its own. That one is quicker
    over this list than over the lattice.
    """

    scores: Floats
    pieces: Ids
    starts: Ids  # The depth before the piece.
    ends: Ids  # The depth after the piece.


def _empty_buffers(words: Words, model: UnigramModel) -> tuple[_Prefixes, _Edges]:
    depth_count = words.depth + 1
    max_edges = depth_count * int(model.lattice.lengths.max())
    prefixes = _Prefixes(
        forward=np.zeros(depth_count),
        last_edges=np.empty(depth_count, np.int64),
        backward=np.zeros(depth_count),
        nodes=np.empty(depth_count, np.int32),
        edge_counts=np.zeros(depth_count, np.int64),
        next_cuts=np.empty(depth_count, np.int32),
        detours=np.zeros(depth_count),
    )
    pieces, starts, ends = np.empty((3, max_edges), np.int32)
    return prefixes, _Edges(np.empty(max_edges), pieces, starts, ends)


@helper
def _step_forward(
    model: UnigramModel, prefixes: _Prefixes, edges: _Edges, node: int, depth: int
) -> None:
    """Record the edges that end at `node`, and choose among them as `viterbi.py` does."""
    edge = prefixes.edge_counts[index(depth - 1)]
    best_edge = edge
    best_score = -np.inf
    piece = model.lattice.longest[index(node)]
    while piece >= 0:
        start = depth - model.lattice.lengths[index(piece)]
        piece_score = model.scores[index(piece)]
        edges.scores[index(edge)] = piece_score
        edges.pieces[index(edge)] = piece
        edges.starts[index(edge)] = start
        edges.ends[index(edge)] = depth
        score = prefixes.forward[index(start)] + piece_score
        if score > best_score:
            best_score = score
            best_edge = edge
        edge += 1
        piece = model.lattice.shorter[index(piece)]
    prefixes.forward[index(depth)] = best_score
    prefixes.last_edges[index(depth)] = best_edge
    prefixes.nodes[index(depth)] = node
    prefixes.edge_counts[index(depth)] = edge


@helper
def _walk_forward(
    words: Words, model: UnigramModel, prefixes: _Prefixes, edges: _Edges, word: int
) -> int:
    """Run the forward pass over the nodes that `word` owns, and return the word's length."""
    depth = wide(words.shared[word])
    for node in range(words.offsets[word], words.offsets[word + 1]):
        depth += 1
        prefetch_chain(model.lattice, model.scores, node)
        _step_forward(model, prefixes, edges, node, depth)
    return depth


@helper
def _start_detours(prefixes: _Prefixes, edges: _Edges, word_length: int) -> None:
    """Mark the cuts of the best path, and clear what the word before left in the buffers."""
    cut = word_length
    prefixes.next_cuts[word_length] = cut
    prefixes.backward[word_length] = 0.0
    for depth in range(word_length - 1, -1, -1):
        edge_before_cut = prefixes.last_edges[index(cut)]
        if depth == edges.starts[index(edge_before_cut)]:
            cut = depth
        prefixes.next_cuts[index(depth)] = cut
        prefixes.backward[index(depth)] = -np.inf
        prefixes.detours[index(depth)] = -np.inf


@helper
def _find_detours(prefixes: _Prefixes, edges: _Edges, word_length: int) -> None:
    """Run the backward pass. An edge off the best path is a detour for each cut that it covers."""
    forward, last_edges, backward, _, edge_counts, next_cuts, detours = prefixes
    for edge in range(edge_counts[word_length] - 1, -1, -1):
        start = index(edges.starts[index(edge)])
        end = wide(edges.ends[index(edge)])
        score_from_start = backward[index(end)] + edges.scores[index(edge)]
        backward[start] = max(backward[start], score_from_start)
        cut = next_cuts[start]
        if cut >= end or (next_cuts[index(end)] == end and last_edges[index(end)] == edge):
            continue  # The edge covers no cut, or is on the best path.
        while cut < end:
            detours[index(cut)] = max(detours[index(cut)], forward[start] + score_from_start)
            cut = next_cuts[index(cut + 1)]


@kernel
def _add_removal_losses(
    words: Words,
    model: UnigramModel,
    prefixes: _Prefixes,
    edges: _Edges,
    shard_start: int,
    shard_stop: int,
    scale: float,
    sums: Ints,
) -> None:
    for word in range(shard_start, shard_stop):
        word_length = _walk_forward(words, model, prefixes, edges, word)
        _start_detours(prefixes, edges, word_length)
        _find_detours(prefixes, edges, word_length)

        scaled_count = words.counts[word] * scale
        best_score = prefixes.forward[word_length]
        cut = word_length
        while cut > 0:
            edge = index(prefixes.last_edges[index(cut)])
            first_sum = _SUMS_PER_PIECE * edges.pieces[edge]
            cut = edges.starts[edge]
            sums[index(first_sum + _COUNT)] += wide(scaled_count)
            if edges.ends[edge] - cut > 1:
                loss = max(best_score - prefixes.detours[index(cut)], 0.0)
                sums[index(first_sum + _LOSS)] += wide(scaled_count * loss)


@kernel
def _add_addition_gains(
    words: Words,
    model: UnigramModel,
    pool: Lattice,
    new_score: float,
    prefixes: _Prefixes,
    edges: _Edges,
    shard_start: int,
    shard_stop: int,
    scale: float,
    sums: Ints,
) -> None:
    forward = prefixes.forward
    backward = prefixes.backward
    for word in range(shard_start, shard_stop):
        word_length = _walk_forward(words, model, prefixes, edges, word)
        for depth in range(word_length):
            backward[depth] = -np.inf
        backward[word_length] = 0.0
        for edge in range(prefixes.edge_counts[word_length] - 1, -1, -1):
            start = index(edges.starts[index(edge)])
            score = backward[index(edges.ends[index(edge)])] + edges.scores[index(edge)]
            backward[start] = max(backward[start], score)

        # The best path through each of the pool's edges is compared with the word's best path.
        scaled_count = words.counts[word] * scale
        for end in range(word_length, 0, -1):
            gain_without_prefix = backward[end] + new_score - forward[word_length]
            piece = pool.longest[index(prefixes.nodes[end])]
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
        return partial(_add_removal_losses, words, model, *_empty_buffers(words, model))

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
        buffers = _empty_buffers(words, model)
        return partial(_add_addition_gains, words, model, pool, new_score, *buffers)

    return sum_over_shards(
        words,
        workers,
        make_pass,
        sum_count=len(pool.lengths),
        max_per_character=_max_margin(model, pool),
    )
