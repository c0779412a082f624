"""One way to read, build and change a tokenizer, on `tokenizers` 0.23 and on 1.x."""

import json
from collections.abc import Callable, Sequence
from typing import Any, cast

import tokenizers
from tokenizers import AddedToken, Tokenizer

from ..errors import InputError
from .description import PARTS, Description, Step, added_token, new_description, steps
from .format2 import to_format1
from .models import is_bpe
from .references import frame_tokens, referenced_tokens

V1 = not tokenizers.__version__.startswith("0.")
TAKES_CUSTOM_STEPS = not V1
CUSTOM: Step = {"type": "Custom"}  # Stands for a step written in Python.
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")

Encode = Callable[[Sequence[str]], list[list[int]]]


def transformers_major() -> int | None:
    """The major version of transformers, or None if it is not installed."""
    from importlib import metadata, util

    return (
        int(metadata.version("transformers").split(".")[0])
        if util.find_spec("transformers")
        else None
    )


def has_transformers_5() -> bool:
    return (transformers_major() or 0) >= 5


def unwrapped(tokenizer: Any) -> Any:
    """The `Tokenizer` inside a ready-made one, like SentencePieceUnigramTokenizer."""
    wrapper = getattr(getattr(tokenizers, "implementations", None), "BaseTokenizer", ())
    return tokenizer._tokenizer if isinstance(tokenizer, wrapper) else tokenizer


def custom_parts(tokenizer: Tokenizer) -> dict[str, Any]:
    """The parts of the pipeline that hold Python code, and so have no JSON."""
    found = {}
    for name in () if V1 else ("normalizer", "pre_tokenizer", "decoder"):
        if (part := getattr(tokenizer, name)) is not None:
            try:
                part.__getstate__()
            except Exception:  # tokenizers raises nothing more specific.
                found[name] = part
    return found


def _without(tokenizer: Tokenizer, parts: Sequence[str]) -> Tokenizer:
    """A copy without `parts`. The tokenizer itself is left alone: a thread may be using it."""
    stand_in = Tokenizer(tokenizer.model)
    for name in PARTS.keys() - parts:
        setattr(stand_in, name, getattr(tokenizer, name))
    if tokenizer.padding:
        stand_in.enable_padding(**tokenizer.padding)
    if tokenizer.truncation:
        stand_in.enable_truncation(**tokenizer.truncation)
    return stand_in


def describe(tokenizer: Tokenizer) -> Description:
    if not isinstance(tokenizer, Tokenizer):
        raise TypeError(
            f"Expected a tokenizers.Tokenizer, not {type(tokenizer).__name__}. A transformers "
            "tokenizer keeps one as `backend_tokenizer`."
        )
    if V1:
        return to_format1(json.loads(tokenizer.to_str()))
    if not (custom := list(custom_parts(tokenizer))):
        return dict(json.loads(Tokenizer.to_str(tokenizer)))
    added = sorted(tokenizer.get_added_tokens_decoder().items())
    tokens = [token_entry(token) | {"id": id_} for id_, token in added]
    description: Description = json.loads(_without(tokenizer, custom).to_str())
    return description | dict.fromkeys(custom, CUSTOM) | {"added_tokens": tokens}


def build(description: Description) -> Tokenizer:
    """The tokenizer of a description in either format."""
    if "piece_normalizer" in description and description["version"] == "1.0":
        raise InputError(
            f"The piece normalizer {description['piece_normalizer']} has no form that tokenizers "
            "0.23 can read. Use one that matches spaces only."
        )
    if description.get("version") == "2.0" and not V1:
        return build(to_format1(description))
    try:
        tokenizer = Tokenizer.from_str(json.dumps(description))
        if V1:
            tokenizer.compile()  # 1.x checks nothing before this.
    except Exception as error:  # tokenizers raises nothing more specific.
        raise InputError(
            f"tokenizers {tokenizers.__version__} refuses this tokenizer: {error}"
            + (". Version 0.23 takes more pipelines." if V1 else "")
        ) from error
    return tokenizer


