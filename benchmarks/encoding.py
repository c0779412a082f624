"""The speed of the encoder, and of the adapter through transformers."""

import multiprocessing
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers
from huggingface_hub import hf_hub_download

from hf_unigram_fix import SentencePieceEncoder, convert

from .measure import table
from .parity_texts import code_blocks, read_lines

_T5 = "google-t5/t5-small"
_XLM_R = "FacebookAI/xlm-roberta-base"
_REPEATS = 5
_ALPHA = 0.1

Encode = Callable[[list[str]], Any]


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = call()  # Freeing it is not timed.
    seconds = time.perf_counter() - start
    del result
    return seconds


def _best_seconds(call: Callable[[], object]) -> float:
    return min(_seconds(call) for _ in range(_REPEATS))


def _loaders(model: Path, published: str | None) -> Mapping[str, Callable[[], Encode]]:
    """For each encoder, a function that loads it anew, so with an empty cache.

    Each peer has its fastest call. Those that read no `.model` get the published `tokenizer.json`.
    """
    import splintr
    import tokie

    def ours(method: str) -> Encode:
        return getattr(SentencePieceEncoder(model), method)

    def theirs(**options: Any) -> Encode:
        processor = sentencepiece.SentencePieceProcessor(str(model))
        return partial(processor.encode, num_threads=1, **options)

    def library() -> Encode:
        tokenizer = tokenizers.Tokenizer.from_file(published)
        if hasattr(tokenizer, "compile"):
            return tokenizer.compile().encode_batch
        return tokenizer.encode_batch_fast

    loaders = {
        "`encode_packed`": partial(ours, "encode_packed"),
        "`encode_batch`": partial(ours, "encode_batch"),
        "`sample_batch`": partial(ours, "sample_batch"),
        "sentencepiece": theirs,
        "sentencepiece, sampling": partial(theirs, enable_sampling=True, alpha=_ALPHA),
    }
    if published:
        loaders["tokie"] = lambda: tokie.Tokenizer.from_json(published).encode_batch_flat
        loaders["splintr-rs"] = lambda: splintr.from_json(published).encode_batch_flat
        loaders[f"`tokenizers` {tokenizers.__version__}"] = library
    return loaders


def _speeds(model: Path, published: str | None, texts: list[str]) -> dict[str, float]:
    """The MB/s of each encoder. This binds its process to one core, before any thread starts."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    loaders = _loaders(model, published)
    if loaders["`encode_batch`"]()(texts) != loaders["sentencepiece"]()(texts):
        raise RuntimeError("The encoders disagree, so their speeds mean nothing.")

    times: dict[str, list[float]] = {name: [] for name in loaders}
    for _ in range(_REPEATS):  # They take turns, so that a drift meets them all alike.
        for name, load in loaders.items():
            # A string keeps the UTF-8 that a library has asked it for, so each run gets new ones.
            new_texts = [text.encode().decode() for text in texts]
            times[name].append(_seconds(partial(load(), new_texts)))
    megabytes = len("".join(texts).encode()) / 1e6
    return {name: megabytes / min(seconds) for name, seconds in times.items()}


def encoders(data: Path) -> str:
    def lines(name: str) -> list[str]:
        return read_lines(data / "corpora" / f"{name}.train.txt.xz")

    def from_hub(name: str, model_file: str) -> tuple[Path, str]:
        return Path(hf_hub_download(name, model_file)), hf_hub_download(name, "tokenizer.json")

    t5 = from_hub(_T5, "spiece.model")
    xlm_r = from_hub(_XLM_R, "sentencepiece.bpe.model")
    jobs = {
        "T5, docs": (*t5, lines("docs")),
        "T5, pride": (*t5, lines("pride")),
        "XLM-R, multi": (*xlm_r, lines("multi")),
        "XLM-R, cjk": (*xlm_r, lines("cjk")),
        "Llama 2, code": (data / "models" / "llama2.model", None, code_blocks(20_000)),
    }
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        columns = [pool.submit(_speeds, *job).result() for job in jobs.values()]
    rows = [
        (name, *(f"{column[name]:.1f}" if name in column else "" for column in columns))
        for name in columns[0]
    ]
    return table(("MB/s on one core", *jobs), rows)


def adapter(lines: list[str], folder: Path) -> str:
    from transformers import AutoTokenizer

    import hf_unigram_fix.transformers  # noqa: F401

    convert(_T5, folder / "adapter")
    both, rows = [AutoTokenizer.from_pretrained(one) for one in (_T5, folder / "adapter")], []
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
