"""The layout of `--help`: an example first, and then the flags by their purpose."""

from collections.abc import Callable
from typing import Any

import click

# Under each heading: its flags, without their dashes. The other flags come first.
_HEADINGS = {
    "The kind of tokenizer": "model preset template pattern normalize prefix-space spaces",
    "Which pieces are learned": (
        "phrases split-scripts split-digits max-piece-length character-coverage initial-alphabet "
        "byte-fallback only-script"
    ),
    "What shrinking keeps": "keep keep-token",
    "Special tokens": (
        "special-token unk-token bos-token eos-token pad-token add-bos add-eos user-symbol "
        "reserved chat-template"
    ),
    "Mixing sources": "weights temperature",
    "Unigram's training": "recipe shrinking-factor n-sub-iterations seed-size",
    "Reports": "relative-to pieces json html",
    "Reading files": "counts text-field text-unit header format encoding verbatim skip-bad-records",
    "Rare words and memory": "sample-mb min-count max-words",
    "Threads and progress": "threads scheduler progress",
    "The Hub": "revision subfolder token",
}
_MAIN_HEADING = "Main options"
_HEADING_OF_FLAG = {
    f"--{flag}": heading for heading, flags in _HEADINGS.items() for flag in flags.split()
}


def _write_example(example: str, formatter: click.HelpFormatter) -> None:
    formatter.write(f"Example:\n  hf-unigram-fix {example}\n\n")


class Command(click.Command):
    """Its `example` is what follows the program's name."""

    def __init__(self, *arguments: Any, example: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.example = example

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_example(self.example, formatter)
        super().format_help(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {
            name: [] for name in (_MAIN_HEADING, *_HEADINGS)
        }
        for parameter in self.get_params(ctx):
            entry = parameter.get_help_record(ctx)
            if entry is not None and isinstance(parameter, click.Option):
                flag = max(parameter.opts, key=len)
                sections[_HEADING_OF_FLAG.get(flag, _MAIN_HEADING)].append(entry)
        for heading, entries in sections.items():
            if entries:
                with formatter.section(heading):
                    formatter.write_dl(entries)


class Group(click.Group):
    """It lists its commands in the order given, after the example of the first."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        first = next(iter(self.commands.values()))
        assert isinstance(first, Command)
        _write_example(first.example, formatter)
        super().format_help(ctx, formatter)


def command(example: str, **settings: Any) -> Callable[[Callable[..., Any]], Command]:
    """In place of `click.command`."""
    return click.command(cls=Command, example=example, **settings)
