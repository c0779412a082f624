"""The commands on finished vocabularies: convert, verify, evaluate, compare, inspect and export."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from ..hf.location import IDS, HubKeywords
from ..hf.patterns import PATTERNS
from ..read.options import ReadingKeywords
from ..reports.audit import export_text, verification_json, verification_text
from ..reports.comparison import comparison_text
from ..reports.conversion import conversion_text
from ..reports.evaluation import evaluation_text
from ..reports.inspection import inspection_text
from ..reports.text import json_text
from . import flags
from .flags import Arguments
from .help import Heading, command

if TYPE_CHECKING:
    from ..tasks.verify import VerifyKeywords


@command(
    "convert tokenizer.model -o converted",
    short_help="Convert a SentencePiece model or tiktoken ranks.",
)
@click.argument("model")
@flags.output_folder
@flags.option(
    Heading.MAIN, "--standard", is_flag=True, help="Write a standard file even if it is not exact."
)
@flags.switch(
    Heading.SPECIAL,
    "--add-bos/--no-add-bos",
    default=None,
    help="Begin each text with <s>. By default as the folder says, or yes.",
)
@flags.switch(
    Heading.SPECIAL,
    "--add-eos/--no-add-eos",
    default=None,
    help="End each text with </s>. By default as the folder says, or no.",
)
@flags.option(
    Heading.MAIN,
    "--ids",
    type=click.Choice(IDS),
    help="Whose ids the pieces get. By default the folder's, unless MODEL is a file.",
)
@flags.option(
    Heading.KIND,
    "--pattern",
    metavar="NAME|REGEX",
    help=f"How tiktoken ranks cut words: {', '.join(PATTERNS)}.",
)
@flags.hub
def convert(
    model: str,
    output: str,
    standard: bool,
    add_bos: bool | None,
    add_eos: bool | None,
    ids: str | None,
    pattern: str | None,
    **hub: Unpack[HubKeywords],
) -> None:
    """Convert MODEL to a tokenizer folder with the same ids.

    MODEL is a SentencePiece model or the ranks of tiktoken: a file, a folder or a Hub name.
    """
    from ..tasks.convert import convert

    result = convert(
        model,
        output,
        add_bos=add_bos,
        add_eos=add_eos,
        standard=standard,
        ids=ids,
        pattern=pattern,
        **hub,
    )
    click.echo(conversion_text(result, output))


@command(
    "verify tokenizer.model converted corpus.txt",
    short_help="Check that a model file gives a tokenizer's ids.",
)
@click.argument("model")
@click.argument("tokenizer")
@click.argument("files", nargs=-1)
@flags.as_json
@flags.reading
@flags.hub
def verify(
    model: str, tokenizer: str, files: Arguments, as_json: bool, **keywords: Unpack[VerifyKeywords]
) -> int:
    """Check that MODEL gives the ids of TOKENIZER. Exits with 1 if it does not.

    MODEL is a SentencePiece model, a GGUF file or the ranks of tiktoken.
    """
    from ..tasks.verify import verify

    result = verify(model, tokenizer, files, **keywords)
    click.echo(verification_json(result) if as_json else verification_text(result))
    return 0 if result.exact else 1


@command(
    "evaluate english.txt hindi.txt -t my-tokenizer -t openai-community/gpt2",
    short_help="Measure tokenizers on some texts.",
)
@flags.files
@flags.option(
    Heading.MAIN,
    "-t",
    "--tokenizer",
    "tokenizers",
    multiple=True,
    required=True,
    metavar="TOKENIZER",
    help="A file, a folder or a Hub name. Repeat it for each.",
)
@flags.relative_to
@flags.as_json
@flags.option(Heading.REPORTS, "--html", metavar="REPORT", help="Also write a page with a chart.")
@flags.reading
def evaluate(
    files: Arguments,
    tokenizers: Arguments,
    relative_to: str | None,
    as_json: bool,
    html: str | None,
    **reading: Unpack[ReadingKeywords],
) -> None:
    """Measure tokenizers on each of FILES, and name their suspect pieces."""

    from ..tasks.evaluate import evaluate

    result = evaluate(tokenizers, files, relative_to=relative_to, html=html, **reading)
    click.echo(json_text(result) if as_json else evaluation_text(result))


@command(
    "compare old-tokenizer new-tokenizer test.txt --html report.html",
    short_help="Show how two tokenizers differ.",
)
@click.argument("a")
@click.argument("b")
@flags.files
@flags.as_json
@flags.option(
    Heading.REPORTS, "--html", metavar="REPORT", help="Also write a page with coloured tokens."
)
@flags.reading
def compare(
    a: str,
    b: str,
    files: Arguments,
    as_json: bool,
    html: str | None,
    **reading: Unpack[ReadingKeywords],
) -> None:
    """Show what would change on FILES between the tokenizers A and B."""

    from ..tasks.compare import compare

    result = compare(a, b, files, html=html, **reading)
    click.echo(json_text(result) if as_json else comparison_text(result))


@command(
    "inspect my-tokenizer 'Hello, world'", short_help="Say what a tokenizer is, and where it runs."
)
@click.argument("tokenizer")
@click.argument("texts", nargs=-1)
@flags.option(Heading.REPORTS, "--pieces", is_flag=True, help="Also list every token.")
@flags.as_json
@flags.hub
def inspect(
    tokenizer: str, texts: Arguments, pieces: bool, as_json: bool, **hub: Unpack[HubKeywords]
) -> None:
    """Say what TOKENIZER is, where it runs, and how it cuts TEXTS."""
    from ..tasks.inspect import inspect_tokenizer

    result = inspect_tokenizer(tokenizer, texts, pieces=pieces, **hub)
    click.echo(json_text(result) if as_json else inspection_text(result))


@command("export my-tokenizer -o my.gguf", short_help="Write a tokenizer for another runtime.")
@click.argument("tokenizer")
@flags.output("FILE", "NAME.gguf for llama.cpp, NAME.tiktoken, or NAME.model for sentencepiece.")
@flags.option(
    Heading.MAIN,
    "--converter",
    metavar="DIR",
    help="A clone of llama.cpp. TOKENIZER is then a model's folder, and FILE gets its weights too.",
)
@flags.option(
    Heading.MAIN, "--into", metavar="MODEL.gguf", help="Write a copy of this model with TOKENIZER."
)
@flags.option(
    Heading.MAIN, "--inexact", is_flag=True, help="Write the nearest file even if it is not exact."
)
@flags.hub
def export(
    tokenizer: str,
    output: str,
    converter: str | None,
    into: str | None,
    inexact: bool,
    **hub: Unpack[HubKeywords],
) -> None:
    """Write TOKENIZER for another runtime, with the same ids."""
    from ..tasks.export import export

    result = export(tokenizer, output, converter=converter, into=into, inexact=inexact, **hub)
    click.echo(export_text(result, output))
