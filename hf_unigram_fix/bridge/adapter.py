"""Our encoder inside a `tokenizers.Tokenizer`, for models that no standard file gets right.

The encoder is a custom pre-tokenizer that emits finished tokens, so the model behind it only names
ids. A saved adapter that loaded without the encoder would give wrong ids in silence. Its file
therefore has a message in place of a version, which every stock loader refuses and prints.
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
from ..spm.encoder import Encoder
from ..spm.model import Model, parse_model
from .batches import BatchEncoder
from .standard import frame
from .stretches import StretchEncoder

FORMATS = (1, 2)
KEY = "sentencepiece_adapter"
STEP = "_stretch_encoder"
REFUSAL = "This tokenizer needs the package hf-unigram-fix"
_VERSION = (
    f"{REFUSAL}. Install hf-unigram-fix, then `import hf_unigram_fix.transformers` before "
    "AutoTokenizer.from_pretrained, or call hf_unigram_fix.load_tokenizer."
)
NO_CUSTOM_STEPS = (
    f"tokenizers {tokenizers.__version__} takes no custom pre-tokenizer, which the adapter needs. "
    'Install 0.23 (pip install "tokenizers<1"), use SentencePieceEncoder on the .model file, or '
    "convert with --standard (standard=True) for the nearest standard file"
)


def is_adapter(description: Description) -> bool:
    return KEY in description


def adapter_form(model: Model, prefix_once: bool, folder_ids: bool) -> Description:
    """Format 2 is written only where it is needed, so that older releases open all they can."""
    names = {"type": "WordLevel", "vocab": model.ids, "unk_token": model.unk_piece or ""}
    saved = {"format": 1, "model": base64.b64encode(model.serialize()).decode()}
    if prefix_once or folder_ids:
        prefix, ids = "once" if prefix_once else "always", "folder" if folder_ids else "model"
        saved |= {"format": 2, "prefix": prefix, "ids": ids}
    return frame(model) | {"version": _VERSION, "model": names, KEY: saved}


@lru_cache(maxsize=2)  # transformers copies a tokenizer while it loads one.
def _encoder(saved_model: str) -> Encoder:
    try:
        return Encoder(
            parse_model(base64.b64decode(saved_model.encode()), "The model inside the adapter")
        )
    except binascii.Error as error:
        raise InputError("The model inside the adapter is damaged. Convert it again.") from error


def encoder_of(description: Description) -> Encoder:
    saved = description[KEY]
    if (
        not isinstance(saved, dict)
        or saved.get("format") not in FORMATS
        or not isinstance(saved.get("model"), str)
    ):
        raise InputError(
            "This adapter is in no format that this release reads. Upgrade hf-unigram-fix."
        )
    return _encoder(saved["model"])


def stretch_encoder(description: Description) -> StretchEncoder:
    encoder, saved, names = encoder_of(description), description[KEY], description["model"]
    folder_ids = names["vocab"] if saved.get("ids") == "folder" else None
    if folder_ids is not None and encoder.model.unk_piece not in folder_ids:
        raise InputError("The adapter's vocabulary has no unknown token. Convert it again.")
    return StretchEncoder(encoder, saved.get("prefix") == "once", folder_ids)


def _without_encoder(description: Description) -> Tokenizer:
    standard = {key: value for key, value in description.items() if key != KEY}
    return build(standard | {"version": "1.0"})


def checked(saved: Description) -> Description:
    """A file's content after the library has checked it, and filled in what old files leave out."""
    if KEY in saved and not TAKES_CUSTOM_STEPS:
        return describe(_without_encoder(saved)) | {"version": _VERSION, KEY: saved[KEY]}
    return describe_any(build_any(saved))


def build_any(description: Description, encode_special_tokens: bool = False) -> Tokenizer:
    """The tokenizer of a standard description, or of an adapter's."""
    if KEY not in description:
        return build(description)
    if not TAKES_CUSTOM_STEPS:
        raise InputError(f"{NO_CUSTOM_STEPS}.")
    tokenizer = _without_encoder(description)
    step = stretch_encoder(description)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.PreTokenizer.custom(step)
    tokenizer.encode_special_tokens = encode_special_tokens
    # The class's own methods for saving raise on a custom step, so the instance gets its own.
    setattr(tokenizer, KEY, description[KEY])
    setattr(tokenizer, STEP, step)
    tokenizer.encode_batch = tokenizer.encode_batch_fast = BatchEncoder(tokenizer, step)
    for name, method in (("save", _save), ("to_str", _to_str), ("__reduce_ex__", _reduce)):
        setattr(tokenizer, name, partial(method, tokenizer))
    return tokenizer


def describe_any(tokenizer: Tokenizer) -> Description:
    description = describe(tokenizer)
    if not hasattr(tokenizer, KEY):
        return description
    return description | {"version": _VERSION, "pre_tokenizer": None, KEY: getattr(tokenizer, KEY)}


def _to_str(tokenizer: Tokenizer, pretty: bool = False) -> str:
    return json.dumps(describe_any(tokenizer), ensure_ascii=False, indent=2 if pretty else None)


def _save(tokenizer: Tokenizer, path: PathLike, pretty: bool = True) -> None:
    write_file(path, _to_str(tokenizer, pretty).encode())


def _reduce(tokenizer: Tokenizer, protocol: int) -> tuple[Any, ...]:
    return build_any, (describe_any(tokenizer), tokenizer.encode_special_tokens)
