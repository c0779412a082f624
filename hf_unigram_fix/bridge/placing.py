"""Giving an id to each token that a folder adds. There are three cases:

- The token is a piece already. It keeps the id of that piece.
- The folder gives it the id of a *placeholder*: a user-defined, control or unused piece that the
  folder does not list itself, such as `<reserved_7>`. The token takes the place of that piece.
- Any other token comes after the pieces, under the folder's id if that is still free.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..hf.description import Step, added_token
from ..spm.model import Model, PieceType
from .added import TOKEN_FLAGS
from .numbering import filler_name

_PLACEHOLDER_TYPES = (PieceType.USER_DEFINED, PieceType.CONTROL, PieceType.UNUSED)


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
        has_flags = any(token[flag] for flag in TOKEN_FLAGS)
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
