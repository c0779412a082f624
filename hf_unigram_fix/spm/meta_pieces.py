"""The pieces that a trainer's flags place by id: special ones, symbols and bytes."""

from itertools import count
from typing import Any

from ..conventions import BYTE_PIECES
from ..errors import InputError
from .model import Kind


def meta_pieces(spec: Any) -> dict[int, tuple[str, Kind]]:
    """The four special pieces have their ids, and the others take the first free ones."""
    placed, roles = dict[int, tuple[str, Kind]](), dict[str, int]()
    for role in ("unk", "bos", "eos", "pad"):
        id_, piece = getattr(spec, f"{role}_id"), getattr(spec, f"{role}_piece").decode()
        if not piece:
            raise InputError(f"{role}_piece is empty. Name it, or set {role}_id=-1.")
        if id_ >= spec.vocab_size:
            raise InputError(f"{role}_id={id_} is beyond vocab_size={spec.vocab_size}. Lower it.")
        if id_ >= 0 and (id_ in placed or piece in roles):
            other = placed[roles.get(piece, id_)][0]
            raise InputError(
                f"{role}_id={id_} ({piece}) clashes with {other}. "
                "Give each its own id and piece, or -1."
            )
        if id_ >= 0:
            placed[id_] = piece, Kind.UNKNOWN if role == "unk" else Kind.CONTROL
            roles[piece] = id_
    if spec.unk_id < 0 and not spec.byte_fallback:
        raise InputError("unk_id=-1 needs byte_fallback. Give the unknown piece an id.")
    symbols = [(piece.decode(), Kind.CONTROL) for piece in spec.control_symbols]
    symbols += [(piece.decode(), Kind.USER_DEFINED) for piece in spec.user_defined_symbols]
    symbols += [(piece, Kind.BYTE) for piece in BYTE_PIECES if spec.byte_fallback]
    free, seen = (id_ for id_ in count() if id_ not in placed), {spec.unk_piece.decode()}
    for piece, kind in symbols:
        if piece in seen or "\0" in piece:
            raise InputError(
                f"The symbol {piece!r} is given twice, is the unknown piece, or has a NUL. Drop it."
            )
        seen.add(piece)
        placed[roles[piece] if piece in roles else next(free)] = (piece, kind)
    return placed
