"""Training on large text that does not repeat, the estimate for a terabyte, and the first run."""

import sys
from collections import defaultdict
from pathlib import Path

from tokenizers import Tokenizer

from .byte_level import count_tokens
from .large_text import lines_after, write_prefixes, write_without_spaces
from .measure import medians, run, table
from .peers import TRAINERS
from .threads import Timing, columns, terabyte_columns, time_training

_SMALL_SIZE = 32_000
_LARGE_SIZE = 131_072
_HELD_OUT_MEGABYTES = 10
_BYTE_LEVEL = {  # The first two cut words alike, so their tokens are like for like.
    "gigabpe": TRAINERS["gigabpe"],
    "byte-level-gpt2": "`train --preset byte-level --pattern gpt2 --text-unit line`",
    "byte-level": "`train --preset byte-level`",
}
_TRAINERS = _BYTE_LEVEL | {name: TRAINERS[name] for name in ("command", "bpe-command", "bpe")}
_SLOWEST = "bpe"  # SentencePiece runs only on the smallest text.
_PRESETS = ("command", "byte-level")


def report(
    archive: Path, cjk: list[str], megabytes: list[float], folder: Path, threads: int, repeats: int
) -> str:
    """`megabytes` has two sizes or more, which rise. `cjk` has lines of text without spaces."""
    *paths, with_held_out = write_prefixes(
        archive, [*megabytes, megabytes[-1] + _HELD_OUT_MEGABYTES], folder
    )
    held_out = ["".join(lines_after(paths[-1], with_held_out))]
    beside_peers = _beside_peers(paths, held_out, folder, threads, repeats)

    timings: dict[tuple[str, str], list[Timing]] = defaultdict(list)
    for size, code in zip(megabytes, paths, strict=True):
        print(f"{size:,.0f} MB: one thread and several", file=sys.stderr)
        without_spaces = write_without_spaces(cjk, size, folder / "without-spaces.txt")
        for text, path in (("Source code", code), ("Without spaces", without_spaces)):
            for name in _PRESETS:
                timing = time_training(name, path, _LARGE_SIZE, folder, threads, repeats)
                timings[text, _TRAINERS[name]].append(timing)
    tables = [beside_peers, _by_threads(timings), _for_a_terabyte(timings)]
    return "\n".join([*tables, _first_run(folder, threads)])


def _beside_peers(
    paths: list[Path], held_out: list[str], folder: Path, threads: int, repeats: int
) -> str:
    rows = []
    for path, size in [*((path, _SMALL_SIZE) for path in paths), (paths[-1], _LARGE_SIZE)]:
        label = f"{path.stat().st_size / 1e6:,.0f} MB, {size:,}"
        print(f"{label}: training", file=sys.stderr)
        names = [name for name in _TRAINERS if name != _SLOWEST or path == paths[0]]
        jobs = {name: (name, path, size, folder / name) for name in names}
        costs = medians(jobs, threads, repeats)
        for name, cost in costs.items():
            ratio = f"{cost.seconds / costs['gigabpe'].seconds:.2f}x"
            tokens = f"{_tokens_with(folder / name, held_out):,}" if name in _BYTE_LEVEL else ""
            rows.append(
                (
                    label,
                    _TRAINERS[name],
                    f"{cost.seconds:.1f}",
                    ratio,
                    f"{cost.megabytes:,.0f}",
                    tokens,
                )
            )
            label = ""
    return table(("Text, size", "Trainer", "Seconds", "Time", "MB", "Tokens"), rows)


def _by_threads(timings: dict[tuple[str, str], list[Timing]]) -> str:
    rows = [
        {"Text": f"{text}, {timing.text_bytes / 1e6:,.0f} MB", "Trainer": trainer} | columns(timing)
        for (text, trainer), by_size in timings.items()
        for timing in by_size
    ]
    return _table_of(rows)


def _for_a_terabyte(timings: dict[tuple[str, str], list[Timing]]) -> str:
    rows = [
        {"1 TB, estimated": text, "Trainer": trainer} | terabyte_columns(by_size)
        for (text, trainer), by_size in timings.items()
    ]
    return _table_of(rows)


def _table_of(rows: list[dict[str, str]]) -> str:
    return table(list(rows[0]), [list(row.values()) for row in rows])


def _tokens_with(tokenizer_path: Path, texts: list[str]) -> int:
    if tokenizer_path.is_dir():
        tokenizer_path /= "tokenizer.json"
    return count_tokens(Tokenizer.from_file(str(tokenizer_path)), texts)


def _first_run(folder: Path, threads: int) -> str:
    job = ("command", __file__, 500, folder / "first")
    cache = str(folder / "empty-cache")
    first = run(job, threads, NUMBA_CACHE_DIR=cache).seconds
    second = run(job, threads, NUMBA_CACHE_DIR=cache).seconds
    return f"The first run ever of the default `train` takes {first - second:.1f} s more.\n"
