"""What `--phrases` does to the tokenizer that is to be trained, and where it cannot be had."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...errors import InputError, check_type
from ...hf.description import sequence, steps
from ...hf.lossless import unguarded
from ...hf.phrases import BYTE_LEVEL_SPLIT, MARKED_SPLIT, allows_phrases, cutting_runs
from ...hf.pipeline import Pipeline
from ..presets import BYTE_LEVEL, DEFAULT_PRESET
from ..template import Template

_MAX_PHRASE_LENGTH = 64  # In characters, unless the user limits the length of all pieces.


def with_phrase_split(template: Template, preset: str, given: Mapping[str, Any]) -> Template:
    """The template of a preset, with a first Split that keeps runs of words together."""
    if preset not in (DEFAULT_PRESET, BYTE_LEVEL) or given.get("spaces") == "single":
        raise InputError(
            f"--phrases is for the presets {DEFAULT_PRESET} and {BYTE_LEVEL}, and not for --spaces "
            "single. Use one of those two, or drop --phrases."
        )
    if "pattern" in given:
        raise InputError(
            "--phrases has a pattern of its own, which llama.cpp knows. Drop --pattern."
        )

    description = template.folder.description
    _, *later_steps = steps(description, "pre_tokenizer")
    first_step = BYTE_LEVEL_SPLIT if preset == BYTE_LEVEL else MARKED_SPLIT
    pre_tokenizer = {"pre_tokenizer": sequence("pre_tokenizer", [first_step, *later_steps])}
    return replace(
        template,
        folder=replace(template.folder, description=description | pre_tokenizer),
        pipeline=Pipeline(cutting_runs(unguarded(template.pipeline.description | pre_tokenizer))),
        settings={name: value for name, value in template.settings.items() if name != "pattern"},
    )


def with_phrase_settings(template: Template, given: Mapping[str, Any]) -> Template:
    """The template with settings that say whether phrases are learned. The config records them."""
    settings = dict(template.settings)
    wants_phrases = given.get("phrases", settings.pop("phrases", False))
    check_type("phrases", wants_phrases, bool, "True or False")
    max_length = given.get(
        "max_piece_length", settings.pop("max_phrase_length", _MAX_PHRASE_LENGTH)
    )
    if not wants_phrases:
        return replace(template, settings=settings)
    if not allows_phrases(template.folder.description):
        raise InputError(
            "The template cuts between all words, so it can have no phrases. Drop --template or "
            "--phrases."
        )
    return replace(template, settings=settings | {"phrases": True, "max_phrase_length": max_length})
