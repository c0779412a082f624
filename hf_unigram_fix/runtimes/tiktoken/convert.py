"""From the ranks of tiktoken to a standard tokenizer with the same ids."""

from dataclasses import replace

from ...errors import InputError
from ...hf.description import Description, added_token
from ...learning.byte_level_preset import untrained_byte_level
from ...learning.presets import BYTE_LEVEL, PRESETS
from ...spm.merge_list import plan_merges
from ..merge_proof import scored_model
from .ranks import Ranks

_MOST_SPARE_IDS = 1 << 16


def to_description(ranks: Ranks) -> Description:
    """The tokenizer, without a frame. Its merges are exact, because no two ranks are equal."""
    preset = replace(PRESETS[BYTE_LEVEL], pattern=ranks.pattern)
    untrained = untrained_byte_level(preset, specials=())

    names = ranks.token_names()
    last_rank = max(ranks.pieces.values())
    vocab = {names[id_]: id_ for id_ in range(last_rank + 1)}
    pieces = ranks.scores()
    for token, id_ in ranks.special_tokens.items():
        if token in pieces and vocab[token] != id_:
            raise InputError(
                f"The special token {token!r} is also a piece with another id, and a "
                "tokenizer.json cannot hold both. Rename the special token."
            )

    model = untrained["model"] | {
        "ignore_merges": True,  # tiktoken takes a word whole if it is a piece.
        "vocab": vocab,
        "merges": [list(merge) for merge in plan_merges(scored_model(pieces)).merges],
    }
    specials = sorted(ranks.special_tokens.items(), key=lambda entry: entry[1])
    added = [added_token(token, id=id_) for token, id_ in specials]
    return untrained | {"model": model, "added_tokens": added}


def with_spare_ids_named(ranks: Ranks) -> Ranks:
    """The ranks with a special token for each free id, since `tokenizers` leaves none out."""
    used = ranks.token_names()
    spare_count = max(used) + 1 - len(used)
    if spare_count > _MOST_SPARE_IDS:
        raise InputError(
            f"The special tokens leave {spare_count:,} ids free, and the limit is "
            f"{_MOST_SPARE_IDS:,}. Check their ids."
        )
    spare = {f"<|unused_{id_}|>": id_ for id_ in range(max(used)) if id_ not in used}
    return replace(ranks, special_tokens=ranks.special_tokens | spare)
