"""Differential testing: on which texts do two encoders differ, and how short can such a text be?"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...bridge.published import Published
from ...errors import InputError
from ...hf.compat import Encode
from ...reports.audit import Audit, Difference
from ...spm.model import PieceType
from ...spm.schema import ModelProto

_TEXTS_TO_SHRINK = 40
_EXAMPLES = 5
_SHRINKING_ROUNDS = 400
_CANDIDATES_PER_ROUND = 64


class Contender(NamedTuple):
    """One of the two encoders of an audit."""

    encode: Encode
    tokens: Mapping[int, str] | Sequence[str]  # The token of each id, for the examples.


def audit(
    expected: Contender, actual: Contender, batches: Iterable[tuple[str, list[str]]]
) -> Audit:
    """Compare the two encoders. Each batch is the name of a group of texts, and some of them."""
    result = Audit()
    shortest: list[str] = []
    for name, texts in batches:
        differing = _differing(expected, actual, texts)
        group = result.groups.setdefault(name, {"texts": 0, "differing": 0})
        group["texts"] += len(texts)
        group["differing"] += len(differing)
        shortest = _shortest([*shortest, *differing], _TEXTS_TO_SHRINK)

    shrunk = [_shrink(expected, actual, text) for text in shortest]
    result.examples = [_example(expected, actual, text) for text in _shortest(shrunk, _EXAMPLES)]
    return result


def _shortest(texts: Iterable[str], count: int) -> list[str]:
    return sorted(set(texts), key=lambda text: (len(text), text))[:count]


def _differing(expected: Contender, actual: Contender, texts: list[str]) -> list[str]:
    if not texts:
        return []
    results = zip(texts, expected.encode(texts), actual.encode(texts), strict=True)
    return [text for text, expected_ids, actual_ids in results if expected_ids != actual_ids]


def _shrink(expected: Contender, actual: Contender, text: str) -> str:
    """Delta debugging: cut ever shorter stretches out of a text, while it still differs."""
    stretch = len(text)
    for _ in range(_SHRINKING_ROUNDS):
        if stretch == 0:
            break
        starts = range(0, len(text), stretch)[:_CANDIDATES_PER_ROUND]
        candidates = [text[:start] + text[start + stretch :] for start in starts]
        differing = _differing(expected, actual, candidates)
        if differing:
            text = differing[0]
        else:
            stretch //= 2
    return text


def _example(expected: Contender, actual: Contender, text: str) -> Difference:
    (expected_ids,) = expected.encode([text])
    (actual_ids,) = actual.encode([text])
    return Difference(
        text=text,
        expected_ids=expected_ids,
        expected_pieces=[expected.tokens[id_] for id_ in expected_ids],
        actual_ids=actual_ids,
        actual_pieces=[actual.tokens[id_] for id_ in actual_ids],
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
