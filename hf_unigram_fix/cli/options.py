"""Options that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ..errors import InputError, require

Command = Callable[..., Any]
POSITIVE = click.IntRange(min=1)


def _all_of(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def output(metavar: str, what: str) -> Callable[[Command], Command]:
    return click.option("-o", "--output", required=True, metavar=metavar, help=what)


files = click.argument("files", nargs=-1, required=True)
vocab_size = click.option(
    "--vocab-size",
    type=POSITIVE,
    required=True,
    metavar="N",
    help="Tokens in all, with the special ones.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
template = click.option(
    "--template",
    metavar="TOKENIZER",
    help="Take the pipeline and special tokens from this file, folder or Hub name.",
)

reading = _all_of(
    click.option(
        "--text-field",
        default="text",
        metavar="NAME",
        help="The field of a record that has the text.",
    ),
    click.option(
        "--format",
        "file_format",
        type=click.Choice(["text", "jsonl", "csv", "tsv", "parquet"]),
        help="By default, each file's suffix decides.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="By default UTF-8, or what a byte order mark says."
    ),
    click.option(
        "--verbatim", is_flag=True, help="Keep CR, BOM and blank lines, as tokenizers does."
    ),
    click.option("--skip-bad-records", is_flag=True, help="Skip and count damaged records."),
)
counting = _all_of(
    reading,
    click.option(
        "--min-count", type=POSITIVE, default=1, metavar="N", help="Leave out rarer words."
    ),
    click.option(
        "--max-words", type=POSITIVE, metavar="N", help="Keep only the N most frequent words."
    ),
    click.option(
        "--threads", "num_threads", type=POSITIVE, metavar="N", help="By default, all cores."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster."),
    click.option(
        "--progress/--no-progress", "show_progress", default=True, help="Show progress bars."
    ),
)


@contextmanager
def cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address."
        ) from error
    with client:
        yield client
