"""Flags that several commands share. Their defaults are those of the classes of options.

Each name here is a decorator for a command, or a function that makes one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from ..corpus.options import FOLDER_SAMPLE_MB, Counting
from ..learning.options import AUTO
from ..learning.patterns import DEFAULT_PATTERN, PATTERNS
from ..learning.presets import NORMALIZATIONS, PRESETS, SPACES
from ..read.options import DEFAULT_FIELD, FORMATS, TEXT_UNITS, Reading

Arguments = tuple[str, ...]  # What click passes for an argument that takes several values.
Command = Callable[..., Any]
Flag = Callable[[Command], Command]


class WholeNumber(click.IntRange):
    name = "whole number"  # Click's messages would call it an "integer range".


number = partial(click.option, type=WholeNumber(min=1), metavar="N")
switch = partial(click.option, is_flag=True)


def all_of(*flags: Flag) -> Flag:
    """One decorator that adds all these flags. `--help` lists them in this order."""

    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


# Click names these functions when it refuses a value, as in "not a valid coverage".
def coverage(text: str) -> float | str:
    return text if text == AUTO else float(text)


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def sizes(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def output(metavar: str, help_text: str) -> Flag:
    return click.option("-o", "--output", required=True, metavar=metavar, help=help_text)


files = click.argument("files", nargs=-1, required=True)
output_folder = output("DIR", "The folder for tokenizer.json and tokenizer_config.json.")
vocab_size = partial(number, "--vocab-size", help="Tokens in all, with the special ones.")
as_json = switch("--json", "as_json", help="Print the result as JSON.")
relative_to = click.option(
    "--relative-to",
    metavar="SOURCE",
    help="The sources to evaluate are translations of this one. Compare their tokens with its own.",
)
template = click.option(
    "--template",
    metavar="TOKENIZER",
    help="Take the pipeline and special tokens from this file, folder or Hub name.",
)

preset = all_of(
    click.option(
        "--preset",
        type=click.Choice(list(PRESETS)),
        help="By default llm, or none with a template.",
    ),
    click.option(
        "--pattern",
        metavar="NAME|REGEX",
        help=f"How byte-level cuts words: {', '.join(PATTERNS)}. By default {DEFAULT_PATTERN}.",
    ),
    click.option(
        "--normalize", type=click.Choice(NORMALIZATIONS), help="In place of the preset's rules."
    ),
    switch("--prefix-space/--no-prefix-space", default=None, help="Put ▁ before each text."),
    click.option(
        "--spaces",
        type=click.Choice(SPACES),
        help="Runs of spaces may be pieces, are one ▁ each, or become one.",
    ),
)
piece_rules = all_of(
    switch(
        "--split-scripts/--no-split-scripts",
        "split_by_unicode_script",
        default=None,
        help="No piece mixes scripts, or letters with punctuation.",
    ),
    switch("--split-digits/--no-split-digits", default=None, help="Each digit is its own piece."),
)
hub = all_of(
    click.option("--revision", metavar="REVISION", help="A branch, tag or commit on the Hub."),
    click.option("--subfolder", metavar="FOLDER", help="Where in the repository the files are."),
    click.option("--token", metavar="TOKEN", help="For the Hub. By default, that of your login."),
)
reading = all_of(
    click.option(
        "--text-field",
        multiple=True,
        default=[DEFAULT_FIELD],
        metavar="NAME",
        help="The field with the text: a name, a path like a.b, or a column's number. Repeat it "
        "for more.",
    ),
    click.option(
        "--text-unit",
        type=click.Choice(TEXT_UNITS),
        help="What one text of a plain file is. By default a line, or as the preset says.",
    ),
    switch("--header/--no-header", default=Reading.header, help="Whether a table has a header."),
    click.option(
        "--format",
        "file_format",
        type=click.Choice(FORMATS),
        help="By default, the suffix decides.",
    ),
    click.option(
        "--encoding", metavar="NAME", help="By default UTF-8, or what a byte order mark says."
    ),
    switch("--verbatim", help="Keep CR, BOM and blank lines, as tokenizers does."),
    switch("--skip-bad-records", help="Skip and count damaged records."),
)
counting = all_of(
    reading,
    click.option(
        "--sample-mb",
        type=float,
        metavar="N",
        help="Beyond N megabytes of distinct words, take a sample of the rare ones. This bounds "
        f"memory. By default {FOLDER_SAMPLE_MB}, except that `count` keeps all.",
    ),
    number("--min-count", default=Counting.min_count, help="Leave out rarer words."),
    number("--max-words", help="Keep only the N most frequent words."),
    number("--threads", "num_threads", help="By default, all cores."),
    click.option("--scheduler", metavar="ADDRESS", help="Count on this Dask cluster."),
    switch("--progress/--no-progress", "show_progress", default=True, help="Show progress bars."),
)
