"""The commands that count a corpus: train, count and resize."""

from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from ..files import check_output
from . import options
from .options import POSITIVE

if TYPE_CHECKING:
    from ..hf.folder import Folder

_TRAINER_OPTIONS = (
    *("vocab_size", "recipe", "special_tokens", "unk_token", "initial_alphabet", "byte_fallback"),
    *(
        "character_coverage",
        "max_piece_length",
        "shrinking_factor",
        "n_sub_iterations",
        "seed_size",
    ),
    *("num_threads", "show_progress"),
)


def _template(
    name: str | None, unk_token: str | None = None, specials: tuple[str, ...] = ()
) -> "Folder":
    from ..hf import lossless
    from ..hf.folder import Folder

    if name is None:
        return Folder(lossless.untrained(unk_token, specials))
    from ..bridge.adapter import KEY
    from ..tasks.load import open_folder

    folder = open_folder(name, standard=True)
    if KEY in folder.description:
        raise InputError(f"{name} has no standard pipeline. Run `convert --standard` on it first.")
    return folder


@click.command()
@options.files
@options.output("DIR", "The folder for tokenizer.json and tokenizer_config.json.")
@options.vocab_size
@click.option(
    "--recipe",
    type=click.Choice(["likelihood", "compression", "tokenizers"]),
    default="likelihood",
    help="What the vocabulary is chosen for.",
)
@options.template
@click.option("--counts", is_flag=True, help="FILES are counts files, or word<TAB>count lists.")
@click.option(
    "--special-token",
    "special_tokens",
    multiple=True,
    metavar="TOKEN",
    help="Repeat it for each. Without a template they replace <s>, </s> and <pad>.",
)
@click.option("--unk-token", metavar="TOKEN", help="By default <unk>, or the template's.")
@click.option(
    "--initial-alphabet",
    default="",
    metavar="CHARACTERS",
    help="Include these even if the corpus lacks them.",
)
@click.option(
    "--byte-fallback/--no-byte-fallback", default=None, help="By default on, or as in the template."
)
@click.option(
    "--character-coverage",
    default=1.0,
    help="The share of the text whose characters become pieces.",
)
@click.option("--max-piece-length", type=POSITIVE, default=16, metavar="N", help="In characters.")
@click.option(
    "--shrinking-factor", default=0.75, help="The share of the pieces that a prune keeps."
)
@click.option(
    "--n-sub-iterations", type=POSITIVE, default=2, metavar="N", help="EM steps between two prunes."
)
@click.option("--seed-size", type=POSITIVE, metavar="N", help="By default, the recipe decides.")
@options.counting
def train(
    files: tuple[str, ...],
    output: str,
    template: str | None,
    counts: bool,
    scheduler: str | None,
    **corpus: Any,
) -> None:
    """Train a Unigram tokenizer on FILES: files, folders, globs, or - for standard input."""
    from ..hf import lossless
    from ..hf.folder import Folder
    from ..trainer import FixedUnigramTrainer, trained_like

    check_output(output, folder=True)
    if counts and scheduler:
        raise InputError("--scheduler is for counting, and --counts counts nothing. Drop one.")
    settings = {name: corpus.pop(name) for name in _TRAINER_OPTIONS}
    trainer = FixedUnigramTrainer(**settings)
    folder = _template(template, settings["unk_token"], settings["special_tokens"])
    if counts:
        from ..corpus.counts_file import load_counts
        from ..corpus.gather import warn_of_left_out
        from ..hf.pipeline import Pipeline

        loaded = load_counts(files, Pipeline.from_description(folder.description), **corpus)
        warn_of_left_out(loaded)
        description = trained_like(trainer, folder.description, counts=loaded)
    else:
        with options.cluster(scheduler) as client:
            description = trained_like(
                trainer, folder.description, files=files, client=client, **corpus
            )
    if template is None or lossless.has_guard(description):
        description = lossless.guarded(description)
    Folder(description, folder.config).save(output)
    click.echo(f"Wrote {len(description['model']['vocab']):,} tokens to {output}.")


@click.command()
@options.files
@options.output("COUNTS.tsv", "The counts file to write.")
@options.template
@options.counting
def count(
    files: tuple[str, ...], output: str, template: str | None, scheduler: str | None, **corpus: Any
) -> None:
    """Count the words of FILES, for `train --counts`."""
    from ..corpus.gather import count_with
    from ..hf.pipeline import Pipeline

    check_output(output, folder=False, inputs=files)
    pipeline = Pipeline.from_description(_template(template).description)
    with options.cluster(scheduler) as client:
        counts = count_with(pipeline, files, client=client, **corpus)
    if not counts:
        raise InputError("The corpus is empty: it has no words. Check the files and the options.")
    counts.save(output)
    click.echo(f"Wrote {len(counts):,} distinct words to {output}.")


@click.command()
@click.argument("tokenizer")
@options.files
@options.output("DIR", "The folder for the new tokenizer and id_map.json.")
@options.vocab_size
@options.counting
def resize(
    tokenizer: str, files: tuple[str, ...], output: str, scheduler: str | None, **settings: Any
) -> None:
    """Grow or shrink a Unigram TOKENIZER to suit FILES."""
    from ..tasks.resize import ID_MAP_FILE, resize

    with options.cluster(scheduler) as client:
        result = resize(tokenizer, files, output, client=client, **settings)
    click.echo(
        f"Wrote {result.new_size:,} tokens to {output}. {len(result.old_to_new):,} of the "
        f"{result.old_size:,} old ones stay, and {ID_MAP_FILE} has their new ids."
    )
