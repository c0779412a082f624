"""Compressed files: gzip, xz, bzip2 and zstd."""

import gzip
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, BinaryIO

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {"gzip": "gzip", "xz": "lzma", "bzip2": "bz2", "zstd": _ZSTD}
_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "xz": rb"\xfd7zXZ\x00",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_LARGEST_ZSTD_WINDOW = 31  # As `zstd --long=31` writes, which large dumps use.


def compression_module(name: str) -> Any:
    return import_module(_MODULES[name])


def compression_of(head: bytes) -> str | None:
    return next((name for name, magic in _MAGIC.items() if re.match(magic, head)), None)


def _decompressor(compression: str) -> Any:
    module = compression_module(compression)
    if compression == "zstd":
        window = module.DecompressionParameter.window_log_max
        return module.ZstdDecompressor(options={window: _LARGEST_ZSTD_WINDOW})
    return module.LZMADecompressor() if compression == "xz" else module.BZ2Decompressor()


def unpacked(file: BinaryIO, compression: str, size: int) -> Iterator[bytes]:
    """Blocks of up to `size` bytes from all the streams in `file`.

    Only gzip's own reader will do. `bz2.open` and `lzma.open` take a damaged later stream for the
    end of the file, and none but gzip's reads on after the zeros that may pad a stream.
    """
    if compression == "gzip":
        with gzip.open(file) as stream:
            yield from iter(lambda: stream.read(size), b"")
        return
    data = b""
    while data := data or file.read(size):
        if not (data := data.lstrip(b"\0")):  # Padding between streams.
            continue
        decompressor = _decompressor(compression)
        while not decompressor.eof:
            if decompressor.needs_input and not (data := data or file.read(size)):
                raise EOFError("it ends inside a stream")
            block, data = decompressor.decompress(data, size), b""
            yield block
        data = decompressor.unused_data
