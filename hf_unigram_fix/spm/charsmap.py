"""A model's charsmap: the replacements, such as "ﬁ" by "fi", with which it normalizes text.

A *key* is a text that gets replaced. The stored charsmap has three parts:

1. The size of the trie in bytes, as a little-endian number.
2. The keys in UTF-8, as a double-array trie in the format of darts-clone. Its 32-bit entries are
   called *units*.
3. The *pool*: the replacements end to end, each followed by a NUL.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ..errors import InputError
from ..kernels.arrays import Bytes, Ints, padded

# The bits of a unit. A unit is either a node or, with its top bit set, a value.
LABEL = 0x800000FF  # The byte that leads to a node. With the top bit, no value passes for a byte.
HAS_VALUE = 1 << 8  # A key ends at this node.
VALUE = 0x7FFFFFFF  # Where a replacement begins in the pool.
_OFFSET_IS_SCALED = 1 << 9  # The node's offset counts in steps of 256.
_OFFSET_SHIFT = 10  # The bits from here up are the node's offset.

_HEADER_BYTES = 4
_BLOCK_BYTES = 1024  # A trie is made of whole blocks of 256 units.
_MOST_KEY_BYTES = 1 << 25  # All keys and their prefixes. nmt_nfkc has a tenth of this.
_DAMAGED = "its normalization rules are damaged"


class Charsmap:
    """The trie and the pool, checked so that no lookup can leave their arrays.

    A node is an index into `units`, and the root is 0. The child of a node for a byte is
    `bases[node] ^ byte`, if the label there is that byte. The node's value is at `bases[node]`.

    >>> charsmap = Charsmap(compile_charsmap("nfkc"))
    >>> charsmap.get("ﬁ"), charsmap.get("f")
    ('fi', None)
    """

    def __init__(self, blob: bytes) -> None:
        """Raises ValueError if `blob` is damaged. An empty one has no replacements."""
        trie, pool = _split_blob(blob)
        self.units: Ints = np.frombuffer(trie, "<u4").astype(np.int64)
        self.bases: Ints = _decode_bases(self.units)
        self.pool: Bytes = padded(pool)
        self._pool_bytes = pool
        self._check()

    def _check(self) -> None:
        if self.bases.max() >= len(self.units):
            raise ValueError(_DAMAGED)

        is_node = self.units <= VALUE
        ends_a_key = is_node & (self.units & HAS_VALUE > 0)
        starts = self.units[self.bases[ends_a_key]] & VALUE
        if len(starts) and starts.max() >= len(self._pool_bytes):
            raise ValueError(_DAMAGED)

        is_utf8 = self._pool_bytes.decode(errors="ignore").encode() == self._pool_bytes
        starts_inside_a_character = self.pool[starts] & 0xC0 == 0x80
        if not is_utf8 or starts_inside_a_character.any():
            raise ValueError(_DAMAGED)

    def has_key_starting(self, prefix: str) -> bool:
        return self._find_node(prefix) is not None

    def get(self, key: str) -> str | None:
        """The replacement of exactly `key`, or None if it has none."""
        node = self._find_node(key)
        if node is None or not self.units[node] & HAS_VALUE:
            return None
        return self._replacement_at(node)

    def replacements(self) -> dict[str, str]:
        """Every key with its replacement, by a breadth-first walk of the trie.

        Keys with equal tails use the same nodes, so the walk may reach a node many times. Only
        the amount of work shows that a damaged trie has a cycle, which raises ValueError.
        """
        labels = self.units & LABEL
        nodes = np.flatnonzero((labels > 0) & (labels < 256))  # All but the root.
        children_by_base: dict[int, list[tuple[bytes, int]]] = {}
        for node, label in zip(nodes.tolist(), labels[nodes].tolist(), strict=True):
            children_by_base.setdefault(node ^ label, []).append((bytes([label]), node))

        key_ends = nodes[self.units[nodes] & HAS_VALUE > 0]
        replacement_by_node = {node: self._replacement_at(node) for node in key_ends.tolist()}
        bases = self.bases.tolist()

        replacements = {}
        level = [(b"", 0)]  # The prefixes of one length, each with the node that it leads to.
        key_bytes = 0
        while level:
            key_bytes += sum(len(prefix) for prefix, _ in level)
            if key_bytes > _MOST_KEY_BYTES:
                raise ValueError("the rules run in a circle")
            next_level = []
            for prefix, node in level:
                for byte, child in children_by_base.get(bases[node], ()):
                    key = prefix + byte
                    next_level.append((key, child))
                    if child in replacement_by_node:
                        replacements[key.decode()] = replacement_by_node[child]
            level = next_level
        return replacements

    def _find_node(self, prefix: str) -> int | None:
        """The node that `prefix` leads to, or None if no key begins with it."""
        node = 0
        for byte in prefix.encode():
            node = int(self.bases[node]) ^ byte
            if self.units[node] & LABEL != byte:
                return None
        return node

    def _replacement_at(self, node: int) -> str:
        start = int(self.units[self.bases[node]]) & VALUE
        stop = self._pool_bytes.index(b"\0", start)
        return self._pool_bytes[start:stop].decode()


def _split_blob(blob: bytes) -> tuple[bytes, bytes]:
    """The trie and the pool of a stored charsmap."""
    if not blob:
        return bytes(_BLOCK_BYTES), b""  # A trie with no keys.
    trie_size = int.from_bytes(blob[:_HEADER_BYTES], "little")
    pool_start = _HEADER_BYTES + trie_size
    trie = blob[_HEADER_BYTES:pool_start]
    pool = blob[pool_start:]
    if trie_size == 0 or trie_size % _BLOCK_BYTES != 0 or not pool.endswith(b"\0"):
        raise ValueError("its normalization rules are cut off")
    return trie, pool


def _decode_bases(units: Ints) -> Ints:
    """Per unit: the base from which its children are found, or 0 if the unit is a value."""
    offsets = units >> _OFFSET_SHIFT
    offsets[units & _OFFSET_IS_SCALED > 0] *= 256
    is_value = units > VALUE
    return np.where(is_value, 0, np.arange(len(units)) ^ offsets)


@lru_cache(maxsize=1)  # A conversion asks twice, and nmt_nfkc has 225,000 replacements.
def replacements_of(blob: bytes) -> Mapping[str, str]:
    """Every key of a stored charsmap, with its replacement."""
    try:
        return Charsmap(blob).replacements()
    except ValueError as error:
        raise InputError("The normalization rules are damaged. Fetch the model again.") from error


def compile_charsmap(name: str = "", tsv: str = "") -> bytes:
    """The charsmap for a user's file `tsv`, or else sentencepiece's own, such as nmt_nfkc."""
    from sentencepiece import SentencePieceNormalizer

    from .schema import ModelProto  # It loads protobuf, which most training does without.

    try:
        if tsv:
            normalizer = SentencePieceNormalizer(rule_tsv=tsv)
        else:
            normalizer = SentencePieceNormalizer(rule_name=name)
    except (RuntimeError, OSError, ValueError) as error:
        remedy = "Mend the file" if tsv else "Use nmt_nfkc, nfkc, nmt_nfkc_cf, nfkc_cf or identity"
        raise InputError(
            f"The normalization rules {tsv or name} cannot be used ({error}). {remedy}."
        ) from error
    model = ModelProto.FromString(normalizer.serialized_model_proto())
    return bytes(model.normalizer_spec.precompiled_charsmap)
