"""Text that does not repeat: the text files of a source archive, end to end."""

import json
import tarfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

_FIRST_CJK_POINT = 0x3000
_STRETCHES_AT_ONCE = 60_000
DEBIAN_LINUX = Path("/usr/src/linux-source-6.1.tar.xz")  # From `apt install linux-source-6.1`.


def _text_files(archive: Path) -> Iterator[bytes]:
    with tarfile.open(archive, "r|*") as members:
        for member in members:
            data = members.extractfile(member).read() if member.isfile() else b""
            with suppress(UnicodeDecodeError):
                if "\0" not in data.decode():
                    yield data


def write_prefixes(archive: Path, megabytes: list[float], folder: Path) -> list[Path]:
    """For each size, a file with the first text files that reach it. The sizes must rise."""
    paths, files = list[Path](), _text_files(archive)
    for number, size in enumerate(megabytes):
        with (path := folder / f"text-{number}.txt").open("wb") as file:
            file.write(paths[-1].read_bytes() if paths else b"")
            while file.tell() < size * 10**6 and (data := next(files, None)) is not None:
                file.write(data)
        paths.append(path)
    return paths


def write_records(text: Path, lines: int) -> tuple[Path, Path]:
    """The same text as JSON Lines and as Parquet, with that many lines in each record."""
    import pyarrow
    import pyarrow.parquet

    with text.open(encoding="utf-8", newline="") as file:
        texts = list(iter(lambda: "".join(islice(file, lines)), ""))
    jsonl, parquet = (text.with_suffix(f".{lines}.{suffix}") for suffix in ("jsonl", "parquet"))
    with jsonl.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"id": n, "text": one}) + "\n" for n, one in enumerate(texts))
    table = pyarrow.table({"id": range(len(texts)), "text": texts})
    pyarrow.parquet.write_table(table, parquet)
    return jsonl, parquet


def lines_after(shorter: Path, longer: Path) -> list[str]:
    """The lines that a longer prefix of the text has beyond a shorter one."""
    with longer.open("rb") as file:
        file.seek(shorter.stat().st_size)
        return [line.decode() for line in file]


def write_chats(text: Path, messages: int) -> tuple[Path, Path]:
    """The same text as chats in JSON Lines and in Parquet, with a line in each of the messages."""
    import pyarrow
    import pyarrow.parquet

    chats = []
    with text.open(encoding="utf-8", newline="") as file:
        while lines := list(islice(file, messages)):
            chats.append({"messages": [{"role": "user", "content": line} for line in lines]})
    jsonl = text.with_suffix(".chats.jsonl")
    with jsonl.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(chat) + "\n" for chat in chats)
    parquet = text.with_suffix(".chats.parquet")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(chats), parquet)
    return jsonl, parquet


def write_without_spaces(lines: list[str], megabytes: float, path: Path) -> Path:
    """Random stretches of 3 to 8 of the CJK characters of `lines`, twelve on each line.

    Nearly every word of it occurs once. That suits time and memory, and says nothing of quality.
    """
    points = np.frombuffer("".join(lines).encode("utf-32-le"), "<u4")
    points = points[points >= _FIRST_CJK_POINT]
    generator = np.random.default_rng(0)
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            lengths = generator.integers(3, 9, _STRETCHES_AT_ONCE)
            sources = generator.integers(0, len(points) - 8, _STRETCHES_AT_ONCE)
            starts = np.cumsum(lengths) - lengths
            text = points[np.repeat(sources - starts, lengths) + np.arange(lengths.sum())]
            text = np.insert(text, starts[12::12], ord("\n"))
            file.write(text.tobytes().decode("utf-32-le").encode() + b"\n")
    return path
