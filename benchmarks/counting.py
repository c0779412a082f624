"""How fast words are counted, by pipeline and by the format of the files."""

import sys
from pathlib import Path
from typing import NamedTuple

from .large_text import write_chats, write_records
from .measure import median, table

_PIPELINES = {"metaspace": "Metaspace", "nfkc": "NFKC and Metaspace", "qwen": "Qwen's steps"}
_FOR_MARKS = {"metaspace": "Metaspace", "nfc": "NFC and Metaspace", "nfkc": "NFKC and Metaspace"}
_MESSAGES_PER_CHAT = 6


class Case(NamedTuple):
    path: Path
    pipeline: str
    sample: Path  # A small file of the same format, which loads all code first.


def of_formats(text: Path, sample: Path, threads: int, repeats: int) -> str:
    """The table for one text, as it is and as records."""
    cases = {f"{label}, plain text": Case(text, name, sample) for name, label in _PIPELINES.items()}
    layouts = {
        "with 1 line a record": (write_records(text, 1), write_records(sample, 1)),
        "with 50 lines a record": (write_records(text, 50), write_records(sample, 50)),
        "with chats": (
            write_chats(text, _MESSAGES_PER_CHAT),
            write_chats(sample, _MESSAGES_PER_CHAT),
        ),
    }
    for layout, (files, samples) in layouts.items():
        for kind, path, small in zip(("JSONL", "Parquet"), files, samples, strict=True):
            cases[f"Metaspace, {kind} {layout}"] = Case(path, "metaspace", small)
    cases["A pattern with no shortcut, plain text"] = Case(text, "unknown", sample)
    return _table(f"{text.stat().st_size / 1e6:,.0f} MB", text, cases, threads, repeats)


def of_marks(text: Path, threads: int, repeats: int) -> str:
    """The table for a text with many combining marks, with and without a normalizer."""
    cases = {label: Case(text, name, text) for name, label in _FOR_MARKS.items()}
    return _table(text.name.split(".")[0], text, cases, threads, repeats)


def _table(title: str, text: Path, cases: dict[str, Case], threads: int, repeats: int) -> str:
    """Each case holds `text`. Its time is given as a ratio to that of the first."""
    print(f"{title}: counting", file=sys.stderr)
    seconds = [median(("count", *case), threads, repeats).seconds for case in cases.values()]
    rows = [
        (label, f"{text.stat().st_size / own / 1e6:,.0f}", f"{own / seconds[0]:.1f}x")
        for label, own in zip(cases, seconds, strict=True)
    ]
    return table((f"Counting {title}", "MB of text a second", "Time"), rows)
