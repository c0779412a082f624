"""Training beside the peers: time, memory, and quality on held-out text."""

import lzma
import math
import sys
from pathlib import Path
from typing import NamedTuple

import sentencepiece
from tokenizers import Tokenizer

from .jobs import COMMANDS, SENTENCEPIECE
from .measure import Cost, median, table
from .parity_texts import read_lines

TRAINERS = {
    "likelihood": "`likelihood`",
    "compression": "`compression`",
    "our-bpe": "`SentencePieceBpeTrainer`",
    "sentencepiece": "SentencePiece Unigram",
    "sentencepiece-0.9995": "SentencePiece Unigram, coverage 0.9995",
    "bpe": "SentencePiece BPE",
    "command": "`hf-unigram-fix train`",
    "bpe-command": "`hf-unigram-fix train --model bpe`",
    "gigabpe": "gigabpe",
    "tokenizers": "No rules: `tokenizers` (the fix alone)",
    "stock": "No rules: stock Unigram",
    "stock-bpe": "No rules: stock BPE",
}
UNIGRAM_PEERS = ("sentencepiece", "sentencepiece-0.9995")


class Corpus(NamedTuple):
    name: str
    train: Path
    test: Path
    size: int


class Result(NamedTuple):
    cost: Cost
    tokens: int | None = None


def plain_copy(path: Path, folder: Path) -> Path:
    if path.suffix != ".xz":
        return path.resolve()
    (copy := folder / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    return copy


def encoded(name: str, output: Path, texts: list[str]) -> list[list[int]]:
    """Each library encodes for itself."""
    if name in SENTENCEPIECE:
        return sentencepiece.SentencePieceProcessor(str(output)).encode(texts)
    if output.is_dir():
        output /= "tokenizer.json"
    return [one.ids for one in Tokenizer.from_file(str(output)).encode_batch_fast(texts)]


def measure(corpus: Corpus, folder: Path, threads: int, repeats: int) -> dict[str, Result]:
    train, texts, results = plain_copy(corpus.train, folder), read_lines(corpus.test), {}
    for name in TRAINERS:
        print(f"{corpus.name}: {name}", file=sys.stderr)
        job = (name, train, corpus.size, output := folder / name)
        try:
            cost = median(job, threads, repeats)
        except RuntimeError as error:  # Stock panics on some texts.
            print(error, file=sys.stderr)
            continue
        # These learn line ends and no prefix, so their tokens are not like for like.
        tokens = (
            None if name in (*COMMANDS, "gigabpe") else sum(map(len, encoded(name, output, texts)))
        )
        results[name] = Result(cost, tokens)
    return results


def _better_unigram(results: dict[str, Result]) -> Result:
    return min((results[name] for name in UNIGRAM_PEERS), key=lambda result: result.tokens)


def _against(results: dict[str, Result], name: str, peers: tuple[str, ...]) -> float:
    return results[name].tokens / min(results[peer].tokens for peer in peers if peer in results)


def report(runs: dict[Corpus, dict[str, Result]]) -> str:
    rows = []
    for corpus, results in runs.items():
        for number, (name, (cost, tokens)) in enumerate(results.items()):
            rows.append(
                (
                    "" if number else f"{corpus.name}, {corpus.size:,}",
                    TRAINERS[name],
                    f"{cost.seconds:.1f}",
                    f"{_better_unigram(results).cost.seconds / cost.seconds:.1f}x",
                    f"{cost.megabytes:.0f}",
                    f"{tokens:,}" if tokens else "",
                )
            )
    header = ("Corpus, size", "Trainer", "Seconds", "Speed", "MB", "Tokens")
    changes = []
    for label, name, peers in (
        ("`likelihood` against SentencePiece's better Unigram", "likelihood", UNIGRAM_PEERS),
        ("`likelihood` against SentencePiece's best", "likelihood", (*SENTENCEPIECE,)),
        ("`compression` against SentencePiece's best", "compression", (*SENTENCEPIECE,)),
        ("The fix alone against stock", "tokenizers", ("stock",)),
    ):
        if all(results.keys() & peers for results in runs.values()):
            ratios = [_against(results, name, peers) for results in runs.values()]
            mean = math.prod(ratios) ** (1 / len(ratios))
            changes.append((label, *(f"{ratio - 1:+.1%}" for ratio in (*ratios, mean))))
    names = (corpus.name for corpus in runs)
    return f"{table(header, rows)}\n{table(('Held-out tokens', *names, 'Geometric mean'), changes)}"


def draw(runs: dict[Corpus, dict[str, Result]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    colours = {
        "likelihood": "#2f6fbd",
        "compression": "#7db3e8",
        "bpe": "#b5b5b5",
    }
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    speed, tokens = figure.subplots(1, 2)
    for place, (name, colour) in enumerate(colours.items()):
        both = [
            (n, results[name], _better_unigram(results))
            for n, results in enumerate(runs.values())
            if name in results
        ]
        xs = [n + 0.27 * (place - 1) for n, _, _ in both]
        style = {"width": 0.25, "color": colour}
        times = [peer.cost.seconds / one.cost.seconds for _, one, peer in both]
        saved = [100 * (1 - one.tokens / peer.tokens) for _, one, peer in both]
        speed.bar_label(
            speed.bar(xs, times, label=TRAINERS[name].strip("`"), **style), fmt="%.1f", size=8
        )
        tokens.bar_label(tokens.bar(xs, saved, **style), fmt="%.1f", size=8)
    speed.set_title("Training speed, times SentencePiece Unigram's", size=11)
    tokens.set_title("Held-out tokens, % fewer than SentencePiece Unigram's", size=11)
    for axes, level in ((speed, 1), (tokens, 0)):
        axes.set_xticks(
            range(len(runs)), [f"{corpus.name}\n{corpus.size:,} pieces" for corpus in runs]
        )
        axes.axhline(level, color="#d9822b", linewidth=1, zorder=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        figure.savefig(
            path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None
        )
