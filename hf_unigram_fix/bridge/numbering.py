"""A folder that numbers the pieces in its own way, as XLM-R's and Marian's do."""

import re
from typing import Any

from ..errors import InputError
from ..hf.description import Description, Step, added_token
from ..hf.location import Location
from ..hf.models import is_bpe, is_unigram, losing_score, merges_within, model_ids
from ..spm.model import Kind, Model

_LANGUAGE_CODE = re.compile(r">>\w+<<")  # Marian takes these off a text before it encodes.


def folder_vocabulary(source: Location, saved: dict[str, Any]) -> dict[str, int] | None:
    """The ids in the folder's `tokenizer.json`, or else in its `vocab.json`."""
    try:
        ids = model_ids(saved["model"]) if saved else source.read_json("vocab.json")
        if not all(
            type(id_) is int and id_ >= 0 and isinstance(piece, str) for piece, id_ in ids.items()
        ):
            raise ValueError("it does not give each piece a number")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The vocabulary in {source.name} cannot be read ({error}). Mend it, or name the "
            "model's file."
        ) from error
    return ids or None


def numbers_otherwise(model: Model, ids: dict[str, int]) -> bool:
    """Only the normal pieces count. Many a config misnames a special one, and fits all the same."""
    return any(ids.get(piece, id_) != id_ for piece, id_ in model.of_kind(Kind.NORMAL).items())


def completed(ids: dict[str, int], model: Model, name: str) -> dict[str, int]:
    """The vocabulary with a filler for each id that it skips."""
    names = {id_: piece for piece, id_ in ids.items()}
    if len(names) < len(ids) or max(names) > 2 * len(names) or model.unk_piece not in ids:
        raise InputError(
            f"The vocabulary of {name} gives one id twice, skips most, or lacks the model's "
            "unknown piece. Mend it, or convert with --ids model."
        )
    return {names.get(id_, f"<reserved {id_}>"): id_ for id_ in range(max(names) + 1)}


def language_codes(ids: dict[str, int]) -> list[Step]:
    codes = filter(_LANGUAGE_CODE.fullmatch, ids)
    return [added_token(code, id=ids[code], special=False) for code in codes]


def obstacle_of(model: Model, ids: dict[str, int], added: list[Step]) -> str | None:
    """Why no standard file is exact under these ids."""
    given = model.of_kind(Kind.NORMAL, Kind.USER_DEFINED, Kind.BYTE)
    strangers = ids.keys() - model.ids.keys() - {token["content"] for token in added}
    if strangers or given.keys() - ids.keys():
        return "the folder's vocabulary has other pieces than the model"
    return None


def renumbered(description: Description, model: Model, ids: dict[str, int]) -> Description:
    """A form of `model` under the folder's `ids`. The added tokens are yet to be numbered."""
    old = description["model"]
    # A form may have renamed a piece, so its entries are found by the model's id.
    names = {id_: name for name, id_ in model_ids(old).items()}
    vocab = {names.get(model.ids.get(piece, -1), piece): id_ for piece, id_ in ids.items()}
    new = old | {"vocab": vocab}
    if is_bpe(old):
        new["merges"] = merges_within(vocab, old["merges"])
    elif is_unigram(old):
        scores = dict(old["vocab"])
        lowest = min(scores.values())
        new["vocab"] = [[name, scores.get(name, losing_score(name, lowest))] for name in vocab]
        new["unk_id"] = vocab[names[old["unk_id"]]]
    added = [token for token in description["added_tokens"] if token["content"] in vocab]
    return description | {"model": new, "added_tokens": added}
