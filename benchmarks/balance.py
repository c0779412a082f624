"""`train --balance` beside the stock `ParityBpeTrainer`, on translations in ten languages."""

import sys
import tarfile
import time
from pathlib import Path
from statistics import mean

from tokenizers import Tokenizer, models, trainers

from hf_unigram_fix import evaluate

from .measure import run, table

_SIZE = 16_000


def report(archive: Path, folder: Path, threads: int) -> str:
    """The archive has LANGUAGE.train.txt, .dev.txt and .test.txt, of which the last two agree."""
    with tarfile.open(archive) as members:
        for member in filter(tarfile.TarInfo.isfile, members):
            (folder / Path(member.name).name).write_bytes(members.extractfile(member).read())
    names = sorted(path.name.removesuffix(".dev.txt") for path in folder.glob("*.dev.txt"))
    train, dev, test = (
        [folder / f"{name}.{part}.txt" for name in names] for part in ("train", "dev", "test")
    )

    def row(label: str, tokenizer: object, seconds: float) -> tuple[str, ...]:
        print(f"{label}: done", file=sys.stderr)
        tokens = [source.tokens for source in evaluate(tokenizer, test).tokenizers[0].sources]
        figures = (f"{max(tokens):,}", f"{mean(tokens):,.0f}", f"{max(tokens) / min(tokens):.2f}")
        return label, *figures, f"{seconds:.1f}"

    balance = [word for pair in zip(train, dev, strict=True) for word in ("--balance", *pair)]
    ours = {
        "`byte-level`": ["--preset", "byte-level"],
        "`byte-level`, `--temperature 3`": ["--preset", "byte-level", "--temperature", 3],
        "`llm`, `--balance`": balance,
        "`byte-level`, `--balance`": ["--preset", "byte-level", *balance],
    }
    rows = []
    output = folder / "balanced"
    for label, flags in ours.items():
        command = ("cli", "train", *train, "-o", output, "--vocab-size", _SIZE, *flags)
        rows.append(row(label, output, run(command, threads).seconds))

    pre_tokenizer = Tokenizer.from_file(str(output / "tokenizer.json")).pre_tokenizer
    for variant in ("base", "window"):
        stock = Tokenizer(models.BPE())
        stock.pre_tokenizer = pre_tokenizer
        start = time.perf_counter()
        _train_stock(stock, variant, train, dev)
        rows.append(row(f"`ParityBpeTrainer`, `{variant}`", stock, time.perf_counter() - start))
    return table(("Trainer", "Dearest", "Mean", "Dearest over cheapest", "Seconds"), rows)


def _train_stock(tokenizer: Tokenizer, variant: str, train: list[Path], dev: list[Path]) -> None:
    def lines(paths: list[Path]) -> list[list[str]]:
        return [path.read_text("utf-8").splitlines(keepends=True) for path in paths]

    trainer = trainers.ParityBpeTrainer(
        num_merges=_SIZE, variant=variant, total_symbols=True, show_progress=False
    )
    trainer.train_from_iterator(tokenizer, lines(train), lines(dev))
