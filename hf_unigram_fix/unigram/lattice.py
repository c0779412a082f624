"""Every way to cut every word into pieces.

The pieces that end at a node are all suffixes of the longest one. So a node stores that one, each
piece stores its next shorter suffix, and the edges are a chain: four bytes a node, built once and
renumbered after a prune.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Floats, Ids, Ints, code_points, offsets_of
from .words import Words


class Lattice(NamedTuple):
    """Piece `i` is character `i` of the alphabet, as far as that goes; longer pieces follow."""

    longest: Ids  # Per node: the longest piece that ends there.
    shorter: Ids  # Per piece: its longest proper suffix that is a piece, or -1.
    lengths: Ids  # Per piece: its length in characters.
    nodes: Ids  # Per piece: one node where it ends.


class UnigramModel(NamedTuple):
    lattice: Lattice
    scores: Floats  # Per piece: its log probability.


def select(lattice: Lattice, kept: Ints) -> Lattice:
    """The lattice of the pieces `kept`, in that order. The characters must come first."""
    renumbered = np.full(len(lattice.lengths) + 1, -1, np.int32)  # The last entry maps -1 to -1.
    renumbered[kept] = np.arange(len(kept))
    # A piece that goes is replaced by its longest suffix that stays.
    dropped = np.flatnonzero(renumbered[:-1] < 0)
    suffixes = lattice.shorter[dropped]
    while len(dropped):
        renumbered[dropped] = found = renumbered[suffixes]
        dropped, suffixes = dropped[found < 0], lattice.shorter[suffixes[found < 0]]
    return Lattice(
        longest=renumbered[lattice.longest],
        shorter=renumbered[lattice.shorter[kept]],
        lengths=lattice.lengths[kept],
        nodes=lattice.nodes[kept],
    )


def keep(model: UnigramModel, characters: int, pieces: Ints) -> UnigramModel:
    """The model of the characters and the longer `pieces`."""
    kept = np.concatenate([np.arange(characters), pieces])
    return UnigramModel(select(model.lattice, kept), model.scores[kept])


def spell(words: Words, nodes: Ids, lengths: Ids) -> list[str]:
    """The strings of the given lengths that end at the given nodes."""
    offsets = offsets_of(lengths)
    points = np.empty(offsets[-1], "<i4")
    starts, at = offsets[:-1], offsets[1:] - 1
    while len(nodes):
        points[at] = words.alphabet[words.symbols[nodes]]
        more = at > starts
        nodes, starts, at = words.parents[nodes[more]], starts[more], at[more] - 1
    text = points.tobytes().decode("utf-32-le")
    return [text[start:stop] for start, stop in pairwise(offsets.tolist())]


def build_lattice(words: Words, pieces: Sequence[str]) -> tuple[Lattice, Ints]:
    """The lattice of a given vocabulary: all characters, and the longer `pieces` that occur.

    Also returns, for each piece of the lattice, its index in `pieces`, or -1 for a character
    that is not among them.

    >>> from ..kernels.arrays import pack_strings
    >>> from .words import build_words
    >>> words = build_words(pack_strings(["abc"]), np.array([1]))
    >>> lattice, _ = build_lattice(words, ["bc", "abc"])
    >>> names = spell(words, lattice.nodes, lattice.lengths)
    >>> [names[piece] for piece in lattice.longest]
    ['a', 'b', 'abc']
    >>> {names[piece]: names[suffix] for piece, suffix in enumerate(lattice.shorter) if suffix >= 0}
    {'bc': 'c', 'abc': 'bc'}
    """
    sizes = np.array([len(piece) for piece in pieces], np.int64)
    points, piece_ends = code_points("".join(pieces)), offsets_of(sizes)[1:]
    alphabet = len(words.alphabet)
    longest = words.symbols.copy()
    homes = np.zeros(alphabet, np.int32)
    homes[words.symbols] = np.arange(len(longest))
    shorter, nodes = [np.full(alphabet, -1, np.int32)], [homes]
    lengths, indices = [np.ones(alphabet, np.int32)], [np.full(alphabet, -1, np.int64)]

    # Read pieces and corpus backwards together. A state names the suffix read so far.
    alive = np.flatnonzero(sizes)
    piece_states = np.zeros(len(alive), np.int64)
    ends = cursors = np.arange(len(longest), dtype=np.int32)
    states = np.zeros(len(ends), np.int64)
    length = 0
    while len(alive) and len(ends):
        length += 1
        steps = piece_states << 21 | points[piece_ends[alive] - length]
        known, piece_states = np.unique(steps, return_inverse=True)
        steps = states << 21 | words.alphabet[words.symbols[cursors]]
        states = np.minimum(np.searchsorted(known, steps), len(known) - 1)
        found = known[states] == steps
        ends, cursors, states = ends[found], words.parents[cursors[found]], states[found]

        whole = sizes[alive] == length
        spelled = np.full(len(known), -1, np.int64)
        spelled[piece_states[whole]] = alive[whole]
        matches = spelled[states]
        hits, matches = ends[matches >= 0], matches[matches >= 0]
        if length == 1:
            indices[0][words.symbols[hits]] = matches
        else:
            new, first, numbers = np.unique(matches, return_index=True, return_inverse=True)
            shorter.append(longest[hits[first]])
            longest[hits] = sum(map(len, nodes)) + numbers
            nodes.append(hits[first])
            lengths.append(np.full(len(new), length, np.int32))
            indices.append(new)

        alive, piece_states = alive[~whole], piece_states[~whole]
        more = cursors >= 0
        ends, cursors, states = ends[more], cursors[more], states[more]
    lattice = Lattice(longest, *map(np.concatenate, (shorter, lengths, nodes)))
    return lattice, np.concatenate(indices)
