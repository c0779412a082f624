"""A `.model` file as plain data: `read_model` reads and checks one, `Model.serialize` writes one.

The names that SentencePiece gives to its algorithms are spelled here, and nowhere else.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from ..conventions import BYTE_PIECES
from ..errors import InputError
from ..files import PathLike
from .charsmap import Charsmap
from .schema import ModelProto

UNIGRAM = "unigram"
BPE = "bpe"
WORD = "word"
CHAR = "char"
ALGORITHMS = {1: UNIGRAM, 2: BPE, 3: WORD, 4: CHAR}  # By the `model_type` that a file stores.
MODEL_TYPES = {name: number for number, name in ALGORITHMS.items()}

# The trainer's flags that say which pieces a model may learn.
PIECE_RULES = (
    "split_by_unicode_script",
    "split_digits",
    "split_by_number",
    "split_by_whitespace",
    "allow_whitespace_only_pieces",
    "treat_whitespace_as_suffix",
)
USUAL_MAX_PIECE_LENGTH = 16
_DEFAULT_ROLE_PIECES = {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}

_MAX_FILE_BYTES = 1 << 30
# Files that users mistake for a model: a pattern for how each begins, and what to say about it.
_MISTAKEN_FILES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the model. Run `git lfs pull`",
    rb"([A-Za-z0-9+/]+=* \d+\r?\n){2}": (
        "a tiktoken file, not a SentencePiece model. Run `convert` on it with --pattern"
    ),
    rb"(\xef\xbb\xbf)?\s{0,4}\{\s*\"": "JSON, not a SentencePiece model. Name the .model file",
    rb"GGUF": "a GGUF file, not a SentencePiece model. Only `verify` and `export --into` read it",
    rb"\Z": "empty. Fetch it again",
}
_HEAD_BYTES = 1000  # How much of a file those patterns see.


class PieceType(IntEnum):
    """The type of a piece, under SentencePiece's own name and number."""

    NORMAL = 1
    UNKNOWN = 2  # Stands for text that no piece covers.
    CONTROL = 3  # Has an id, but is never matched in text. An example is <s>.
    USER_DEFINED = 4  # Is matched in text as a whole, and is not normalized.
    UNUSED = 5  # Never comes out. BPE still merges it, and takes it apart at the end.
    BYTE = 6  # One of the 256 pieces of byte fallback.


Kind = PieceType  # The name in the pickles of releases 0.1.0 and 0.2.0.


@dataclass(frozen=True, kw_only=True)
class Normalization:
    """How text is changed before it is cut into pieces. The flags have SentencePiece's names."""

    charsmap: bytes = b""  # The replacements, in the format that `Charsmap` reads.
    add_dummy_prefix: bool = False
    remove_extra_whitespaces: bool = False
    escape_whitespaces: bool = True
    whitespace_as_suffix: bool = False
    user_defined: tuple[str, ...] = ()  # The pieces that stay as they are.

    @classmethod
    def of_spec(cls, spec: Any, whitespace_as_suffix: bool = False) -> "Normalization":
        """`spec` is a `NormalizerSpec` of a `.model` file."""
        return cls(
            charsmap=spec.precompiled_charsmap,
            add_dummy_prefix=spec.add_dummy_prefix,
            remove_extra_whitespaces=spec.remove_extra_whitespaces,
            escape_whitespaces=spec.escape_whitespaces,
            whitespace_as_suffix=whitespace_as_suffix,
        )

    @property
    def space(self) -> str:
        """The character that stands for a space in the pieces."""
        return "▁" if self.escape_whitespaces else " "


