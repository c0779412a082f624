"""Making a folder come out right from llama.cpp's own converter, `convert_hf_to_gguf.py`.

From the `tokenizer.json` of BPE with byte fallback, the converter writes equal scores for all
pieces, and the ids are wrong in silence. It prefers a `tokenizer.model`, and copies its scores. So
such a folder gets one. It takes any `tokenizer.model` for BPE, so a Unigram folder gets none.
"""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError, warn
from ...hf import models
from ...hf.description import Description, token_names
from ...hf.folder import SENTENCEPIECE_FILE, Folder
from ...hf.location import Location
from ...hf.spelling import MarkedSpaces
from ...spm.model import PieceType, read_model
from ..opened import OpenedTokenizer
from .export import nearest_model

_REMEDY = "Run `export --converter`, which mends that."


def with_model_for_llama_cpp(folder: Folder) -> Folder:
    """The folder with the `tokenizer.model` and the setting that the converter needs, if any."""
    tokenizer = OpenedTokenizer(folder)
    if not _needs_sentencepiece_file(tokenizer):
        return folder
    try:
        model = nearest_model(tokenizer).model
    except InputError as error:
        warn(
            f"The folder gets no {SENTENCEPIECE_FILE}, so do not give it to llama.cpp's own "
            f"converter. {error}"
        )
        return folder

    config = folder.config
    # The converter adds a prefix unless it is told not to. A class reads this key too, and has its
    # own value for it already.
    is_told_not_to = config.get("add_prefix_space") is False
    if folder.tokenizer_class is None and model.add_dummy_prefix == is_told_not_to:
        config = config | {"add_prefix_space": None if model.add_dummy_prefix else False}
    return replace(folder, config=config, model_for_llama_cpp=model.serialize())


def _needs_sentencepiece_file(tokenizer: OpenedTokenizer) -> bool:
    has_marks = tokenizer.spelling == MarkedSpaces()
    return has_marks and tokenizer.model_type == models.BPE and tokenizer.has_byte_fallback


def converter_warning(tokenizer: OpenedTokenizer) -> str | None:
    """What goes wrong if this tokenizer's folder is given to the converter, if anything does."""
    converter = "llama.cpp's own converter"
    if _needs_sentencepiece_file(tokenizer):
        model_file = _find_sentencepiece_file(tokenizer.source)
        if model_file is None:
            return (
                f"Without a {SENTENCEPIECE_FILE} in the folder, {converter} gives all pieces one "
                f"score, and so wrong ids in silence. {_REMEDY}"
            )
        if not _has_pieces_of(model_file, tokenizer.description):
            return (
                f"{SENTENCEPIECE_FILE} has other pieces than the tokenizer, and {converter} "
                f"prefers it. {_REMEDY}"
            )
    elif tokenizer.model_type == models.UNIGRAM or not tokenizer.is_standard:
        return (
            f"For a model such as Llama, {converter} stops at this tokenizer, or takes a "
            f"{SENTENCEPIECE_FILE} for BPE and gives wrong ids in silence. {_REMEDY}"
        )
    return None


def _find_sentencepiece_file(source: Location | None) -> Path | None:
    """The folder's `tokenizer.model`, whoever wrote it."""
    if source is None:
        return None
    return (
        source.path if source.path.name == SENTENCEPIECE_FILE else source.find(SENTENCEPIECE_FILE)
    )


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
