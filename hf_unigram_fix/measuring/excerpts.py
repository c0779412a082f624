"""A small part of a corpus as text, for what cannot be found from its distinct words."""

import threading
import zlib
from bisect import insort

from ..kernels.arrays import SLACK, Bytes
from ..read.joining import TEXT_START

MOST_BYTES = 1 << 20
_BYTES_PER_BLOCK = 1 << 15  # Of a larger corpus, the starts of some blocks are taken.


class Excerpts:
    """All texts of a small corpus, or else a sample. The order of the blocks changes nothing."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._starts: list[tuple[int, bytes]] = []  # Of the blocks with the lowest checksums.
        self._sampled_bytes = 0
        self._total_bytes = 0
        self._lowest_dropped = 1 << 32

    @property
    def is_sample(self) -> bool:
        return self._total_bytes > MOST_BYTES

    def add(self, block: Bytes) -> None:
        data = block[:-SLACK]
        checksum = zlib.crc32(data[:_BYTES_PER_BLOCK].data)
        with self._lock:
            self._total_bytes += len(data)
            if checksum >= self._lowest_dropped or not len(data):
                return
            insort(self._starts, (checksum, data[:MOST_BYTES].tobytes()))
            self._sampled_bytes += min(len(data), _BYTES_PER_BLOCK)
            while self._sampled_bytes > MOST_BYTES:
                self._lowest_dropped, dropped = self._starts.pop()
                self._sampled_bytes -= min(len(dropped), _BYTES_PER_BLOCK)

    def texts(self) -> list[str]:
        """In a sample, the last text of each block may be cut short."""
        size = MOST_BYTES
        if self.is_sample:
            size = max(MOST_BYTES // len(self._starts), _BYTES_PER_BLOCK)
        texts = (text for _, start in self._starts for text in start[:size].split(TEXT_START))
        return [text.decode(errors="ignore") for text in texts if text]
