"""Which preset and which kind of model a run has, where the user does not name them."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from ..errors import InputError, check_choice, options_from
from ..hf.pipeline import Pipeline
from .byte_level_preset import NORMALIZER_OF
from .kinds import BYTE_LEVEL_KIND, DEFAULT_KIND, KINDS, foreign_options
from .kinds.unigram_options import STOCK_RECIPE
from .patterns import PATTERNS
from .presets import BYTE_LEVEL, PRESETS, Preset
from .settings import Settings, preset_pipeline
from .template import Template


def with_implied_preset(
    template: Template | None, keywords: Mapping[str, Any], counted_pipelines: Collection[str] = ()
) -> Settings:
    """The keywords that are not None, with the preset that they or the counts imply, if any.

    `counted_pipelines` has the names of the pipelines that made the counts files, if the corpus is
    such files. They decide what the keywords leave open.
    """
    given = {name: value for name, value in keywords.items() if value is not None}
    check_choice("preset", given.get("preset"), PRESETS, optional=True)
    if template is not None:
        return given

    if "pattern" in given:
        given.setdefault("preset", BYTE_LEVEL)
    if given.get("recipe") == STOCK_RECIPE:
        given.setdefault("preset", "plain")  # The stock trainer has no piece rules.
    if counted_pipelines:
        for candidate in _candidates():
            is_allowed = given.get("preset") in (None, candidate["preset"])
            if is_allowed and _pipeline_name(candidate | given) in counted_pipelines:
                return candidate | given
    return given


def _candidates() -> Iterator[Settings]:
    """The settings that counts may have been made with. Those that are slow to build come last."""
    yield {"preset": "llm"}
    yield {"preset": "plain"}
    for normalize in NORMALIZER_OF:
        for pattern in PATTERNS:
            yield {"preset": BYTE_LEVEL, "pattern": pattern, "normalize": normalize}
    yield {"preset": "sentencepiece"}


def _pipeline_name(settings: Settings) -> str | None:
    """None if the settings do not go together."""
    try:
        preset = options_from(Preset, asdict(PRESETS[settings["preset"]]) | settings)
        return Pipeline(preset_pipeline(preset)).name
    except InputError:
        return None


def kind_name(model: str | None, template: Template | None, given: Settings) -> str:
    """The kind of model to train. `model` is the one that the user has named, if any."""
    if given.get("preset") == BYTE_LEVEL:
        if model not in (None, BYTE_LEVEL_KIND):
            raise InputError(
                f"The preset {BYTE_LEVEL} trains {BYTE_LEVEL_KIND}. Drop --model {model}."
            )
        return BYTE_LEVEL_KIND
    if model is None:
        return DEFAULT_KIND if template is None else _kind_for_template(template, given)

    kind = KINDS[model]
    if kind.needs_own_template and (template is None or template.model_type != kind.model_type):
        raise InputError(
            f"--model {model} takes its pipeline from a {kind.model_type} tokenizer. Name one with "
            "--template."
        )
    return model


def _kind_for_template(template: Template, given: Settings) -> str:
    if template.settings.get("whole_characters"):
        return BYTE_LEVEL_KIND  # The template was trained with that preset.
    for name, kind in KINDS.items():
        if kind.needs_own_template and kind.model_type == template.model_type:
            foreign = foreign_options(kind, given)
            if not foreign:
                return name
            warnings.warn(
                f"{kind.model_type} has no option {next(iter(foreign))}, so the new model is "
                f"{KINDS[DEFAULT_KIND].model_type}. Drop the option, or give --model.",
                stacklevel=4,
            )
    return DEFAULT_KIND
