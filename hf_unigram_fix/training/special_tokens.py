"""The tokens that a language model needs beside the learned pieces.

These are user symbols, spare special tokens, the tokens around a text (such as `<s>` before it),
and the markers of a chat template.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from tokenizers import AddedToken

from ..conventions import BYTE_PIECES
from ..errors import InputError, warn
from ..hf.chat_templates import end_of_turn, markers_in, read_chat_template
from ..hf.compat import special_entry
from ..hf.description import SPACE_MARK, Description, added_token, processor_that_adds
from ..hf.folder import Folder
from ..hf.models import unknown_token
from ..hf.references import tokens_around_text
from ..hf.word_readers import word_reader
from ..settings import Settings
from .template import Template

_SEVERAL_TOKENS = re.compile(r"[>\]][, ]+[<\[]")  # As in "<s>, </s>".
_LIKE_UNKNOWN = re.compile(r"(?i)[<\[]unk[>\]]")
_NO_ID_YET = -1  # An added token that stood nowhere in the template comes after the pieces.


def with_special_tokens(template: Template, settings: Settings) -> tuple[Template, Settings]:
    """Copies of both that have the tokens. A mistake is refused here, before any training."""
    if settings.reserved >= settings.vocab_size:
        raise InputError(f"reserved={settings.reserved} leaves no room. Raise vocab_size.")
    _warn_of_mistaken_specials(template, settings)
    template = _with_user_symbols(template, settings.user_symbols)
    description = dict(template.folder.description)
    config = template.folder.config | settings.roles
    for role, is_added in (("bos_token", settings.add_bos), ("eos_token", settings.add_eos)):
        if is_added and config.get(role) is None:
            config.pop(role, None)  # A role that the template leaves empty is needed now.

    specials = [*settings.special_tokens, *_missing_role_tokens(template, settings)]
    if settings.chat_template is not None:
        config["chat_template"] = read_chat_template(settings.chat_template)
        specials += _missing_markers(config["chat_template"], template, specials)
        if settings.eos_token is None:
            config |= _end_token_of_chat(_with_specials(description, config, specials))
    if not _has_end_token(_with_specials(description, config, specials)):
        specials += _end_token_of_preset(template)
    specials += [f"<reserved_{number}>" for number in range(settings.reserved)]

    with_specials = _with_specials(description, config, specials)
    before, after = _tokens_around_text(template.folder, with_specials, settings)
    is_asked_for = settings.add_bos is not None or settings.add_eos is not None
    if is_asked_for or (before, after) != tokens_around_text(description):
        ids = dict.fromkeys([*before, *after], 0)  # The real ids come with the vocabulary.
        description["post_processor"] = processor_that_adds(before, after, ids)
    template = replace(template, folder=Folder(description, config))
    return template, replace(settings, special_tokens=specials)


def _with_user_symbols(template: Template, symbols: Iterable[str]) -> Template:
    """Behind a ByteLevel step, user symbols are added tokens that are not special."""
    spelling = template.pipeline.spelling
    if not spelling.is_byte_level:
        pieces = [_symbol_as_piece(symbol, template) for symbol in symbols]
        return replace(template, symbols=[*template.symbols, *pieces])

    description = template.folder.description
    added = {token["content"]: token for token in description["added_tokens"]}
    for symbol in symbols:
        if not symbol:
            raise InputError("A user symbol is empty. Drop it.")
        spelling.check_added_tokens([symbol])
        added.setdefault(symbol, added_token(symbol, special=False, id=_NO_ID_YET))
    description = description | {"added_tokens": list(added.values())}
    return replace(template, folder=replace(template.folder, description=description))


def _missing_role_tokens(template: Template, settings: Settings) -> list[str]:
    """The tokens that were named for a role, and are no special tokens yet."""
    entries = [*template.folder.description["added_tokens"], *settings.special_entries]
    specials = {token["content"] for token in entries if token["special"]}
    named = dict.fromkeys([*settings.roles.values(), settings.unk_token])
    return [token for token in named if token is not None and token not in specials]


def _tokens_around_text(
    old: Folder, new: Folder, settings: Settings
) -> tuple[list[str], list[str]]:
    """The tokens before and after a text. A token that takes a role takes its place there."""
    before, after = tokens_around_text(old.description)
    if settings.bos_token:
        before = _with_new_holder(before, old.roles(), "bos_token", settings.bos_token)
    if settings.eos_token:
        after = _with_new_holder(after, old.roles(), "eos_token", settings.eos_token)
    before = _one_side(new, "bos", before, settings.add_bos)
    after = _one_side(new, "eos", after, settings.add_eos)
    return before, after


def _with_new_holder(side: list[str], roles: dict[str, str], role: str, holder: str) -> list[str]:
    """The tokens on one side of a text, with `holder` in place of the token that had the role."""
    if len(side) == 1 and side[0] not in roles.values():  # A lone file names no roles.
        return [holder]
    return [holder if token == roles.get(role) else token for token in side]


def _one_side(folder: Folder, role: str, existing: list[str], wanted: bool | None) -> list[str]:
    if wanted is None:
        return existing  # Not asked for either way, so the template's choice stays.
    if not wanted:
        return []
    if existing:
        return existing
    roles = folder.roles()
    if f"{role}_token" not in roles:
        raise InputError(f"add_{role} needs such a token. Name it ({role}_token=, --{role}-token).")
    return [roles[f"{role}_token"]]


def _with_specials(
    description: Description, config: dict[str, Any], specials: list[str | AddedToken]
) -> Folder:
    added = [*description["added_tokens"], *map(special_entry, specials)]
    return Folder(description | {"added_tokens": added}, config)


def _missing_markers(
    chat_template: str, template: Template, specials: list[str | AddedToken]
) -> list[str]:
    """The markers of the chat template that would otherwise be cut into pieces."""
    added = _with_specials(template.folder.description, {}, specials).description["added_tokens"]
    whole = {*template.symbols, *(token["content"] for token in added)}
    return [marker for marker in markers_in(chat_template) if marker not in whole]


def _end_token_of_chat(folder: Folder) -> dict[str, str]:
    """The entry for the config that makes a chat stop, if its template asks for one."""
    specials = [
        token["content"] for token in folder.description["added_tokens"] if token["special"]
    ]
    token = end_of_turn(folder.config["chat_template"], specials)
    return {} if token is None else {"eos_token": token}


def _has_end_token(folder: Folder) -> bool:
    return not folder.roles().keys().isdisjoint(["eos_token", "sep_token"])


def _end_token_of_preset(template: Template) -> list[str]:
    if template.end_token is not None:
        return [template.end_token]
    warn(
        "No special token of the template is known to end a text, so a model cannot stop "
        "generating. Name one (eos_token=, --eos-token)."
    )
    return []


def _warn_of_mistaken_specials(template: Template, settings: Settings) -> None:
    unk_token = settings.unk_token or unknown_token(template.model)
    for token in settings.special_names:
        if _SEVERAL_TOKENS.search(token):
            warn(f"{token!r} is one special token. Give each on its own.")
        elif token != unk_token and _LIKE_UNKNOWN.fullmatch(token):
            warn(
                f"{token} is a special token, and not the unknown one. For that, pass it as "
                "unk_token (--unk-token)."
            )


def _symbol_as_piece(symbol: str, template: Template) -> str:
    """The piece of a user symbol. The pipeline must hand that piece to the model unchanged.

    User symbols are SentencePiece's, so they always have its mark for a space.
    """
    piece = symbol.replace(" ", SPACE_MARK)
    if piece in BYTE_PIECES:
        raise InputError(
            f"The user symbol {symbol} is the name of a byte piece. Spell it otherwise."
        )
    words = word_reader(template.pipeline).count([f"a{symbol}a"])
    if not piece or not any(piece in word for word in words):
        raise InputError(
            f"The user symbol {symbol!r} is empty, or the pipeline cuts or changes it. Give it as "
            "a special token (--special-token)."
        )
    return piece
