"""Recognizing and unpacking compressed files: gzip, xz, bzip2 and zstd."""

import gzip
import re
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, BinaryIO

# The compression that a suffix stands for. Reading goes by a file's content instead.
COMPRESSIONS = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".xz": "xz",
    ".bz2": "bzip2",
    ".bzip2": "bzip2",
    ".zst": "zstd",
    ".zstd": "zstd",
}

_ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {"gzip": "gzip", "xz": "lzma", "bzip2": "bz2", "zstd": _ZSTD_MODULE}
_MAGIC_PATTERNS = {
    "gzip": rb"\x1f\x8b",
    "xz": rb"\xfd7zXZ\x00",
    # A text may begin with "BZh1" too, so the magic of a first block, or of the end, must follow.
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # A frame, or a skippable frame.
}
_LARGEST_ZSTD_WINDOW_LOG = 31  # As `zstd --long=31` writes, which large dumps use.


def compression_module(name: str) -> Any:
    """Import the module that reads and writes this compression."""
    return import_module(_MODULES[name])


def compressing(file: BinaryIO, compression: str) -> Any:
    """A stream that writes to `file`. The same content always gives the same bytes."""
    if compression == "gzip":  # By default it records the time and the name of the file.
        return gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0)
    return compression_module(compression).open(file, "wb")


def compression_of(head: bytes) -> str | None:
    """The compression of a file that begins with `head`, or None if it is not compressed.

    >>> compression_of(gzip.compress(b"a")), compression_of(b"a")
    ('gzip', None)
    """
    for compression, pattern in _MAGIC_PATTERNS.items():
        if re.match(pattern, head):
            return compression
    return None


def unpack(file: BinaryIO, compression: str, size: int) -> Iterator[bytes]:
    """The content of all the compressed streams in `file`, up to `size` bytes at a time.

    Of the modules' own readers, only gzip's will do. `bz2.open` and `lzma.open` take a damaged
    later stream for the end of the file, and none but gzip's reads on after the zeros that may pad
    a stream.
    """
    if compression == "gzip":
        with gzip.open(file) as stream:
            while content := stream.read(size):
                yield content
        return

    packed = file.read(size)
    while packed:
        packed = packed.lstrip(b"\0")  # Padding between streams.
        if packed:
            decompressor = _new_decompressor(compression)
            yield decompressor.decompress(packed, size)
            yield from _finish_stream(decompressor, file, size)
            packed = decompressor.unused_data
        if not packed:
            packed = file.read(size)


def _finish_stream(decompressor: Any, file: BinaryIO, size: int) -> Iterator[bytes]:
    """The rest of the content of the stream that `decompressor` has begun."""
    while not decompressor.eof:
        packed = b""
        if decompressor.needs_input:
            packed = file.read(size)
            if not packed:
                raise EOFError("it ends inside a stream")
        yield decompressor.decompress(packed, size)


def _new_decompressor(compression: str) -> Any:
    """A decompressor for one stream of xz, bzip2 or zstd."""
    module = compression_module(compression)
    if compression == "xz":
        return module.LZMADecompressor()
    if compression == "bzip2":
        return module.BZ2Decompressor()
    options = {module.DecompressionParameter.window_log_max: _LARGEST_ZSTD_WINDOW_LOG}
    return module.ZstdDecompressor(options=options)
