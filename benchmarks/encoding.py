"""The speed of the encoder, and of the adapter through transformers."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sentencepiece

from hf_unigram_fix import SentencePieceEncoder, convert

from .measure import table
from .parity_texts import code_blocks

_UNIGRAM = "google-t5/t5-small"


def _best_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def encoder(model: Path, threads: int) -> str:
    texts, ours = code_blocks(20_000), SentencePieceEncoder(model)
    theirs = sentencepiece.SentencePieceProcessor(str(model))
    calls = {
        "`SentencePieceEncoder.encode_batch`": lambda: ours.encode_batch(
            texts, num_threads=threads
        ),
        "sentencepiece": lambda: theirs.encode(texts, num_threads=threads),
    }
    one, other = (call() for call in calls.values())
    if one != other:
        raise RuntimeError("The encoders disagree, so their speeds mean nothing.")
    del one, other
    seconds = {name: _best_seconds(call) for name, call in calls.items()}
    size = len("".join(texts).encode()) / 1e6
    rows = [
        (name, f"{size / took:.0f}", f"{seconds['sentencepiece'] / took:.1f}x")
        for name, took in seconds.items()
    ]
    return table((f"Encoding {size:.0f} MB of code, {model.stem}", "MB/s", "Speed"), rows)


def adapter(lines: list[str], folder: Path) -> str:
    from transformers import AutoTokenizer

    import hf_unigram_fix.transformers  # noqa: F401

    convert(_UNIGRAM, folder / "adapter")
    both, rows = [AutoTokenizer.from_pretrained(one) for one in (_UNIGRAM, folder / "adapter")], []
    for size in (1, 40):
        texts = [" ".join(lines[at : at + size]) for at in range(0, len(lines), size)]
        stock, ours = (_best_seconds(partial(one, texts, verbose=False)) for one in both)
        megabytes = len("".join(texts).encode()) / 1e6
        rates = (f"{megabytes / seconds:.1f}" for seconds in (stock, ours))
        rows.append(
            (
                f"{len(texts):,} texts of {size} line{'s' * (size > 1)}",
                *rates,
                f"{ours / stock:.2f}x",
            )
        )
    return table(("One batch, t5-small", "Stock, MB/s", "Adapter, MB/s", "Time"), rows)
