"""Putting what was learned into a model's JSON. Its other settings stay, as they do in stock."""

from collections.abc import Iterable

from ...hf.models import WORD_PIECE_PREFIX, ModelJson, is_bpe, numbered
from .options import MergeOptions


def with_pieces(
    model: ModelJson,
    tokens: Iterable[str],
    merges: Iterable[tuple[str, str]],
    options: MergeOptions,
) -> ModelJson:
    """A copy of a BPE or WordPiece model with these tokens, and the affixes of `options`."""
    model = model | {"vocab": numbered(tokens)}
    prefix = options.continuing_subword_prefix
    if not is_bpe(model):  # WordPiece keeps no merges and no suffix, and always has a prefix.
        return model | {
            "continuing_subword_prefix": WORD_PIECE_PREFIX if prefix is None else prefix
        }
    return model | {
        "merges": [list(merge) for merge in merges],
        "continuing_subword_prefix": prefix,
        "end_of_word_suffix": options.end_of_word_suffix,
    }
