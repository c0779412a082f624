"""The tokens that a language model needs beside the learned pieces.

These are user symbols, spare special tokens, the frame (such as `<s>` before each text), and the
markers of a chat template.
"""

import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ..conventions import BYTE_PIECES
from ..errors import InputError, check_count, check_text, check_type
from ..files import PathLike, read_utf8
from ..hf.byte_level import BYTE_LEVEL_ALPHABET
from ..hf.compat import special_entry
from ..hf.description import SPACE_MARK, added_token, frame_processor
from ..hf.folder import Folder
from ..hf.location import read_json
from ..hf.models import unknown_token
from ..hf.references import frame_tokens
from ..hf.word_readers import word_reader
from .options import Training
from .template import Template

_SEVERAL_TOKENS = re.compile(r"[>\]][, ]+[<\[]")  # As in "<s>, </s>".
_LIKE_UNKNOWN = re.compile(r"(?i)[<\[]unk[>\]]")
_CHAT_MARKER = re.compile(r"<\|\w+\|>|<\w+_of_turn>|\[/?INST\]")  # The usual forms of chat tokens.
_JINJA_TAG = re.compile(r"\{[{%]")
_NO_ID_YET = -1  # An added token that stood nowhere in the template comes after the pieces.


@dataclass(frozen=True)
class ModelTokens:
    """The options of `train` for these tokens. docs/presets.md explains each."""

    bos_token: str | None = None  # With None, a special token with a usual name gets the role.
    eos_token: str | None = None
    pad_token: str | None = None
    add_bos: bool | None = None  # With None, the template's frame stays as it is on that side.
    add_eos: bool | None = None
    user_symbols: Iterable[str] = ()
    reserved: int = 0
    chat_template: PathLike | None = None

    def __post_init__(self) -> None:
        for role, token in self.roles.items():
            check_type(role, token, str, "a string")
            check_text(role, [token])

    @property
    def roles(self) -> dict[str, str]:
        """The tokens that were named for a role."""
        named = {
            "bos_token": self.bos_token,
            "eos_token": self.eos_token,
            "pad_token": self.pad_token,
        }
        return {role: token for role, token in named.items() if token is not None}

    def add_to(self, template: Template, training: Training) -> tuple[Template, Training]:
        """Copies of both that have the tokens. A mistake is refused here, before any training."""
        check_count("reserved", self.reserved or None, optional=True)
        if self.reserved >= training.vocab_size:
            raise InputError(f"reserved={self.reserved} leaves no room. Raise vocab_size.")
        _warn_of_mistaken_specials(template, training)

        spare = [f"<reserved_{number}>" for number in range(self.reserved)]
        missing = self._missing_role_tokens(template, training)
        training = replace(training, special_tokens=[*training.special_tokens, *missing, *spare])
        template = self._with_user_symbols(template)
        _warn_of_specials_read_as_bytes(template, training)

        description = dict(template.folder.description)
        config = template.folder.config | self.roles
        for role, is_added in (("bos_token", self.add_bos), ("eos_token", self.add_eos)):
            if is_added and config.get(role) is None:
                config.pop(role, None)  # A role that the template leaves empty is needed now.
        specials = [special_entry(token) for token in training.special_tokens]
        added = [*description["added_tokens"], *specials]
        with_specials = Folder(description | {"added_tokens": added}, config)
        _warn_of_no_end_token(with_specials)
        frame = self._frame(template.folder, with_specials)
        is_asked_for = self.add_bos is not None or self.add_eos is not None
        if is_asked_for or frame != frame_tokens(description):
            # The real ids are filled in when the vocabulary is known.
            ids = dict.fromkeys(chain(*frame), 0)
            description["post_processor"] = frame_processor(*frame, ids)
        if self.chat_template is not None:
            config["chat_template"] = _read_chat_template(self.chat_template)
            single_tokens = {*template.symbols, *(token["content"] for token in added)}
            _warn_of_cut_markers(config["chat_template"], single_tokens)

        return replace(template, folder=Folder(description, config)), training

    def _with_user_symbols(self, template: Template) -> Template:
        """Behind a ByteLevel step, user symbols are added tokens that are not special."""
        if template.pipeline.spelling.letters_are_characters:
            pieces = [_symbol_as_piece(symbol, template) for symbol in self.user_symbols]
            return replace(template, symbols=[*template.symbols, *pieces])

        description = template.folder.description
        added = {token["content"]: token for token in description["added_tokens"]}
        for symbol in self.user_symbols:
            if not symbol or _is_read_as_other_bytes(symbol):
                raise InputError(
                    f"The user symbol {symbol!r} is empty, or the ByteLevel decoder would take its "
                    "letters for other bytes. Spell it in ASCII, or train with another preset."
                )
            added.setdefault(symbol, added_token(symbol, special=False, id=_NO_ID_YET))
        description = description | {"added_tokens": list(added.values())}
        return replace(template, folder=replace(template.folder, description=description))

    def _missing_role_tokens(self, template: Template, training: Training) -> list[str]:
        """The tokens that were named for a role, and are no special tokens yet."""
        entries = [
            *template.folder.description["added_tokens"],
            *map(special_entry, training.special_tokens),
        ]
        specials = {token["content"] for token in entries if token["special"]}
        named = dict.fromkeys([*self.roles.values(), training.unk_token])
        return [token for token in named if token is not None and token not in specials]

    def _frame(self, old: Folder, new: Folder) -> tuple[list[str], list[str]]:
        """The tokens before and after a text. A token that takes a role takes its place there."""
        before, after = frame_tokens(old.description)
        if self.bos_token:
            before = _with_new_holder(before, old.roles(), "bos_token", self.bos_token)
        if self.eos_token:
            after = _with_new_holder(after, old.roles(), "eos_token", self.eos_token)
        before = _side_of_frame(new, "bos", before, self.add_bos)
        after = _side_of_frame(new, "eos", after, self.add_eos)
        return before, after


