"""Training on large text that does not repeat, the estimate for a terabyte, and the first run."""

import sys
from pathlib import Path
from typing import NamedTuple

from tokenizers import Tokenizer

from .byte_level import count_tokens
from .large_text import lines_after, write_prefixes, write_without_spaces
from .measure import Cost, median, medians, run, table
from .peers import TRAINERS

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
_TERABYTE = 10**12


class _Run(NamedTuple):
    text_bytes: int
    cost: Cost


def report(
    archive: Path, cjk: list[str], megabytes: list[float], folder: Path, threads: int, repeats: int
) -> str:
    """`megabytes` has two sizes or more, which rise. `cjk` has lines of text without spaces."""
    *paths, with_held_out = write_prefixes(
        archive, [*megabytes, megabytes[-1] + _HELD_OUT_MEGABYTES], folder
    )
    held_out = ["".join(lines_after(paths[-1], with_held_out))]
    code_table, code_runs = _on_code(paths, held_out, folder, threads, repeats)
    cjk_table, cjk_runs = _without_spaces(cjk, megabytes, folder, threads, repeats)

    estimates = [_estimate("Source code", name, code_runs[name]) for name in _PRESETS]
    estimates += [_estimate("Without spaces", name, cjk_runs[name]) for name in _PRESETS]
    header = ("1 TB, estimated", "Trainer", "MB/s", f"Hours on {threads} cores", "GB of memory")
    most_memory = {name: max(one.cost.megabytes for one in cjk_runs[name]) for name in _PRESETS}
    rows = [
        (*row, f"{most_memory[name] / 1000:.1f}")
        for row, name in zip(estimates, 2 * _PRESETS, strict=True)
    ]
    return "\n".join([code_table, cjk_table, table(header, rows), _first_run(folder, threads)])


def _on_code(
    paths: list[Path], held_out: list[str], folder: Path, threads: int, repeats: int
) -> tuple[str, dict[str, list[_Run]]]:
    """The table, and each trainer's runs at the smaller size."""
    rows = []
    runs: dict[str, list[_Run]] = {name: [] for name in _TRAINERS}
    for path, size in [*((path, _SMALL_SIZE) for path in paths), (paths[-1], _LARGE_SIZE)]:
        text_bytes = path.stat().st_size
        label = f"{text_bytes / 1e6:,.0f} MB, {size:,}"
        print(f"{label}: training", file=sys.stderr)
        names = [name for name in _TRAINERS if name != _SLOWEST or path == paths[0]]
        jobs = {name: (name, path, size, folder / name) for name in names}
        costs = medians(jobs, threads, repeats)
        for name, cost in costs.items():
            if size == _SMALL_SIZE:
                runs[name].append(_Run(text_bytes, cost))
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
    return table(("Text, size", "Trainer", "Seconds", "Time", "MB", "Tokens"), rows), runs


def _without_spaces(
    cjk: list[str], megabytes: list[float], folder: Path, threads: int, repeats: int
) -> tuple[str, dict[str, list[_Run]]]:
    rows = []
    runs: dict[str, list[_Run]] = {name: [] for name in _PRESETS}
    for size in megabytes:
        print(f"{size:,.0f} MB without spaces: training", file=sys.stderr)
        path = write_without_spaces(cjk, size, folder / "without-spaces.txt")
        for name in _PRESETS:
            cost = median((name, path, _LARGE_SIZE, folder / name), threads, repeats)
            runs[name].append(_Run(path.stat().st_size, cost))
            rows.append(
                (
                    f"{size:,.0f} MB",
                    _TRAINERS[name],
                    f"{cost.seconds:.1f}",
                    f"{cost.megabytes:,.0f}",
                )
            )
    return table((f"Without spaces, {_LARGE_SIZE:,}", "Trainer", "Seconds", "MB"), rows), runs


def _estimate(text: str, name: str, runs: list[_Run]) -> tuple[str, ...]:
    """By the rate at which the last text adds to the time of the one before."""
    *_, before, last = runs
    rate = (last.text_bytes - before.text_bytes) / max(
        last.cost.seconds - before.cost.seconds, 1e-3
    )
    return text, _TRAINERS[name], f"{rate / 1e6:,.0f}", f"{_TERABYTE / rate / 3600:.1f}"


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
