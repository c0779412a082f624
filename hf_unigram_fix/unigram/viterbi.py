"""Best paths: through the corpus, and through each piece without that piece.

Among equal paths the one with the longest last piece wins, as in `tokenizers` and SentencePiece.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints, offsets_of
from ..kernels.intrinsics import index, wide
from ..kernels.jit import helper, kernel
from ..kernels.workers import Workers, slices
from .lattice import UnigramModel
from .words import BlockPass, Words, sum_over_blocks


@helper
def best_step(model: UnigramModel, piece: int, depth: int, best: Floats, choices: Ids) -> None:
    """Set `best[depth]` and `choices[depth]` from the chain of edges that begins with `piece`."""
    top, choice = -np.inf, piece
    while piece >= 0:
        score = (
            best[index(depth - model.lattice.lengths[index(piece)])] + model.scores[index(piece)]
        )
        choice = piece if score > top else choice
        top = score if score > top else top
        piece = model.lattice.shorter[index(piece)]
    best[index(depth)], choices[index(depth)] = top, choice


@kernel
def _count(
    words: Words,
    model: UnigramModel,
    best: Floats,
    choices: Ids,
    flow: Floats,
    first: int,
    last: int,
    unit: float,
    sums: Ints,
) -> None:
    depth = 0
    for word in range(first, last + 1):
        shared = words.shared[word] if word < last else 0
        while depth > shared:
            piece, count = index(choices[index(depth)]), flow[index(depth)]
            sums[piece] += wide(count)
            flow[index(depth - model.lattice.lengths[piece])] += count
            flow[index(depth)] = 0.0
            depth -= 1
        if word == last:
            break
        for node in range(words.offsets[word], words.offsets[word + 1]):
            depth += 1
            best_step(model, model.lattice.longest[index(node)], depth, best, choices)
        flow[depth] += words.counts[word] * unit


def viterbi_counts(words: Words, model: UnigramModel, workers: Workers) -> Floats:
    """How often each piece is on the best paths of the corpus."""

    def prepare() -> BlockPass:
        best, flow = np.zeros((2, words.depth + 1))
        choices = np.empty(words.depth + 1, np.int32)
        return lambda *block: _count(words, model, best, choices, flow, *block)

    return sum_over_blocks(words, workers, len(model.scores), prepare)


class Splits(NamedTuple):
    """For each of some pieces, its best segmentation into other pieces."""

    scores: Floats
    sizes: Ids  # The number of parts.
    offsets: Ints  # The parts of piece `i` begin at `offsets[i]`, the last one first.
    parts: Ids  # Padded with -1 to the length of the piece.


@kernel
def _split(
    parents: Ids,
    model: UnigramModel,
    pieces: Ints,
    splits: Splits,
    best: Floats,
    choices: Ids,
    first: int,
    last: int,
) -> None:
    longest, shorter, lengths, nodes = model.lattice
    for item in range(first, last):
        length, node = lengths[pieces[item]], nodes[pieces[item]]
        for depth in range(length, 0, -1):
            choices[depth] = longest[node]
            node = parents[node]
        choices[length] = shorter[pieces[item]]
        for depth in range(1, length + 1):
            piece = choices[depth]
            while lengths[piece] > depth:
                piece = shorter[piece]
            best_step(model, piece, depth, best, choices)
        splits.scores[item] = best[length]
        size = 0
        while length > 0:
            splits.parts[splits.offsets[item] + size] = choices[length]
            length -= lengths[choices[length]]
            size += 1
        splits.sizes[item] = size


def best_splits(words: Words, model: UnigramModel, pieces: Ints, workers: Workers) -> Splits:
    """What each of `pieces`, none of them a character, would be cut into if it were gone."""
    lengths = model.lattice.lengths[pieces]
    offsets = offsets_of(lengths)
    parts = np.full(offsets[-1], -1, np.int32)
    splits = Splits(np.empty(len(pieces)), np.empty(len(pieces), np.int32), offsets, parts)
    depths = int(lengths.max(initial=0)) + 1

    def run(span: tuple[int, int]) -> None:
        best, choices = np.zeros(depths), np.empty(depths, np.int32)
        _split(words.parents, model, pieces, splits, best, choices, *span)

    workers.map(run, slices(offsets, 1 << 15))
    return splits
