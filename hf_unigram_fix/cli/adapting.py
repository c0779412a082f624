"""The commands that change the vocabulary of a pretrained model: adapt and resize."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from ..reports.adaptation import adaptation_text
from ..reports.text import json_text
from ..reports.training import resizing_text
from . import flags
from .flags import Arguments
from .help import Heading, command

if TYPE_CHECKING:
    from ..tasks.resize import AllResizeKeywords


_files = click.argument("files", nargs=-1)
_change = flags.all_of(
    flags.number(Heading.MAIN, "--add", help="Learn so many new pieces from FILES."),
    flags.vocab_size(help="Grow or trim to so many tokens in all, with the special ones."),
    flags.option(
        Heading.EDITS,
        "--add-words",
        metavar="FILE",
        help="Make each word of this list a piece. The file has one on each line.",
    ),
    flags.option(
        Heading.EDITS,
        "--rename-token",
        "rename_tokens",
        nargs=2,
        multiple=True,
        callback=flags.pairs,
        metavar="OLD NEW",
        help="Rename a special token, such as a reserved one. Repeat it for more.",
    ),
    flags.piece_rules,
    flags.option(
        Heading.PIECES,
        "--only-script",
        multiple=True,
        metavar="NAME",
        help="New pieces are of this script, such as Cyrillic. Repeat it for more.",
    ),
    flags.option(
        Heading.KEPT,
        "--keep",
        default="",
        metavar="CHARACTERS",
        help="Keep the pieces of these characters.",
    ),
    flags.option(
        Heading.KEPT,
        "--keep-token",
        "keep_tokens",
        multiple=True,
        metavar="TEXT",
        help="This text keeps its tokens, as that of a chat template does. Repeat it for more.",
    ),
    flags.counting,
    flags.hub,
)


@command(
    "adapt distilbert/distilgpt2 japanese.txt -o grown --add 500",
    short_help="Give a pretrained model a new vocabulary.",
)
@click.argument("model")
@_files
@flags.output("DIR", "A new folder, for the model and its tokenizer.")
@_change
@flags.option(
    Heading.MAIN,
    "--tokenizer",
    metavar="TOKENIZER",
    help="Replace the vocabulary with that of this file, folder or Hub name.",
)
@flags.option(
    Heading.REPORTS,
    "--held-out",
    multiple=True,
    metavar="FILE",
    help="Text to measure the model on. Repeat it for more. By default, a part of FILES.",
)
@flags.as_json
def adapt(
    model: str,
    files: Arguments,
    output: str,
    add: int | None,
    vocab_size: int | None,
    tokenizer: str | None,
    add_words: str | None,
    rename_tokens: dict[str, str],
    keep: str,
    keep_tokens: Arguments,
    held_out: Arguments,
    as_json: bool,
    **keywords: Unpack[AllResizeKeywords],
) -> None:
    """Grow, trim or replace the vocabulary of MODEL, move its weights, and say what that costs."""
    from ..tasks.adapt import adapt

    result = adapt(
        model,
        files or None,
        output,
        add=add,
        vocab_size=vocab_size,
        tokenizer=tokenizer,
        add_words=add_words,
        rename_tokens=rename_tokens,
        keep=keep,
        keep_tokens=keep_tokens,
        held_out=held_out,
        **keywords,
    )
    click.echo(json_text(result) if as_json else adaptation_text(result, output))


@command(
    "resize openai-community/gpt2 corpus.txt -o grown --add 2000",
    short_help="Grow, shrink or edit a tokenizer.",
)
@click.argument("tokenizer")
@_files
@flags.output("DIR", "The folder for the new tokenizer and id_map.json.")
@_change
def resize(
    tokenizer: str,
    files: Arguments,
    output: str,
    add: int | None,
    vocab_size: int | None,
    add_words: str | None,
    rename_tokens: dict[str, str],
    keep: str,
    keep_tokens: Arguments,
    **keywords: Unpack[AllResizeKeywords],
) -> None:
    """Grow or shrink a Unigram, BPE or WordPiece TOKENIZER to suit FILES, or edit its tokens."""
    from ..tasks.resize import resize

    result = resize(
        tokenizer,
        files or None,
        output,
        add=add,
        vocab_size=vocab_size,
        add_words=add_words,
        rename_tokens=rename_tokens,
        keep=keep,
        keep_tokens=keep_tokens,
        **keywords,
    )
    click.echo(resizing_text(result, output))
