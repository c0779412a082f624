"""The first run, growth with the corpus, counting rates, and the encoder's speed."""

import string
import time
from collections.abc import Callable
from pathlib import Path

import sentencepiece

from hf_unigram_fix import SentencePieceEncoder

from .measure import median, run, table
from .parity_texts import code_blocks
from .peers import Corpus, plain_copy


def _repeated(text: bytes, path: Path, times: int, *, new_words: bool = False) -> Path:
    """With `new_words`, each copy has its letters rotated, which makes nearly every word new."""
    letters = string.ascii_letters.encode()
    with path.open("wb") as file:
        for turn in range(times):
            shift = turn * new_words
            file.write(text.translate(bytes.maketrans(letters, letters[shift:] + letters[:shift])))
    return path


def training(corpus: Corpus, folder: Path, threads: int, repeats: int) -> str:
    train = plain_copy(corpus.train, folder)

    def job(path: Path) -> tuple[object, ...]:
        return "command", path, corpus.size, folder / "scaled"

    base, text = median(job(train), threads, repeats), train.read_bytes()
    first = run(job(train), threads, NUMBA_CACHE_DIR=str(folder / "empty-cache"))
    rows = [("The first run ever", f"{first.seconds - base.seconds:.1f} s more", "")]
    for label, new_words in (("Ten times the text", False), ("Ten times the distinct words", True)):
        cost = run(job(_repeated(text, folder / "large.txt", 10, new_words=new_words)), threads)
        rows.append(
            (
                label,
                f"{cost.seconds / base.seconds:.1f}x",
                f"{cost.megabytes / base.megabytes:.1f}x",
            )
        )
    return table((f"`hf-unigram-fix train` on {corpus.name}", "Time", "Memory"), rows)


def counting(corpus: Corpus, folder: Path, threads: int, repeats: int) -> str:
    text, rows = plain_copy(corpus.train, folder).read_bytes(), []
    for label, pipeline, megabytes in (
        ("Metaspace", "metaspace", 30),
        ("Metaspace", "metaspace", 300),
        ("Metaspace", "metaspace", 1000),
        ("NFKC and Metaspace", "nfkc", 30),
        ("NFKC and Metaspace", "nfkc", 1000),
        ("A `Split` regex (no shortcut)", "regex", 30),
    ):
        path = _repeated(
            text, folder / "large.txt", -(-megabytes * 10**6 // len(text)) if megabytes > 30 else 1
        )
        cost, size = median(("count", path, pipeline), threads, repeats), path.stat().st_size / 1e6
        rows.append((label, f"{size:,.0f}", f"{size / cost.seconds:,.0f}", f"{cost.megabytes:.0f}"))
    return table((f"Counting {corpus.name}, repeated", "File, MB", "MB/s", "Peak, MB"), rows)


def _best_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def encoding(model: Path, threads: int) -> str:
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