@dataclass(frozen=True)
class Model:
    """The pieces and settings of a model. The three lists are indexed by id."""

    algorithm: str  # One of ALGORITHMS. Only BPE and UNIGRAM can be read and can encode.
    pieces: list[str]
    scores: list[float]  # Each of them is exactly a float32.
    piece_types: list[PieceType]
    byte_fallback: bool = False
    charsmap: bytes = b""  # These five are the `Normalization`.
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = False
    escape_whitespaces: bool = True
    whitespace_as_suffix: bool = False
    roles: dict[str, str] = field(default_factory=dict)  # The pieces for "bos", "eos" and "pad".
    # Which pieces it was allowed to learn, by the names of PIECE_RULES. Encoding ignores them.
    piece_rules: Mapping[str, bool] | None = None
    max_piece_length: int = USUAL_MAX_PIECE_LENGTH

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle a model. In releases 0.1.0 and 0.2.0, `piece_types` was called `kinds`."""
        if "kinds" in state:
            state["piece_types"] = state.pop("kinds")
        self.__dict__.update(state)

    @property
    def is_unigram(self) -> bool:
        return self.algorithm == UNIGRAM

    @property
    def is_bpe(self) -> bool:
        return self.algorithm == BPE

    @cached_property
    def ids(self) -> dict[str, int]:
        return {piece: id_ for id_, piece in enumerate(self.pieces)}

    @property
    def unk_id(self) -> int:
        """The id of the unknown piece, or -1 for a model that has byte fallback in its place."""
        return (
            self.piece_types.index(PieceType.UNKNOWN)
            if PieceType.UNKNOWN in self.piece_types
            else -1
        )

    @property
    def unk_piece(self) -> str | None:
        unk_id = self.unk_id
        return self.pieces[unk_id] if unk_id >= 0 else None

    @cached_property
    def normalization(self) -> Normalization:
        return Normalization(
            charsmap=self.charsmap,
            add_dummy_prefix=self.add_dummy_prefix,
            remove_extra_whitespaces=self.remove_extra_whitespaces,
            escape_whitespaces=self.escape_whitespaces,
            whitespace_as_suffix=self.whitespace_as_suffix,
            user_defined=tuple(self.pieces_of_type(PieceType.USER_DEFINED)),
        )

    @property
    def space(self) -> str:
        return self.normalization.space

    def pieces_of_type(self, *piece_types: PieceType) -> dict[str, int]:
        """The pieces that have one of these types, with their ids, in the order of the ids."""
        return {
            self.pieces[id_]: id_
            for id_, piece_type in enumerate(self.piece_types)
            if piece_type in piece_types
        }

    def training_settings(self) -> dict[str, bool | int]:
        """Which pieces it was allowed to learn, as a folder's config records that."""
        settings: dict[str, bool | int] = dict(self.piece_rules or {})
        if self.max_piece_length != USUAL_MAX_PIECE_LENGTH and self.max_piece_length > 0:
            settings["max_piece_length"] = self.max_piece_length
        return settings

    def serialize(self) -> bytes:
        """The content of a `.model` file."""
        proto = ModelProto()
        for piece, score, piece_type in zip(
            self.pieces, self.scores, self.piece_types, strict=True
        ):
            proto.pieces.add(piece=piece.encode(), score=score, type=int(piece_type))
        self._fill_trainer_spec(proto.trainer_spec)
        self._fill_normalizer_spec(proto.normalizer_spec)
        return bytes(proto.SerializeToString())

    def _fill_trainer_spec(self, spec: Any) -> None:
        spec.model_type = MODEL_TYPES[self.algorithm]
        spec.vocab_size = len(self.pieces)
        spec.byte_fallback = self.byte_fallback
        for name, value in (self.piece_rules or {}).items():
            setattr(spec, name, value)
        spec.treat_whitespace_as_suffix = self.whitespace_as_suffix
        if self.max_piece_length != USUAL_MAX_PIECE_LENGTH:
            spec.max_sentencepiece_length = min(self.max_piece_length, 2**31 - 1)

        spec.unk_id = self.unk_id
        spec.unk_piece = (self.unk_piece or "<unk>").encode()
        for role in _DEFAULT_ROLE_PIECES:
            piece = self.roles.get(role, "")
            setattr(spec, f"{role}_id", self.ids.get(piece, -1))
            if role in self.roles:
                setattr(spec, f"{role}_piece", piece.encode())

    def _fill_normalizer_spec(self, spec: Any) -> None:
        spec.name = b"user_defined" if self.charsmap else b"identity"
        spec.precompiled_charsmap = self.charsmap
        spec.add_dummy_prefix = self.add_dummy_prefix
        spec.remove_extra_whitespaces = self.remove_extra_whitespaces
        spec.escape_whitespaces = self.escape_whitespaces


def read_model(path: PathLike) -> Model:
    """Read a BPE or Unigram model from a file. Any other content raises InputError."""
    if Path(path).stat().st_size > _MAX_FILE_BYTES:
        raise InputError(
            f"{path} is too large for a SentencePiece model. Name the tokenizer's file."
        )
    return parse_model(Path(path).read_bytes(), str(path))


def parse_model(data: bytes, name: str) -> Model:
    """`read_model` for the content of a file. `name` is what error messages call the file."""
    for pattern, explanation in _MISTAKEN_FILES.items():
        if re.match(pattern, data[:_HEAD_BYTES]):
            raise InputError(f"{name} is {explanation}.")
    try:
        model = _model_from_proto(_parse_proto(data))
        _check_model(model)
    except ValueError as error:
        reason = "it holds text that is not UTF-8" if isinstance(error, UnicodeError) else error
        raise InputError(
            f"{name} cannot be used: {reason}. Check which file goes where, or fetch it again."
        ) from None
    if not (model.is_bpe or model.is_unigram):
        raise InputError(
            f"{name} has the unsupported model type {model.algorithm!r}. Use BPE or Unigram."
        )
    return model


