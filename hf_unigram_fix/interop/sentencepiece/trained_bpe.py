"""A BPE tokenizer of `tokenizers`, as SentencePiece would run its pieces.

SentencePiece has no merge list. It merges any two neighbours that form a piece, the best score
first. So a merge list becomes scores here, and those scores may cut text otherwise than the list.

In this module, `symbols` are the user-defined pieces, and `greedy` the pieces that tie for the top
score, which a Split isolates in place of merges.
"""

from collections.abc import Collection

from ...conventions import BYTE_PIECES
from ...errors import InputError
from ...hf.description import Description, sequence, steps
from ...hf.models import ModelJson
from ...hf.splits import without_vocabulary_splits
from ...spm.encoder import Encoder
from ...spm.merge_list import plan_merges
from ...spm.model import BPE, Model, PieceType
from .numbering import pieces_in_id_order
from .standard_bpe import convert_bpe


def bpe_scores(model_json: ModelJson, pieces: list[str], greedy: Collection[str]) -> list[float]:
    """The score of each piece: minus the rank of the first merge that makes it.

    A greedy piece gets the highest score, and a piece that no merge makes gets the lowest.

    >>> bpe_scores({"merges": [["a", "b"], ["ab", "c"]]}, ["a", "ab", "abc", "cc"], greedy=["cc"])
    [-3.0, -1.0, -2.0, 0.0]
    """
    merges = model_json["merges"]
    ranks = dict.fromkeys(greedy, 0)
    for rank, (left, right) in enumerate(merges, start=1):
        ranks.setdefault(left + right, rank)
    last_rank = len(merges) + 1
    return [float(-ranks.get(piece, last_rank)) for piece in pieces]


def bpe_as_model(
    description: Description, symbols: Collection[str], greedy: Collection[str]
) -> Model:
    """The pieces of a BPE description, scored as `export` scores them. It has no normalizer."""
    model_json = description["model"]
    pieces = pieces_in_id_order(model_json["vocab"])

    piece_types = {token["content"]: PieceType.CONTROL for token in description["added_tokens"]}
    if model_json["byte_fallback"]:
        piece_types |= dict.fromkeys(BYTE_PIECES, PieceType.BYTE)
    piece_types |= dict.fromkeys(symbols, PieceType.USER_DEFINED)
    piece_types[model_json["unk_token"]] = PieceType.UNKNOWN

    return Model(
        algorithm=BPE,
        pieces=pieces,
        scores=bpe_scores(model_json, pieces, greedy),
        piece_types=[piece_types.get(piece, PieceType.NORMAL) for piece in pieces],
        byte_fallback=model_json["byte_fallback"],
    )


def as_sentencepiece_merges(
    description: Description, symbols: Collection[str], greedy: Collection[str]
) -> Description:
    """A copy whose merges and Splits give what SentencePiece makes of the same pieces."""
    model = bpe_as_model(description, symbols, greedy)
    encoder = Encoder(model)
    plan = plan_merges(model)
    parts = convert_bpe(encoder, plan)
    if plan.obstacle:
        raise InputError(
            f"No standard file is exact for the result: {plan.obstacle}. Try another size."
        )
    kept_steps = steps(without_vocabulary_splits(description), "pre_tokenizer")
    pre_tokenizer = sequence("pre_tokenizer", [*kept_steps, *parts.splits])
    model_json = description["model"] | {
        "merges": parts.model_json["merges"],
        "ignore_merges": description["model"]["ignore_merges"] or parts.model_json["ignore_merges"],
    }
    return description | {"pre_tokenizer": pre_tokenizer, "model": model_json}
