"""The meta pieces: those that a trainer's flags put into a model, and that are not learned.

They are the special pieces for the roles unk, bos, eos and pad, the control and user-defined
symbols, and the byte pieces.
"""

from itertools import count
from typing import Any

from ..conventions import BYTE_PIECES
from ..errors import InputError
from .model import PieceType

TypedPiece = tuple[str, PieceType]


def meta_pieces(spec: Any) -> dict[int, TypedPiece]:
    """The meta pieces of a `TrainerSpec`, by id.

    The special pieces have the ids that the spec gives them, and the others take the first free
    ones. A symbol that is also a special piece keeps that piece's id, with the symbol's type.
    """
    placed = _place_special_pieces(spec)
    special_ids = {piece: id_ for id_, (piece, _) in placed.items()}
    free_ids = (id_ for id_ in count() if id_ not in placed)

    symbols = _list_symbols(spec)
    seen = {spec.unk_piece.decode()}
    for piece, piece_type in symbols:
        if piece in seen or "\0" in piece:
            raise InputError(
                f"The symbol {piece!r} is given twice, is the unknown piece, or has a NUL. Drop it."
            )
        seen.add(piece)
        id_ = special_ids[piece] if piece in special_ids else next(free_ids)
        placed[id_] = (piece, piece_type)
    return placed


def _place_special_pieces(spec: Any) -> dict[int, TypedPiece]:
    """The piece of each role, by id. A negative id turns its role off."""
    placed: dict[int, TypedPiece] = {}
    id_by_piece: dict[str, int] = {}
    for role in ("unk", "bos", "eos", "pad"):
        id_ = getattr(spec, f"{role}_id")
        piece = getattr(spec, f"{role}_piece").decode()
        if not piece:
            raise InputError(f"{role}_piece is empty. Name it, or set {role}_id=-1.")
        if id_ >= spec.vocab_size:
            raise InputError(f"{role}_id={id_} is beyond vocab_size={spec.vocab_size}. Lower it.")
        if id_ < 0:
            continue
        if id_ in placed or piece in id_by_piece:
            earlier_piece = piece if piece in id_by_piece else placed[id_][0]
            raise InputError(
                f"{role}_id={id_} ({piece}) clashes with {earlier_piece}. "
                "Give each its own id and piece, or -1."
            )
        piece_type = PieceType.UNKNOWN if role == "unk" else PieceType.CONTROL
        placed[id_] = (piece, piece_type)
        id_by_piece[piece] = id_

    if spec.unk_id < 0 and not spec.byte_fallback:
        raise InputError("unk_id=-1 needs byte_fallback. Give the unknown piece an id.")
    return placed


def _list_symbols(spec: Any) -> list[TypedPiece]:
    """The symbols and the byte pieces, in the order in which they take the free ids."""
    symbols = [(piece.decode(), PieceType.CONTROL) for piece in spec.control_symbols]
    symbols += [(piece.decode(), PieceType.USER_DEFINED) for piece in spec.user_defined_symbols]
    if spec.byte_fallback:
        symbols += [(piece, PieceType.BYTE) for piece in BYTE_PIECES]
    return symbols
