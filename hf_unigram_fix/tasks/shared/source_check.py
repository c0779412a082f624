"""Whether a converted folder behaves as its source does in transformers."""

from collections.abc import Iterator
from typing import Any

from ...bridge.adapter import build_any
from ...bridge.auto import as_transformers_loads
from ...bridge.published import Published
from ...errors import InputError
from ...hf.compat import batch_encoder, transformers_major
from ...hf.config import ROLES, content_of
from ...hf.description import token_ids, token_names
from ...hf.folder import Folder
from ...hf.references import frame_tokens

_SENTENCE = "We feed two hungry cats, Élodie and Tom."
_CHAT = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello! How can I help?"},
    {"role": "user", "content": _SENTENCE},
]
_SHOWN = 6


def _first_difference(ours: list[int], theirs: list[int], names: dict[int, str]) -> str:
    pairs = enumerate(zip([*ours, None], [*theirs, None], strict=False))
    start = max(next(place for place, (one, other) in pairs if one != other) - 1, 0)
    shown = ([names.get(id_, id_) for id_ in ids[start : start + _SHOWN]] for ids in (ours, theirs))
    return "{} here, and {}".format(*shown)


def _differences(folder: Folder, theirs: Any, with_frame: bool) -> Iterator[str]:
    description, roles = folder.description, folder.roles()
    ids, names = token_ids(description), token_names(description)
    for role in ROLES:
        if (token := content_of(theirs.special_tokens_map.get(role))) not in (
            None,
            roles.get(role),
        ):
            yield f"{role} is {roles.get(role)!r} here, and {token!r}"
    added = theirs.get_added_vocab()
    if moved := [token for token, id_ in added.items() if ids.get(token) != id_]:
        more = f" (the first of {len(moved)})" if moved[1:] else ""
        yield f"{moved[0]!r}{more} has id {ids.get(moved[0])} here, and {added[moved[0]]}"
    if (side := folder.new_config().get("padding_side", "right")) != theirs.padding_side:
        yield f"padding_side is {side} here, and {theirs.padding_side}"
    texts = {"A plain sentence": _SENTENCE}
    if end := roles.get("eos_token"):
        texts["Text after a special token"] = f"Hi{end}there"
    if theirs.chat_template:
        try:
            options = {"tokenize": False, "add_generation_prompt": True}
            texts["A chat prompt"] = theirs.apply_chat_template(_CHAT, **options)
        except Exception as error:  # A template is a program, and can raise anything.
            yield f"A chat prompt was not compared, as the template fails ({error!s:.80})"
    encode = batch_encoder(build_any(description))
    for what, text in texts.items():
        ours, expected = encode([text])[0], theirs.encode(text, add_special_tokens=False)
        if ours != expected:
            yield f"{what} has {_first_difference(ours, expected, names)}"
    frame = [ids[token] for side in frame_tokens(description) for token in side]
    if with_frame and frame != (expected := theirs.encode("")):
        yield f"The tokens around a text are {_first_difference(frame, expected, names)}"


def compared_with_source(folder: Folder, published: Published, with_frame: bool) -> list[str]:
    """A note for each difference. Without transformers, or a folder to load, there is none."""
    has_settings = published.config or published.post_processor
    if not (has_settings and published.fits and transformers_major()):
        return []
    try:
        theirs = as_transformers_loads(published.source)
        found = list(_differences(folder, theirs, with_frame))
    except InputError as error:
        return [f"Roles, added tokens and chat prompts were not compared: {error}"]
    except Exception as error:  # The class loaded, and fails on use.
        return [f"Roles, added tokens and chat prompts were not compared: {error!r:.200}"]
    return [f"{difference} in transformers' {type(theirs).__name__}." for difference in found]
