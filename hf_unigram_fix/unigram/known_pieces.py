"""The lattice of a vocabulary that is given as strings, as when a trained model is resized.

Seeds that are counted do not need this search, because their lattice comes out of the counting.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Ids, Ints, code_points, offsets_of
from ..kernels.intrinsics import index, wide
from ..kernels.jit import kernel
from ..kernels.lookup import build_map, look_up
from .lattice import Lattice
from .words import Words

_CODE_POINT_BITS = 21
_NODES_PER_CALL = 1 << 22  # Then the kernel returns, so that Python can notice Ctrl-C.
_NONE = -1


class _Suffixes(NamedTuple):
    """A trie of the pieces, read backwards. Each of their suffixes has a number, its *state*."""

    next_states: Ints  # A map from a state and the code point to the left of it. "" is state 0.
    pieces: Ids  # Per state: the index of the piece that it is, or _NONE.


class _Matches(NamedTuple):
    """Where the pieces of two or more characters occur. Each array has _NONE for nothing."""

    longest: Ids  # Per node: the longest piece that ends there.
    shorter: Ids  # Per piece: the longest piece that is a suffix of it.
    first_nodes: Ids  # Per piece: the first node at which it ends.
    character_nodes: Ids  # Per character of the alphabet: its last node.


def _suffixes_of(pieces: Sequence[str], lengths: Ints) -> _Suffixes:
    """The states are numbered length by length, for all pieces at once."""
    points = code_points("".join(pieces))
    stops = offsets_of(lengths)[1:]
    states = np.zeros(len(pieces), np.int64)  # Per piece: how far it has been read.
    keys = [np.empty(0, np.int64)]
    state_count = 1
    unfinished = np.flatnonzero(lengths > 1)
    for length in range(1, int(lengths.max(initial=0)) + 1):
        steps = states[unfinished] << _CODE_POINT_BITS | points[stops[unfinished] - length]
        new_keys, numbers = np.unique(steps, return_inverse=True)
        states[unfinished] = state_count + numbers
        keys.append(new_keys)
        state_count += len(new_keys)
        unfinished = unfinished[lengths[unfinished] > length]

    piece_of_state = np.full(state_count, _NONE, np.int32)
    piece_of_state[states[lengths > 1]] = np.flatnonzero(lengths > 1)
    return _Suffixes(build_map(np.concatenate(keys), np.arange(1, state_count)), piece_of_state)


@kernel
def _match(words: Words, suffixes: _Suffixes, matches: _Matches, start: int, stop: int) -> None:
    """From each of these nodes, read leftwards for as long as the text is a suffix of a piece."""
    for node in range(start, stop):
        matches.character_nodes[index(words.symbols[index(node)])] = node
        longest = wide(_NONE)
        state = 0
        cursor = node
        while cursor >= 0:
            point = wide(words.alphabet[index(words.symbols[index(cursor)])])
            state = look_up(suffixes.next_states, state << _CODE_POINT_BITS | point)
            if state < 0:
                break
            piece = wide(suffixes.pieces[index(state)])
            if piece != _NONE:
                if matches.first_nodes[index(piece)] == _NONE:
                    matches.first_nodes[index(piece)] = node
                    matches.shorter[index(piece)] = longest
                longest = piece
            cursor = wide(words.parents[index(cursor)])
        matches.longest[index(node)] = longest


def _find_matches(words: Words, pieces: Sequence[str], lengths: Ints) -> _Matches:
    node_count = len(words.symbols)
    matches = _Matches(
        longest=np.empty(node_count, np.int32),
        shorter=np.full(len(pieces), _NONE, np.int32),
        first_nodes=np.full(len(pieces), _NONE, np.int32),
        character_nodes=np.zeros(len(words.alphabet), np.int32),
    )
    suffixes = _suffixes_of(pieces, lengths)
    for start in range(0, node_count, _NODES_PER_CALL):
        _match(words, suffixes, matches, start, min(start + _NODES_PER_CALL, node_count))
    return matches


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
    lengths = np.array([len(piece) for piece in pieces], np.int64)
    matches = _find_matches(words, pieces, lengths)

    # The lattice has the characters, and then the pieces that occur, the shortest first.
    alphabet_size = len(words.alphabet)
    longer = np.flatnonzero(matches.first_nodes != _NONE)
    longer = longer[np.argsort(lengths[longer], kind="stable")]
    id_of_piece = np.full(len(pieces) + 1, _NONE, np.int32)  # The index _NONE finds the last item.
    id_of_piece[longer] = alphabet_size + np.arange(len(longer))

    def piece_or_character(found: Ids, characters: Ids) -> Ids:
        return np.where(found == _NONE, characters, id_of_piece[found])

    nodes = matches.first_nodes[longer]
    shorter = piece_or_character(matches.shorter[longer], words.symbols[nodes])
    lattice = Lattice(
        longest=piece_or_character(matches.longest, words.symbols),
        shorter=np.concatenate([np.full(alphabet_size, _NONE), shorter], dtype=np.int32),
        lengths=np.concatenate([np.ones(alphabet_size, np.int32), lengths[longer]], dtype=np.int32),
        nodes=np.concatenate([matches.character_nodes, nodes]),
    )

    index_of = {piece: number for number, piece in enumerate(pieces) if len(piece) == 1}
    characters = [index_of.get(chr(point), _NONE) for point in words.alphabet.tolist()]
    return lattice, np.concatenate([np.array(characters, np.int64), longer])
