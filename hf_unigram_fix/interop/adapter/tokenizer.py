"""From an adapter's description to an object that is used as a `Tokenizer` is, and back.

On `tokenizers` 0.23 that is a real `Tokenizer`, with our encoder as its custom pre-tokenizer.
Version 1.x takes no such step, so there it is an `Adapter`.
"""

import json
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import tokenizers
from tokenizers import Tokenizer

from ...files import PathLike, write_file
from ...hf.compat import TAKES_CUSTOM_STEPS, build, describe
from ...hf.description import ADAPTER_KEY, Description, is_adapter
from .batches import BatchEncoder
from .compiled import CompiledAdapter
from .description import build_stretch_encoder, with_encoder, without_encoder

# The attribute under which a built `Tokenizer` keeps its `StretchEncoder`.
STEP_ATTRIBUTE = "_stretch_encoder"


def _of_standard_part(name: str) -> property:
    """A property of an `Adapter` that reads and sets this one of the `Tokenizer` inside it."""

    def assign(adapter: "Adapter", value: Any) -> None:
        setattr(adapter._standard, name, value)

    return property(attrgetter(f"_standard.{name}"), assign)


class Adapter:
    """An adapter on `tokenizers` 1.x. Change it as you would a `Tokenizer`, and then compile it.

    It has no normalizer, pre-tokenizer or model, because the SentencePiece model does their work.
    """

    __slots__ = ("_entry", "_standard")  # So assigning one of those three is an error.

    padding = _of_standard_part("padding")
    truncation = _of_standard_part("truncation")
    post_processor = _of_standard_part("post_processor")
    decoder = _of_standard_part("decoder")

    def __init__(self, description: Description) -> None:
        self._entry = description[ADAPTER_KEY]
        self._standard = build(without_encoder(description))
        build_stretch_encoder(description)  # A damaged model is refused now, and not on first use.

    def __reduce__(self) -> tuple[Any, ...]:
        return build_any, (describe_any(self),)

    def __repr__(self) -> str:
        return "<Adapter for a SentencePiece model. Call compile() to encode and decode.>"

    def compile(self) -> CompiledAdapter:
        return CompiledAdapter(describe_any(self))

    def add_tokens(self, tokens: Sequence[Any]) -> int:
        return int(self._standard.add_tokens(tokens))

    def add_special_tokens(self, tokens: Sequence[Any]) -> int:
        return int(self._standard.add_special_tokens(tokens))

    def to_str(self, pretty: bool = False) -> str:
        return _to_str(self, pretty)

    def save(self, path: PathLike, pretty: bool = True) -> None:
        _save(self, path, pretty)


def build_any(description: Description, encode_special_tokens: bool = False) -> Tokenizer:
    """The tokenizer of a standard description, or of an adapter's.

    `encode_special_tokens` holds only for an adapter on 0.23, whose pickles call this function.
    """
    if not is_adapter(description):
        return build(description)
    if not TAKES_CUSTOM_STEPS:
        return Adapter(description)

    tokenizer = build(without_encoder(description))
    step = build_stretch_encoder(description)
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


def describe_any(tokenizer: Tokenizer) -> Description:
    """The description of a standard tokenizer, or of an adapter. It undoes `build_any`."""
    if isinstance(tokenizer, Adapter):
        return with_encoder(describe(tokenizer._standard), tokenizer._entry)
    if hasattr(tokenizer, ADAPTER_KEY):
        return with_encoder(describe(tokenizer), getattr(tokenizer, ADAPTER_KEY))
    return describe(tokenizer)


def _to_str(tokenizer: Tokenizer, pretty: bool = False) -> str:
    return json.dumps(describe_any(tokenizer), ensure_ascii=False, indent=2 if pretty else None)


def _save(tokenizer: Tokenizer, path: PathLike, pretty: bool = True) -> None:
    write_file(path, _to_str(tokenizer, pretty).encode())


def _reduce(tokenizer: Tokenizer, protocol: int) -> tuple[Any, ...]:
    return build_any, (describe_any(tokenizer), tokenizer.encode_special_tokens)
