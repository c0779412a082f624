import shlex

import click
import pytest

from hf_unigram_fix import cli


@pytest.mark.parametrize("name", cli.commands.commands)
def test_help_starts_with_an_example_that_parses_and_lists_every_flag(name, run):
    shown = run(name, "--help").out
    title, example, *_ = shown.splitlines()
    program, command_name, *arguments = shlex.split(example)
    assert (title, program, command_name) == ("Example:", "hf-unigram-fix", name)

    command = cli.commands.commands[name]
    command.make_context(name, arguments)
    options = [option for option in command.params if isinstance(option, click.Option)]
    assert all(flag in shown for option in options for flag in option.opts)


@pytest.mark.parametrize("name", ["train", "sweep", "count", "resize"])
def test_the_flags_are_grouped_by_purpose(name, run):
    sections = {section.split(":")[0]: section for section in run(name, "--help").out.split("\n\n")}
    assert sections["Main options"].count("\n  -") <= 4
    assert "--text-field" in sections["Reading files"]
    assert "--sample-mb" in sections["Rare words and memory"]
