"""The tokenizer whose pipeline and special tokens a new one takes."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..errors import InputError
from ..hf import lossless
from ..hf.config import settings_of
from ..hf.description import SPACE_MARK, Description, model_ids, sequence, steps
from ..hf.folder import Folder
from ..hf.pipeline import Pipeline
from ..hf.splits import PREFIX_AT_START, WORDS, purpose_of, user_symbols, word_split


class Template(NamedTuple):
    folder: Folder
    pipeline: Pipeline
    symbols: list[str]  # Its user-defined pieces.
    settings: dict[str, Any]  # The piece rules and the coverage that it was trained with.


def _for_a_new_vocabulary(description: Description) -> Description:
    """A pipeline in SentencePiece's manner leaves whitespace to the vocabulary, and may have Splits
    for that vocabulary's sake. A new one needs the cut between words, and none of those."""
    members, pieces = steps(description, "pre_tokenizer"), model_ids(description["model"])
    purposes = [purpose_of(step)[0] for step in members]
    kept = [step for step in members if purpose_of(step)[0] in (None, WORDS)]
    others = [step for step in kept if not purpose_of(step)[0] and step not in PREFIX_AT_START]
    cuts_already = any(step["type"] != "Metaspace" or step["split"] for step in others)
    if WORDS not in purposes and not cuts_already and any(SPACE_MARK in piece for piece in pieces):
        opening = sum(piece.startswith(SPACE_MARK) for piece in pieces)
        closing = sum(piece.endswith(SPACE_MARK) for piece in pieces)
        kept.append(word_split(pieces, suffix=closing > opening))
    elif kept == members and (cuts_already or not any(purposes)):
        return description
    return lossless.guarded(description | {"pre_tokenizer": sequence("pre_tokenizer", kept)})


def as_template(folder: Folder) -> Template:
    old, new = folder.description, _for_a_new_vocabulary(folder.description)
    # Counting leaves the guard out, which would keep it off its fast path. Training cuts the
    # same tokens out of the words.
    counted = Pipeline.from_description(lossless.unguarded(new))
    pipeline = replace(counted, origin=Pipeline.from_description(old))
    return Template(
        replace(folder, description=new), pipeline, user_symbols(old), settings_of(folder.config)
    )


def open_template(template: object) -> Template:
    from ..bridge.adapter import KEY  # The bridge is slow to import, and most runs do not need it.
    from .load import open_folder

    folder = open_folder(template, standard=True)
    if KEY in folder.description:
        raise InputError("The template is an adapter. Run `convert --standard` on its model first.")
    return as_template(folder)
