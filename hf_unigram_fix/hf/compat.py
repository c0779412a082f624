"""One way to read, build, change and run a tokenizer, on `tokenizers` 0.23 and on 1.x.

The rest of the package works on descriptions. `describe` makes one from a `Tokenizer`, and `build`
goes the other way. A *custom* part is one that is written in Python, which only 0.23 allows.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any

import tokenizers
from tokenizers import AddedToken, Tokenizer

from ..errors import InputError
from .description import (
    FORMAT_1,
    FORMAT_2,
    PARTS,
    PARTS_AROUND_THE_MODEL,
    TOKEN_FLAGS,
    Description,
    Step,
    added_token,
    new_description,
    steps,
)
from .format2 import to_format1
from .models import BPE, ModelJson, is_bpe
from .references import referenced_tokens, tokens_around_text

IS_VERSION_1 = not tokenizers.__version__.startswith("0.")  # Whether the installed version is 1.x.
TAKES_CUSTOM_STEPS = not IS_VERSION_1
CUSTOM: Step = {"type": "Custom"}  # Stands for a custom part in a description.
EMPTY_MODEL: ModelJson = {"type": BPE, "vocab": {}, "merges": []}  # To build other parts alone.

Encode = Callable[[Sequence[str]], list[list[int]]]  # From texts to the ids of each text.


def transformers_major() -> int | None:
    """The major version of transformers, or None if it is not installed."""
    from importlib import metadata, util

    if not util.find_spec("transformers"):
        return None
    return int(metadata.version("transformers").split(".")[0])


def has_transformers_5() -> bool:
    major = transformers_major()
    return major is not None and major >= 5


def unwrapped(tokenizer: Any) -> Any:
    """The `Tokenizer` inside a ready-made one, like SentencePieceUnigramTokenizer.

    Any other object is returned as it is.
    """
    implementations = getattr(tokenizers, "implementations", None)
    wrapper_class = getattr(implementations, "BaseTokenizer", None)
    if wrapper_class is not None and isinstance(tokenizer, wrapper_class):
        return tokenizer._tokenizer
    return tokenizer


def custom_parts(tokenizer: Tokenizer) -> dict[str, Any]:
    """The parts that hold Python code, by name. They show by failing to give their JSON."""
    if not TAKES_CUSTOM_STEPS:
        return {}
    custom = {}
    for name in PARTS_AROUND_THE_MODEL:
        part = getattr(tokenizer, name)
        if part is None:
            continue
        try:
            part.__getstate__()
        except Exception:  # tokenizers raises nothing more specific.
            custom[name] = part
    return custom


def describe(tokenizer: Tokenizer) -> Description:
    """The description of `tokenizer`, with `CUSTOM` in the place of each custom part."""
    if not isinstance(tokenizer, Tokenizer):
        raise TypeError(
            f"Expected a tokenizers.Tokenizer, not {type(tokenizer).__name__}. A transformers "
            "tokenizer keeps one as `backend_tokenizer`. For a compiled one, pass the tokenizer "
            "that it was compiled from."
        )
    if IS_VERSION_1:
        return to_format1(json.loads(tokenizer.to_str()))
    custom_names = list(custom_parts(tokenizer))
    if not custom_names:
        return dict(json.loads(Tokenizer.to_str(tokenizer)))

    tokens_by_id = sorted(tokenizer.get_added_tokens_decoder().items())
    added_tokens = [token_entry(token) | {"id": id_} for id_, token in tokens_by_id]
    description: Description = json.loads(_copy_without(tokenizer, custom_names).to_str())
    return description | dict.fromkeys(custom_names, CUSTOM) | {"added_tokens": added_tokens}


def _copy_without(tokenizer: Tokenizer, part_names: Sequence[str]) -> Tokenizer:
    """A copy that lacks these parts and the added tokens.

    The tokenizer itself is left alone, because a thread may be using it.
    """
    copy = Tokenizer(tokenizer.model)
    for name in PARTS:
        if name not in part_names:
            setattr(copy, name, getattr(tokenizer, name))
    if tokenizer.padding:
        copy.enable_padding(**tokenizer.padding)
    if tokenizer.truncation:
        copy.enable_truncation(**tokenizer.truncation)
    return copy


def build(description: Description) -> Tokenizer:
    """The tokenizer of a description, which may also be in format 2.0."""
    if "piece_normalizer" in description and description["version"] == FORMAT_1:
        raise InputError(
            f"The piece normalizer {description['piece_normalizer']} has no form that tokenizers "
            "0.23 can read. Use one that matches spaces only."
        )
    if description.get("version") == FORMAT_2 and not IS_VERSION_1:
        return build(to_format1(description))
    try:
        tokenizer = Tokenizer.from_str(json.dumps(description))
        if IS_VERSION_1:
            tokenizer.compile()  # 1.x checks nothing before this.
    except Exception as error:  # tokenizers raises nothing more specific.
        advice = ". Version 0.23 takes more pipelines." if IS_VERSION_1 else ""
        raise InputError(
            f"tokenizers {tokenizers.__version__} refuses this tokenizer: {error}{advice}"
        ) from error
    return tokenizer


def read_post_processor(saved: dict[str, Any], name: str) -> Step | None:
    """The post-processor of a `tokenizer.json` in either format, checked to be readable.

    `saved` is the content of the file, and `name` is what an error calls the tokenizer.
    """
    try:
        if saved.get("version") == FORMAT_2:
            saved = to_format1(saved)
        processor: Step | None = saved.get("post_processor")
        trial = new_description(EMPTY_MODEL, post_processor=processor)
        # Each of these calls raises if it cannot read the post-processor.
        Tokenizer.from_str(json.dumps(trial))
        referenced_tokens(trial)
        tokens_around_text(trial)
    except Exception as error:  # tokenizers raises nothing more specific.
        raise InputError(
            f"The post-processor of {name} cannot be read ({error}). Mend it, or name the "
            "model's file."
        ) from error
    return processor


def install_model(tokenizer: Tokenizer, description: Description) -> None:
    """Give `tokenizer` the model of `description`, and everything else in it that holds ids."""
    if IS_VERSION_1:
        _assign_model(tokenizer, description)
    else:
        _replace_state(tokenizer, description)


def _assign_model(tokenizer: Tokenizer, description: Description) -> None:
    """On 1.x, assign the model, the post-processor and the padding, and update the added tokens."""
    model = description["model"]
    unknown = model.get("unk_token")
    if is_bpe(model) and unknown and unknown not in model["vocab"]:
        raise InputError(
            f"tokenizers 1.x needs the unknown token {unknown!r} in the vocabulary. Add it to "
            "special_tokens."
        )
    donor = _build_without_pipeline(description)
    tokenizer.model = donor.model
    tokenizer.post_processor = donor.post_processor
    tokenizer.padding = donor.padding

    present = {token["content"]: token for token in describe(tokenizer)["added_tokens"]}
    changed_tokens = [
        token for token in description["added_tokens"] if token != present.get(token["content"])
    ]
    tokenizer.add_tokens([token_object(token) for token in changed_tokens])


def _build_without_pipeline(description: Description) -> Tokenizer:
    """On 1.x, the tokenizer of `description` without its normalizers, pre-tokenizer and decoder.

    A ByteLevel step stays with a BPE model, because 1.x keeps that step as a flag of the model.
    """
    byte_level_step = None
    if is_bpe(description["model"]):
        for step in steps(description, "pre_tokenizer"):
            if step["type"] == "ByteLevel":
                byte_level_step = step
                break
    bare = description | {"normalizer": None, "pre_tokenizer": byte_level_step, "decoder": None}
    bare.pop("piece_normalizer", None)
    return build(bare)


def _replace_state(tokenizer: Tokenizer, description: Description) -> None:
    """On 0.23, load `description` as the pickled state, and put back what JSON cannot hold.

    Assigning the model would leave the added tokens on their old ids.
    """
    custom = custom_parts(tokenizer)
    encode_special_tokens = tokenizer.encode_special_tokens
    without_custom_parts = description | dict.fromkeys(custom, None)
    tokenizer.__setstate__(json.dumps(without_custom_parts).encode())
    for name, part in custom.items():
        setattr(tokenizer, name, part)
    tokenizer.encode_special_tokens = encode_special_tokens


def token_entry(token: AddedToken) -> Step:
    """An `AddedToken` as an entry of "added_tokens"."""
    flags = {flag: getattr(token, flag) for flag in TOKEN_FLAGS}
    return added_token(token.content, **flags)


def token_object(entry: Step) -> AddedToken:
    """An entry of "added_tokens" as an `AddedToken`."""
    flags = {flag: entry[flag] for flag in TOKEN_FLAGS}
    return AddedToken(entry["content"], **flags)


def special_entry(token: str | AddedToken) -> Step:
    """One of a trainer's `special_tokens` as an entry of "added_tokens".

    As with the stock trainers, the token is normalized only if it was told to be.
    """
    if isinstance(token, str):
        return added_token(token)
    if not isinstance(token, AddedToken):
        raise TypeError(f"special_tokens must hold str or AddedToken, not {token!r}.")
    if IS_VERSION_1 or token.special:
        return token_entry(token) | {"special": True}
    # On 0.23, `normalized` defaults to False only while the token is special.
    token.special = True
    try:
        return token_entry(token)
    finally:
        token.special = False


def batch_decoder(tokenizer: Tokenizer) -> Callable[[list[list[int]]], list[str]]:
    """A function that decodes each list of ids in a batch, and keeps the special tokens."""
    decoder = tokenizer.compile() if IS_VERSION_1 else tokenizer

    def decode(batch: list[list[int]]) -> list[str]:
        return [decoder.decode(ids, skip_special_tokens=False) for ids in batch]

    return decode


def batch_encoder(tokenizer: Tokenizer, *, split_specials: bool = False) -> Encode:
    """A function that encodes a batch with nothing added, padded or cut off.

    With `split_specials`, a special token that is typed in a text is encoded as ordinary text.
    This call changes the settings of `tokenizer`, so never pass the user's own object.
    """
    if IS_VERSION_1:
        encode_batch = tokenizer.compile().encode_batch
        options = {"encode_special_tokens": split_specials, "padding": None, "truncation": None}
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = split_specials
        encode_batch = tokenizer.encode_batch_fast
        options = {}

    def encode(texts: Sequence[str]) -> list[list[int]]:
        try:
            encodings = encode_batch(list(texts), add_special_tokens=False, **options)
            return [encoding.ids for encoding in encodings]
        except Exception as error:  # tokenizers raises nothing more specific.
            raise InputError(
                f"A tokenizer cannot encode some text: {error}. Give it an unknown token."
            ) from error

    return encode
