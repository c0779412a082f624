"""What the forms of a converted model have in common.

An *entry* is a name in the vocabulary of a `tokenizer.json`. It is the piece itself, except for
some unused pieces. An entry is *hidden* if SentencePiece never gives it for text that spells it:
a control piece, a byte piece or an unused piece, for example. The models of `tokenizers` know no
such thing, so a standard form has to keep them from matching hidden entries.
"""

import re
from typing import NamedTuple

from ...hf import lossless
from ...hf.description import Description, Step, added_token, new_description
from ...hf.marks import LEADING_SPACES
from ...hf.models import ModelJson
from ...spm.model import Model, PieceType

_UNUSED_NAME = re.compile(r"<unused(( U\+[0-9A-F]{4,5})+)>")


class ModelParts(NamedTuple):
    """The parts of a standard form that differ between BPE and Unigram."""

    model_json: ModelJson
    splits: list[Step]  # The pre-tokenizer steps that this vocabulary needs.
    exposed: list[str]  # The hidden entries that typed text would give all the same.


def base_description(model: Model) -> Description:
    """What every form of a model starts from: its special tokens and its decoder."""
    if model.escape_whitespaces and model.remove_extra_whitespaces:
        strip = LEADING_SPACES
    elif model.escape_whitespaces and model.add_dummy_prefix:
        strip = lossless.STRIP_ONE_SPACE
    else:
        strip = None
    special_ids = model.pieces_of_type(PieceType.UNKNOWN, PieceType.CONTROL)
    return new_description(
        {},
        added_tokens=[added_token(piece, id=id_) for piece, id_ in special_ids.items()],
        decoder=lossless.decoder(strip),
    )


def vocabulary_entries(model: Model) -> list[str]:
    """The entry for each id in the standard form.

    `tokenizers` would emit an unused character, such as a NUL piece, and any unused piece of a
    Unigram model. So those pieces get other names.
    """
    entries = list(model.pieces)
    for id_, piece_type in enumerate(model.piece_types):
        if piece_type == PieceType.UNUSED and (model.is_unigram or len(entries[id_]) == 1):
            entries[id_] = unused_name(entries[id_])
    return entries


def unused_name(piece: str) -> str:
    """A name for an unused piece, from which `parse_unused_name` gets the piece back.

    >>> unused_name("ab")
    '<unused U+0061 U+0062>'
    """
    points = " ".join(f"U+{ord(character):04X}" for character in piece)
    return f"<unused {points}>"


def parse_unused_name(entry: str) -> str | None:
    """The piece that an `unused_name` stands for, or None for any other entry.

    >>> parse_unused_name("<unused U+0061 U+0062>"), parse_unused_name("<unused0>")
    ('ab', None)
    """
    match = _UNUSED_NAME.fullmatch(entry)
    if match is None:
        return None
    points = [int(point.removeprefix("U+"), 16) for point in match[1].split()]
    return "".join(chr(point) for point in points)
