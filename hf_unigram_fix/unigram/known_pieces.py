"""The lattice of a vocabulary that is given as strings, as when a trained model is resized.

A new vocabulary does not need this search, because its lattice comes out of counting the seeds.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Flags, Ids, Ints, code_points, offsets_of
from .lattice import Lattice
from .words import Words

_CODE_POINT_BITS = 21


class _Matches(NamedTuple):
    """Every occurrence in the corpus of the pieces of one length."""

    length: int
    end_nodes: Ids  # Per occurrence: the node of its last character.
    pieces: Ints  # Per occurrence: the index of its piece.


class _Readers(NamedTuple):
    """Readers that move leftwards through the trie. One has started at each node."""

    end_nodes: Ids  # Where the reader started.
    cursors: Ids  # The node that it reads next, or -1 at the start of a word.
    states: Ints  # The number of the suffix that it has read.

    def where(self, chosen: Flags) -> "_Readers":
        return _Readers(self.end_nodes[chosen], self.cursors[chosen], self.states[chosen])


def _suffix_keys(states: Ints, points: Ids) -> Ints:
    """One integer for each pair of a suffix and the code point to the left of it."""
    return np.asarray(states << _CODE_POINT_BITS | points)


def _read_left(words: Words, readers: _Readers, piece_keys: Ints) -> _Readers:
    """Read one more character, and keep the readers whose text is still a suffix of some piece.

    `piece_keys` is sorted, and a reader's new state is the index of its key there.
    """
    keys = _suffix_keys(readers.states, words.alphabet[words.symbols[readers.cursors]])
    states = np.minimum(np.searchsorted(piece_keys, keys), len(piece_keys) - 1)
    is_suffix = piece_keys[states] == keys
    del keys  # It has eight bytes for each node.
    return _Readers(
        end_nodes=readers.end_nodes[is_suffix],
        cursors=words.parents[readers.cursors[is_suffix]],
        states=states[is_suffix],
    )


def _find_matches(words: Words, pieces: Sequence[str]) -> Iterator[_Matches]:
    """Find all occurrences of `pieces`, the shortest first.

    The pieces and the corpus are read backwards together, one character in each round. The
    distinct suffixes of the pieces get numbers, called *states*. So a piece occurs where a reader
    of the corpus is in the state of the whole piece.
    """
    lengths = np.array([len(piece) for piece in pieces], np.int64)
    points = code_points("".join(pieces))
    piece_stops = offsets_of(lengths)[1:]
    unfinished = np.flatnonzero(lengths)
    piece_states = np.zeros(len(unfinished), np.int64)

    node_count = len(words.symbols)
    readers = _Readers(
        end_nodes=np.arange(node_count, dtype=np.int32),
        cursors=np.arange(node_count, dtype=np.int32),
        states=np.zeros(node_count, np.int64),
    )

    length = 0
    while len(unfinished) > 0 and len(readers.cursors) > 0:
        length += 1
        keys = _suffix_keys(piece_states, points[piece_stops[unfinished] - length])
        distinct_keys, piece_states = np.unique(keys, return_inverse=True)
        readers = _read_left(words, readers, distinct_keys)

        is_finished = lengths[unfinished] == length
        piece_of_state = np.full(len(distinct_keys), -1, np.int64)
        piece_of_state[piece_states[is_finished]] = unfinished[is_finished]
        is_match = piece_of_state[readers.states] >= 0
        yield _Matches(
            length=length,
            end_nodes=readers.end_nodes[is_match],
            pieces=piece_of_state[readers.states[is_match]],
        )

        unfinished = unfinished[~is_finished]
        piece_states = piece_states[~is_finished]
        readers = readers.where(readers.cursors >= 0)


def build_lattice(words: Words, pieces: Sequence[str]) -> tuple[Lattice, Ints]:
    """The lattice of a given vocabulary: all characters, and the longer `pieces` that occur.

    Also returns, for each piece of the lattice, its index in `pieces`, or -1 for a character
    that is not among them.

    >>> from ..kernels.arrays import pack_strings
    >>> from .lattice import strings_ending_at
    >>> from .words import build_words
    >>> words = build_words(pack_strings(["abc"]), np.array([1]))
    >>> lattice, _ = build_lattice(words, ["bc", "abc"])
    >>> names = strings_ending_at(words, lattice.nodes, lattice.lengths)
    >>> [names[piece] for piece in lattice.longest]
    ['a', 'b', 'abc']
    >>> {names[piece]: names[suffix] for piece, suffix in enumerate(lattice.shorter) if suffix >= 0}
    {'bc': 'c', 'abc': 'bc'}
    """
    alphabet_size = len(words.alphabet)
    character_indices = np.full(alphabet_size, -1, np.int64)
    character_nodes = np.zeros(alphabet_size, np.int32)
    character_nodes[words.symbols] = np.arange(len(words.symbols))

    # The lattice starts with the characters. Each list then gets an array for each greater length.
    longest = words.symbols.copy()
    shorter = [np.full(alphabet_size, -1, np.int32)]
    lengths = [np.ones(alphabet_size, np.int32)]
    nodes = [character_nodes]
    indices = [character_indices]
    piece_count = alphabet_size

    for matches in _find_matches(words, pieces):
        if matches.length == 1:
            character_indices[words.symbols[matches.end_nodes]] = matches.pieces
            continue
        new_pieces, first_matches, rank_of_match = np.unique(
            matches.pieces, return_index=True, return_inverse=True
        )
        first_nodes = matches.end_nodes[first_matches]
        shorter.append(longest[first_nodes])  # So far, `longest` holds only shorter pieces.
        lengths.append(np.full(len(new_pieces), matches.length, np.int32))
        nodes.append(first_nodes)
        indices.append(new_pieces)
        longest[matches.end_nodes] = piece_count + rank_of_match
        piece_count += len(new_pieces)

    lattice = Lattice(
        longest=longest,
        shorter=np.concatenate(shorter),
        lengths=np.concatenate(lengths),
        nodes=np.concatenate(nodes),
    )
    return lattice, np.concatenate(indices)
