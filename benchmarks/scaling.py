"""Training and counting on large text that does not repeat, and the first run."""

import sys
from pathlib import Path

from tokenizers import Tokenizer

from .byte_level import count_tokens
from .large_text import lines_after, write_prefixes, write_records
from .measure import median, run, table
from .peers import TRAINERS

_VOCAB_SIZE = 32_000
_HELD_OUT_MEGABYTES = 10
_BYTE_LEVEL = {  # The first two cut words alike, so their tokens are like for like.
    "gigabpe": TRAINERS["gigabpe"],
    "byte-level-gpt2": "`train --preset byte-level --pattern gpt2`",
    "byte-level": "`train --preset byte-level`",
}
_TRAINERS = _BYTE_LEVEL | {name: TRAINERS[name] for name in ("command", "bpe-command", "bpe")}
_PIPELINES = {"metaspace": "Metaspace", "nfkc": "NFKC and Metaspace", "qwen": "Qwen's steps"}
_TERABYTE = 10**12


def _training(
    paths: list[Path], held_out: list[str], folder: Path, threads: int, repeats: int
) -> tuple[str, float]:
    """The table, and the bytes a second at which the last text adds to the default's time."""
    rows = []
    default_seconds = []
    for path in paths:
        print(f"{path.name}: training", file=sys.stderr)
        jobs = {name: (name, path, _VOCAB_SIZE, folder / name) for name in _TRAINERS}
        costs = {name: median(job, threads, repeats) for name, job in jobs.items()}
        default_seconds.append(costs["command"].seconds)
        for name, (seconds, megabytes) in costs.items():
            size = f"{path.stat().st_size / 1e6:,.0f} MB" if name == "gigabpe" else ""
            ratio = f"{seconds / costs['gigabpe'].seconds:.2f}x"
            tokens = f"{_tokens_with(folder / name, held_out):,}" if name in _BYTE_LEVEL else ""
            rows.append(
                (size, _TRAINERS[name], f"{seconds:.1f}", ratio, f"{megabytes:,.0f}", tokens)
            )

    added_bytes = paths[-1].stat().st_size - paths[-2].stat().st_size
    rate = added_bytes / max(default_seconds[-1] - default_seconds[-2], 1e-3)
    return table(("Text", "Trainer", "Seconds", "Time", "MB", "Tokens"), rows), rate


def _tokens_with(tokenizer_path: Path, texts: list[str]) -> int:
    if tokenizer_path.is_dir():
        tokenizer_path /= "tokenizer.json"
    return count_tokens(Tokenizer.from_file(str(tokenizer_path)), texts)


def _first_run(path: Path, folder: Path, threads: int) -> str:
    job, cache = ("command", path, _VOCAB_SIZE, folder / "first"), str(folder / "empty-cache")
    first, second = (run(job, threads, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
    return f"The first run ever of the default `train` takes {first - second:.1f} s more.\n"


def _counting(path: Path, sample: Path, threads: int, repeats: int) -> tuple[str, dict[str, float]]:
    """The table, and the bytes a second of each pipeline on plain text."""
    print(f"{path.name}: counting", file=sys.stderr)
    cases = {f"{label}, plain text": (path, name, sample) for name, label in _PIPELINES.items()}
    for lines in (1, 50):
        files = zip(
            ("JSONL", "Parquet"),
            write_records(path, lines),
            write_records(sample, lines),
            strict=True,
        )
        for kind, large, small in files:
            label = f"Metaspace, {kind} with {lines} line{'s' * (lines > 1)} a record"
            cases[label] = large, "metaspace", small
    cases["A pattern with no shortcut, plain text"] = path, "unknown", sample
    costs = {label: median(("count", *case), threads, repeats) for label, case in cases.items()}
    rates = {label: path.stat().st_size / cost.seconds for label, cost in costs.items()}
    rows = [
        (label, f"{rate / 1e6:,.0f}", f"{next(iter(rates.values())) / rate:.1f}x")
        for label, rate in rates.items()
    ]
    header = (f"Counting {path.stat().st_size / 1e6:,.0f} MB", "MB of text a second", "Time")
    return table(header, rows), {label: rates[label] for label in rates if "plain" in label}


def report(archive: Path, megabytes: list[float], folder: Path, threads: int, repeats: int) -> str:
    """`megabytes` has two sizes or more. Counting takes the first."""
    sizes = [0.1, *megabytes, megabytes[-1] + _HELD_OUT_MEGABYTES]
    sample, *paths, with_held_out = write_prefixes(archive, sizes, folder)
    held_out = lines_after(paths[-1], with_held_out)
    training, rate = _training(paths, held_out, folder, threads, repeats)
    counting, rates = _counting(paths[0], sample, threads, repeats)
    rates = {TRAINERS["command"]: rate} | {f"Counting: {label}": rates[label] for label in rates}
    hours = [
        (label, f"{one / 1e6:,.0f}", f"{_TERABYTE / one / 3600:.1f}")
        for label, one in rates.items()
    ]
    estimate = table(("1 TB, estimated", "MB/s", f"Hours on {threads} cores"), hours)
    return "\n".join([training, _first_run(paths[0], folder, threads), counting, estimate])
