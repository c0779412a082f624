"""The tokens that a folder adds to its model: reading them, and giving each its id.

A token is *numbered* if one of the folder's files gives it an id. The config may also only *name*
a token, as in `"pad_token": "[PAD]"`, which makes the token a special one. For its id, there are
three cases:

- The token is a piece already. It keeps the id of that piece.
- The folder gives it the id of a *placeholder*: a user-defined, control or unused piece that the
  folder does not list itself, such as `<reserved_7>`. The token takes the place of that piece.
- Any other token comes after the pieces, under the folder's id if that is still free.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import InputError
from ...hf.config import EXTRA_TOKENS, ROLES, content_of
from ...hf.description import Step, added_token
from ...hf.location import Location
from ...spm.model import Model, PieceType
from .numbering import filler_name

# The flags of an added token that a conversion keeps. "normalized" is not among them, because the
# dummy prefix would become part of a normalized token.
_KEPT_FLAGS = ("single_word", "lstrip", "rstrip", "special")
_T5_SENTINELS = 100  # Unless the config has `extra_ids`.

_PLACEHOLDER_TYPES = (PieceType.USER_DEFINED, PieceType.CONTROL, PieceType.UNUSED)


def read_added_tokens(
    source: Location, config: dict[str, Any], tokenizer_json: dict[str, Any], add_sentinels: bool
) -> list[Step]:
    """The folder's added tokens, by id. Those that are only named come last, with the id None.

    With `add_sentinels`, T5's sentinels count as named.
    """
    named = {}
    for entry in _named_entries(config, add_sentinels):
        content = content_of(entry)
        if isinstance(content, str) and content:
            named[content] = entry

    try:
        numbered = _read_numbered_tokens(source, config, tokenizer_json, named)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"The added tokens in {source.name} cannot be read ({error}). Mend them, or name the "
            "model's file."
        ) from error

    tokens = sorted(numbered.values(), key=lambda token: token["id"])
    for content, entry in named.items():
        if content not in numbered:
            tokens.append(_as_added_token(entry, id_=None, is_named=True))
    return tokens


def _named_entries(config: dict[str, Any], add_sentinels: bool) -> Iterator[Any]:
    """The config's entries that may name a token, in the order in which the tokens get new ids."""
    if add_sentinels:
        count = config.get("extra_ids")
        if count is None:
            count = _T5_SENTINELS
        for number in reversed(range(count)):  # They count down, so <extra_id_0> has the last id.
            yield f"<extra_id_{number}>"

    custom_roles = [key for key in config if key.endswith("_token") and key not in ROLES]
    for role in [*ROLES, *custom_roles]:
        yield config.get(role)

    for key in EXTRA_TOKENS:
        entries = config.get(key) or ()
        yield from entries.values() if isinstance(entries, dict) else entries


def _read_numbered_tokens(
    source: Location, config: dict[str, Any], tokenizer_json: dict[str, Any], named: dict[str, Any]
) -> dict[str, Step]:
    """The numbered tokens by their text. Of the three files that can list one, the last wins."""
    entries = [(id_, content) for content, id_ in source.read_json("added_tokens.json").items()]
    entries += [(entry["id"], entry) for entry in tokenizer_json.get("added_tokens") or ()]
    entries += (config.get("added_tokens_decoder") or {}).items()

    tokens = {}
    for id_, entry in entries:
        content = content_of(entry)
        if int(id_) < 0 or not isinstance(content, str) or not content:
            raise ValueError(f"{entry!a:.60} with the id {id_} is no token")
        is_named = content in named
        if isinstance(entry, str) and is_named:
            entry = named[content]  # A bare string has no flags, but the config may give some.
        tokens[content] = _as_added_token(entry, int(id_), is_named)
    return tokens


def _as_added_token(entry: Any, id_: int | None, is_named: bool) -> Step:
    """The added token for an entry, which is a bare string or a dict with flags."""
    given_flags = entry if isinstance(entry, dict) else {}
    flags = {flag: bool(given_flags.get(flag)) for flag in _KEPT_FLAGS}
    if is_named:
        flags["special"] = True
    return added_token(content_of(entry), id=id_, **flags)


