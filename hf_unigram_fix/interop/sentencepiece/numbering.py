"""The ids of a folder that numbers the pieces in its own way, as XLM-R's and Marian's do.

The weights in such a folder fit only those *folder ids*, and not the ids of the `.model`. This
module reads the folder ids, and gives them to a converted model.
"""

import re
from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ...hf.description import Description, Step, added_token
from ...hf.location import Location
from ...hf.models import is_bpe, is_unigram, losing_score, merges_within, model_ids
from ...spm.model import Model, PieceType

_LANGUAGE_CODE = re.compile(r">>\w+<<")


def pieces_in_id_order(ids: Mapping[str, int]) -> list[str]:
    return sorted(ids, key=ids.__getitem__)


def filler_name(id_: int) -> str:
    """The name of a token that only takes up an id, since a `tokenizer.json` cannot skip one."""
    return f"<reserved {id_}>"


def read_folder_ids(source: Location, tokenizer_json: dict[str, Any]) -> dict[str, int] | None:
    """The ids in the folder's `tokenizer.json`, or else in its `vocab.json`, or else None."""
    try:
        if tokenizer_json:
            ids = model_ids(tokenizer_json["model"])
        else:
            ids = source.read_json("vocab.json")
        for piece, id_ in ids.items():
            if type(id_) is not int or id_ < 0 or not isinstance(piece, str):
                raise ValueError("it does not give each piece a number")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The vocabulary in {source.name} cannot be read ({error}). Mend it, or name the "
            "model's file."
        ) from error
    return ids or None


def ids_differ(model: Model, ids: dict[str, int]) -> bool:
    """Whether `ids` gives some normal piece another id than the model does.

    Only the normal pieces count. Many a config misnames a special one, and fits all the same.
    """
    normal_ids = model.pieces_of_type(PieceType.NORMAL)
    return any(piece in ids and ids[piece] != id_ for piece, id_ in normal_ids.items())


def fill_skipped_ids(ids: dict[str, int], model: Model, folder_name: str) -> dict[str, int]:
    """The folder ids in their order, with a filler for each id that they skip."""
    pieces_by_id = {id_: piece for piece, id_ in ids.items()}
    highest_id = max(pieces_by_id)
    repeats_an_id = len(pieces_by_id) < len(ids)
    skips_most_ids = highest_id > 2 * len(pieces_by_id)
    if repeats_an_id or skips_most_ids or model.unk_piece not in ids:
        raise InputError(
            f"The vocabulary of {folder_name} gives one id twice, skips most, or lacks the model's "
            "unknown piece. Mend it, or convert with --ids model."
        )
    return {pieces_by_id.get(id_, filler_name(id_)): id_ for id_ in range(highest_id + 1)}


def language_code_tokens(ids: dict[str, int]) -> list[Step]:
    """An added token for each code like ">>de<<". Marian takes it off a text before it encodes."""
    codes = [piece for piece in ids if _LANGUAGE_CODE.fullmatch(piece)]
    return [added_token(code, id=ids[code], special=False) for code in codes]


def folder_ids_obstacle(model: Model, ids: dict[str, int], added: list[Step]) -> str | None:
    """Why no standard file is exact under the folder ids `ids`, or None if they are no obstacle."""
    added_contents = {token["content"] for token in added}
    only_in_folder = ids.keys() - model.ids.keys() - added_contents
    emitted = model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED, PieceType.BYTE)
    only_in_model = emitted.keys() - ids.keys()
    if only_in_folder or only_in_model:
        return "the folder's vocabulary has other pieces than the model"
    return None


def with_folder_ids(description: Description, model: Model, ids: dict[str, int]) -> Description:
    """`description`, which is a form of `model`, under the folder ids `ids`.

    `ids` must be in order and skip none. The caller has yet to renumber the added tokens.
    """
    old_json = description["model"]
    # A form may have renamed a piece, so its entries are found by the model's id.
    entries_by_model_id = {id_: entry for entry, id_ in model_ids(old_json).items()}
    vocab = {}
    for piece, folder_id in ids.items():
        model_id = model.ids.get(piece, -1)
        entry = entries_by_model_id.get(model_id, piece)
        vocab[entry] = folder_id

    new_json = old_json | {"vocab": vocab}
    if is_bpe(old_json):
        new_json["merges"] = merges_within(vocab, old_json["merges"])
    elif is_unigram(old_json):
        scores = dict(old_json["vocab"])
        lowest = min(scores.values())
        # The model should not choose an entry that only the folder has.
        new_json["vocab"] = [
            [entry, scores.get(entry, losing_score(entry, lowest))] for entry in vocab
        ]
        unknown_entry = entries_by_model_id[old_json["unk_id"]]
        new_json["unk_id"] = vocab[unknown_entry]

    added = [token for token in description["added_tokens"] if token["content"] in vocab]
    return description | {"model": new_json, "added_tokens": added}
