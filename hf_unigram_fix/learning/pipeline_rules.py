"""Which piece rules hold for the words of a pipeline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..corpus.piece_rules import PieceRules
from ..corpus.scripts import script_codes
from ..errors import options_from
from ..hf.description import steps
from ..hf.pipeline import Pipeline
from ..hf.splits import BEFORE_SPACES


def piece_rules_for(pipeline: Pipeline, settings: Mapping[str, Any]) -> PieceRules:
    """The piece rules that `settings` ask for, in the spelling of the pipeline's words."""
    flags = {name: value for name, value in settings.items() if isinstance(value, bool)}
    rules = options_from(PieceRules, flags)

    if "split_by_whitespace" not in settings:
        # As in SentencePiece, the rule for spaces comes with any other rule. It also comes with
        # the pre-tokenizer that keeps a run of spaces in one word.
        keeps_runs = BEFORE_SPACES in steps(pipeline.description, "pre_tokenizer")
        rules = replace(rules, split_by_whitespace=bool(rules) or keeps_runs)

    scripts = settings.get("only_script")
    if scripts:
        names = [scripts] if isinstance(scripts, str) else scripts
        rules = replace(
            rules,
            only_scripts=script_codes(names),
            split_by_whitespace=True,
            allow_whitespace_only_pieces=False,  # A run of spaces belongs to no script.
        )

    spelling = pipeline.spelling
    if spelling.letters_are_characters:
        rules = replace(rules, whole_characters=False, split_clauses=False)
    return replace(rules, spaces=spelling.spaces, partial_letters=spelling.partial_letters)
