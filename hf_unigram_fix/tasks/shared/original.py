"""The *original*: the tokenizer that `resize` or `--template` makes a new one from.

Its files do not say all. Its class in transformers may build another pipeline than `tokenizer.json`
has, and supplies settings of its own, such as the roles of tokens and the padding side. A model's
users know the tokenizer as `AutoTokenizer` loads it, so that is what a new one follows.
"""

import os
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

from ...bridge.adapter import is_adapter
from ...bridge.auto_tokenizer import load_with_transformers
from ...bridge.published import model_files
from ...errors import InputError
from ...hf.compat import custom_parts, describe, transformers_major
from ...hf.config import CONFIG_FILE, MODEL_CONFIG_FILE, ROLES, transformers_config
from ...hf.description import PARTS_AROUND_THE_MODEL, Description, steps, token_ids
from ...hf.folder import FAITHFUL_CLASSES, TOKENIZER_FILE, Folder
from ...hf.location import Hub, Location
from ...hf.pipeline import Pipeline
from ...hf.references import frame_tokens
from .opening import AnyTokenizer, open_folder

_NO_LIMIT = 10**20  # transformers gives a larger `model_max_length` to a tokenizer that has none.


class Original(NamedTuple):
    folder: Folder  # With all that its class supplies.
    as_saved: Description  # What its own files say.
    loaded: Any = None  # The tokenizer of transformers, if there is one.
    model_config: bytes | None = None  # The config of the model that it is published with.


def open_original(
    tokenizer: AnyTokenizer, hub: Hub | None = None, *, standard: bool = True
) -> Original:
    """`standard` is as for `open_folder`."""
    if isinstance(tokenizer, str | os.PathLike) and _only_a_class_reads(Location(tokenizer, hub)):
        tokenizer = load_with_transformers(Location(tokenizer, hub))
    folder = open_folder(tokenizer, hub, standard=standard)
    as_saved = folder.description
    if not isinstance(tokenizer, str | os.PathLike):
        if not hasattr(tokenizer, "backend_tokenizer"):
            return Original(folder, as_saved)
        return Original(_with_settings_of_class(folder, tokenizer), as_saved, loaded=tokenizer)

    source = Location(tokenizer, hub)
    loaded = None if is_adapter(as_saved) else _load_if_possible(source, folder)
    if loaded is None:
        return Original(folder, as_saved)

    folder = _with_settings_of_class(folder, loaded)
    # A converted model has SentencePiece's own ids, which no class improves on.
    if source.find(TOKENIZER_FILE):
        folder = replace(folder, description=_with_parts_of_class(as_saved, loaded))
    model_config = source.find(MODEL_CONFIG_FILE)
    return Original(folder, as_saved, loaded, model_config.read_bytes() if model_config else None)


def _only_a_class_reads(source: Location) -> bool:
    """Whether a folder has only the older files, such as `vocab.json` and `merges.txt`."""
    if transformers_major() is None or source.find(TOKENIZER_FILE) or model_files(source):
        return False
    return source.find(CONFIG_FILE) is not None


def _load_if_possible(source: Location, folder: Folder) -> Any:
    """The tokenizer that `AutoTokenizer` gives, or None if it fails or would add nothing."""
    if not source.find(MODEL_CONFIG_FILE):
        # Importing transformers takes seconds and hundreds of megabytes. A lone file has no class
        # to ask, and a config that we would write in the same way has nothing that could be lost.
        config = source.read_json(CONFIG_FILE)
        if not config or config == folder.new_config():
            return None
    try:
        if transformers_major() is None:
            raise InputError("transformers is not installed.")
        return load_with_transformers(source)
    except InputError as error:
        if folder.config.get("tokenizer_class") not in FAITHFUL_CLASSES:
            warnings.warn(
                f"{error} So the result has what the files of {source.name} say, but neither its "
                "class nor what that class adds. Check it before you use it with the model.",
                stacklevel=5,
            )
        return None


def _with_settings_of_class(folder: Folder, loaded: Any) -> Folder:
    supplied = {key: value for key, value in transformers_config(loaded).items() if value}
    if loaded.model_max_length > _NO_LIMIT:
        del supplied["model_max_length"]
    # A token must not get a role by its usual name, where the original gives it none.
    unwanted_roles = [role for role in folder.roles() if role in ROLES and role not in supplied]
    return replace(folder, config=folder.config | supplied | dict.fromkeys(unwanted_roles))


def _with_parts_of_class(saved: Description, loaded: Any) -> Description:
    """The saved tokenizer with the steps and the added tokens that its class gives it."""
    backend = getattr(loaded, "backend_tokenizer", None)
    if backend is None or custom_parts(backend):
        return saved
    built = describe(backend)
    if not _is_same_vocabulary(saved, built):
        return saved  # The class does not suit the files, and must not spoil the new tokenizer.

    description = saved | {"added_tokens": built["added_tokens"]}
    for part in PARTS_AROUND_THE_MODEL:
        if steps(saved, part) != steps(built, part):
            description[part] = built[part]
    if frame_tokens(saved) != frame_tokens(built):
        description["post_processor"] = built["post_processor"]
    return description


def _is_same_vocabulary(saved: Description, built: Description) -> bool:
    """Whether `built` has every saved token at its id, and spells text in the same way."""
    saved_spelling = Pipeline.from_description(saved).spelling
    return (
        saved["model"]["type"] == built["model"]["type"]
        and saved_spelling == Pipeline.from_description(built).spelling
        and token_ids(saved).items() <= token_ids(built).items()
    )
