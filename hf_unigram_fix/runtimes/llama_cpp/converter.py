"""Making a folder come out right from llama.cpp's own converter, `convert_hf_to_gguf.py`.

From the `tokenizer.json` of BPE with byte fallback, the converter writes equal scores for all
pieces, and the ids are wrong in silence. It prefers a `tokenizer.model`, and copies its scores. So
such a folder gets one. It takes any `tokenizer.model` for BPE, so a Unigram folder gets none.
"""

import warnings
from dataclasses import replace
from pathlib import Path

from ...bridge.adapter import adapter_encoder, is_adapter
from ...errors import InputError
from ...hf.description import Description, token_names
from ...hf.folder import COMPANION_FILE, Folder
from ...hf.models import is_bpe_with_byte_fallback, is_unigram
from ...hf.pipeline import Pipeline
from ...hf.spelling import MarkedSpaces
from ...spm.model import PieceType, read_model
from ..byte_level import is_byte_level_bpe
from .scored import nearest_model

_REMEDY = "Follow docs/runtimes.md, which ends with `export --into`."


def with_companion(folder: Folder) -> Folder:
    """The folder with the `tokenizer.model` and the setting that the converter needs, if any."""
    if not _needs_companion(folder.description):
        return folder
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are for those who ask for a .model.
            model = nearest_model(folder).model
    except InputError:
        return folder

    config = folder.config
    # The converter adds a prefix unless it is told not to. A class reads this key too, and has its
    # own value for it already.
    is_told_not_to = config.get("add_prefix_space") is False
    if folder.tokenizer_class is None and model.add_dummy_prefix == is_told_not_to:
        config = config | {"add_prefix_space": None if model.add_dummy_prefix else False}
    return replace(folder, config=config, companion=model.serialize())


def _needs_companion(description: Description) -> bool:
    if is_adapter(description):
        inner = adapter_encoder(description).model
        return inner.is_bpe and inner.byte_fallback
    has_marks = Pipeline.from_description(description).spelling == MarkedSpaces()
    return has_marks and is_bpe_with_byte_fallback(description["model"])


def converter_warning(description: Description, companion: Path | None) -> str | None:
    """What goes wrong if this tokenizer's folder is given to the converter, if anything does.

    `companion` is the folder's `tokenizer.model`, whoever wrote it.
    """
    converter = "llama.cpp's own converter"
    if is_byte_level_bpe(description):
        return (
            f"A whole model needs one more step, since {converter} stops at every vocabulary that "
            f"is not on its list. {_REMEDY}"
        )
    if _needs_companion(description):
        if companion is None:
            return (
                f"Without a {COMPANION_FILE} in the folder, {converter} gives all pieces one "
                f"score, and so wrong ids in silence. {_REMEDY}"
            )
        if not _has_pieces_of(companion, description):
            return (
                f"{COMPANION_FILE} has other pieces than the tokenizer, and {converter} prefers "
                f"it. {_REMEDY}"
            )
    elif is_unigram(description["model"]) or is_adapter(description):
        return (
            f"For a model such as Llama, {converter} stops at this tokenizer, or takes a "
            f"{COMPANION_FILE} for BPE and gives wrong ids in silence. {_REMEDY}"
        )
    return None


def _has_pieces_of(path: Path, description: Description) -> bool:
    """Only the normal pieces count. A folder may rename the others, and add tokens of its own."""
    try:
        model = read_model(path)
    except InputError:
        return False
    added_ids = {token["id"] for token in description["added_tokens"]}
    ours = {id_: token for id_, token in token_names(description).items() if id_ not in added_ids}
    theirs = model.pieces_of_type(PieceType.NORMAL)
    are_alike = all(ours.get(id_) == piece or id_ in added_ids for piece, id_ in theirs.items())
    return model.is_bpe and are_alike and max(ours) < len(model.pieces)
