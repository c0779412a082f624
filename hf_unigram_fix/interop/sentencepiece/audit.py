"""Comparing a tokenizer with the real sentencepiece: for a `.model` to export, or anyone's."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ...errors import InputError, warn
from ...hf.compat import Encode
from ...hf.config import read_config
from ...hf.description import token_ids
from ...hf.location import Location
from ...hf.models import model_ids
from ...hf.regexes import longest_of
from ...hf.typed_marks import exceptions_in
from ...reports.audit import SENTENCEPIECE, Audit
from ...spm.lattice import piece_scores
from ...spm.model import Model, PieceType, read_model
from ...spm.probes import probes
from ...spm.schema import ModelProto
from ..compare_ids import Batches, Contender, compare_ids
from ..opened import OpenedTokenizer
from .numbering import ids_differ
from .published import Published, folder_ids_of, with_configured_prefix

_PROBES_OF_A_FILE = 5000
_PROBES_OF_AN_EXPORT = 2000


def audit_model_file(
    source: Location, path: Path, tokenizer: OpenedTokenizer, more_texts: Batches
) -> Audit:
    """`path` is the model's file in `source`. If that is a folder, the pieces have its ids."""
    model = with_configured_prefix(read_model(path), read_config(source))
    actual = Contender.of(tokenizer.description, split_specials=True)
    folder_ids = folder_ids_of(source, model)
    if folder_ids is None and ids_differ(model, token_ids(tokenizer.description)):
        warn(
            "The tokenizer numbers the pieces differently from the model, so texts differ even "
            "where their pieces are the same. For a folder's ids, name the folder as the model."
        )
    encode = sentencepiece_as_published(Published(source, path, model, folder_ids=folder_ids))
    expected = Contender(encode, dict(enumerate(folder_ids or model.pieces)))
    batches = chain([("probes", probes(model, _PROBES_OF_A_FILE))], more_texts)
    tested = compare_ids(expected, actual, batches)
    return replace(tested, exceptions=exceptions_in(SENTENCEPIECE, tokenizer.description))


def audit_export(tokenizer: OpenedTokenizer, model: Model) -> Audit:
    """The audit of a model that `model_of` has made. Any difference but a tie is an obstacle."""
    description = tokenizer.description
    # By design, the libraries differ on a typed added token or byte piece, and on a NUL.
    added = [token["content"] for token in description["added_tokens"]]
    differs_by_design = re.compile(longest_of([*added, "<0x", "\0"]))
    all_probes = probes(model, _PROBES_OF_AN_EXPORT)
    texts = [text for text in all_probes if not differs_by_design.search(text)]

    pieces = dict(enumerate(model.pieces))
    expected = Contender.of(description, split_specials=True)._replace(tokens=pieces)
    actual = Contender(real_sentencepiece(model.serialize()), pieces)
    tested = compare_ids(expected, actual, [("probes", texts)])

    obstacles = []
    if tested.differing:
        is_tie = _tie_test(model)
        results = zip(texts, expected.encode(texts), actual.encode(texts), strict=True)
        wrong = [text for text, one, other in results if one != other and not is_tie(one, other)]
        if wrong:
            obstacles.append(
                "SentencePiece cannot express this tokenizer's model: it would encode "
                f"{min(wrong, key=len)!r} differently. Export takes the files that `train` and "
                "`convert` write."
            )
    exceptions = exceptions_in(SENTENCEPIECE, description)
    return replace(tested, obstacles=obstacles, exceptions=exceptions)


def _tie_test(model: Model) -> Callable[[list[int], list[int]], bool]:
    """A function that tells whether two encodings have one Unigram score, as float32 sees it."""
    if not model.is_unigram:
        return lambda ids, other_ids: False
    scores = piece_scores(model)

    def is_tie(ids: list[int], other_ids: list[int]) -> bool:
        score = math.fsum(scores[id_] for id_ in ids)
        other_score = math.fsum(scores[id_] for id_ in other_ids)
        return math.isclose(score, other_score, rel_tol=1e-5)

    return is_tie


def warn_of_differing_texts(tokenizer: OpenedTokenizer) -> None:
    """Tell whoever asks for a `.model` of the texts that only this tokenizer's tokens affect."""
    description = tokenizer.description
    if tokenizer.is_standard and any("\0" in piece for piece in model_ids(description["model"])):
        warn("SentencePiece has no pieces with a NUL, so text with one may differ.")
    ordinary = [token["content"] for token in description["added_tokens"] if not token["special"]]
    if ordinary:
        warn(
            f"SentencePiece adds no space mark after an added token, such as {ordinary[0]!r}, so "
            "text that spells one may differ."
        )


def real_sentencepiece(model: bytes, ids: Mapping[str, int] | None = None) -> Encode:
    """The sentencepiece library's encoder for a serialized model.

    With `ids`, each piece gets its id from there, and a piece that is missing becomes unknown.
    """
    import sentencepiece

    sentencepiece.set_min_log_level(2)  # It warns of a NUL piece on every load.
    try:
        processor: Any = sentencepiece.SentencePieceProcessor(model_proto=model)
    except (RuntimeError, OSError, ValueError) as error:
        raise InputError(f"sentencepiece refuses the model: {error}") from error
    if ids is None:
        return lambda texts: list(processor.encode(list(texts)))

    unknown_id = ids[processor.id_to_piece(processor.unk_id())]

    def encode(texts: Sequence[str]) -> list[list[int]]:
        encoded = processor.encode(list(texts), out_type=str)
        return [[ids.get(piece, unknown_id) for piece in pieces] for pieces in encoded]

    return encode


def sentencepiece_as_published(published: Published) -> Encode:
    """The library's encoder for a model, with the changes that its folder makes to it.

    A folder may turn the dummy prefix off, and may make a placeholder piece a special token.
    """
    model = published.model
    proto = ModelProto.FromString(published.path.read_bytes())
    proto.normalizer_spec.add_dummy_prefix = model.add_dummy_prefix
    for entry, piece, piece_type in zip(proto.pieces, model.pieces, model.piece_types, strict=True):
        if piece_type == PieceType.CONTROL:
            entry.piece = piece.encode()
            entry.type = piece_type
    return real_sentencepiece(proto.SerializeToString(), published.folder_ids)
