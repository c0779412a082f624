"""How one tokenizer spells the pieces of another."""

from collections.abc import Sequence
from itertools import pairwise

from ..bridge.adapter import KEY, build_any, encoder_of
from ..hf.compat import batch_encoder, build
from ..hf.description import Description, new_description, token_ids
from ..hf.models import unknown_token
from ..kernels.arrays import pack_strings


def by_model_alone(description: Description, pieces: Sequence[str]) -> list[list[int]]:
    """The ids that the model gives each piece, with no pipeline. An adapter's unknown is -1."""
    model = description["model"]
    if KEY in description:
        encoder, ids = encoder_of(description), token_ids(description)
        found = encoder.segment(pack_strings(pieces))
        named = [
            ids.get(encoder.model.pieces[id_], -1) if id_ >= 0 else -1
            for id_ in found.ids[: found.offsets[-1]]
        ]
        return [named[start:stop] for start, stop in pairwise(found.offsets.tolist())]
    spare = {"unk_id": model.get("unk_id") or 0} if model["type"] == "Unigram" else {}
    spare |= {"dropout": None} if model["type"] == "BPE" else {}
    return batch_encoder(build(new_description(model | spare)))(pieces)


def spelled_by(old: Description, new: Description, tokens: Sequence[str]) -> list[list[int]]:
    """The old ids that spell each new token, the unknown aside. An added token is plain text."""
    added = {token["content"] for token in new["added_tokens"]}
    texts = [token for token in tokens if token in added]
    found = dict(zip(texts, batch_encoder(build_any(old))(texts), strict=True))
    pieces = [token for token in tokens if token not in added]
    found |= dict(zip(pieces, by_model_alone(old, pieces) if pieces else [], strict=True))
    unknown = token_ids(old).get(unknown_token(old["model"]) or "")
    return [[id_ for id_ in found[token] if id_ not in (unknown, -1)] for token in tokens]
