"""A tokenizer with "▁" as the SentencePiece model that llama.cpp's scored types start from."""

from dataclasses import replace
from typing import NamedTuple

from ...bridge.export import model_of
from ...bridge.export_pipeline import EXPORT_ADVICE, find_charsmap
from ...errors import InputError
from ...hf.description import SPACE_MARK, Description, steps
from ...hf.folder import Folder
from ...hf.pipeline import Pipeline
from ...hf.word_readers import word_reader
from ...spm.model import Model


class NearestModel(NamedTuple):
    model: Model
    obstacle: str | None  # Why the model's normalizer is only near the tokenizer's pipeline.


def nearest_model(folder: Folder) -> NearestModel:
    """Raises InputError if no SentencePiece model has pieces like the tokenizer's."""
    try:
        return NearestModel(model_of(folder), obstacle=None)
    except InputError as error:
        reason = str(error).removesuffix(EXPORT_ADVICE)

    description = folder.description
    bare = description | {"normalizer": None, "pre_tokenizer": None}
    model = replace(
        model_of(replace(folder, description=bare)),
        charsmap=find_charsmap(steps(description, "normalizer")),
        add_dummy_prefix=_words_of(description, "a").startswith(SPACE_MARK),
        remove_extra_whitespaces=_words_of(description, "a  b") == _words_of(description, "a b"),
        escape_whitespaces=True,
    )
    obstacle = (
        f"llama.cpp follows SentencePiece here, and {reason} Train with a preset, or `convert` the "
        "model's own .model file."
    )
    return NearestModel(model, obstacle)


def _words_of(description: Description, text: str) -> str:
    """The words that the pipeline makes of a text, sorted and joined."""
    pipeline = Pipeline.from_description(description).with_added([])
    counts = word_reader(pipeline).count([text])
    return "".join(word * counts[word] for word in sorted(counts, reverse=True))
