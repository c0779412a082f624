"""The E step: expected piece counts, by the forward-backward algorithm on the trie.

The buffers hold the forward probabilities and the edges of the current word. A word's count enters
at its end as *flow*, and flows back towards its start. At each depth the flow divides among the
edges that end there, in proportion to their probabilities. The flow through a piece's edges is its
expected count.

The flow leaves a node only when the next word is about to overwrite that node. So each node is
passed once in each direction, however many words run through it.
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

# A probability is stored as a float and a *level*, and stands for `float * _TINY ** level`. So no
# word is long enough to underflow, and an edge needs no exp() or log().
_TINY = 2.0**-400
_LOWEST_SCORE = -250.0  # Its exp() is above _TINY, so one piece never skips a level.


class _Prefixes(NamedTuple):
    """Per depth in the current word."""

    forward: Floats  # The probability of the text so far, at its level.
    levels: Ids  # The level of `forward`.
    inverse_totals: Floats  # One over the sum of the terms of the edges that end here.
    flow: Floats  # How often a piece is expected to end here, times the scale of the sums.
    edge_counts: Ints  # How many edges end here or earlier.


class _Edges(NamedTuple):
    """Per edge of the current word, in the order of their ends."""

    terms: Floats  # The forward probability at the start times the piece's probability.
    pieces: Ids
    starts: Ids  # The depth before the piece.
    ends: Ids  # The depth after the piece.


@helper
def _step_forward(
    lattice: Lattice,
    probabilities: Floats,
    prefixes: _Prefixes,
    edges: _Edges,
    node: int,
    depth: int,
) -> None:
    """Record the edges that end at `node`, and add their terms up to its forward probability.

    The terms are brought to the level of the largest. Two levels away, a term counts as zero.
    """
    level = prefixes.levels[index(depth - 1)]
    first_edge = prefixes.edge_counts[index(depth - 1)]
    edge_count = first_edge
    total = 0.0

    piece = lattice.longest[index(node)]
    while piece >= 0:
        start = depth - lattice.lengths[index(piece)]
        term = prefixes.forward[index(start)] * probabilities[index(piece)]
        level_gap = prefixes.levels[index(start)] - level
        if level_gap > 0:
            term *= _TINY if level_gap == 1 else 0.0
        elif level_gap < 0:
            factor = _TINY if level_gap == -1 else 0.0
            level += level_gap
            total *= factor
            for earlier_edge in range(first_edge, edge_count):
                edges.terms[earlier_edge] *= factor
        total += term

        edge = index(edge_count)
        edges.terms[edge] = term
        edges.pieces[edge] = piece
        edges.starts[edge] = start
        edges.ends[edge] = depth
        edge_count += 1
        piece = lattice.shorter[index(piece)]

    end = index(depth)
    prefixes.inverse_totals[end] = 1.0 / total
    prefixes.flow[end] = 0.0
    prefixes.edge_counts[end] = edge_count
    if total < _TINY:
        total /= _TINY
        level += 1
    prefixes.forward[end] = total
    prefixes.levels[end] = level


@helper
def _flow_back(prefixes: _Prefixes, edges: _Edges, depth: int, kept_depth: int, sums: Ints) -> None:
    """Pass the flow back from `depth` to `kept_depth`, and credit it to the pieces on its way."""
    edge_count = prefixes.edge_counts[depth]
    while edge_count > prefixes.edge_counts[kept_depth]:
        edge_count -= 1
        edge = index(edge_count)
        end = index(edges.ends[edge])
        share = edges.terms[edge] * prefixes.inverse_totals[end]
        edge_flow = prefixes.flow[end] * share
        prefixes.flow[index(edges.starts[edge])] += edge_flow
        sums[index(edges.pieces[edge])] += wide(edge_flow)


@kernel
def _add_expected_counts(
    words: Words,
    lattice: Lattice,
    probabilities: Floats,
    prefixes: _Prefixes,
    edges: _Edges,
    shard_start: int,
    shard_stop: int,
    scale: float,
    sums: Ints,
) -> None:
    prefixes.forward[0] = 1.0
    prefixes.levels[0] = 0
    prefixes.edge_counts[0] = 0
    depth = wide(0)
    for word in range(shard_start, shard_stop):
        kept_depth = wide(words.shared[word])
        _flow_back(prefixes, edges, depth, kept_depth, sums)
        depth = kept_depth
        for node in range(words.offsets[word], words.offsets[word + 1]):
            depth += 1
            prefetch_chain(lattice, probabilities, node)
            _step_forward(lattice, probabilities, prefixes, edges, node, depth)
        prefixes.flow[depth] += words.counts[word] * scale
    _flow_back(prefixes, edges, depth, wide(0), sums)


def expected_counts(words: Words, model: UnigramModel, workers: Workers) -> Floats:
    """How often each piece is expected in the corpus, over all segmentations."""
    lattice = model.lattice
    probabilities = np.exp(np.maximum(model.scores, _LOWEST_SCORE))
    depth_count = words.depth + 1
    max_edges = depth_count * int(lattice.lengths.max())

    def make_pass() -> ShardPass:
        prefixes = _Prefixes(
            forward=np.empty(depth_count),
            levels=np.empty(depth_count, np.int32),
            inverse_totals=np.empty(depth_count),
            flow=np.zeros(depth_count),
            edge_counts=np.empty(depth_count, np.int64),
        )
        edges = _Edges(
            terms=np.empty(max_edges),
            pieces=np.empty(max_edges, np.int32),
            starts=np.empty(max_edges, np.int32),
            ends=np.empty(max_edges, np.int32),
        )
        return partial(_add_expected_counts, words, lattice, probabilities, prefixes, edges)

    return sum_over_shards(words, workers, make_pass, sum_count=len(probabilities))
