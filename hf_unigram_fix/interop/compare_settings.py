"""The one comparison of settings: how a new tokenizer differs from its original in transformers.

It looks at what a model and its pipelines depend on. Tokens are compared by their text, unless the
ids are meant to be the same, as after `convert`.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import takewhile
from operator import attrgetter, eq
from typing import Any, NamedTuple

from ..hf.chat_templates import render_sample_chats
from ..hf.config import ROLES
from ..hf.renaming import renamed_in_text

_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "split_special_tokens")
_SENTENCE = "We feed two hungry cats, Élodie and Tom."
_TOKENS_SHOWN = 6


class _Aspect(NamedTuple):
    label: str  # What a message calls it.
    observe: Callable[[Any], Any]  # Takes a tokenizer.
    options: tuple[str, ...] = ()  # The options and settings that are meant to change it.


def differences(
    original: Any,
    new: Any,
    original_name: str,
    changed_settings: Collection[str] = (),
    new_names: Mapping[str, str] | None = None,
) -> Iterator[str]:
    """A clause on each difference that none of the `changed_settings` or `new_names` asks for."""

    def renamed(observed: Any) -> Any:
        if isinstance(observed, list | tuple):
            return type(observed)(map(renamed, observed))
        is_text = isinstance(observed, str)
        return renamed_in_text(observed, new_names or {}) if is_text else observed

    for label, observe, options in _aspects(original):
        if any(option in changed_settings for option in options):
            continue
        before = renamed(_observed(observe, original))
        after = _observed(observe, new)
        if before != after:
            yield f"{label} is {after!r:.200} here, and {before!r:.200} in {original_name}"

    specials = {token.content for token in new.added_tokens_decoder.values() if token.special}
    lost = [token for token in renamed(original.all_special_tokens) if token not in specials]
    if lost:
        yield f"only {original_name} has these special tokens: {', '.join(lost[:_TOKENS_SHOWN])}"


def differences_in_ids(original: Any, new: Any, original_name: str) -> Iterator[str]:
    """A clause on each way in which the ids differ, beside the tokens around a text."""
    ids = new.get_vocab()
    old_ids = original.get_added_vocab()
    moved = [token for token, id_ in old_ids.items() if ids.get(token) != id_]
    if moved:
        token = moved[0]
        more = f" (the first of {len(moved)})" if len(moved) > 1 else ""
        here, there = ids.get(token), old_ids[token]
        yield f"{token!r}{more} has id {here} here, and {there} in {original_name}"

    texts = {"A plain sentence": _SENTENCE}
    if new.eos_token:
        texts["Text after a special token"] = f"Hi{new.eos_token}there"
    for prompt in render_sample_chats(original)[:2]:  # The second has an answer, if there is one.
        texts["A chat prompt"] = prompt
    for label, text in texts.items():
        after, before = (one.encode(text, add_special_tokens=False) for one in (new, original))
        if after != before:
            agreeing = len(list(takewhile(bool, map(eq, after, before))))
            start = max(agreeing - 1, 0)
            here, there = (
                new.convert_ids_to_tokens(one[start : start + _TOKENS_SHOWN])
                for one in (after, before)
            )
            yield f"{label} has {here} here, and {there} in {original_name}"


def _aspects(original: Any) -> list[_Aspect]:
    roles = [role for role in ROLES if original.special_tokens_map.get(role)]
    bos_and_eos_options = ("add_bos", "add_eos", "bos_token", "eos_token")
    return [
        *(_Aspect(role, attrgetter(role), options=_options_for(role)) for role in roles),
        *(_Aspect(name, attrgetter(name), options=(name,)) for name in _SETTINGS),
        _Aspect(
            "the list of a model's inputs",
            lambda tokenizer: sorted(tokenizer("")),
            ("model_input_names",),
        ),
        _Aspect("the tokens around a text or a pair", _tokens_around_texts, bos_and_eos_options),
        _Aspect("a chat prompt", render_sample_chats, ("chat_template", "bos_token", "eos_token")),
    ]


def _options_for(role: str) -> tuple[str, ...]:
    return (role, "chat_template") if role == "eos_token" else (role,)


def _observed(observe: Callable[[Any], Any], tokenizer: Any) -> Any:
    try:
        return observe(tokenizer)
    except Exception as error:  # A class can raise anything, and that is a behaviour too.
        return f"a {type(error).__name__}"


def _tokens_around_texts(tokenizer: Any) -> list[list[Any]]:
    """The tokens around empty texts, each with its type id if the model is given those."""
    results = []
    for encoded in (tokenizer([""]), tokenizer([("", "")])):
        tokens = tokenizer.convert_ids_to_tokens(encoded["input_ids"][0])
        type_ids = encoded.get("token_type_ids")
        results.append(list(zip(tokens, type_ids[0], strict=True)) if type_ids else tokens)
    return results
