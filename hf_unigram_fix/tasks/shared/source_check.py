"""Whether a converted folder behaves as its source does in transformers."""

from collections.abc import Iterator
from typing import Any

from ...bridge.adapter import build_any
from ...bridge.auto_tokenizer import load_with_transformers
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
_TOKENS_SHOWN = 6
_NOT_COMPARED = "Roles, added tokens and chat prompts were not compared"


def compare_with_source(folder: Folder, published: Published, with_frame: bool) -> list[str]:
    """A note for each difference. Without transformers, or a folder to load, there is none.

    `with_frame` says whether the tokens around a text are meant to be the source's too.
    """
    has_settings = published.config or published.post_processor
    if not (has_settings and published.fits_weights and transformers_major()):
        return []
    try:
        source = load_with_transformers(published.source)
        # Each of these is the start of a sentence that ends with the name of the source's class.
        differences = [*_in_settings(folder, source), *_in_encodings(folder, source)]
        if with_frame:
            differences += _in_frame(folder, source)
    except InputError as error:
        return [f"{_NOT_COMPARED}: {error}"]
    except Exception as error:  # The class loaded, and fails on use.
        return [f"{_NOT_COMPARED}: {error!r:.200}"]
    return [f"{difference} in transformers' {type(source).__name__}." for difference in differences]


def _in_settings(folder: Folder, source: Any) -> Iterator[str]:
    roles = folder.roles()
    for role in ROLES:
        source_token = content_of(source.special_tokens_map.get(role))
        if source_token is not None and source_token != roles.get(role):
            yield f"{role} is {roles.get(role)!r} here, and {source_token!r}"

    ids = token_ids(folder.description)
    source_ids = source.get_added_vocab()
    moved = [token for token, id_ in source_ids.items() if ids.get(token) != id_]
    if moved:
        token = moved[0]
        more = f" (the first of {len(moved)})" if len(moved) > 1 else ""
        yield f"{token!r}{more} has id {ids.get(token)} here, and {source_ids[token]}"

    padding_side = folder.new_config().get("padding_side", "right")
    if padding_side != source.padding_side:
        yield f"padding_side is {padding_side} here, and {source.padding_side}"


def _in_encodings(folder: Folder, source: Any) -> Iterator[str]:
    texts = {"A plain sentence": _SENTENCE}
    end_token = folder.roles().get("eos_token")
    if end_token:
        texts["Text after a special token"] = f"Hi{end_token}there"
    if source.chat_template:
        try:
            texts["A chat prompt"] = source.apply_chat_template(
                _CHAT, tokenize=False, add_generation_prompt=True
            )
        except Exception as error:  # A chat template is a program, and can raise anything.
            yield f"A chat prompt was not compared, as the template fails ({error!s:.80})"

    encode = batch_encoder(build_any(folder.description))
    for label, text in texts.items():
        (ids,) = encode([text])
        source_ids = source.encode(text, add_special_tokens=False)
        if ids != source_ids:
            yield f"{label} has {_first_difference(folder, ids, source_ids)}"


def _in_frame(folder: Folder, source: Any) -> Iterator[str]:
    ids = token_ids(folder.description)
    before, after = frame_tokens(folder.description)
    frame = [ids[token] for token in before + after]
    source_frame = source.encode("")
    if frame != source_frame:
        yield f"The tokens around a text are {_first_difference(folder, frame, source_frame)}"


def _first_difference(folder: Folder, ids: list[int], source_ids: list[int]) -> str:
    """A few tokens of each side, beginning with the last one that they agree on."""
    agreeing = 0
    for id_, source_id in zip(ids, source_ids, strict=False):
        if id_ != source_id:
            break
        agreeing += 1
    start = max(agreeing - 1, 0)
    shown = slice(start, start + _TOKENS_SHOWN)

    token_at = token_names(folder.description)
    tokens = [token_at.get(id_, id_) for id_ in ids[shown]]
    source_tokens = [token_at.get(id_, id_) for id_ in source_ids[shown]]
    return f"{tokens} here, and {source_tokens}"
