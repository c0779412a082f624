"""The commands that count a corpus: train, sweep, count, resize and spm-train."""

from typing import Any, Unpack

import click

from ..reports.sweep import sweep_text
from ..reports.text import json_text
from ..reports.training import resizing_text, training_text
from ..tasks.shared.keywords import FOLDER_VOCAB_SIZE, CountKeywords, ResizeKeywords, TrainKeywords
from . import flags
from .flags import Arguments
from .help import command
from .training_flags import training


@command(
    "train corpus/ -o my-tokenizer --vocab-size 32000 --preset byte-level",
    short_help="Train a tokenizer.",
)
@flags.files
@flags.output_folder
@flags.vocab_size(default=FOLDER_VOCAB_SIZE)
@training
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
@click.option(
    "--vocab-sizes", type=flags.sizes, required=True, metavar="N,N,...", help="The sizes to train."
)
@click.option(
    "--held-out",
    multiple=True,
    required=True,
    metavar="FILE",
    help="Text that is not trained on: a file, a folder or a quoted glob. Repeat it for each.",
)
@flags.relative_to
@flags.as_json
@click.option("--html", metavar="REPORT", help="Also write a page with a chart for each source.")
@training
def sweep(
    files: Arguments, held_out: Arguments, as_json: bool, html: str | None, **arguments: Any
) -> None:
    """Read FILES once, train a tokenizer of each size, and measure each on held-out text."""
    from ..tasks.sweep import sweep_with_page

    result = sweep_with_page(files, held_out, html, **arguments)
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

    words = count_to_file(files, output, template, keywords)
    click.echo(f"Wrote {words:,} distinct words to {output}.")


@command(
    "resize openai-community/gpt2 corpus.txt -o grown --vocab-size 52000",
    short_help="Grow or shrink a tokenizer.",
)
@click.argument("tokenizer")
@flags.files
@flags.output("DIR", "The folder for the new tokenizer and id_map.json.")
@flags.vocab_size(required=True)
@flags.piece_rules
@click.option(
    "--only-script",
    multiple=True,
    metavar="NAME",
    help="New pieces are of this script, such as Cyrillic. Repeat it for more.",
)
@click.option("--keep", default="", metavar="CHARACTERS", help="Shrinking leaves these alone.")
@click.option(
    "--keep-token",
    "keep_tokens",
    multiple=True,
    metavar="TEXT",
    help="This text keeps its tokens, as that of a chat template does. Repeat it for more.",
)
@flags.counting
@flags.hub
def resize(
    tokenizer: str,
    files: Arguments,
    output: str,
    vocab_size: int,
    **keywords: Unpack[ResizeKeywords],
) -> None:
    """Grow or shrink a Unigram or BPE TOKENIZER to suit FILES."""
    from ..tasks.resize import resize

    result = resize(tokenizer, files, output, vocab_size=vocab_size, **keywords)
    click.echo(resizing_text(result, output))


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
