"""Which piece rules hold for a pipeline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..corpus.piece_rules import PieceRules
from ..corpus.scripts import script_codes
from ..errors import options_from
from ..hf.byte_level import BYTE_LEVEL_ALPHABET
from ..hf.description import SPACE_MARK, steps
from ..hf.pipeline import Pipeline
from ..hf.splits import BEFORE_SPACES


def rules_for(pipeline: Pipeline, settings: Mapping[str, Any]) -> PieceRules:
    """Unless `settings` says otherwise, the rule for spaces holds with any other rule, as in
    SentencePiece, and behind the step that keeps runs of spaces."""
    members = steps(pipeline.description, "pre_tokenizer")
    flags = {name: value for name, value in settings.items() if isinstance(value, bool)}
    rules = options_from(PieceRules, flags)
    if "split_by_whitespace" not in settings:
        rules = replace(rules, split_by_whitespace=bool(rules) or BEFORE_SPACES in members)
    if only := settings.get("only_script"):  # A run of spaces belongs to no script.
        codes = script_codes([only] if isinstance(only, str) else only)
        rules = replace(
            rules, only_scripts=codes, split_by_whitespace=True, allow_whitespace_only_pieces=False
        )
    if (
        not pipeline.spelling.letters_are_characters
    ):  # Its characters stand for bytes, so only ASCII shows a script.
        space, others = BYTE_LEVEL_ALPHABET[0x20], "".join(BYTE_LEVEL_ALPHABET[0x80:])
        return replace(rules, spaces=space, as_letters=others)
    marks = (step["replacement"] for step in members if step["type"] == "Metaspace")
    return replace(rules, spaces=next(marks, SPACE_MARK) + " ")
