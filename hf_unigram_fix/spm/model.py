"""A `.model` file as plain data."""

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

PIECE_RULES = (
    "split_by_unicode_script",
    "split_digits",
    "split_by_number",
    "split_by_whitespace",
    "allow_whitespace_only_pieces",
    "treat_whitespace_as_suffix",
)
_MAX_FILE_BYTES = 1 << 30
UNIGRAM = "unigram"
BPE = "bpe"
CHAR = "char"
ALGORITHMS = {1: UNIGRAM, 2: BPE, 3: "word", 4: CHAR}
MODEL_TYPES = {name: number for number, name in ALGORITHMS.items()}
_OTHER_FILES = {
    rb"version https://git-lfs": "a Git LFS pointer, not the model. Run `git lfs pull`",
    rb"([A-Za-z0-9+/]+=* \d+\r?\n){2}": "a tiktoken file, not a SentencePiece model. Load it with "
    "tiktoken or transformers",
    rb"(\xef\xbb\xbf)?\s{0,4}\{\s*\"": "JSON, not a SentencePiece model. Name the .model file",
    rb"\Z": "empty. Fetch it again",
}


class Kind(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


@dataclass(frozen=True)
class Model:
    algorithm: str  # "bpe" or "unigram".
    pieces: list[str]
    scores: list[float]  # Each of them a float32.
    kinds: list[Kind]
    byte_fallback: bool = False
    charsmap: bytes = b""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = False
    escape_whitespaces: bool = True
    whitespace_as_suffix: bool = False
    roles: dict[str, str] = field(default_factory=dict)  # The pieces for "bos", "eos" and "pad".
    # Which pieces it was allowed to learn, by the names of PIECE_RULES. Encoding ignores them.
    piece_rules: Mapping[str, bool] | None = None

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
        """-1 for a model that has byte fallback and no unknown piece."""
        return self.kinds.index(Kind.UNKNOWN) if Kind.UNKNOWN in self.kinds else -1

    @property
    def unk_piece(self) -> str | None:
        return next(iter(self.of_kind(Kind.UNKNOWN)), None)

    @property
    def space(self) -> str:
        return "▁" if self.escape_whitespaces else " "

    def of_kind(self, *kinds: Kind) -> dict[str, int]:
        return {self.pieces[id_]: id_ for id_, kind in enumerate(self.kinds) if kind in kinds}

    def serialize(self) -> bytes:
        proto = ModelProto()
        for piece, score, kind in zip(self.pieces, self.scores, self.kinds, strict=True):
            proto.pieces.add(piece=piece.encode(), score=score, type=int(kind))
        trainer, normalizer = proto.trainer_spec, proto.normalizer_spec
        trainer.model_type = MODEL_TYPES[self.algorithm]
        trainer.vocab_size, trainer.byte_fallback = len(self.pieces), self.byte_fallback
        for name, value in (self.piece_rules or {}).items():
            setattr(trainer, name, value)
        trainer.treat_whitespace_as_suffix = self.whitespace_as_suffix
        trainer.unk_id, trainer.unk_piece = self.unk_id, (self.unk_piece or "<unk>").encode()
        for role in ("bos", "eos", "pad"):
            setattr(trainer, f"{role}_id", self.ids.get(self.roles.get(role, ""), -1))
            if role in self.roles:
                setattr(trainer, f"{role}_piece", self.roles[role].encode())
        normalizer.name = b"user_defined" if self.charsmap else b"identity"
        normalizer.precompiled_charsmap = self.charsmap
        normalizer.add_dummy_prefix = self.add_dummy_prefix
        normalizer.remove_extra_whitespaces = self.remove_extra_whitespaces
        normalizer.escape_whitespaces = self.escape_whitespaces
        return bytes(proto.SerializeToString())


def _parse_proto(data: bytes) -> Any:
    proto = ModelProto()
    try:
        proto.ParseFromString(data)
    except DecodeError:
        raise ValueError("it is cut off, or is not a SentencePiece model") from None
    # The settings follow the pieces, so a file cut between two fields parses, and lacks them.
    if not proto.HasField("normalizer_spec") and (
        not proto.HasField("trainer_spec") or proto.trainer_spec.HasField("vocab_size")
    ):
        raise ValueError("it is cut off before its settings, or is not a SentencePiece model")
    return proto


def _check(model: Model) -> None:
    """What sentencepiece itself demands of a model."""
    if not all(model.pieces):
        raise ValueError("a piece is empty")
    if len(model.ids) < len(model.pieces):
        # Unigram keeps the pieces that text can give apart from the others, so one may be both.
        apart = (Kind.UNKNOWN, Kind.CONTROL, Kind.BYTE) if model.is_unigram else ()
        entries = Counter(zip(model.pieces, (kind in apart for kind in model.kinds), strict=True))
        if (most := entries.most_common(1)[0])[1] > 1:
            raise ValueError(f"it lists the piece {most[0][0]!r} twice")
    if model.kinds.count(Kind.UNKNOWN) not in (1, 1 - model.byte_fallback):
        raise ValueError("it does not have exactly one unknown piece")
    bytes_wanted = set(BYTE_PIECES if model.byte_fallback else ())
    if model.of_kind(Kind.BYTE).keys() != bytes_wanted:
        raise ValueError("its byte pieces do not go with its byte_fallback setting")
    if model.is_unigram and not np.isfinite(model.scores).all():
        raise ValueError("a score is not finite")
    Charsmap(model.charsmap)


def parse_model(data: bytes, name: str) -> Model:
    for magic, what in _OTHER_FILES.items():
        if re.match(magic, data[:1000]):
            raise InputError(f"{name} is {what}.")
    try:
        proto = _parse_proto(data)
        trainer, normalizer = proto.trainer_spec, proto.normalizer_spec
        pieces = [entry.piece.decode() for entry in proto.pieces]
        by_number = {kind.value: kind for kind in Kind}  # Much faster than calling Kind.
        kinds = [by_number.get(entry.type, Kind.NORMAL) for entry in proto.pieces]
        if trainer.byte_fallback and "\0" in pieces:
            kinds[pieces.index("\0")] = Kind.UNUSED  # As sentencepiece does on loading.
        controls = {
            piece for piece, kind in zip(pieces, kinds, strict=True) if kind == Kind.CONTROL
        }
        usual = {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}
        roles = {role: getattr(trainer, f"{role}_piece").decode() or usual[role] for role in usual}
        model = Model(
            algorithm=ALGORITHMS.get(trainer.model_type, "unigram"),
            pieces=pieces,
            scores=[entry.score for entry in proto.pieces],
            kinds=kinds,
            byte_fallback=trainer.byte_fallback,
            charsmap=normalizer.precompiled_charsmap,
            add_dummy_prefix=normalizer.add_dummy_prefix,
            remove_extra_whitespaces=normalizer.remove_extra_whitespaces,
            escape_whitespaces=normalizer.escape_whitespaces,
            whitespace_as_suffix=trainer.treat_whitespace_as_suffix,
            roles={role: piece for role, piece in roles.items() if piece in controls},
            piece_rules={name: getattr(trainer, name) for name in PIECE_RULES},
        )
        _check(model)
    except ValueError as error:
        reason = "it holds text that is not UTF-8" if isinstance(error, UnicodeError) else error
        raise InputError(
            f"{name} cannot be used: {reason}. Check which file goes where, or fetch it again."
        ) from None
    if model.algorithm not in ("bpe", "unigram"):
        raise InputError(
            f"{name} has the unsupported model type {model.algorithm!r}. Use BPE or Unigram."
        )
    return model


def read_model(path: PathLike) -> Model:
    if Path(path).stat().st_size > _MAX_FILE_BYTES:
        raise InputError(
            f"{path} is too large for a SentencePiece model. Name the tokenizer's file."
        )
    return parse_model(Path(path).read_bytes(), str(path))
