"""The commands that count a corpus: train, count, resize and spm-train."""

from typing import Unpack

import click

from ..learning.kinds import DEFAULT_KIND, KINDS
from ..learning.kinds.unigram_options import RECIPES, UnigramTraining
from ..reports.text import printable
from ..tasks.shared.keywords import FOLDER_VOCAB_SIZE, CountKeywords, ResizeKeywords, TrainKeywords
from . import flags
from .flags import Arguments, number, switch


@click.command()
@flags.files
@flags.output_folder
@flags.vocab_size(default=FOLDER_VOCAB_SIZE)
@click.option(
    "--recipe",
    type=click.Choice(RECIPES),
    default=UnigramTraining.recipe,
    help="How Unigram pieces are chosen.",
)
@click.option(
    "--model",
    type=click.Choice(list(KINDS)),
    help=f"By default {DEFAULT_KIND}, or what the preset or the template needs.",
)
@flags.preset
@flags.piece_rules
@switch(
    "--phrases/--no-phrases",
    default=None,
    help="Also learn pieces of two to four words, such as ▁of▁the. By default off.",
)
@flags.template
@switch("--counts", help="FILES are counts files, or word<TAB>count lists.")
@click.option(
    "--special-token",
    "special_tokens",
    multiple=True,
    metavar="TOKEN",
    help="Repeat it for each. Without a template they replace the preset's.",
)
@click.option("--unk-token", metavar="TOKEN", help="By default <unk>, or the template's.")
@click.option("--bos-token", metavar="TOKEN", help="The special token that begins a text.")
@click.option("--eos-token", metavar="TOKEN", help="The special token that ends a text.")
@click.option("--pad-token", metavar="TOKEN", help="The special token that pads a batch.")
@click.option(
    "--initial-alphabet", default="", metavar="CHARACTERS", help="Include these in any case."
)
@switch(
    "--byte-fallback/--no-byte-fallback",
    default=None,
    help="By default as the preset or the template has it.",
)
@click.option(
    "--character-coverage",
    type=flags.coverage,
    metavar="SHARE|auto",
    help="The share of the text whose characters become pieces. With auto, they compete.",
)
@switch("--add-bos/--no-add-bos", default=None, help="Begin each text with its start token.")
@switch("--add-eos/--no-add-eos", default=None, help="End each text with its end token.")
@click.option(
    "--user-symbol",
    "user_symbols",
    multiple=True,
    metavar="TEXT",
    help="Ordinary text that is always one token. Repeat it for each.",
)
@number(
    "--reserved",
    type=flags.WholeNumber(min=0),
    default=0,
    help="Spare special tokens, for later use.",
)
@click.option(
    "--chat-template", metavar="FILE", help="A Jinja template to save with the tokenizer."
)
@click.option(
    "--weights",
    type=flags.numbers,
    metavar="W,W,...",
    help="How many times each of FILES counts.",
)
@click.option(
    "--temperature", type=float, metavar="T", help="Above 1, it evens out the shares of FILES."
)
@number("--max-piece-length", help="In characters. By default, the preset decides.")
@click.option(
    "--shrinking-factor",
    default=UnigramTraining.shrinking_factor,
    help="The share that a prune keeps.",
)
@number(
    "--n-sub-iterations", default=UnigramTraining.n_sub_iterations, help="EM steps between prunes."
)
@number("--seed-size", help="By default, the recipe decides.")
@flags.counting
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
    for share in result.shares:
        name = printable(share.name)
        click.echo(f"{name}: {share.before:.1%} of the text, and {share.after:.1%} after weighting")
    click.echo(f"Wrote {result.vocab_size:,} tokens to {output}.")


@click.command()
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


@click.command()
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
    from ..hf.folder import ID_MAP_FILE
    from ..tasks.resize import resize

    result = resize(tokenizer, files, output, vocab_size=vocab_size, **keywords)
    click.echo(
        f"Wrote {result.new_size:,} tokens to {output}. {len(result.old_to_new):,} of the "
        f"{result.old_size:,} old ones stay, and {ID_MAP_FILE} has their new ids."
    )
    change = result.tokens_after / max(result.tokens_before, 1) - 1
    click.echo(
        f"The corpus took about {result.tokens_before:,} tokens before, and takes about "
        f"{result.tokens_after:,} after ({change:+.1%})."
    )


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[FLAGS]...")
def spm_train(arguments: Arguments) -> None:
    """Train as SentencePiece's spm_train does, with its FLAGS and its two files.

    For example: --input=corpus.txt --model_prefix=m --vocab_size=8000 --model_type=bpe
    """
    from ..spm.flags import split_arguments
    from ..tasks.spm_train import spm_train

    given = split_arguments(arguments)
    size = spm_train(given)
    prefix = given["model_prefix"]
    click.echo(f"Wrote {size:,} pieces to {prefix}.model, and their list to {prefix}.vocab.")
