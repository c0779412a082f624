"""The layout of `--help`: an example first, and then the flags by their purpose."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

import click


class Heading(StrEnum):
    MAIN = "Main options"
    KIND = "The kind of tokenizer"
    EDITS = "Edits that need no corpus"
    PIECES = "Which pieces are learned"
    KEPT = "What is kept"
    SPECIAL = "Special tokens"
    MIXING = "Mixing sources"
    UNIGRAM = "Unigram's training"
    REPORTS = "Reports"
    READING = "Reading files"
    MEMORY = "Rare words and memory"
    RUNNING = "Threads and progress"
    HUB = "The Hub"


class Option(click.Option):
    def __init__(self, *arguments: Any, heading: Heading, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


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
        sections: dict[Heading, list[tuple[str, str]]] = {heading: [] for heading in Heading}
        for parameter in self.get_params(ctx):
            entry = parameter.get_help_record(ctx)
            if entry is not None and isinstance(parameter, click.Option):
                heading = parameter.heading if isinstance(parameter, Option) else Heading.MAIN
                sections[heading].append(entry)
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
