"""The template: the tokenizer whose pipeline and special tokens a new tokenizer takes."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ..hf import lossless
from ..hf.description import (
    PARTS_AROUND_THE_MODEL,
    SPACE_MARK,
    Description,
    Step,
    metaspace,
    sequence,
    steps,
)
from ..hf.folder import Folder
from ..hf.lossless import STRIP_ONE_SPACE
from ..hf.models import ModelJson
from ..hf.phrases import cutting_runs
from ..hf.pipeline import Pipeline
from ..hf.splits import (
    BEFORE_SPACES,
    cut_between_words,
    purpose_of,
    user_symbols,
    without_vocabulary_splits,
)
from ..hf.word_readers import keeps_spaces, word_reader

if TYPE_CHECKING:  # It is slow to import, and a preset does not need it.
    from ..interop.opened import OpenedTokenizer


@dataclass(frozen=True)
class Template:
    folder: Folder  # What the new tokenizer will be, apart from its model.
    pipeline: Pipeline  # What counts the words.
    symbols: list[str] = field(default_factory=list)  # Its user-defined pieces.
    end_token: str | None = None  # A preset's, which is added unless another token takes its role.

    @property
    def model(self) -> ModelJson:
        """The old model."""
        model: ModelJson = self.folder.description["model"]
        return model


def open_template(tokenizer: object) -> "OpenedTokenizer | None":
    """`tokenizer` is a path, a Hub name, an object, or None."""
    if tokenizer is None:
        return None
    from ..interop.opener import View, open_tokenizer

    original = open_tokenizer(tokenizer, view=View.FILES_AND_CLASS, standard=True)
    original.require_standard("a template")
    return original


def template_of(original: "OpenedTokenizer", counted_by: Set[str]) -> Template:
    """The template of the tokenizer that a user has named.

    If the corpus is counts files, `counted_by` has the names of the pipelines that made them.
    """
    template = as_template(original.folder, original.as_loaded)
    if original.as_loaded is not None and counted_by - {template.pipeline.name}:
        # Release 0.3.0 counted with the steps of the class, and only those suit such words.
        parts = {part: original.as_loaded[part] for part in PARTS_AROUND_THE_MODEL}
        of_class = as_template(replace(original.folder, description=original.description | parts))
        if counted_by == {of_class.pipeline.name}:
            return of_class
    return template


def as_template(folder: Folder, as_loaded: Description | None = None) -> Template:
    """A tokenizer of any kind, made ready to get a new vocabulary.

    `as_loaded` is what transformers makes of it, which may have another pipeline than its file.
    Counts that were made with either can be used.
    """
    old = _with_marked_word_starts(folder.description)
    origin = Pipeline.from_description(old)
    if as_loaded is not None:
        loaded_pipeline = Pipeline.from_description(_with_marked_word_starts(as_loaded))
        origin = replace(origin, origin=loaded_pipeline)
    new = _without_old_vocabulary(old)
    # The guard would keep counting off its fast path. Counting can do without it, because
    # training cuts the same tokens out of the words.
    pipeline = Pipeline.from_description(cutting_runs(lossless.without_typed_token_guard(new)))
    return Template(
        folder=replace(folder, description=new),
        pipeline=replace(pipeline, origin=origin),
        symbols=user_symbols(old),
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
            return lossless.with_typed_token_guard(description)
    return description


def _with_marked_word_starts(description: Description) -> Description:
    """A copy whose words can be told apart without the model's suffix, if it has one.

    CLIP's pre-tokenizer drops the spaces, and its pieces end in "</w>" where a word does. New
    pieces have no suffix. So each word keeps or gets a space at its start instead, and the decoder
    restores that.
    """
    suffix = description["model"].get("end_of_word_suffix")
    if not suffix:
        return description
    decoders = [
        step
        for step in steps(description, "decoder")
        if step["type"] != "BPEDecoder" and step.get("pattern") != {"String": suffix}
    ]

    pre_tokenizers = steps(description, "pre_tokenizer")
    with_spaces = [_keeping_a_space(step) for step in pre_tokenizers]
    pipeline = Pipeline.from_description(
        description | {"pre_tokenizer": sequence("pre_tokenizer", with_spaces)}
    )
    if keeps_spaces(pipeline):
        pre_tokenizers = with_spaces
        decoders = decoders or [{"type": "Fuse"}]
    elif not pipeline.spelling.is_byte_level:
        pre_tokenizers.append(metaspace("always"))
        decoders.append(metaspace("always"))
    else:
        for place, step in enumerate(pre_tokenizers):
            if step["type"] == "ByteLevel":
                pre_tokenizers[place] = step | {"add_prefix_space": True}
        decoders.append(STRIP_ONE_SPACE)

    return description | {
        "pre_tokenizer": sequence("pre_tokenizer", pre_tokenizers),
        "decoder": sequence("decoder", decoders),
    }


def _keeping_a_space(step: Step) -> Step:
    """A Split that keeps only its matches, as CLIP's does, now also keeps a space before each.

    `tokenizers` 1.x loads this, and not a prefix that is added after a Split.
    """
    keeps_only_matches = step.get("behavior") == "Removed" and step.get("invert")
    if not keeps_only_matches or "Regex" not in step["pattern"]:
        return step
    return step | {"pattern": {"Regex": f" ?(?:{step['pattern']['Regex']})"}}
