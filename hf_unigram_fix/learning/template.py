"""The tokenizer whose pipeline and special tokens a new one takes."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..hf import lossless
from ..hf.config import recorded, settings_of
from ..hf.description import Description, steps
from ..hf.folder import Folder
from ..hf.pipeline import Pipeline
from ..hf.splits import (
    cut_between_words,
    purpose_of,
    user_symbols,
    without_vocabulary_splits,
)
from .options import Training

_RECORDED = ("split_by_unicode_script", "split_digits", "character_coverage")


class Template(NamedTuple):
    folder: Folder
    pipeline: Pipeline
    symbols: list[str]  # Its user-defined pieces.
    settings: dict[str, Any]  # The piece rules and the coverage that it was trained with.


def _for_a_new_vocabulary(description: Description) -> Description:
    new = cut_between_words(without_vocabulary_splits(description))
    has_ours = any(purpose_of(step)[0] for step in steps(new, "pre_tokenizer"))
    return lossless.guarded(new) if has_ours else new


def as_template(folder: Folder) -> Template:
    old, new = folder.description, _for_a_new_vocabulary(folder.description)
    # Counting leaves the guard out, which would keep it off its fast path. Training cuts the
    # same tokens out of the words.
    counted = Pipeline.from_description(lossless.unguarded(new))
    pipeline = replace(counted, origin=Pipeline.from_description(old))
    return Template(
        replace(folder, description=new), pipeline, user_symbols(old), settings_of(folder.config)
    )


def to_remember(like: Template, training: Training) -> dict[str, Any]:
    """The settings that `resize` and `--template` will follow, where they are not the defaults."""
    others = {name: value for name, value in like.settings.items() if name not in _RECORDED}
    ours = {name: getattr(training, name) for name in _RECORDED}
    return recorded(
        others | {name: ours[name] for name in ours if ours[name] != getattr(Training, name)}
    )
