"""An adapter as plain data, which is the same on every version of `tokenizers`.

Our encoder emits finished tokens, so the model of the description only names ids. The description
has one more entry than a standard one, under `ADAPTER_KEY`. That entry holds the `.model` in
base64, and the adapter's settings.

A saved adapter that loaded without the encoder would give wrong ids in silence. Its file therefore
has a message in place of a version, which every stock loader refuses and prints.
"""

import base64
import binascii
from functools import lru_cache
from typing import Any

from ...errors import InputError
from ...hf.description import ADAPTER_KEY, FORMAT_1, Description
from ...hf.models import word_level_model
from ...spm.encoder import Encoder
from ...spm.model import Model, parse_model
from .stretches import StretchEncoder

_FORMAT = 2  # Format 1 lacks "prefix" and "ids", and means "always" and "model".

REFUSAL = "This tokenizer needs the package hf-unigram-fix"
_REFUSED_VERSION = (
    f"{REFUSAL}. Install hf-unigram-fix, then `import hf_unigram_fix.transformers` before "
    "AutoTokenizer.from_pretrained, or call hf_unigram_fix.load_tokenizer."
)


def adapter_form(
    base: Description, model: Model, prefix_once: bool, folder_ids: bool
) -> Description:
    """The description of an adapter for `model`.

    Args:
        base: It has the special tokens and the decoder.
        prefix_once: No dummy prefix follows an added token.
        folder_ids: Tokens get the ids of the description's vocabulary, and not the model's. The
            caller then renumbers that vocabulary.
    """
    entry = {
        "format": _FORMAT,
        "model": base64.b64encode(model.serialize()).decode(),
        "prefix": "once" if prefix_once else "always",
        "ids": "folder" if folder_ids else "model",
    }
    return base | {
        "version": _REFUSED_VERSION,
        "model": word_level_model(model.ids, model.unk_piece or ""),
        ADAPTER_KEY: entry,
    }


def adapter_encoder(description: Description) -> Encoder:
    """The encoder for the model that an adapter's description holds."""
    entry = description[ADAPTER_KEY]
    is_readable = (
        isinstance(entry, dict)
        and entry.get("format") in range(1, _FORMAT + 1)
        and isinstance(entry.get("model"), str)
    )
    if not is_readable:
        raise InputError(
            "This adapter is in no format that this release reads. Upgrade hf-unigram-fix."
        )
    return _load_encoder(entry["model"])


@lru_cache(maxsize=2)  # transformers copies a tokenizer while it loads one.
def _load_encoder(model_base64: str) -> Encoder:
    try:
        data = base64.b64decode(model_base64.encode())
    except binascii.Error as error:
        raise InputError("The model inside the adapter is damaged. Convert it again.") from error
    return Encoder(parse_model(data, "The model inside the adapter"))


def without_encoder(description: Description) -> Description:
    """The part of an adapter that `tokenizers` can load."""
    standard = {key: value for key, value in description.items() if key != ADAPTER_KEY}
    return standard | {"version": FORMAT_1}


def with_encoder(standard: Description, entry: dict[str, Any]) -> Description:
    """This undoes `without_encoder`. `entry` is what stood under `ADAPTER_KEY`."""
    return standard | {"version": _REFUSED_VERSION, "pre_tokenizer": None, ADAPTER_KEY: entry}


def build_stretch_encoder(description: Description) -> StretchEncoder:
    encoder = adapter_encoder(description)
    entry = description[ADAPTER_KEY]
    folder_ids = description["model"]["vocab"] if entry.get("ids") == "folder" else None
    if folder_ids is not None and encoder.model.unk_piece not in folder_ids:
        raise InputError("The adapter's vocabulary has no unknown token. Convert it again.")
    return StretchEncoder(encoder, prefix_once=entry.get("prefix") == "once", folder_ids=folder_ids)
