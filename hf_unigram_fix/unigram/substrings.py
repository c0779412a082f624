"""Counting substrings length by length, without a suffix array.

An array holds all nodes of the trie. The nodes at which one substring ends are a range of it, and
sorting that range by the character further left gives the ranges of the substrings one longer.
Ranges stay nested, so the same array also tells which seed ends at which node.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Flags, Floats, Ids, Ints, offsets_of
from ..kernels.intrinsics import index
from ..kernels.jit import kernel
from ..kernels.workers import Workers, slices
from .lattice import Lattice
from .words import Words, node_counts

# What follows a substring in the corpus, if not always the same symbol.
WORD_END = -1
VARIOUS = -2


class Substrings(NamedTuple):
    starts: Ids  # The range of nodes at which the substring ends.
    stops: Ids
    counts: Floats
    followers: Ids  # A symbol, WORD_END or VARIOUS.
    lengths: Ids

    def where(self, chosen: Flags | Ints) -> "Substrings":
        rows = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Substrings._make(field[rows] for field in self)


def joined(parts: list[Substrings]) -> Substrings:
    return Substrings._make(map(np.concatenate, zip(_room(0), *parts, strict=True)))


def _room(size: int) -> Substrings:
    starts, stops, followers, lengths = np.empty((4, size), np.int32)
    return Substrings(starts, stops, np.empty(size), followers, lengths)


class _Nodes(NamedTuple):
    """All nodes, in the order that makes each substring a range."""

    ends: Ids  # The node itself.
    cursors: Ids  # The node left of the substring, or -1 at the start of a word.
    counts: Floats
    followers: Ids


def _node_room(size: int) -> _Nodes:
    ends, cursors, followers = np.empty((3, size), np.int32)
    return _Nodes(ends, cursors, np.empty(size), followers)


@kernel
def _extend(
    words: Words,
    nodes: _Nodes,
    shorter: Substrings,
    least: Floats,
    buckets: Substrings,
    spare: _Nodes,
    keys: Ids,
    found: Substrings,
) -> int:
    """Write to `found` the substrings that are a symbol and then one of `shorter`.

    Those rarer than `least[symbol]` are left out. `buckets` is indexed by symbol plus one, and
    its `stops` are zero between calls.
    """
    row = total = 0
    # The reads that miss the cache have a loop of their own, so the CPU can overlap many of them.
    for group in range(len(shorter.starts)):
        for at in range(index(shorter.starts[group]), index(shorter.stops[group])):
            cursor = nodes.cursors[at]
            keys[index(row)] = (words.symbols[index(max(cursor, 0))] + 1) * (cursor >= 0)
            spare.cursors[index(row)] = words.parents[index(max(cursor, 0))]
            spare.ends[index(row)], spare.counts[index(row)] = nodes.ends[at], nodes.counts[at]
            spare.followers[index(row)] = nodes.followers[at]
            row += 1

    sizes, seen, last = buckets.stops, buckets.lengths, 0
    for group in range(len(shorter.starts)):
        place, distinct = shorter.starts[group], 0
        first, last = last, last + shorter.stops[group] - place
        for at in range(index(first), index(last)):
            key, follower = index(keys[at]), spare.followers[at]
            if sizes[key] == 0:
                seen[distinct] = key
                distinct += 1
                buckets.counts[key], buckets.followers[key] = 0.0, follower
            sizes[key] += 1
            buckets.counts[key] += spare.counts[at]
            buckets.followers[key] = follower if buckets.followers[key] == follower else VARIOUS
        for number in range(distinct):
            key = index(seen[number])
            buckets.starts[key] = place
            if key > 0 and buckets.counts[key] >= least[seen[number] - 1]:
                found.starts[total], found.stops[total] = place, place + sizes[key]
                found.counts[total] = buckets.counts[key]
                found.followers[total] = buckets.followers[key]
                found.lengths[total] = shorter.lengths[group] + 1
                total += 1
            place += sizes[key]
            sizes[key] = 0
        for at in range(index(first), index(last)):
            target = index(buckets.starts[index(keys[at])])
            buckets.starts[index(keys[at])] += 1
            nodes.ends[target], nodes.cursors[target] = spare.ends[at], spare.cursors[at]
            nodes.counts[target], nodes.followers[target] = spare.counts[at], spare.followers[at]
    return total


@kernel
def _find_followers(words: Words, followers: Ids) -> None:
    for node in range(len(followers)):
        followers[node] = WORD_END
    # Inside the nodes that a word owns, each is followed by the next. A word's first node hangs
    # from a node that already has a follower, or at which a word ends.
    for word in range(len(words.shared)):
        first = words.offsets[word]
        if words.parents[first] >= 0:
            followers[words.parents[first]] = VARIOUS
        for node in range(first + 1, words.offsets[word + 1]):
            followers[node - 1] = words.symbols[node]


@kernel
def _link(ends: Ids, seeds: Substrings, order: Ids, lattice: Lattice) -> None:
    for piece in order:
        lattice.nodes[piece] = node = ends[seeds.starts[piece]]
        lattice.shorter[piece] = lattice.longest[node]
        for at in range(seeds.starts[piece], seeds.stops[piece]):
            lattice.longest[index(ends[index(at)])] = piece


class SubstringCounter:
    """Counts `characters` at once, and longer substrings on request."""

    def __init__(self, words: Words, covered: Flags, workers: Workers, reach: Ids | None) -> None:
        """A longer substring has only `covered` characters, and is within its end's `reach`."""
        self._words, self._covered, self._workers, self._reach = words, covered, workers, reach
        size = len(words.symbols)
        ends, followers = np.arange(size, dtype=np.int32), np.empty(size, np.int32)
        _find_followers(words, followers)
        self._nodes = _Nodes(ends, ends.copy(), node_counts(words), followers)
        empty = _room(1)
        empty.starts[0], empty.stops[0], empty.lengths[0] = 0, size, 0
        found = self._extend_all(empty, np.zeros(len(covered)))
        self.characters = found.where(np.argsort(words.symbols[ends[found.starts]]))

    def extend_characters(self, least: float) -> Substrings:
        return self.extend(self.characters.where(self._covered), least)

    def extend(self, shorter: Substrings, least: float) -> Substrings:
        """The substrings, counted `least` times or more, that extend `shorter` to the left."""
        found = self._extend_all(shorter, np.where(self._covered, least, np.inf))
        if self._reach is None:
            return found
        return found.where(found.lengths <= self._reach[self.nodes_of(found)])

    def _extend_all(self, shorter: Substrings, least: Floats) -> Substrings:
        offsets = offsets_of(shorter.stops - shorter.starts)

        def work(spans: Iterator[tuple[int, int]]) -> list[tuple[int, Substrings]]:
            buckets, done = _room(len(least) + 1), []
            buckets.stops[:] = 0
            for first, last in spans:
                size = int(offsets[last] - offsets[first])
                part = Substrings._make(field[first:last] for field in shorter)
                spare, keys, found = _node_room(size), np.empty(size, np.int32), _room(size)
                total = _extend(self._words, self._nodes, part, least, buckets, spare, keys, found)
                done.append((first, Substrings._make(field[:total].copy() for field in found)))
            return done

        shares = self._workers.share(work, slices(offsets, 1 << 16))
        parts = dict(pair for share in shares for pair in share)
        return joined([parts[first] for first in sorted(parts)])

    def nodes_of(self, substrings: Substrings) -> Ids:
        return self._nodes.ends[substrings.starts]

    def lattice(self, longer: Substrings) -> Lattice:
        """The lattice of the characters and then `longer`."""
        seeds = joined([self.characters, longer])
        shorter, nodes = np.empty((2, len(seeds.starts)), np.int32)
        longest = np.full(len(self._nodes.ends), -1, np.int32)
        lattice = Lattice(longest, shorter, seeds.lengths, nodes)
        order = np.argsort(seeds.lengths, kind="stable").astype(np.int32)
        _link(self._nodes.ends, seeds, order, lattice)
        return lattice
