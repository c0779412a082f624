"""The flags that `train` and `sweep` share."""

import click

from ..learning.kinds import DEFAULT_KIND, KINDS
from ..learning.kinds.unigram_options import RECIPES, UnigramTraining
from . import flags
from .flags import number, switch

training = flags.all_of(
    click.option(
        "--recipe",
        type=click.Choice(RECIPES),
        default=UnigramTraining.recipe,
        help="How Unigram pieces are chosen.",
    ),
    click.option(
        "--model",
        type=click.Choice(list(KINDS)),
        help=f"By default {DEFAULT_KIND}, or what the preset or the template needs.",
    ),
    flags.preset,
    flags.piece_rules,
    switch(
        "--phrases/--no-phrases",
        default=None,
        help="Also learn pieces of two to four words, such as ▁of▁the. By default off.",
    ),
    flags.template,
    switch("--counts", help="FILES are counts files, or word<TAB>count lists."),
    click.option(
        "--special-token",
        "special_tokens",
        multiple=True,
        metavar="TOKEN",
        help="Repeat it for each. Without a template they replace the preset's.",
    ),
    click.option("--unk-token", metavar="TOKEN", help="By default <unk>, or the template's."),
    click.option("--bos-token", metavar="TOKEN", help="The special token that begins a text."),
    click.option("--eos-token", metavar="TOKEN", help="The special token that ends a text."),
    click.option("--pad-token", metavar="TOKEN", help="The special token that pads a batch."),
    click.option(
        "--initial-alphabet", default="", metavar="CHARACTERS", help="Include these in any case."
    ),
    switch(
        "--byte-fallback/--no-byte-fallback",
        default=None,
        help="By default as the preset or the template has it.",
    ),
    click.option(
        "--character-coverage",
        type=flags.coverage,
        metavar="SHARE|auto",
        help="The share of the text whose characters become pieces. With auto, they compete.",
    ),
    switch("--add-bos/--no-add-bos", default=None, help="Begin each text with its start token."),
    switch("--add-eos/--no-add-eos", default=None, help="End each text with its end token."),
    click.option(
        "--user-symbol",
        "user_symbols",
        multiple=True,
        metavar="TEXT",
        help="Ordinary text that is always one token. Repeat it for each.",
    ),
    number(
        "--reserved",
        type=flags.WholeNumber(min=0),
        default=0,
        help="Spare special tokens, for later use.",
    ),
    click.option(
        "--chat-template", metavar="FILE", help="A Jinja template to save with the tokenizer."
    ),
    click.option(
        "--weights",
        type=flags.numbers,
        metavar="W,W,...",
        help="How many times each of FILES counts.",
    ),
    click.option(
        "--temperature", type=float, metavar="T", help="Above 1, it evens out the shares of FILES."
    ),
    number("--max-piece-length", help="In characters. By default, the preset decides."),
    click.option(
        "--shrinking-factor",
        default=UnigramTraining.shrinking_factor,
        help="The share that a prune keeps.",
    ),
    number(
        "--n-sub-iterations",
        default=UnigramTraining.n_sub_iterations,
        help="EM steps between prunes.",
    ),
    number("--seed-size", help="By default, the recipe decides."),
    flags.counting,
)