def post_processor_of(saved: dict[str, Any], name: str) -> Step | None:
    """The post-processor of a `tokenizer.json` in either format, checked by the library."""
    try:
        processor = (to_format1(saved) if saved.get("version") == "2.0" else saved).get(
            "post_processor"
        )
        bare = new_description({"type": "BPE", "vocab": {}, "merges": []}, post_processor=processor)
        Tokenizer.from_str(json.dumps(bare))
        referenced_tokens(bare), frame_tokens(bare)
    except Exception as error:  # tokenizers raises nothing more specific.
        raise InputError(
            f"The post-processor of {name} cannot be read ({error}). Mend it, or name the "
            "model's file."
        ) from error
    return cast(Step | None, processor)


def install_model(tokenizer: Tokenizer, description: Description) -> None:
    """Give `tokenizer` the model of `description`, and its other parts that hold ids."""
    if V1:
        bare = {key: value for key, value in description.items() if key != "piece_normalizer"}
        # 1.x keeps ByteLevel as a flag of a BPE model, so that step must be there.
        members = steps(bare, "pre_tokenizer") if is_bpe(bare["model"]) else []
        cut = next((step for step in members if step["type"] == "ByteLevel"), None)
        new = build(bare | {"normalizer": None, "pre_tokenizer": cut, "decoder": None})
        tokenizer.model = new.model
        tokenizer.post_processor, tokenizer.padding = new.post_processor, new.padding
        known = {token["content"]: token for token in describe(tokenizer)["added_tokens"]}
        changed = [
            token for token in description["added_tokens"] if token != known.get(token["content"])
        ]
        tokenizer.add_tokens([token_object(token) for token in changed])
        return
    # Assigning the model would leave the added tokens on their old ids.
    kept = custom_parts(tokenizer)
    state = json.dumps(description | dict.fromkeys(kept)).encode()
    kept["encode_special_tokens"] = tokenizer.encode_special_tokens
    tokenizer.__setstate__(state)
    for name, value in kept.items():
        setattr(tokenizer, name, value)


def token_entry(token: AddedToken) -> Step:
    return added_token(token.content, **{flag: getattr(token, flag) for flag in _FLAGS})


def token_object(entry: Step) -> AddedToken:
    return AddedToken(entry["content"], **{flag: entry[flag] for flag in _FLAGS})


def special_entry(token: str | AddedToken) -> Step:
    """A trainer's special token. As in stock, it is normalized only if it was told to be."""
    if isinstance(token, str):
        return added_token(token)
    if not isinstance(token, AddedToken):
        raise TypeError(f"special_tokens must hold str or AddedToken, not {token!r}.")
    if V1 or token.special:
        return token_entry(token) | {"special": True}
    token.special = True  # Only on a special token does `normalized` default to False.
    try:
        return token_entry(token)
    finally:
        token.special = False


def batch_decoder(tokenizer: Tokenizer) -> Callable[[list[list[int]]], list[str]]:
    decoder = tokenizer.compile() if V1 else tokenizer
    return lambda batch: [decoder.decode(ids, skip_special_tokens=False) for ids in batch]


def batch_encoder(tokenizer: Tokenizer, *, split_specials: bool = False) -> Encode:
    """A function that encodes a batch with nothing added, padded or cut off.

    It changes the settings of `tokenizer`, so never pass the user's own object.
    """
    if V1:
        compiled = tokenizer.compile()
        options = {"encode_special_tokens": split_specials, "padding": None, "truncation": None}
        run = compiled.encode_batch
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = split_specials
        options, run = {}, tokenizer.encode_batch_fast

    def encode(texts: Sequence[str]) -> list[list[int]]:
        try:
            return [one.ids for one in run(list(texts), add_special_tokens=False, **options)]
        except Exception as error:  # tokenizers raises nothing more specific.
            raise InputError(
                f"A tokenizer cannot encode some text: {error}. Give it an unknown token."
            ) from error

    return encode
