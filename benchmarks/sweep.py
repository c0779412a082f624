"""A sweep of five sizes, beside five separate runs of `train`."""

import sys
from pathlib import Path

from .large_text import lines_after, write_prefixes
from .measure import run, table

_SIZES = (8000, 16_000, 32_000, 64_000, 128_000)
_TRAINERS = {"command": "Unigram", "byte-level": "Byte-level"}
_HELD_OUT_CHARACTERS = 10**6


def report(archive: Path, megabytes: float, folder: Path, threads: int) -> str:
    """The sweep's time includes its evaluation. The separate runs only train."""
    path, longer = write_prefixes(archive, [megabytes, megabytes + 10], folder)
    held_out = folder / "held-out.txt"
    held_out.write_text("".join(lines_after(path, longer))[:_HELD_OUT_CHARACTERS], "utf-8")
    sizes = ",".join(map(str, _SIZES))

    rows = []
    for name, trainer in _TRAINERS.items():
        print(f"{trainer}: sweeping", file=sys.stderr)
        apart = sum(run((name, path, size, folder / name), threads).seconds for size in _SIZES)
        swept = run(("sweep", name, path, held_out, sizes, folder / "sweep"), threads).seconds
        rows.append((trainer, f"{apart:.1f}", f"{swept:.1f}", f"{swept / apart:.2f}x"))
    return table((f"{megabytes:,.0f} MB of code", "Five runs, s", "Sweep, s", "Time"), rows)
