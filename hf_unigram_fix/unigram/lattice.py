"""Every way to cut every word into pieces.

An *edge* is one occurrence of a piece in a word, and a *path* is a row of edges that makes up the
word. The pieces that end at a node are all suffixes of the longest one. So a node stores only that
piece, each piece stores its next shorter suffix, and the edges that end at a node form a *chain*.
That takes four bytes a node. The lattice is built once, and renumbered after each prune.

Every character of the corpus is a piece of the lattice, so every word has a path. The pieces of
two or more characters are called the *longer pieces*.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints, offsets_of
from ..kernels.intrinsics import index, prefetch
from ..kernels.jit import helper
from .words import Words

_NODES_AHEAD = 6


class Lattice(NamedTuple):
    """The first pieces are the characters, in the order of the alphabet. Longer pieces follow."""

    longest: Ids  # Per node: the longest piece that ends there.
    shorter: Ids  # Per piece: its longest proper suffix that is a piece, or -1.
    lengths: Ids  # Per piece: its length in characters.
    nodes: Ids  # Per piece: one node where it ends.


class UnigramModel(NamedTuple):
    lattice: Lattice
    scores: Floats  # Per piece: its log probability.


@helper
def prefetch_chain(lattice: Lattice, values: Floats, node: int) -> None:
    """Fetch the first two pieces of the chains that a pass will soon reach, and their `values`.

    With a million seeds, that saves a seventh of the time of a pass.
    """
    last_node = len(lattice.longest) - 1
    first = lattice.longest[index(min(node + 2 * _NODES_AHEAD, last_node))]
    prefetch(lattice.shorter, first)
    prefetch(lattice.lengths, first)
    prefetch(values, first)
    second = lattice.shorter[index(lattice.longest[index(min(node + _NODES_AHEAD, last_node))])]
    prefetch(lattice.shorter, second)
    prefetch(lattice.lengths, second)
    prefetch(values, second)


def sublattice(lattice: Lattice, kept: Ints) -> Lattice:
    """The lattice of the pieces `kept`, in that order. The characters must come first."""
    new_ids = np.full(len(lattice.lengths) + 1, -1, np.int32)  # The last entry maps -1 to -1.
    new_ids[kept] = np.arange(len(kept))

    # A piece that goes is replaced by its longest suffix that stays. Each round looks one link
    # further down the chains of the pieces that have no replacement yet.
    pending = np.flatnonzero(new_ids[:-1] < 0)
    suffixes = lattice.shorter[pending]
    while len(pending) > 0:
        replacements = new_ids[suffixes]
        new_ids[pending] = replacements
        is_pending = replacements < 0
        pending = pending[is_pending]
        suffixes = lattice.shorter[suffixes[is_pending]]

    return Lattice(
        longest=new_ids.take(lattice.longest),  # For 32-bit indices, `take` is twice as fast.
        shorter=new_ids.take(lattice.shorter[kept]),
        lengths=lattice.lengths[kept],
        nodes=lattice.nodes[kept],
    )


def submodel(model: UnigramModel, alphabet_size: int, longer_pieces: Ints) -> UnigramModel:
    """The model of all characters and then `longer_pieces`, with their scores unchanged."""
    kept = np.concatenate([np.arange(alphabet_size), longer_pieces])
    return UnigramModel(sublattice(model.lattice, kept), model.scores[kept])


def strings_ending_at(words: Words, nodes: Ids, lengths: Ids) -> list[str]:
    """The strings of the given lengths that end at the given nodes."""
    offsets = offsets_of(lengths)
    points = np.empty(offsets[-1], "<i4")

    # All strings are written at once, from their last character to their first.
    starts = offsets[:-1]
    positions = offsets[1:] - 1
    while len(nodes) > 0:
        points[positions] = words.alphabet[words.symbols[nodes]]
        is_unfinished = positions > starts
        nodes = words.parents[nodes[is_unfinished]]
        starts = starts[is_unfinished]
        positions = positions[is_unfinished] - 1

    text = points.tobytes().decode("utf-32-le")
    return [text[start:stop] for start, stop in pairwise(offsets.tolist())]
