"""What an exported tokenizer has beyond tiktoken's ranks, so that `convert` can give it back.

The settings file keeps it as the *original*: the description without its merges and without the
pieces that have a rank, and the config with its roles and chat templates.
"""

from typing import Any

from ...errors import InputError
from ...hf.byte_level import in_byte_alphabet
from ...hf.compat import build, describe
from ...hf.config import ROLES, added_tokens_in, check_config, with_chat_templates_as_list
from ...hf.description import PARTS, Description
from ...hf.folder import Folder
from ...hf.models import model_ids
from .ranks import Ranks

Original = dict[str, Any]

_AROUND_THE_MODEL = ("added_tokens", "padding", "truncation", *PARTS)


def original_of(folder: Folder, ranks: Ranks, is_exact: bool) -> Original:
    """Ranks that are not exact may not give the merges back, so then those are kept too."""
    description = folder.description
    ranked = set(map(in_byte_alphabet, ranks.pieces))
    model = description["model"]
    # Without these, a role that was left empty would go to a token with a usual name.
    empty_roles = {role: None for role in ROLES if folder.config.get(role, "") is None}
    return {
        "tokenizer": {key: description[key] for key in _AROUND_THE_MODEL},
        "inexact_model": {} if is_exact else {key: model[key] for key in model if key != "vocab"},
        "unranked_pieces": {
            piece: id_ for piece, id_ in model_ids(model).items() if piece not in ranked
        },
        "config": with_chat_templates_as_list(folder.new_config()) | empty_roles,
    }


def check_original(original: Any, name: str) -> None:
    """`name` is what an error calls the settings file."""
    keys = ("tokenizer", "inexact_model", "unranked_pieces", "config")
    is_whole = (
        isinstance(original, dict)
        and all(isinstance(original.get(key), dict) for key in keys)
        and original["tokenizer"].keys() == set(_AROUND_THE_MODEL)
        and all(type(id_) is int for id_ in original["unranked_pieces"].values())
    )
    if not is_whole:
        raise InputError(f'In {name}, "original" is damaged. Export again, or delete that key.')
    check_config(original["config"], name)


def restored(original: Original, converted: Description, ranks: Ranks) -> Folder:
    """The tokenizer that was exported. `converted` has the merges of the `ranks`."""
    vocab = {in_byte_alphabet(piece): id_ for piece, id_ in ranks.pieces.items()}
    vocab = dict(sorted((vocab | original["unranked_pieces"]).items(), key=lambda entry: entry[1]))
    description = converted | original["tokenizer"]
    description["model"] = converted["model"] | original["inexact_model"] | {"vocab": vocab}
    config = original["config"]
    in_transformers = {token["content"]: token for token in added_tokens_in(config)}
    return Folder(describe(build(description)), config, tokens_in_transformers=in_transformers)
