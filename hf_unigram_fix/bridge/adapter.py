"""The adapter: our encoder inside a `Tokenizer`, for models that no standard file gets right.

The encoder is a custom pre-tokenizer that emits finished tokens, so the model after it only names
ids. The description of an adapter has one more entry than a standard one, under `ADAPTER_KEY`.
That entry holds the `.model` in base64, and the adapter's settings.

A saved adapter that loaded without the encoder would give wrong ids in silence. Its file therefore
has a message in place of a version, which every stock loader refuses and prints.
"""

import base64
import binascii
import json
from functools import lru_cache, partial
from typing import Any

import tokenizers
from tokenizers import Tokenizer

from ..errors import InputError
from ..files import PathLike, write_file
from ..hf.compat import TAKES_CUSTOM_STEPS, build, describe
from ..hf.description import Description
from ..hf.models import word_level_model
from ..spm.encoder import Encoder
from ..spm.model import Model, parse_model
from .batches import BatchEncoder
from .form_parts import base_description
from .stretches import StretchEncoder

# The adapter's entry in a description. A built `Tokenizer` keeps it as an attribute of this name.
ADAPTER_KEY = "sentencepiece_adapter"
# The attribute under which a built `Tokenizer` keeps its `StretchEncoder`.
STEP_ATTRIBUTE = "_stretch_encoder"
_READABLE_FORMATS = (1, 2)

REFUSAL = "This tokenizer needs the package hf-unigram-fix"
_REFUSED_VERSION = (
    f"{REFUSAL}. Install hf-unigram-fix, then `import hf_unigram_fix.transformers` before "
    "AutoTokenizer.from_pretrained, or call hf_unigram_fix.load_tokenizer."
)
NO_CUSTOM_STEPS = (
    f"tokenizers {tokenizers.__version__} takes no custom pre-tokenizer, which the adapter needs. "
    'Install 0.23 (pip install "tokenizers<1"), use SentencePieceEncoder on the .model file, or '
    "convert with --standard (standard=True) for the nearest standard file"
)


def is_adapter(description: Description) -> bool:
    """Whether the description is an adapter's, and not a standard one."""
    return ADAPTER_KEY in description


def adapter_form(model: Model, prefix_once: bool, folder_ids: bool) -> Description:
    """The description of an adapter for `model`.

    Args:
        prefix_once: No dummy prefix follows an added token.
        folder_ids: Tokens get the ids of the description's vocabulary, and not the model's. The
            caller then renumbers that vocabulary.
    """
    entry = {"format": 1, "model": base64.b64encode(model.serialize()).decode()}
    # Format 2 is written only where it is needed, so that older releases open all they can.
    if prefix_once or folder_ids:
        entry["format"] = 2
        entry["prefix"] = "once" if prefix_once else "always"
        entry["ids"] = "folder" if folder_ids else "model"
    return base_description(model) | {
        "version": _REFUSED_VERSION,
        "model": word_level_model(model.ids, model.unk_piece or ""),
        ADAPTER_KEY: entry,
    }


def adapter_encoder(description: Description) -> Encoder:
    """The encoder for the model that an adapter's description holds."""
    entry = description[ADAPTER_KEY]
    is_readable = (
        isinstance(entry, dict)
        and entry.get("format") in _READABLE_FORMATS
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


def build_any(description: Description, encode_special_tokens: bool = False) -> Tokenizer:
    """The tokenizer of a standard description, or of an adapter's.

    `encode_special_tokens` holds only for an adapter, whose pickles call this function.
    """
    if not is_adapter(description):
        return build(description)
    if not TAKES_CUSTOM_STEPS:
        raise InputError(f"{NO_CUSTOM_STEPS}.")

    tokenizer = _build_without_encoder(description)
    step = _build_stretch_encoder(description)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(step)
    tokenizer.encode_special_tokens = encode_special_tokens
    setattr(tokenizer, ADAPTER_KEY, description[ADAPTER_KEY])
    setattr(tokenizer, STEP_ATTRIBUTE, step)

    batch_encoder = BatchEncoder(tokenizer, step)
    tokenizer.encode_batch = batch_encoder
    tokenizer.encode_batch_fast = batch_encoder

    # The class's own methods for saving raise on a custom step, so the instance gets its own.
    tokenizer.save = partial(_save, tokenizer)
    tokenizer.to_str = partial(_to_str, tokenizer)
    tokenizer.__reduce_ex__ = partial(_reduce, tokenizer)
    return tokenizer


def _build_without_encoder(description: Description) -> Tokenizer:
    """The part of an adapter that `tokenizers` can load: all but the pre-tokenizer."""
    standard = {key: value for key, value in description.items() if key != ADAPTER_KEY}
    return build(standard | {"version": "1.0"})


def _build_stretch_encoder(description: Description) -> StretchEncoder:
    encoder = adapter_encoder(description)
    entry = description[ADAPTER_KEY]
    folder_ids = description["model"]["vocab"] if entry.get("ids") == "folder" else None
    if folder_ids is not None and encoder.model.unk_piece not in folder_ids:
        raise InputError("The adapter's vocabulary has no unknown token. Convert it again.")
    return StretchEncoder(encoder, prefix_once=entry.get("prefix") == "once", folder_ids=folder_ids)


def describe_any(tokenizer: Tokenizer) -> Description:
    """The description of a standard tokenizer, or of an adapter. It undoes `build_any`."""
    description = describe(tokenizer)
    if not hasattr(tokenizer, ADAPTER_KEY):
        return description
    return description | {
        "version": _REFUSED_VERSION,
        "pre_tokenizer": None,
        ADAPTER_KEY: getattr(tokenizer, ADAPTER_KEY),
    }


def normalize_description(saved: Description) -> Description:
    """A file's content after `tokenizers` has checked it, and filled in what old files leave out.

    This works for an adapter even where the installed `tokenizers` cannot run one.
    """
    if is_adapter(saved) and not TAKES_CUSTOM_STEPS:
        description = describe(_build_without_encoder(saved))
        return description | {"version": _REFUSED_VERSION, ADAPTER_KEY: saved[ADAPTER_KEY]}
    return describe_any(build_any(saved))


def _to_str(tokenizer: Tokenizer, pretty: bool = False) -> str:
    return json.dumps(describe_any(tokenizer), ensure_ascii=False, indent=2 if pretty else None)


def _save(tokenizer: Tokenizer, path: PathLike, pretty: bool = True) -> None:
    write_file(path, _to_str(tokenizer, pretty).encode())


def _reduce(tokenizer: Tokenizer, protocol: int) -> tuple[Any, ...]:
    return build_any, (describe_any(tokenizer), tokenizer.encode_special_tokens)
