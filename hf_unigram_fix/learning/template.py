"""The template: the tokenizer whose pipeline and special tokens a new tokenizer takes."""

from dataclasses import dataclass, field, replace
from typing import Any

from ..corpus.tally import Tally
from ..hf import lossless
from ..hf.config import SAMPLE_FORMAT, SAMPLE_KEY, training_settings, training_settings_entry
from ..hf.description import SPACE_MARK, Description, sequence, steps
from ..hf.folder import Folder
from ..hf.phrases import cutting_runs
from ..hf.pipeline import Pipeline
from ..hf.splits import (
    BEFORE_SPACES,
    cut_between_words,
    purpose_of,
    user_symbols,
    without_vocabulary_splits,
)
from ..hf.word_readers import word_reader
from .options import Training
from .word_starts import with_marked_word_starts

# The options of training that a folder's config records, for `resize` and `--template` to follow.
_RECORDED_OPTIONS = ("split_by_unicode_script", "split_digits", "character_coverage")


@dataclass(frozen=True)
class Template:
    folder: Folder  # What the new tokenizer will be, apart from its model.
    pipeline: Pipeline  # What counts the words.
    symbols: list[str] = field(default_factory=list)  # Its user-defined pieces.
    settings: dict[str, Any] = field(default_factory=dict)  # The options that its config records.

    @property
    def model_type(self) -> str:
        return str(self.folder.description["model"]["type"])


def as_template(folder: Folder, as_saved: Description | None = None) -> Template:
    """A tokenizer of any kind, made ready to get a new vocabulary.

    `as_saved` is its `tokenizer.json`, if transformers runs another pipeline than that file has.
    Counts that were made with either can be used.
    """
    old = with_marked_word_starts(folder.description)
    origin = Pipeline.from_description(old)
    if as_saved is not None:
        saved_pipeline = Pipeline.from_description(with_marked_word_starts(as_saved))
        origin = replace(origin, origin=saved_pipeline)
    new = _without_old_vocabulary(old)
    # The guard would keep counting off its fast path. Counting can do without it, because
    # training cuts the same tokens out of the words.
    pipeline = Pipeline.from_description(cutting_runs(lossless.unguarded(new)))
    return Template(
        folder=replace(folder, description=new),
        pipeline=replace(pipeline, origin=origin),
        symbols=user_symbols(old),
        settings=training_settings(folder.config),
    )


def with_own_steps(template: Template, original: Description) -> Template:
    """The template of a tokenizer whose new model is of the same kind, with the same affixes.

    It has the steps of the `original` again, so that its class in transformers can build it. The
    cut between words is then for counting alone: no new piece crosses it, so it changes no id.
    """
    if original["model"].get("end_of_word_suffix"):
        folder = replace(template.folder, description=original)
        return replace(template, folder=folder, pipeline=Pipeline.from_description(original))
    if without_vocabulary_splits(original) != original:
        return template  # Its own steps name old pieces.
    return replace(
        template,
        folder=replace(template.folder, description=original),
        pipeline=_cutting_at_spaces(template.pipeline),
    )


def _cutting_at_spaces(pipeline: Pipeline) -> Pipeline:
    """Gemma's pipeline, and that of an untrained Llama, would give a whole line as one word."""
    if not any(f"a{SPACE_MARK}b" in word for word in word_reader(pipeline).count(["a b"])):
        return pipeline
    pre_tokenizers = [*steps(pipeline.description, "pre_tokenizer"), BEFORE_SPACES]
    cut = {"pre_tokenizer": sequence("pre_tokenizer", pre_tokenizers)}
    return replace(pipeline, description=pipeline.description | cut)


def _without_old_vocabulary(description: Description) -> Description:
    """Drop the Split steps that `convert` wrote for particular pieces, and cut between words."""
    description = cut_between_words(without_vocabulary_splits(description))
    for step in steps(description, "pre_tokenizer"):
        purpose, _ = purpose_of(step)
        if purpose:  # It was a SentencePiece model, in which typed text is never a special token.
            return lossless.guarded(description)
    return description


def config_record(template: Template, training: Training) -> dict[str, Any]:
    """The entry for the new config that records the piece rules and the coverage.

    An option of `training` is left out if it has its default.
    """
    settings = {
        name: value for name, value in template.settings.items() if name not in _RECORDED_OPTIONS
    }
    for name in _RECORDED_OPTIONS:
        value = getattr(training, name)
        if value != getattr(Training, name):
            settings[name] = value
    if "max_piece_length" in settings:  # Only the preset `byte-level` begins to record it.
        settings["max_piece_length"] = training.max_piece_length
    return training_settings_entry(settings)


def sample_record(words: Tally) -> dict[str, Any]:
    """The entry for the new config that says how much was kept, if the words are a sample."""
    if not words.omitted:
        return {SAMPLE_KEY: None}
    return {
        SAMPLE_KEY: {
            "format": SAMPLE_FORMAT,
            "kept_bytes": words.word_bytes,
            "omitted_bytes": words.omitted.word_bytes,
        }
    }
