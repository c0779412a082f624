"""Flags that several commands share. Their defaults are those of the classes of options.

Each name here is a decorator for a command, or a function that makes one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from ..corpus.options import FOLDER_SAMPLE_MB, Counting
from ..hf.patterns import DEFAULT_PATTERN, PATTERNS
from ..read.options import DEFAULT_FIELD, FORMATS, TEXT_UNITS, Reading
from ..settings import AUTO, MODELS, NORMALIZATIONS, PRESETS, RECIPES, SPACES, Settings
from .help import Heading, Option

Arguments = tuple[str, ...]  # What click passes for an argument that takes several values.
Command = Callable[..., Any]
Flag = Callable[[Command], Command]


class WholeNumber(click.IntRange):
    name = "whole number"  # Click's messages would call it an "integer range".


def option(heading: Heading, *names: str, **settings: Any) -> Flag:
    """`click.option`, for a flag that `--help` lists under this heading."""
    return click.option(*names, cls=Option, heading=heading, **settings)


number = partial(option, type=WholeNumber(min=1), metavar="N")
switch = partial(option, is_flag=True)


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


def pairs(
    context: click.Context, flag: click.Parameter, given: list[tuple[str, str]]
) -> dict[str, str]:
    """The callback of a flag that takes a name and its value, and may be repeated."""
    by_name = dict(given)
    for name, value in given:
        if by_name[name] != value:
            raise click.BadParameter(f"{name!r} is given twice.")
    return by_name


def output(metavar: str, help_text: str) -> Flag:
    return option(Heading.MAIN, "-o", "--output", required=True, metavar=metavar, help=help_text)


files = click.argument("files", nargs=-1, required=True)
output_folder = output("DIR", "The folder for tokenizer.json and tokenizer_config.json.")
vocab_size = partial(
    number, Heading.MAIN, "--vocab-size", help="Tokens in all, with the special ones."
)
as_json = switch(Heading.REPORTS, "--json", "as_json", help="Print the result as JSON.")
relative_to = option(
    Heading.REPORTS,
    "--relative-to",
    metavar="SOURCE",
    help="The sources to evaluate are translations of this one. Compare their tokens with its own.",
)
template = option(
    Heading.KIND,
    "--template",
    metavar="TOKENIZER",
    help="Take the pipeline and special tokens from this file, folder or Hub name.",
)

preset = all_of(
    option(
        Heading.KIND,
        "--preset",
        type=click.Choice(list(PRESETS)),
        help="By default llm, or none with a template.",
    ),
    option(
        Heading.KIND,
        "--pattern",
        metavar="NAME|REGEX",
        help=f"How byte-level cuts words: {', '.join(PATTERNS)}. By default {DEFAULT_PATTERN}.",
    ),
    option(
        Heading.KIND,
        "--normalize",
        type=click.Choice(NORMALIZATIONS),
        help="In place of the preset's rules.",
    ),
    switch(
        Heading.KIND,
        "--prefix-space/--no-prefix-space",
        default=None,
        help="Put ▁ before each text.",
    ),
    option(
        Heading.KIND,
        "--spaces",
        type=click.Choice(SPACES),
        help="Runs of spaces may be pieces, are one ▁ each, or become one.",
    ),
)
piece_rules = all_of(
    switch(
        Heading.PIECES,
        "--split-scripts/--no-split-scripts",
        "split_by_unicode_script",
        default=None,
        help="No piece mixes scripts, or letters with punctuation.",
    ),
    switch(
        Heading.PIECES,
        "--split-digits/--no-split-digits",
        default=None,
        help="Each digit is its own piece.",
    ),
)
hub = all_of(
    option(
        Heading.HUB, "--revision", metavar="REVISION", help="A branch, tag or commit on the Hub."
    ),
    option(
        Heading.HUB, "--subfolder", metavar="FOLDER", help="Where in the repository the files are."
    ),
    option(
        Heading.HUB, "--token", metavar="TOKEN", help="For the Hub. By default, that of your login."
    ),
)
reading = all_of(
    option(
        Heading.READING,
        "--text-field",
        multiple=True,
        default=[DEFAULT_FIELD],
        metavar="NAME",
        help="The field with the text: a name, a path like a.b, or a column's number. Repeat it "
        "for more.",
    ),
    option(
        Heading.READING,
        "--text-unit",
        type=click.Choice(TEXT_UNITS),
        help="What one text of a plain file is. By default, the preset or the tokenizer decides.",
    ),
    switch(
        Heading.READING,
        "--header/--no-header",
        default=Reading.header,
        help="Whether a table has a header.",
    ),
    option(
        Heading.READING,
        "--format",
        "file_format",
        type=click.Choice(FORMATS),
        help="By default, the suffix decides.",
    ),
    option(
        Heading.READING,
        "--encoding",
        metavar="NAME",
        help="By default UTF-8, or what a byte order mark says.",
    ),
    switch(Heading.READING, "--verbatim", help="Keep CR, BOM and blank lines, as tokenizers does."),
    switch(Heading.READING, "--skip-bad-records", help="Skip and count damaged records."),
)
counting = all_of(
    reading,
    option(
        Heading.MEMORY,
        "--sample-mb",
        type=float,
        metavar="N",
        help="Beyond N megabytes of distinct words, take a sample of the rare ones. This bounds "
        f"memory. By default {FOLDER_SAMPLE_MB}, except that `count` keeps all, and `resize` "
        "less for phrases.",
    ),
    number(
        Heading.MEMORY, "--min-count", default=Counting.min_count, help="Leave out rarer words."
    ),
    number(Heading.MEMORY, "--max-words", help="Keep only the N most frequent words."),
    number(Heading.RUNNING, "--threads", "num_threads", help="By default, all cores."),
    option(Heading.RUNNING, "--scheduler", metavar="ADDRESS", help="Count on this Dask cluster."),
    switch(
        Heading.RUNNING,
        "--progress/--no-progress",
        "show_progress",
        default=True,
        help="Show progress bars.",
    ),
)


# The flags that `train` and `sweep` share.
training = all_of(
    option(
        Heading.UNIGRAM,
        "--recipe",
        type=click.Choice(RECIPES),
        default=Settings.recipe,
        help="How Unigram pieces are chosen.",
    ),
    option(
        Heading.KIND,
        "--model",
        type=click.Choice([kind.value for kind in MODELS]),
        help=f"By default {Settings.model}, or what the preset or the template needs.",
    ),
    preset,
    piece_rules,
    switch(
        Heading.PIECES,
        "--phrases/--no-phrases",
        default=None,
        help="Also learn pieces of two to four words, such as ▁of▁the. By default off.",
    ),
    template,
    switch(Heading.READING, "--counts", help="FILES are counts files, or word<TAB>count lists."),
    option(
        Heading.SPECIAL,
        "--special-token",
        "special_tokens",
        multiple=True,
        metavar="TOKEN",
        help="Repeat it for each. They replace the preset's, apart from a needed end token.",
    ),
    option(
        Heading.SPECIAL, "--unk-token", metavar="TOKEN", help="By default <unk>, or the template's."
    ),
    option(
        Heading.SPECIAL,
        "--bos-token",
        metavar="TOKEN",
        help="The special token that begins a text.",
    ),
    option(
        Heading.SPECIAL, "--eos-token", metavar="TOKEN", help="The special token that ends a text."
    ),
    option(
        Heading.SPECIAL, "--pad-token", metavar="TOKEN", help="The special token that pads a batch."
    ),
    option(
        Heading.PIECES,
        "--initial-alphabet",
        default="",
        metavar="CHARACTERS",
        help="Include these in any case.",
    ),
    switch(
        Heading.PIECES,
        "--byte-fallback/--no-byte-fallback",
        default=None,
        help="By default as the preset or the template has it.",
    ),
    option(
        Heading.PIECES,
        "--character-coverage",
        type=coverage,
        metavar="SHARE|auto",
        help="The share of the text whose characters become pieces. With auto, they compete.",
    ),
    switch(
        Heading.SPECIAL,
        "--add-bos/--no-add-bos",
        default=None,
        help="Begin each text with its start token.",
    ),
    switch(
        Heading.SPECIAL,
        "--add-eos/--no-add-eos",
        default=None,
        help="End each text with its end token.",
    ),
    option(
        Heading.SPECIAL,
        "--user-symbol",
        "user_symbols",
        multiple=True,
        metavar="TEXT",
        help="Ordinary text that is always one token. Repeat it for each.",
    ),
    number(
        Heading.SPECIAL,
        "--reserved",
        type=WholeNumber(min=0),
        default=0,
        help="Spare special tokens, for later use.",
    ),
    option(
        Heading.SPECIAL,
        "--chat-template",
        metavar="FILE",
        help="A Jinja template to save with the tokenizer.",
    ),
    option(
        Heading.MIXING,
        "--balance",
        nargs=2,
        multiple=True,
        callback=pairs,
        metavar="SOURCE FILE",
        help="Make the languages equally cheap. Repeat it for each: SOURCE is one of FILES, and "
        "FILE says the same in every language.",
    ),
    option(
        Heading.MIXING,
        "--weights",
        type=numbers,
        metavar="W,W,...",
        help="How many times each of FILES counts.",
    ),
    option(
        Heading.MIXING,
        "--temperature",
        type=float,
        metavar="T",
        help="Above 1, it evens out the shares of FILES.",
    ),
    number(
        Heading.PIECES, "--max-piece-length", help="In characters. By default, the preset decides."
    ),
    option(
        Heading.UNIGRAM,
        "--shrinking-factor",
        default=Settings.shrinking_factor,
        help="The share that a prune keeps.",
    ),
    number(
        Heading.UNIGRAM,
        "--n-sub-iterations",
        default=Settings.n_sub_iterations,
        help="EM steps between prunes.",
    ),
    number(Heading.UNIGRAM, "--seed-size", help="By default, the recipe decides."),
    counting,
)
