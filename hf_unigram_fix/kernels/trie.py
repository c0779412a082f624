"""A trie of pieces for the encoders' kernels, as a double array over characters.

A *node* stands for a prefix of some pieces, and is a row of one table. Each character has a small
*code*. A node's child for a character is in the row `base + code`, if that row names the node as
its parent. So a step takes one load, and nodes that follow each other mostly share a cache line.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .arrays import Bytes, Ids, Ints, code_points, offsets_of
from .intrinsics import index, wide
from .jit import helper, kernel
from .strings import code_point_at

ROOT = 0
NO_NODE = -1

_PARENT, _BASE, _ID = range(3)  # The columns. The id is that of the piece that ends there, or -1.
_FREE = -1  # As a parent.
_MOST_MATCHES = 64  # SentencePiece looks at no more user-defined pieces at one place.


class Trie(NamedTuple):
    codes: Ids  # By code point, from 1 for the commonest. The last stands for all beyond, and is 0.
    nodes: Ids


class _Tree(NamedTuple):
    """The nodes before they have rows. They are numbered level by level, with siblings together."""

    codes: Ints  # Of the character that leads to the node. Among siblings, they rise.
    ids: Ints
    first_children: Ints  # Node `n` has the children from item `n` up to item `n + 1`.


def build_trie(ids: Mapping[str, int]) -> Trie:
    """The trie of pieces with these ids."""
    points = code_points("".join(ids))
    counts = np.bincount(points, minlength=1)
    used = np.flatnonzero(counts)
    codes = np.zeros(len(counts) + 1, np.int32)
    codes[used[np.argsort(-counts[used], kind="stable")]] = np.arange(1, len(used) + 1)

    tree = _grow_tree(codes[points], offsets_of([len(piece) for piece in ids]), list(ids.values()))
    rows, stack = np.zeros((2, len(tree.ids)), np.int64)
    margin = len(used) + 1  # With so many rows at each end, `base + code` is always a row.
    room = 2 * (len(tree.ids) + margin)
    while True:
        nodes = np.full((room + 2 * margin, 3), (_FREE, 0, -1), np.int32)
        last_row = _give_rows(tree, margin, room, rows, stack, nodes)
        if last_row < room:
            return Trie(codes, nodes[: last_row + margin].copy())
        room *= 2


def _grow_tree(codes: Ids, offsets: Ints, ids: list[int]) -> _Tree:
    """All pieces walk down together, one character in each round. `codes` has them end to end."""
    nodes = np.full(len(ids), ROOT, np.int64)  # Per piece: the node that it has reached.
    unfinished = np.arange(len(ids))  # The pieces that have characters left.
    keys_by_depth = [np.array([NO_NODE << 32])]  # Per node: `parent << 32 | code`.
    node_count = 1
    depth = 0
    while len(unfinished):
        at = offsets[unfinished] + depth
        keys, key_numbers = np.unique(nodes[unfinished] << 32 | codes[at], return_inverse=True)
        nodes[unfinished] = node_count + key_numbers
        keys_by_depth.append(keys)
        node_count += len(keys)
        unfinished = unfinished[at + 1 < offsets[unfinished + 1]]
        depth += 1

    id_of_node = np.full(node_count, -1, np.int64)
    id_of_node[nodes] = ids
    parents, node_codes = np.divmod(np.concatenate(keys_by_depth), 1 << 32)
    return _Tree(node_codes, id_of_node, np.searchsorted(parents, np.arange(node_count + 1)))


@helper
def _fits(tree: _Tree, first: int, last: int, nodes: Ids, base: int) -> bool:
    """Whether the rows of the children from `first` to `last` are free under this base."""
    child = first
    while child < last and nodes[base + tree.codes[child], _PARENT] == _FREE:
        child += 1
    return child == last


@kernel
def _give_rows(tree: _Tree, margin: int, room: int, rows: Ints, stack: Ints, nodes: Ids) -> int:
    """Fill `nodes`, depth first. Returns the last row in use, which is too high if `room` ran out.

    The search for free rows never goes back. Only children have a search of their own, which fills
    the gaps that families leave.
    """
    next_for_one = next_for_several = last_row = margin
    stack[0] = ROOT
    waiting = 1
    while waiting > 0 and last_row < room:
        waiting -= 1
        node = stack[waiting]
        first, last = tree.first_children[node], tree.first_children[node + 1]
        if first == last:
            continue

        has_several = last - first > 1
        row = max(next_for_several, next_for_one) if has_several else next_for_one
        while not _fits(tree, first, last, nodes, row - tree.codes[first]):
            row += 1
        if has_several:
            next_for_several = row
        else:
            next_for_one = row

        base = row - tree.codes[first]
        nodes[rows[node], _BASE] = base
        for child in range(first, last):
            rows[child] = base + tree.codes[child]
            nodes[rows[child], _PARENT] = rows[node]
            nodes[rows[child], _ID] = tree.ids[child]
            stack[waiting] = child
            waiting += 1
        last_row = max(last_row, rows[last - 1])
    return last_row


@helper
def trie_step(trie: Trie, node: int, data: Bytes, at: int, stop: int) -> tuple[int, int, int]:
    """Take the character at `at`, in a text that ends at `stop`.

    Returns the next node or NO_NODE, the id of the piece that ends there or -1, and the place after
    the character.
    """
    point, length = code_point_at(data, at)
    after = min(at + length, stop)  # A damaged charsmap can leave half a character at the end.
    code = trie.codes[index(min(point, len(trie.codes) - 1))]
    child = wide(trie.nodes[index(node), _BASE] + code)
    if trie.nodes[index(child), _PARENT] != node:
        return NO_NODE, -1, after
    return child, wide(trie.nodes[index(child), _ID]), after


@helper
def longest_match(trie: Trie, data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """The id and length of the longest piece at `start`, or -1 and 0 if no piece begins there."""
    piece = -1
    length = 0
    matches = 0
    node = ROOT
    at = start
    while node != NO_NODE and at < stop and matches < _MOST_MATCHES:
        node, id_, at = trie_step(trie, node, data, at, stop)
        if id_ >= 0:
            piece = id_
            length = at - start
            matches += 1
    return piece, length