def _with_new_holder(side: list[str], roles: dict[str, str], role: str, holder: str) -> list[str]:
    """One side of the frame, with `holder` in place of the token that had the role."""
    if len(side) == 1 and side[0] not in roles.values():  # A lone file names no roles.
        return [holder]
    return [holder if token == roles.get(role) else token for token in side]


def _side_of_frame(
    folder: Folder, role: str, existing: list[str], wanted: bool | None
) -> list[str]:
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


def _is_read_as_other_bytes(token: str) -> bool:
    """Whether ByteLevel's decoder spoils this added token. It takes "é" for the byte 0xE9."""
    return not token.isascii() and set(token).issubset(BYTE_LEVEL_ALPHABET)


def _warn_of_specials_read_as_bytes(template: Template, training: Training) -> None:
    if template.pipeline.spelling.letters_are_characters:
        return
    for special in training.special_tokens:
        token = special_entry(special)["content"]
        if _is_read_as_other_bytes(token):
            warnings.warn(
                f"The ByteLevel decoder takes the letters of {token!r} for other bytes, so that "
                "token will not decode to itself. Spell it in ASCII.",
                stacklevel=4,
            )


def _warn_of_no_end_token(folder: Folder) -> None:
    if folder.roles().keys().isdisjoint(["eos_token", "sep_token"]):
        warnings.warn(
            "No special token is known to end a text, so a model cannot stop generating. Name one "
            "(eos_token=, --eos-token).",
            stacklevel=4,
        )


def _read_chat_template(source: PathLike) -> str:
    """`source` is the chat template itself, a Jinja file, or the config of a tokenizer."""
    if _JINJA_TAG.search(os.fspath(source)):
        return os.fspath(source)
    path = Path(source)
    text = read_json(path).get("chat_template") if path.suffix == ".json" else read_utf8(path)
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{source} has no single template. Name a Jinja file.")
    return text


def _warn_of_cut_markers(chat_template: str, single_tokens: set[str]) -> None:
    cut_markers = sorted(set(_CHAT_MARKER.findall(chat_template)) - single_tokens)
    if cut_markers:
        warnings.warn(
            f"The chat template has {', '.join(cut_markers)}, which will be cut into pieces. Give "
            "each as a special token (--special-token).",
            stacklevel=4,
        )


def _warn_of_mistaken_specials(template: Template, training: Training) -> None:
    unk_token = training.unk_token or unknown_token(template.folder.description["model"])
    for special in training.special_tokens:
        token = special_entry(special)["content"]
        if _SEVERAL_TOKENS.search(token):
            warnings.warn(f"{token!r} is one special token. Give each on its own.", stacklevel=4)
        elif token != unk_token and _LIKE_UNKNOWN.fullmatch(token):
            warnings.warn(
                f"{token} is a special token, and not the unknown one. For that, pass it as "
                "unk_token (--unk-token).",
                stacklevel=4,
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
