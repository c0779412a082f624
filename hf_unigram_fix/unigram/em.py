"""The E step: expected piece counts, by forward-backward on the trie.

The buffers hold the path of the current word. Before the next word overwrites the part that it
does not share, the counts that reached that part flow back along its edges. So each node is passed
once in each direction, however many words run through it.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from ..kernels.intrinsics import index, wide
from ..kernels.jit import kernel
from ..kernels.workers import Workers
from .lattice import Lattice, UnigramModel
from .words import BlockPass, Words, sum_over_blocks

# A forward probability is `forward * _TINY ** level`, so that no word is too long.
_TINY = 2.0**-400
_LOWEST_SCORE = -250.0  # Its exp() is above _TINY, so one piece never skips a level.


class _Path(NamedTuple):
    """Per depth in the current word."""

    forward: Floats  # The probability of the text so far, scaled.
    levels: Ids
    inverse: Floats  # One over the sum of the terms of the edges that end here.
    flow: Floats  # How often a piece is expected to end here.
    edges: Ints  # How many edges end here or earlier.


class _Edges(NamedTuple):
    """Per edge of the current word, in the order of their ends."""

    terms: Floats  # The forward probability at the start times the piece's probability.
    pieces: Ids
    starts: Ids
    ends: Ids


@kernel
def _expect(
    words: Words,
    lattice: Lattice,
    probabilities: Floats,
    path: _Path,
    edges: _Edges,
    first: int,
    last: int,
    unit: float,
    sums: Ints,
) -> None:
    forward, levels, inverse, flow, heights = path
    terms, pieces, starts, ends = edges
    longest, shorter, lengths, _ = lattice
    forward[0], levels[0], heights[0] = 1.0, 0, 0
    height = 0
    for word in range(first, last + 1):
        depth = wide(words.shared[word]) if word < last else 0
        while height > heights[depth]:
            height -= 1
            edge = index(height)
            end = index(ends[edge])
            share = flow[end] * (terms[edge] * inverse[end])
            flow[index(starts[edge])] += share
            sums[index(pieces[edge])] += wide(share)
        if word == last:
            break

        for node in range(words.offsets[word], words.offsets[word + 1]):
            level, bottom, total = levels[index(depth)], height, 0.0
            depth += 1
            piece = longest[index(node)]
            while piece >= 0:
                start = depth - lengths[index(piece)]
                term = forward[index(start)] * probabilities[index(piece)]
                gap = levels[index(start)] - level
                if gap > 0:
                    term *= _TINY if gap == 1 else 0.0
                elif gap < 0:
                    factor = _TINY if gap == -1 else 0.0
                    level += gap
                    total *= factor
                    for earlier in range(bottom, height):
                        terms[earlier] *= factor
                total += term
                edge = index(height)
                terms[edge], pieces[edge], starts[edge], ends[edge] = term, piece, start, depth
                height += 1
                piece = shorter[index(piece)]
            end = index(depth)
            inverse[end], flow[end], heights[end] = 1.0 / total, 0.0, height
            if total < _TINY:
                total /= _TINY
                level += 1
            forward[end], levels[end] = total, level
        flow[depth] += words.counts[word] * unit


def expected_counts(words: Words, model: UnigramModel, workers: Workers) -> Floats:
    """How often each piece is expected in the corpus, over all segmentations."""
    lattice = model.lattice
    probabilities = np.exp(np.maximum(model.scores, _LOWEST_SCORE))
    depths = words.depth + 1
    most_edges = depths * int(lattice.lengths.max())

    def prepare() -> BlockPass:
        path = _Path(
            forward=np.empty(depths),
            levels=np.empty(depths, np.int32),
            inverse=np.empty(depths),
            flow=np.zeros(depths),
            edges=np.empty(depths, np.int64),
        )
        edges = _Edges(np.empty(most_edges), *np.empty((3, most_edges), np.int32))
        return lambda *block: _expect(words, lattice, probabilities, path, edges, *block)

    return sum_over_blocks(words, workers, len(probabilities), prepare)
