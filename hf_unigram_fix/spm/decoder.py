"""From ids back to text, as sentencepiece does it."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ..errors import InputError
from ..kernels.arrays import pack_strings
from .model import Model, Normalization, PieceType
from .normalizer import build_normalizer, normalize
from .schema import ModelProto

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class DecodingSettings:
    """What a `.model` file says about decoding alone."""

    unknown_text: str = " ⁇ "
    denormalizer: Normalization | None = None  # It runs on the decoded text.

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle the settings. In release 0.3.0, the denormalizer was a model without pieces."""
        if isinstance(state["denormalizer"], Model):
            state["denormalizer"] = state["denormalizer"].normalization
        self.__dict__.update(state)

    @classmethod
    def of_file(cls, content: bytes) -> "DecodingSettings":
        """The settings in a file that `parse_model` has accepted."""
        proto = ModelProto.FromString(content)
        unknown_text = cls.unknown_text
        if proto.trainer_spec.HasField("unk_surface"):
            unknown_text = _text_of_bytes(proto.trainer_spec.unk_surface)

        spec = proto.denormalizer_spec
        if not spec.precompiled_charsmap:
            return cls(unknown_text)
        return cls(unknown_text, Normalization.of_spec(spec))


class Decoder:
    """Decodes the ids of one model. It never changes once built."""

    def __init__(self, model: Model, settings: DecodingSettings) -> None:
        self._model = model
        self._unknown_text = settings.unknown_text
        self._denormalizer = None
        if settings.denormalizer is not None:
            self._denormalizer = build_normalizer(settings.denormalizer)

    def decode(self, ids: Iterable[int]) -> str:
        text = self._join([self._checked(id_) for id_ in ids])
        if self._denormalizer is None:
            return text
        denormalized, _ = normalize(self._denormalizer, pack_strings([text]))
        return denormalized.strings()[0]

    def _checked(self, id_: int) -> int:
        id_ = operator.index(id_)
        size = len(self._model.pieces)
        if not 0 <= id_ < size:
            raise InputError(
                f"The id {id_} is not in the model, whose ids run from 0 to {size - 1}. Leave out "
                "padding and added tokens, or decode with the whole tokenizer."
            )
        return id_

    def _join(self, ids: list[int]) -> str:
        model = self._model
        # At the start, the dummy prefix is dropped. A model that squeezes drops all spaces there.
        drops_space = model.add_dummy_prefix or model.remove_extra_whitespaces
        parts = []
        for piece_type, group in groupby(ids, model.piece_types.__getitem__):
            pieces = [model.pieces[id_] for id_ in group]
            if piece_type == PieceType.CONTROL:
                continue
            if piece_type == PieceType.BYTE:
                part = _text_of_bytes(bytes(int(piece[1:-1], 16) for piece in pieces))
            elif piece_type == PieceType.UNKNOWN:
                part = self._unknown_text * len(pieces)
            else:
                part = ""
                for piece in pieces:
                    text = piece.removeprefix("▁") if drops_space else piece
                    drops_space = drops_space and model.remove_extra_whitespaces and not text
                    part += text.replace("▁", " ")
            drops_space = drops_space and not part
            parts.append(part)
        return "".join(parts)


def _text_of_bytes(data: bytes) -> str:
    r"""The text, with one U+FFFD for each bad byte. Python's "replace" gives one for several.

    >>> _text_of_bytes(b"a\xe2\x96") == "a\ufffd\ufffd"
    True
    """
    return _ESCAPED_BYTE.sub("\ufffd", data.decode(errors="surrogateescape"))
