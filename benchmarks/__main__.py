"""python -m benchmarks --help"""

import tempfile
from pathlib import Path

import click

from . import (
    balance,
    byte_level,
    counting,
    encoding,
    evaluating,
    peers,
    phrases,
    sampling,
    scaling,
    spm_train,
    stock_trainers,
    sweep,
)
from .large_text import DEBIAN_LINUX, lines_after, write_prefixes
from .measure import ROOT, run
from .parity_texts import read_lines

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
SIZES = {"pride": 1000, "cjk": 8000, "multi": 16_000, "docs": 32_000, "indic": 8000}
USUAL_CORPORA = ("pride", "cjk", "multi", "docs")  # Some parts add indic.
CODE_MEGABYTES = 300  # Of the archive's text, for `trainers`, `phrases` and `evaluating`.
PARTS = (
    "peers",
    "byte-level",
    "trainers",
    "spm-train",
    "scaling",
    "counting",
    "sampling",
    "phrases",
    "sweep",
    "balance",
    "evaluating",
    "encoding",
    "parity",
    "model",
    "phrase-model",
)
# Between them, these jobs call every kernel that is timed.
WARM_UP = (
    "compression",
    "tokenizers",
    "our-bpe",
    "command",
    "bpe-command",
    "byte-level",
    "command-phrases",
    "our-spm-train",
)
HUB_MODELS = {
    "google-t5/t5-small": "spiece.model",
    "FacebookAI/xlm-roberta-base": "sentencepiece.bpe.model",
}


def _named_corpus(data: Path, name: str) -> peers.Corpus:
    size = SIZES[name]
    folder = data / "corpora"
    return peers.Corpus(name, folder / f"{name}.train.txt.xz", folder / f"{name}.test.txt.xz", size)


def _source_code(archive: Path, folder: Path) -> tuple[Path, list[str]]:
    """A file with the first text of the archive, and the lines that follow that text."""
    path, longer = write_prefixes(archive, [CODE_MEGABYTES, CODE_MEGABYTES + 10], folder)
    return path, lines_after(path, longer)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--corpus",
    "given",
    type=(FILE, FILE, int),
    multiple=True,
    metavar="TRAIN TEST SIZE",
    help="Files with one text a line, and a vocabulary size. Repeat it for more.",
)
@click.option(
    "--data",
    type=click.Path(path_type=Path),
    default=ROOT.parent / "shared" / "data",
    help="The folder with corpora/ and models/.",
)
@click.option("--code", type=FOLDER, multiple=True, help="More source code for the parity texts.")
@click.option(
    "--chart", type=Path, default=ROOT / "build" / "benchmark.svg", help="Where to draw the chart."
)
@click.option(
    "--archive", type=Path, default=DEBIAN_LINUX, help="A tar of text files, for scaling."
)
@click.option("--megabytes", type=float, multiple=True, default=(100, 1000), help="Of its text.")
@click.option("--threads", default=2)
@click.option("--repeats", default=3, help="Runs of each job, or seeds of each language model.")
@click.option("--model-megabytes", default=5.4, help="The text for the language model.")
@click.option("--model-vocab-size", default=4096)
def main(
    parts: tuple[str, ...],
    given: tuple[tuple[Path, Path, int], ...],
    data: Path,
    code: tuple[Path, ...],
    chart: Path,
    archive: Path,
    megabytes: tuple[float, ...],
    threads: int,
    repeats: int,
    model_megabytes: float,
    model_vocab_size: int,
) -> None:
    """Run PARTS, by default `peers` and `scaling`, and print Markdown tables.

    `trainers`, `encoding` and the two parts with a language model take the last corpus.
    """
    if not archive.is_file():
        remedy = f"scaling needs {archive}. Install Debian's linux-source-6.1, or give --archive."
        if {"scaling", "counting", "sweep", "evaluating"} & set(parts):
            raise click.UsageError(remedy)
        if not parts:
            click.echo(f"Left out: {remedy}", err=True)
    if len(megabytes) < 2:
        raise click.UsageError("Give --megabytes at least twice.")
    parts = parts or (("peers", "scaling") if archive.is_file() else ("peers",))
    corpora = [
        peers.Corpus(train.name.split(".")[0], train, test, size) for train, test, size in given
    ]
    if not data.is_dir() and (
        not corpora or {"parity", "encoding", "scaling", "counting", "balance"} & set(parts)
    ):
        raise click.UsageError(f"{data} does not exist. Give --corpus, or --data.")
    corpora = corpora or [_named_corpus(data, name) for name in USUAL_CORPORA]
    indic = [] if given else [_named_corpus(data, "indic")]
    has_code = not given and archive.is_file()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for job in WARM_UP:
            run((job, ROOT / "LICENSE", 500, folder / job), threads)
        if "peers" in parts:
            runs = {corpus: peers.measure(corpus, folder, threads, repeats) for corpus in corpora}
            print(peers.report(runs))
            chart.parent.mkdir(parents=True, exist_ok=True)
            peers.draw(runs, chart)
        if "byte-level" in parts:
            print(byte_level.report([*corpora, *indic], folder))
        if "trainers" in parts:
            last = corpora[-1]
            texts = [
                (last.name, peers.plain_copy(last.train, folder), read_lines(last.test), last.size)
            ]
            if has_code:
                label = f"{CODE_MEGABYTES} MB of code"
                texts.append((label, *_source_code(archive, folder), last.size))
            print(stock_trainers.report(texts, folder, threads, repeats))
        if "spm-train" in parts:
            print(spm_train.report(corpora, folder, threads))
        if "scaling" in parts:
            print(
                scaling.report(
                    archive,
                    read_lines(_named_corpus(data, "cjk").train),
                    sorted(megabytes),
                    folder,
                    threads,
                    repeats,
                )
            )
        if "counting" in parts:
            sample, text = write_prefixes(archive, [0.1, min(megabytes)], folder)
            print(counting.of_formats(text, sample, threads, repeats))
            marks = peers.plain_copy(_named_corpus(data, "indic").train, folder)
            print(counting.of_marks(marks, threads, repeats))
        if "sampling" in parts:
            print(sampling.report([*corpora, *indic], folder))
        if "phrases" in parts:
            source_code = _source_code(archive, folder) if has_code else None
            print(phrases.report([*indic, *corpora], source_code, folder, threads, repeats))
        if "sweep" in parts:
            print(sweep.report(archive, max(megabytes), folder, threads))
        if "balance" in parts:
            print(balance.report(data / "corpora" / "parallel.tar.xz", folder, threads))
        if "evaluating" in parts:
            (text,) = write_prefixes(archive, [CODE_MEGABYTES], folder)
            print(evaluating.report(text, folder, threads, repeats))
        if "encoding" in parts:
            print(encoding.encoders(data))
            print(encoding.adapter(read_lines(corpora[-1].test)[:15_000], folder))
        for part in ("model", "phrase-model"):
            if part in parts:
                from . import language_model

                trainers = language_model.TRAINERS_OF_PART[part]
                sizes = (model_megabytes, model_vocab_size, repeats)
                print(language_model.report(trainers, corpora[-1], folder, threads, *sizes))
        if "parity" in parts:
            from huggingface_hub import hf_hub_download

            from . import parity

            models = {path.stem: path for path in sorted((data / "models").glob("*.model"))}
            models |= {
                repo.split("/")[1]: Path(hf_hub_download(repo, file))
                for repo, file in HUB_MODELS.items()
            }
            print(parity.report(models, data / "corpora", code, folder))


if __name__ == "__main__":
    main()
