"""The "model" entry of a `tokenizer.json`: how to build one, and what can be asked of any.

The names that `tokenizers` gives to its kinds of model are spelled here, and nowhere else. How a
kind is trained and resized is decided in `training/` and `adapting/`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

ModelJson = dict[str, Any]

UNIGRAM = "Unigram"
BPE = "BPE"
WORD_PIECE = "WordPiece"
WORD_LEVEL = "WordLevel"

WORD_PIECE_PREFIX = "##"


def is_unigram(model: ModelJson) -> bool:
    return model.get("type") == UNIGRAM


def is_bpe(model: ModelJson) -> bool:
    return model.get("type") == BPE


def is_bpe_with_byte_fallback(model: ModelJson) -> bool:
    return is_bpe(model) and bool(model.get("byte_fallback"))


def unigram_model(
    vocab: Sequence[Sequence[Any]], unk_id: int | None, byte_fallback: bool
) -> ModelJson:
    """`vocab` has a piece and its score for each id."""
    return {"type": UNIGRAM, "unk_id": unk_id, "vocab": vocab, "byte_fallback": byte_fallback}


def bpe_model(
    pieces: Iterable[str],
    merges: Iterable[Sequence[str]],
    unk_token: str | None,
    byte_fallback: bool,
) -> ModelJson:
    """`pieces` are in the order of their ids."""
    return {
        "type": BPE,
        "dropout": None,
        "unk_token": unk_token,
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": True,
        "byte_fallback": byte_fallback,
        "ignore_merges": False,
        "vocab": numbered(pieces),
        "merges": [list(merge) for merge in merges],
    }


def word_level_model(vocab: Mapping[str, int], unk_token: str) -> ModelJson:
    return {"type": WORD_LEVEL, "vocab": vocab, "unk_token": unk_token}


def numbered(tokens: Iterable[str]) -> dict[str, int]:
    """The "vocab" of these tokens. One that is listed twice gets its later id."""
    return {token: id_ for id_, token in enumerate(tokens)}


def model_ids(model: ModelJson) -> dict[str, int]:
    """The id of each piece. Unigram lists its pieces with scores, and the others map them."""
    vocab = model["vocab"]
    if isinstance(vocab, dict):
        return vocab
    return {piece: id_ for id_, (piece, _) in enumerate(vocab)}


def with_ids_in_order(model: ModelJson, order: list[int]) -> ModelJson:
    """A copy with the same pieces, in which the id `order[n]` has become `n`."""
    vocab = model["vocab"]
    if isinstance(vocab, dict):
        piece_at = {id_: piece for piece, id_ in vocab.items()}
        return model | {"vocab": {piece_at[id_]: new_id for new_id, id_ in enumerate(order)}}
    unk_id = None if model["unk_id"] is None else order.index(model["unk_id"])
    return model | {"vocab": [vocab[id_] for id_ in order], "unk_id": unk_id}


def unknown_token(model: ModelJson) -> str | None:
    """Unigram names its unknown token by id, and the others by its text."""
    if is_unigram(model) and model.get("unk_id") is not None:
        piece, _ = model["vocab"][model["unk_id"]]
        return str(piece)
    return model.get("unk_token") or None


def has_affixes(model: ModelJson) -> bool:
    """Whether a piece shows its place in a word, as "##ing" does."""
    return bool(model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"))


def merges_within(vocab: Mapping[str, int], merges: Iterable[list[str]]) -> list[list[str]]:
    """The merges whose two parts and whose result are all in `vocab`."""
    return [
        [left, right]
        for left, right in merges
        if left in vocab and right in vocab and left + right in vocab
    ]


def losing_score(token: str, lowest: float) -> float:
    """A score at which `token` is never chosen, because its characters together score higher.

    A Unigram model matches every entry of its vocabulary in text, even a byte piece. `lowest` is
    the score of the model's worst piece.

    >>> losing_score("<0x41>", lowest=-10.0)
    -61.0
    """
    return float(round(len(token) * min(lowest, 0.0) - 1))
