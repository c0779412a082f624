"""The trainers of `hf_unigram_fix.trainers`, beside the stock ones that they replace."""

import sys
from collections.abc import Iterable
from pathlib import Path

from tokenizers import Tokenizer

from .byte_level import count_tokens
from .measure import medians, run, table

_TRAINERS = {
    "bpe": "`BpeTrainer`, ByteLevel",
    "wordpiece": "`WordPieceTrainer`, BERT's steps",
    "wordlevel": "`WordLevelTrainer`, Whitespace",
}
_INPUTS = ("file", "iterator")
_HEADER = (
    "Text",
    "Trainer",
    "From",
    "Stock, s",
    "Ours, s",
    "Speed",
    "Stock, MB",
    "Ours, MB",
    "Result",
)


def report(
    texts: Iterable[tuple[str, Path, list[str], int]], folder: Path, threads: int, repeats: int
) -> str:
    """Each of `texts` is a label, a file to train on, held-out lines, and a vocabulary size."""
    for kind in _TRAINERS:  # This compiles the kernels.
        run(("drop-in", "ours", kind, "file", __file__, 500, folder / "ours.json"), threads)
    rows = []
    for label, path, held_out, size in texts:
        print(f"{label}: the stock trainers", file=sys.stderr)
        for kind, trainer in _TRAINERS.items():
            for source in _INPUTS if kind != "wordlevel" else _INPUTS[:1]:
                outputs = {library: folder / f"{library}.json" for library in ("stock", "ours")}
                jobs = {
                    library: ("drop-in", library, kind, source, path, size, output)
                    for library, output in outputs.items()
                }
                stock, ours = medians(jobs, threads, repeats).values()
                seconds = (f"{stock.seconds:.1f}", f"{ours.seconds:.1f}")
                speed = f"{stock.seconds / ours.seconds:.1f}x"
                memory = (f"{stock.megabytes:,.0f}", f"{ours.megabytes:,.0f}")
                result = _difference(outputs["stock"], outputs["ours"], held_out)
                rows.append((label, trainer, source, *seconds, speed, *memory, result))
    return table(_HEADER, rows)


def _difference(stock: Path, ours: Path, held_out: list[str]) -> str:
    if stock.read_bytes() == ours.read_bytes():
        return "Same file"
    stock_tokens = count_tokens(Tokenizer.from_file(str(stock)), held_out)
    our_tokens = count_tokens(Tokenizer.from_file(str(ours)), held_out)
    return f"{our_tokens / stock_tokens - 1:+.2%} tokens"
