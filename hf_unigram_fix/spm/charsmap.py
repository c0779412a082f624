"""A model's normalization rules: a double-array trie (darts-clone) and a pool of replacements."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ..errors import InputError
from ..kernels.arrays import Bytes, Ints, padded

LABEL = 0x800000FF  # A unit that holds a value has the top bit set, so it equals no byte.
HAS_VALUE = 1 << 8
VALUE = 0x7FFFFFFF
_MOST_KEY_BYTES = 1 << 25  # All keys and their prefixes. nmt_nfkc has a tenth of this.


class Charsmap:
    """A node is a position. Its child for a byte is at `bases[node] ^ byte`, if the label fits."""

    def __init__(self, blob: bytes) -> None:
        """Raises ValueError if `blob` is damaged. An empty one has no rules."""
        size = int.from_bytes(blob[:4], "little")
        if blob and (size % 1024 or not 0 < size < len(blob) - 4 or blob[-1] != 0):
            raise ValueError("its normalization rules are cut off")
        self.units: Ints = np.frombuffer(blob[4 : 4 + size] or bytes(1024), "<u4").astype(np.int64)
        self.pool: Bytes = padded(blob[4 + size :])
        self._pool = blob[4 + size :]
        units, is_value = self.units, self.units > VALUE
        offsets = (units >> 10) << ((units & 1 << 9) >> 6)
        self.bases: Ints = np.where(is_value, 0, np.arange(len(units)) ^ offsets)
        if self.bases.max() >= len(units):
            raise ValueError("its normalization rules are damaged")
        values = units[self.bases[~is_value & (units & HAS_VALUE > 0)]] & VALUE
        if len(values) and values.max() >= len(self._pool):
            raise ValueError("its normalization rules are damaged")
        is_text = self._pool.decode(errors="ignore").encode() == self._pool
        if not is_text or (self.pool[values] & 0xC0 == 0x80).any():
            raise ValueError("its normalization rules are damaged")

    def _find(self, key: str) -> int | None:
        node = 0
        for byte in key.encode():
            node = int(self.bases[node]) ^ byte
            if self.units[node] & LABEL != byte:
                return None
        return node

    def _value(self, node: int) -> str:
        start = int(self.units[self.bases[node]]) & VALUE
        return self._pool[start : self._pool.index(0, start)].decode()

    def has_key_starting(self, prefix: str) -> bool:
        return self._find(prefix) is not None

    def get(self, key: str) -> str | None:
        node = self._find(key)
        return self._value(node) if node is not None and self.units[node] & HAS_VALUE else None

    def rules(self) -> dict[str, str]:
        """All rules. The trie shares its tails, so a node may lie on many keys."""
        labels = self.units & LABEL
        inner = np.flatnonzero((labels > 0) & (labels < 256))
        children: dict[int, list[tuple[bytes, int]]] = {}
        for node, label in zip(inner.tolist(), labels[inner].tolist(), strict=True):
            children.setdefault(node ^ label, []).append((bytes([label]), node))
        values = {
            node: self._value(node) for node in inner[self.units[inner] & HAS_VALUE > 0].tolist()
        }
        bases, rules, level = self.bases.tolist(), dict[str, str](), [(b"", 0)]
        work = 0
        while level:
            work += sum(len(key) for key, _ in level)
            if work > _MOST_KEY_BYTES:
                raise ValueError("the rules run in a circle")
            level = [
                (key + byte, child)
                for key, node in level
                for byte, child in children.get(bases[node], ())
            ]
            rules |= {key.decode(): values[node] for key, node in level if node in values}
        return rules


@lru_cache(maxsize=1)  # A conversion asks twice, and nmt_nfkc has 225,000 rules.
def replacements_of(blob: bytes) -> Mapping[str, str]:
    try:
        return Charsmap(blob).rules()
    except ValueError as error:
        raise InputError("The normalization rules are damaged. Fetch the model again.") from error


def compile_charsmap(name: str = "", tsv: str = "") -> bytes:
    """One of the tables that come with sentencepiece, such as nmt_nfkc, or a user's own."""
    from sentencepiece import SentencePieceNormalizer

    from .schema import ModelProto  # It loads protobuf, which most training does without.

    try:
        normalizer = (
            SentencePieceNormalizer(rule_tsv=tsv)
            if tsv
            else SentencePieceNormalizer(rule_name=name)
        )
    except (RuntimeError, OSError, ValueError) as error:
        remedy = "Mend the file" if tsv else "Use nmt_nfkc, nfkc, nmt_nfkc_cf, nfkc_cf or identity"
        raise InputError(
            f"The normalization rules {tsv or name} cannot be used ({error}). {remedy}."
        ) from error
    model = ModelProto.FromString(normalizer.serialized_model_proto())
    return bytes(model.normalizer_spec.precompiled_charsmap)
