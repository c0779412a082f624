"""How a new tokenizer differs from its original, in what a model and its pipelines depend on.

Both are tokenizers of transformers. Ids are meant to differ, so tokens are compared by their text.
"""

from collections.abc import Callable, Collection, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from ...hf.config import ROLES
from ...hf.folder import FAITHFUL_CLASSES
from .chats import render_sample_chats

_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "split_special_tokens")
_TOKENS_SHOWN = 5


class _Aspect(NamedTuple):
    label: str  # What a message calls it.
    observe: Callable[[Any], Any]  # Takes a tokenizer.
    options: tuple[str, ...] = ()  # The options of `train` that are meant to change it.


def differences(original: Any, new: Any, given_options: Collection[str]) -> Iterator[str]:
    """A clause on each difference that none of the `given_options` asks for."""
    for label, observe, options in _aspects(original):
        if any(option in given_options for option in options):
            continue
        before = _observed(observe, original)
        after = _observed(observe, new)
        if before != after:
            yield f"{label} is {after!r:.200} here, and {before!r:.200} in the original"

    specials = {token.content for token in new.added_tokens_decoder.values() if token.special}
    lost = [token for token in original.all_special_tokens if token not in specials]
    if lost:
        yield f"only the original has these special tokens: {', '.join(lost[:_TOKENS_SHOWN])}"

    class_name = type(original).__name__
    if class_name not in FAITHFUL_CLASSES and type(new) is not type(original):
        yield (
            f"the result loads as {type(new).__name__}, since {class_name} would not build it as "
            "it is saved. The methods and options that only that class has are missing"
        )


def _aspects(original: Any) -> list[_Aspect]:
    roles = [role for role in ROLES if original.special_tokens_map.get(role)]
    frame_options = ("add_bos", "add_eos", "bos_token", "eos_token")
    return [
        *(_Aspect(role, attrgetter(role), options=(role,)) for role in roles),
        *(_Aspect(name, attrgetter(name)) for name in _SETTINGS),
        _Aspect("the list of a model's inputs", lambda tokenizer: sorted(tokenizer(""))),
        _Aspect("the frame of a text and of a pair", _frames, frame_options),
        _Aspect("a chat prompt", render_sample_chats, ("chat_template", "bos_token", "eos_token")),
    ]


def _observed(observe: Callable[[Any], Any], tokenizer: Any) -> Any:
    try:
        return observe(tokenizer)
    except Exception as error:  # A class can raise anything, and that is a behaviour too.
        return f"a {type(error).__name__}"


def _frames(tokenizer: Any) -> list[list[Any]]:
    """The tokens around empty texts, each with its type id if the model is given those."""
    frames = []
    for encoded in (tokenizer([""]), tokenizer([("", "")])):
        tokens = tokenizer.convert_ids_to_tokens(encoded["input_ids"][0])
        type_ids = encoded.get("token_type_ids")
        frames.append(list(zip(tokens, type_ids[0], strict=True)) if type_ids else tokens)
    return frames
