"""The commands on finished vocabularies: convert, verify, evaluate, compare and export."""

import json
from dataclasses import asdict
from typing import Unpack

import click

from ..files import write_file
from ..hf.location import IDS, HubKeywords
from ..learning.options import VerifyKeywords
from ..read.options import ReadingKeywords
from . import flags as options
from . import text
from .flags import Paths


@click.command()
@click.argument("model")
@options.folder
@click.option("--standard", is_flag=True, help="Write a standard file even if it is not exact.")
@options.switch(
    "--add-bos/--no-add-bos",
    default=None,
    help="Begin each text with <s>. By default as the folder says, or yes.",
)
@options.switch(
    "--add-eos/--no-add-eos",
    default=None,
    help="End each text with </s>. By default as the folder says, or no.",
)
@click.option("--ids", type=click.Choice(IDS), default=IDS[0], help="Whose ids the pieces get.")
@options.hub
def convert(
    model: str,
    output: str,
    standard: bool,
    add_bos: bool | None,
    add_eos: bool | None,
    ids: str,
    **hub: Unpack[HubKeywords],
) -> None:
    """Convert a SentencePiece MODEL (a file, a folder or a Hub name), keeping its exact ids."""
    from ..tasks.convert import convert

    result = convert(
        model, output, add_bos=add_bos, add_eos=add_eos, standard=standard, ids=ids, **hub
    )
    click.echo(text.conversion(result, output))


@click.command()
@click.argument("model")
@click.argument("tokenizer")
@click.argument("files", nargs=-1)
@options.as_json
@options.reading
@options.hub
def verify(
    model: str, tokenizer: str, files: Paths, as_json: bool, **keywords: Unpack[VerifyKeywords]
) -> int:
    """Check TOKENIZER against a SentencePiece MODEL. Exits with 1 if any text differs."""
    from ..tasks.verify import verify

    result = verify(model, tokenizer, files, **keywords)
    if as_json:
        totals = {"texts": result.texts, "differing": result.differing, "share": result.share}
        click.echo(json.dumps(totals | asdict(result), indent=2))
    else:
        click.echo(f"Loaded as {result.loaded_as}.\n{text.audit(result)}")
    return 1 if result.differing else 0


@click.command()
@options.files
@click.option(
    "-t",
    "--tokenizer",
    "tokenizers",
    multiple=True,
    required=True,
    metavar="TOKENIZER",
    help="A file, a folder or a Hub name. Repeat it for each.",
)
@options.as_json
@click.option("--html", metavar="REPORT", help="Also write a page with a chart.")
@options.reading
def evaluate(
    files: Paths,
    tokenizers: Paths,
    as_json: bool,
    html: str | None,
    **reading: Unpack[ReadingKeywords],
) -> None:
    """Measure tokenizers on each of FILES, and name their suspect pieces."""
    from ..tasks.compare import check_report
    from ..tasks.evaluate import evaluate
    from .page import evaluation_page

    if html:
        check_report(html, tokenizers, files)
    result = evaluate(tokenizers, files, **reading)
    if html:
        write_file(html, evaluation_page(result).encode())
    click.echo(json.dumps(asdict(result), indent=2) if as_json else text.evaluation(result))


@click.command()
@click.argument("a")
@click.argument("b")
@options.files
@options.as_json
@click.option("--html", metavar="REPORT", help="Also write a page with coloured tokens.")
@options.reading
def compare(
    a: str,
    b: str,
    files: Paths,
    as_json: bool,
    html: str | None,
    **reading: Unpack[ReadingKeywords],
) -> None:
    """Show what would change on FILES between the tokenizers A and B."""
    from ..tasks.compare import check_report, compare
    from .page import comparison_page

    if html:
        check_report(html, (a, b), files)
    result = compare(a, b, files, **reading)
    if html:
        write_file(html, comparison_page(result).encode())
    click.echo(json.dumps(asdict(result), indent=2) if as_json else text.comparison(result))


@click.command()
@click.argument("tokenizer")
@options.output("MODEL", "The .model file to write.")
@options.hub
def export(tokenizer: str, output: str, **hub: Unpack[HubKeywords]) -> None:
    """Write TOKENIZER as a SentencePiece model with the same ids."""
    from ..tasks.export import export

    result = export(tokenizer, output, **hub)
    click.echo(f"Wrote {output}.\n{text.audit(result, ('tokenizer', 'sentencepiece'))}")
    if result.differing:
        click.echo("These are ties, which SentencePiece breaks in float32.")
