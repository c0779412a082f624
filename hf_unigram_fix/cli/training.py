"""The commands that count a corpus: train, count and resize."""

from typing import Unpack

import click

from ..corpus.options import CountingKeywords
from ..tasks.options import FOLDER_VOCAB_SIZE, RECIPES, ResizeKeywords, Training, TrainKeywords
from . import options
from .options import Paths, number, switch


@click.command()
@options.files
@options.folder
@options.vocab_size(default=FOLDER_VOCAB_SIZE)
@click.option(
    "--recipe", type=click.Choice(RECIPES), default=Training.recipe, help="How pieces are chosen."
)
@options.template
@switch("--counts", help="FILES are counts files, or word<TAB>count lists.")
@click.option(
    "--special-token",
    "special_tokens",
    multiple=True,
    metavar="TOKEN",
    help="Repeat it for each. Without a template they replace <s>, </s> and <pad>.",
)
@click.option("--unk-token", metavar="TOKEN", help="By default <unk>, or the template's.")
@click.option(
    "--initial-alphabet", default="", metavar="CHARACTERS", help="Include these in any case."
)
@switch(
    "--byte-fallback/--no-byte-fallback", default=None, help="By default on, or as in the template."
)
@click.option(
    "--character-coverage",
    default=Training.character_coverage,
    help="The share of the text whose characters become pieces.",
)
@number("--max-piece-length", default=Training.max_piece_length, help="In characters.")
@click.option(
    "--shrinking-factor", default=Training.shrinking_factor, help="The share that a prune keeps."
)
@number("--n-sub-iterations", default=Training.n_sub_iterations, help="EM steps between prunes.")
@number("--seed-size", help="By default, the recipe decides.")
@options.counting
def train(
    files: Paths,
    output: str,
    vocab_size: int,
    template: str | None,
    counts: bool,
    **keywords: Unpack[TrainKeywords],
) -> None:
    """Train a Unigram tokenizer on FILES: files, folders, globs, or - for standard input."""
    from ..tasks.train import train

    result = train(files, output, vocab_size, template=template, counts=counts, **keywords)
    click.echo(f"Wrote {result.vocab_size:,} tokens to {output}.")


@click.command()
@options.files
@options.output("COUNTS.tsv", "The counts file to write.")
@options.template
@options.counting
def count(
    files: Paths, output: str, template: str | None, **keywords: Unpack[CountingKeywords]
) -> None:
    """Count the words of FILES, for `train --counts`."""
    from ..tasks.count import count_to_file

    words = count_to_file(files, output, template, keywords)
    click.echo(f"Wrote {words:,} distinct words to {output}.")


@click.command()
@click.argument("tokenizer")
@options.files
@options.output("DIR", "The folder for the new tokenizer and id_map.json.")
@options.vocab_size(required=True)
@options.counting
@options.hub
def resize(
    tokenizer: str, files: Paths, output: str, vocab_size: int, **keywords: Unpack[ResizeKeywords]
) -> None:
    """Grow or shrink a Unigram TOKENIZER to suit FILES."""
    from ..hf.folder import ID_MAP_FILE
    from ..tasks.resize import resize

    result = resize(tokenizer, files, output, vocab_size=vocab_size, **keywords)
    click.echo(
        f"Wrote {result.new_size:,} tokens to {output}. {len(result.old_to_new):,} of the "
        f"{result.old_size:,} old ones stay, and {ID_MAP_FILE} has their new ids."
    )
