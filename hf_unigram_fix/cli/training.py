"""The commands that count a corpus: train, sweep, count and spm-train."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from ..reports.sweep import sweep_text
from ..reports.text import json_text
from ..reports.training import training_text
from ..settings import FOLDER_VOCAB_SIZE
from . import flags
from .flags import Arguments
from .help import Heading, command

if TYPE_CHECKING:
    from ..tasks.count import CountKeywords
    from ..tasks.train import TrainKeywords


@command(
    "train corpus/ -o my-tokenizer --vocab-size 32000 --preset byte-level",
    short_help="Train a tokenizer.",
)
@flags.files
@flags.output_folder
@flags.vocab_size(default=FOLDER_VOCAB_SIZE)
@flags.training
def train(
    files: Arguments,
    output: str,
    vocab_size: int,
    model: str | None,
    template: str | None,
    counts: bool,
    **keywords: Unpack[TrainKeywords],
) -> None:
    """Train a tokenizer on FILES: files, folders, globs, or - for standard input."""
    from ..tasks.train import train

    result = train(
        files, output, vocab_size, model=model, template=template, counts=counts, **keywords
    )
    click.echo(training_text(result, output))


@command(
    "sweep corpus/ --held-out test.txt --vocab-sizes 8000,16000,32000 -o sizes",
    short_help="Train several sizes, and measure each.",
)
@flags.files
@flags.output("DIR", "It gets a tokenizer's folder for each size, named after the size.")
@flags.option(
    Heading.MAIN,
    "--vocab-sizes",
    type=flags.sizes,
    required=True,
    metavar="N,N,...",
    help="The sizes to train.",
)
@flags.option(
    Heading.MAIN,
    "--held-out",
    multiple=True,
    required=True,
    metavar="FILE",
    help="Text that is not trained on: a file, a folder or a quoted glob. Repeat it for each.",
)
@flags.relative_to
@flags.as_json
@flags.option(
    Heading.REPORTS,
    "--html",
    metavar="REPORT",
    help="Also write a page with a chart for each source.",
)
@flags.training
def sweep(
    files: Arguments,
    output: str,
    vocab_sizes: list[int],
    held_out: Arguments,
    relative_to: str | None,
    as_json: bool,
    html: str | None,
    model: str | None,
    template: str | None,
    counts: bool,
    **keywords: Unpack[TrainKeywords],
) -> None:
    """Read FILES once, train a tokenizer of each size, and measure each on held-out text."""
    from ..tasks.sweep import sweep

    result = sweep(
        files,
        output,
        vocab_sizes,
        held_out=held_out,
        relative_to=relative_to,
        html=html,
        model=model,
        template=template,
        counts=counts,
        **keywords,
    )
    click.echo(json_text(result) if as_json else sweep_text(result))


@command("count corpus/ -o counts.tsv --preset byte-level")
@flags.files
@flags.output("COUNTS.tsv", "The counts file to write.")
@flags.preset
@flags.template
@flags.counting
def count(
    files: Arguments, output: str, template: str | None, **keywords: Unpack[CountKeywords]
) -> None:
    """Count the words of FILES, for `train --counts`."""
    from ..tasks.count import count_to_file

    words = count_to_file(files, output, template, **keywords)
    click.echo(f"Wrote {words:,} distinct words to {output}.")


@command(
    "spm-train --input=corpus.txt --model_prefix=m --vocab_size=8000 --model_type=bpe",
    short_help="Train with the flags of SentencePiece's spm_train.",
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[FLAGS]...")
def spm_train(arguments: Arguments) -> None:
    """Train as SentencePiece's spm_train does, with its FLAGS and its two files."""
    from ..spm.flags import split_arguments
    from ..tasks.spm_train import spm_train

    given = split_arguments(arguments)
    size = spm_train(given)
    prefix = given["model_prefix"]
    click.echo(f"Wrote {size:,} pieces to {prefix}.model, and their list to {prefix}.vocab.")