@dataclass
class TokenPlacer:
    """Places the tokens of one folder. After `place`, read `model`, `added` and `notes`."""

    folder_name: str
    model: Model  # Its placeholders get the names of the tokens that take their place.
    piece_ids: Mapping[str, int]  # `model.ids`, or the folder's ids if the pieces get those.
    keep_ids: bool  # Whether the ids that the folder gives its tokens can be met at all.
    added: list[Step] = field(default_factory=list)  # The added tokens, with their final ids.
    notes: list[str] = field(default_factory=list)  # What the user should be told.

    def place(self, tokens: list[Step]) -> None:
        """Give each token its id. The id in a token is the folder's, or None."""
        listed = {token["content"] for token in tokens}
        next_id = len(self.piece_ids)
        new_names = {}  # By the id of a placeholder: the token that takes its place.
        for token in tokens:
            wanted_id = token["id"] if self.keep_ids else None
            if token["content"] in self.piece_ids:
                self._place_piece(token, wanted_id)
            elif wanted_id not in new_names and self._is_placeholder(wanted_id, listed):
                new_names[token["id"]] = token["content"]
                self.added.append(token)
            else:
                next_id = self._place_after_pieces(token, wanted_id, next_id)
        if new_names:
            self._rename_placeholders(new_names)
        self._note_plain_tokens()

    def _place_piece(self, token: Step, wanted_id: int | None) -> None:
        """Place a token that the vocabulary has already.

        A piece that the model gives anyway does not become an added token, unless it has flags.
        """
        content = token["content"]
        piece_id = self.piece_ids[content]
        if wanted_id is not None and wanted_id != piece_id:
            self.notes.append(
                f"{self.folder_name} lists {content!r} under id {wanted_id}, and its vocabulary "
                f"under {piece_id}, which it keeps."
            )
        model_id = self.model.ids.get(content)  # None for a piece that only the folder has.
        piece_type = None if model_id is None else self.model.piece_types[model_id]
        is_control = piece_type in (PieceType.CONTROL, PieceType.UNKNOWN)
        has_flags = any(token[flag] for flag in _KEPT_FLAGS)
        if is_control or model_id is None or has_flags:
            self.added.append(token | {"id": piece_id, "special": token["special"] or is_control})

    def _is_placeholder(self, id_: int | None, listed: set[str]) -> bool:
        model = self.model
        has_model_ids = self.piece_ids is model.ids
        if id_ is None or not has_model_ids or id_ >= len(model.pieces):
            return False
        return model.piece_types[id_] in _PLACEHOLDER_TYPES and model.pieces[id_] not in listed

    def _place_after_pieces(self, token: Step, wanted_id: int | None, next_id: int) -> int:
        """Place a new token at `next_id` or later, and return the id that is free after it."""
        id_ = next_id
        if wanted_id is not None and wanted_id > next_id:
            # A tokenizer.json cannot skip an id, so the gap is filled. The limit keeps an absurd
            # id from making more fillers than there are pieces.
            id_ = min(wanted_id, next_id + len(self.piece_ids))
            for skipped in range(next_id, id_):
                self.added.append(added_token(filler_name(skipped), id=skipped))
        if wanted_id is not None and wanted_id != id_:
            self.notes.append(
                f"{token['content']!r} has id {wanted_id} in {self.folder_name}, which is taken. "
                f"It gets {id_}."
            )
        self.added.append(token | {"id": id_})
        return id_ + 1

    def _rename_placeholders(self, new_names: dict[int, str]) -> None:
        """Turn the placeholders with these ids into control pieces with the new names."""
        model = self.model
        first_id, *later_ids = new_names
        more = f", and {len(later_ids)} more tokens do the like" if later_ids else ""
        self.notes.append(
            f"{new_names[first_id]!r} takes the id of {model.pieces[first_id]!r}, as in "
            f"{self.folder_name}{more}. Text that spells an old piece differs from sentencepiece."
        )
        pieces = list(model.pieces)
        piece_types = list(model.piece_types)
        for id_, name in new_names.items():
            pieces[id_] = name
            piece_types[id_] = PieceType.CONTROL
        roles = {role: pieces[model.ids[piece]] for role, piece in model.roles.items()}
        self.model = replace(model, pieces=pieces, piece_types=piece_types, roles=roles)

    def _note_plain_tokens(self) -> None:
        plain = [token["content"] for token in self.added if not token["special"]]
        if plain:
            self.notes.append(
                f"{self.folder_name} adds {len(plain)} tokens that are not special, such as "
                f"{plain[0]!r}. Text that spells one gets its id, and so differs from "
                "sentencepiece."
            )
