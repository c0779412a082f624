"""Our `SentencePieceTrainer` beside SentencePiece's own, both with default flags."""

import sys
from collections.abc import Iterable
from pathlib import Path

import sentencepiece

from .measure import run, table
from .parity_texts import read_lines
from .peers import Corpus, plain_copy


def report(corpora: Iterable[Corpus], folder: Path, threads: int) -> str:
    rows = []
    for corpus in corpora:
        print(f"{corpus.name}: spm-train", file=sys.stderr)
        train, texts = plain_copy(corpus.train, folder), read_lines(corpus.test)
        seconds, tokens = [], []
        for name in ("their-spm-train", "our-spm-train"):
            seconds.append(run((name, train, corpus.size, folder / name), threads).seconds)
            model = sentencepiece.SentencePieceProcessor(str(folder / f"{name}.model"))
            tokens.append(sum(map(len, model.encode(texts))))
        rows.append(
            (
                f"{corpus.name}, {corpus.size:,}",
                *(f"{one:.1f}" for one in seconds),
                f"{seconds[0] / seconds[1]:.1f}x",
                *(f"{one:,}" for one in tokens),
                f"{tokens[1] / tokens[0] - 1:+.1%}",
            )
        )
    header = ("Corpus, size", "Its seconds", "Ours", "Speed", "Its tokens", "Ours", "Change")
    return table(header, rows)
