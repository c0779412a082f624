"""The n best paths through the lattice of a text, in SentencePiece's order.

The search is A*, from the end of the text backwards. A *tail* is a path from some place to the end.
Its *promise* is its own score plus the best score of a path up to its place, which Viterbi gives
exactly. The *agenda* is a heap of the tails that wait, with the most promising on top.

Paths that tie come out in the order in which the heap gives them. So the float32 sums, the moves of
the heap and the limits below are all those that SentencePiece has when it is built with GCC.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bytes, Ids, Packed
from ..kernels.intrinsics import wide
from ..kernels.jit import helper, kernel
from .lattice import ID, LENGTH, Pieces, Scores, list_matches, new_token_table
from .tokens import Tokens

MOST_PATHS = 1024

# When the agenda is this long, or when so many tails have been made, only its best tails are kept.
_LONG_AGENDA = 10_000
_TAILS_BETWEEN_CUTS = 100_000
_MOST_KEPT = 512
_KEPT_PER_PATH = 10
# Past either of these, the search gives up.
_MOST_CUTS = 10
_MOST_TAILS = 500_000

_NONE = -1  # In place of a token's row, or of a tail.
_BEFORE_THE_TEXT = -1  # The place of a tail that is finished.


class _Lattice(NamedTuple):
    """All tokens of one text. Those that end at one place are a linked list, the longest first."""

    tokens: Ids
    next_token: Ids  # Per token.
    first_token: Ids  # Per place.
    best_scores: Scores  # Per place.
    matches: Ids


class _Tails(NamedTuple):
    """Each array but the last has an item for each tail. A tail is a token before another tail."""

    places: Ids
    ids: Ids
    rests: Ids
    scores: Scores
    promises: Scores
    agenda: Ids


class BestPaths(NamedTuple):
    tokens: Tokens  # Each path is one text here. The best comes first.
    scores: Scores


def best_paths(pieces: Pieces, text: Packed, wanted: int) -> BestPaths:
    """Up to `wanted` paths through one normalized text. There are none if the search gives up."""
    start, stop = text.offsets
    places = int(stop - start) + 1
    lattice = _Lattice(
        tokens=new_token_table(places * pieces.most_matches),
        next_token=np.empty(places * pieces.most_matches, np.int32),
        first_token=np.full(places, _NONE, np.int32),
        best_scores=np.zeros(places, np.float32),
        matches=new_token_table(pieces.most_matches),
    )
    room = _MOST_TAILS + pieces.most_matches  # Pages that stay untouched cost nothing.
    tails = _Tails(
        places=np.empty(room, np.int32),
        ids=np.empty(room, np.int32),
        rests=np.empty(room, np.int32),
        scores=np.empty(room, np.float32),
        promises=np.empty(room, np.float32),
        agenda=np.empty(room, np.int32),
    )
    finished = np.empty(wanted, np.int32)

    _fill_lattice(pieces, text.data, start, stop, lattice)
    count = _search(pieces.sampling_scores, lattice, tails, finished)

    ids, lengths = np.empty((2, count * places), np.int32)
    tokens = Tokens(ids, lengths, np.zeros(count + 1, np.int64))
    _write_paths(tails, finished, tokens)
    return BestPaths(tokens, tails.promises[finished[:count]])


@kernel
def _fill_lattice(pieces: Pieces, data: Bytes, start: int, stop: int, lattice: _Lattice) -> None:
    # From right to left, so that a longer token goes in front of a shorter one in their list.
    row = 0
    for at in range(stop - 1, start - 1, -1):
        if at > start and data[at] & 0xC0 == 0x80:
            continue  # This byte continues a character.
        for match in range(list_matches(pieces.trie, data, at, stop, lattice.matches)):
            end = at - start + lattice.matches[match, LENGTH]
            lattice.tokens[row, ID] = lattice.matches[match, ID]
            lattice.tokens[row, LENGTH] = lattice.matches[match, LENGTH]
            lattice.next_token[row] = lattice.first_token[end]
            lattice.first_token[end] = row
            row += 1

    for end in range(1, stop - start + 1):
        lattice.best_scores[end] = -np.inf
        row = lattice.first_token[end]
        while row != _NONE:
            score_before = lattice.best_scores[end - lattice.tokens[row, LENGTH]]
            score = score_before + pieces.sampling_scores[lattice.tokens[row, ID]]
            lattice.best_scores[end] = max(lattice.best_scores[end], score)
            row = lattice.next_token[row]


@helper
def _rise(tails: _Tails, hole: int, tail: int) -> None:
    """Put a tail into a hole at the bottom of the agenda, and let it rise past the worse ones."""
    agenda = tails.agenda
    while hole > 0 and tails.promises[agenda[(hole - 1) >> 1]] < tails.promises[tail]:
        agenda[hole] = agenda[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    agenda[hole] = tail


@helper
def _take_best(tails: _Tails, waiting: int) -> int:
    """Move the top of an agenda of `waiting` tails to its last place, and return that tail.

    The hole sinks all the way, to the right among equals. The last tail then rises from there.
    """
    agenda = tails.agenda
    best = agenda[0]
    last = waiting - 1
    hole = 0
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        if child + 1 < last and tails.promises[agenda[child + 1]] >= tails.promises[agenda[child]]:
            child += 1
        agenda[hole] = agenda[child]
        hole = child
    _rise(tails, hole, agenda[last])
    agenda[last] = best
    return wide(best)


@helper
def _cut_agenda(tails: _Tails, waiting: int, kept: int) -> None:
    """Keep the best tails, in order. They gather at the agenda's end, from where they move up."""
    for taken in range(kept):
        _take_best(tails, waiting - taken)
    for place in range(min(kept, waiting // 2)):
        mirror = waiting - 1 - place
        tails.agenda[place], tails.agenda[mirror] = tails.agenda[mirror], tails.agenda[place]


@helper
def _extend(scores: Scores, lattice: _Lattice, tails: _Tails, rest: int, first_new: int) -> int:
    """Make a tail for each token that can come before the tail `rest`. Return their number."""
    end = tails.places[rest]
    if end == 0:  # Even a whole path waits for its turn once more.
        tails.places[first_new] = _BEFORE_THE_TEXT
        tails.rests[first_new] = rest
        tails.promises[first_new] = tails.scores[rest]
        return 1

    new = first_new
    row = lattice.first_token[end]
    while row != _NONE:
        id_ = lattice.tokens[row, ID]
        place = end - lattice.tokens[row, LENGTH]
        tails.places[new] = place
        tails.ids[new] = id_
        tails.rests[new] = rest
        tails.scores[new] = scores[id_] + tails.scores[rest]
        tails.promises[new] = lattice.best_scores[place] + scores[id_] + tails.scores[rest]
        new += 1
        row = lattice.next_token[row]
    return new - first_new


@kernel
def _search(scores: Scores, lattice: _Lattice, tails: _Tails, finished: Ids) -> int:
    """Fill `finished` with the tails that are the best paths, and return their number."""
    tails.places[0] = len(lattice.best_scores) - 1  # The first tail is empty.
    tails.rests[0] = _NONE
    tails.scores[0] = 0.0
    tails.promises[0] = 0.0
    tails.agenda[0] = 0
    made = 1
    waiting = 1

    kept = min(_MOST_KEPT, _KEPT_PER_PATH * len(finished))
    cuts = 0
    made_at_last_cut = 0
    count = 0
    while waiting > 0 and count < len(finished):
        best = _take_best(tails, waiting)
        waiting -= 1
        if tails.places[best] == _BEFORE_THE_TEXT:
            finished[count] = best
            count += 1
            continue

        for _ in range(_extend(scores, lattice, tails, best, made)):
            _rise(tails, waiting, made)
            made += 1
            waiting += 1
        if made >= _MOST_TAILS:
            return 0

        has_made_many = made - made_at_last_cut >= _TAILS_BETWEEN_CUTS
        if waiting >= _LONG_AGENDA or (has_made_many and waiting > kept):
            if cuts == _MOST_CUTS:
                return 0
            _cut_agenda(tails, waiting, kept)
            waiting = kept
            cuts += 1
            made_at_last_cut = made
    return count


@kernel
def _write_paths(tails: _Tails, finished: Ids, tokens: Tokens) -> None:
    written = 0
    for path in range(len(tokens.offsets) - 1):
        tail = tails.rests[finished[path]]
        while tails.rests[tail] != _NONE:
            rest = tails.rests[tail]
            tokens.ids[written] = tails.ids[tail]
            tokens.lengths[written] = tails.places[rest] - tails.places[tail]
            written += 1
            tail = rest
        tokens.offsets[path + 1] = written