def _parse_proto(data: bytes) -> Any:
    """The `ModelProto` in `data`. Raises ValueError unless it is whole."""
    proto = ModelProto()
    try:
        proto.ParseFromString(data)
    except DecodeError:
        raise ValueError("it is cut off, or is not a SentencePiece model") from None

    # The settings follow the pieces, so a file cut between two fields parses, and lacks them.
    # A trainer writes `vocab_size` and both specs. A model made by other means may have only one.
    if not proto.HasField("normalizer_spec"):
        is_from_a_trainer = proto.trainer_spec.HasField("vocab_size")
        if is_from_a_trainer or not proto.HasField("trainer_spec"):
            raise ValueError("it is cut off before its settings, or is not a SentencePiece model")
    return proto


def _model_from_proto(proto: Any) -> Model:
    trainer_spec = proto.trainer_spec
    normalizer_spec = proto.normalizer_spec
    pieces = [entry.piece.decode() for entry in proto.pieces]

    # A lookup is much faster than calling PieceType.
    type_by_number = {piece_type.value: piece_type for piece_type in PieceType}
    piece_types = [type_by_number.get(entry.type, PieceType.NORMAL) for entry in proto.pieces]
    if trainer_spec.byte_fallback and "\0" in pieces:
        piece_types[pieces.index("\0")] = PieceType.UNUSED  # As sentencepiece does on loading.

    return Model(
        algorithm=ALGORITHMS.get(trainer_spec.model_type, UNIGRAM),
        pieces=pieces,
        scores=[entry.score for entry in proto.pieces],
        piece_types=piece_types,
        byte_fallback=trainer_spec.byte_fallback,
        charsmap=normalizer_spec.precompiled_charsmap,
        add_dummy_prefix=normalizer_spec.add_dummy_prefix,
        remove_extra_whitespaces=normalizer_spec.remove_extra_whitespaces,
        escape_whitespaces=normalizer_spec.escape_whitespaces,
        whitespace_as_suffix=trainer_spec.treat_whitespace_as_suffix,
        roles=_read_roles(trainer_spec, pieces, piece_types),
        piece_rules={name: getattr(trainer_spec, name) for name in PIECE_RULES},
        max_piece_length=trainer_spec.max_sentencepiece_length,
    )


def _read_roles(
    trainer_spec: Any, pieces: list[str], piece_types: list[PieceType]
) -> dict[str, str]:
    """The piece for each role, where the spec names one of the model's control pieces."""
    control_pieces = {
        piece
        for piece, piece_type in zip(pieces, piece_types, strict=True)
        if piece_type == PieceType.CONTROL
    }
    roles = {}
    for role, default_piece in _DEFAULT_ROLE_PIECES.items():
        piece = getattr(trainer_spec, f"{role}_piece").decode() or default_piece
        if piece in control_pieces:
            roles[role] = piece
    return roles


def _check_model(model: Model) -> None:
    """Raise ValueError for a model that sentencepiece itself would refuse."""
    if not all(model.pieces):
        raise ValueError("a piece is empty")
    if len(model.ids) < len(model.pieces):
        _check_repeated_pieces(model)

    allowed_unknowns = (0, 1) if model.byte_fallback else (1,)
    if model.piece_types.count(PieceType.UNKNOWN) not in allowed_unknowns:
        raise ValueError("it does not have exactly one unknown piece")

    expected_bytes = set(BYTE_PIECES) if model.byte_fallback else set()
    if model.pieces_of_type(PieceType.BYTE).keys() != expected_bytes:
        raise ValueError("its byte pieces do not go with its byte_fallback setting")

    if model.is_unigram and not np.isfinite(model.scores).all():
        raise ValueError("a score is not finite")
    Charsmap(model.charsmap)  # Reading it checks it.


def _check_repeated_pieces(model: Model) -> None:
    """Raise ValueError if a piece is listed twice.

    Unigram keeps the pieces that text can give apart from the reserved ones, so there a piece may
    be listed once in each group.
    """
    reserved_types = (
        (PieceType.UNKNOWN, PieceType.CONTROL, PieceType.BYTE) if model.is_unigram else ()
    )
    is_reserved = [piece_type in reserved_types for piece_type in model.piece_types]
    listings = Counter(zip(model.pieces, is_reserved, strict=True))
    (piece, _), times = listings.most_common(1)[0]
    if times > 1:
        raise ValueError(f"it lists the piece {piece!r} twice")
