"""What single pieces are worth in context, from one best-path pass in each direction.

With the best scores from the start and to the end of a word at hand, the best path through any
edge costs one sum. A path without some edge takes another edge over that edge's first character.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel
from ..kernels.workers import Workers
from .lattice import Lattice, UnigramModel
from .viterbi import best_step
from .words import BlockPass, Words, sum_over_blocks


class _Path(NamedTuple):
    """Per depth in the current word."""

    forward: Floats
    backward: Floats
    detours: Floats  # Where a piece of the best path starts: the best score without that edge.
    choices: Ids
    nodes: Ids
    cuts: Ids  # The first boundary of the best path at or after this depth.


@helper
def _walk(words: Words, model: UnigramModel, path: _Path, word: int) -> int:
    """The forward pass over what `word` does not share with the one before; returns its length."""
    depth = wide(words.shared[word])
    for node in range(words.offsets[word], words.offsets[word + 1]):
        depth += 1
        path.nodes[depth] = node
        best_step(model, model.lattice.longest[index(node)], depth, path.forward, path.choices)
    return depth


@kernel
def _losses(
    words: Words, model: UnigramModel, path: _Path, first: int, last: int, unit: float, sums: Ints
) -> None:
    forward, backward, detours, choices, nodes, cuts = path
    longest, shorter, lengths, _ = model.lattice
    for word in range(first, last):
        depth = _walk(words, model, path, word)
        cuts[depth], backward[depth] = depth, 0.0
        cut = depth
        for at in range(depth - 1, -1, -1):
            cut = at if at == cut - lengths[choices[cut]] else cut
            cuts[at], backward[at], detours[at] = cut, -np.inf, -np.inf

        weight = words.counts[word] * unit
        for end in range(depth, 0, -1):
            taken = choices[end] if cuts[end] == end else -1
            piece = longest[index(nodes[end])]
            while piece >= 0:
                start = index(end - lengths[index(piece)])
                rest = backward[end] + model.scores[index(piece)]
                backward[start] = max(backward[start], rest)
                cut = cuts[start]
                while cut < end and piece != taken:
                    detours[index(cut)] = max(detours[index(cut)], forward[start] + rest)
                    cut = cuts[index(cut + 1)]
                piece = shorter[index(piece)]
        end = depth
        while end > 0:
            piece = choices[end]
            end -= lengths[piece]
            sums[2 * piece] += wide(weight)
            if lengths[piece] > 1:
                sums[2 * piece + 1] += wide(weight * max(forward[depth] - detours[end], 0.0))


@kernel
def _gains(
    words: Words,
    model: UnigramModel,
    pool: Lattice,
    score: float,
    path: _Path,
    first: int,
    last: int,
    unit: float,
    sums: Ints,
) -> None:
    forward, backward, _, _, nodes, _ = path
    longest, shorter, lengths, _ = model.lattice
    for word in range(first, last):
        depth = _walk(words, model, path, word)
        for at in range(depth):
            backward[at] = -np.inf
        backward[depth] = 0.0

        weight = words.counts[word] * unit
        for end in range(depth, 0, -1):
            piece = longest[index(nodes[end])]
            while piece >= 0:
                start = index(end - lengths[index(piece)])
                backward[start] = max(backward[start], backward[end] + model.scores[index(piece)])
                piece = shorter[index(piece)]
            rest = backward[end] + score - forward[depth]
            piece = pool.longest[index(nodes[end])]
            while piece >= 0:
                gain = forward[index(end - pool.lengths[index(piece)])] + rest
                sums[index(piece)] += wide(weight * max(gain, 0.0))
                piece = pool.shorter[index(piece)]


def _path(words: Words) -> _Path:
    return _Path(*np.zeros((3, words.depth + 1)), *np.empty((3, words.depth + 1), np.int32))


def _most(model: UnigramModel, lattice: Lattice) -> float:
    """No edge is worth more than its characters would cost one by one."""
    return max(float(np.abs(model.scores).max() * lattice.lengths.max()), 1.0)


def removal_losses(words: Words, model: UnigramModel, workers: Workers) -> tuple[Floats, Floats]:
    """Per piece: its count on the best paths, and the score that they would lose without it."""

    def prepare() -> BlockPass:
        path = _path(words)
        return lambda *block: _losses(words, model, path, *block)

    size, most = 2 * len(model.scores), _most(model, model.lattice)
    sums = sum_over_blocks(words, workers, size, prepare, most)
    return sums[0::2], sums[1::2]


def addition_gains(
    words: Words, model: UnigramModel, pool: Lattice, score: float, workers: Workers
) -> Floats:
    """Per piece of `pool`: what the best paths would gain if the model had it, at `score`."""

    def prepare() -> BlockPass:
        path = _path(words)
        return lambda *block: _gains(words, model, pool, score, path, *block)

    return sum_over_blocks(words, workers, len(pool.lengths), prepare, _most(model, pool))
