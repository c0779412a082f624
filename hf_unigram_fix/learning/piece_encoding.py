"""How a tokenizer encodes the text of single pieces: its own, or those of another tokenizer."""

from collections.abc import Sequence
from itertools import pairwise

from ..bridge.adapter import adapter_encoder, build_any, is_adapter
from ..hf.compat import batch_encoder, build
from ..hf.description import Description, new_description, token_ids
from ..hf.models import unknown_token
from ..kernels.arrays import pack_strings
from .kinds import kind_of

_ADAPTERS_UNKNOWN = -1
_PIECES_PER_BATCH = 10_000  # `tokenizers` takes a kilobyte for each until its batch is done.


def encode_with_model_alone(description: Description, pieces: Sequence[str]) -> list[list[int]]:
    """The ids that the model gives each piece, with no pipeline. An adapter's unknown is -1."""
    if is_adapter(description):
        return _encode_with_adapters_model(description, pieces)
    model = description["model"]
    kind = kind_of(model)
    if kind is not None:
        model = kind.for_any_text(model)
    encode = batch_encoder(build(new_description(model)))
    encodings = []
    for start in range(0, len(pieces), _PIECES_PER_BATCH):
        encodings += encode(pieces[start : start + _PIECES_PER_BATCH])
    return encodings


def _encode_with_adapters_model(description: Description, pieces: Sequence[str]) -> list[list[int]]:
    encoder = adapter_encoder(description)
    segmented = encoder.segment(pack_strings(pieces))
    # The folder may number the pieces otherwise than the SentencePiece model inside it.
    folder_ids = token_ids(description)
    ids = []
    for model_id in segmented.ids[: segmented.offsets[-1]]:
        if model_id < 0:
            ids.append(_ADAPTERS_UNKNOWN)
        else:
            ids.append(folder_ids.get(encoder.model.pieces[model_id], _ADAPTERS_UNKNOWN))
    return [ids[start:stop] for start, stop in pairwise(segmented.offsets.tolist())]


def encode_new_tokens(
    old: Description, new: Description, tokens: Sequence[str]
) -> dict[str, list[int]]:
    """The ids in which the `old` tokenizer encodes each of these `tokens` of the `new` one.

    The unknown token is left out of the ids.
    """
    # An added token is ordinary text, which needs the pipeline. A piece has been through it.
    added = {token["content"] for token in new["added_tokens"]}
    texts = [token for token in tokens if token in added]
    pieces = [token for token in tokens if token not in added]

    encode = batch_encoder(build_any(old))
    encoded = dict(zip(texts, encode(texts), strict=True))
    if pieces:
        encoded.update(zip(pieces, encode_with_model_alone(old, pieces), strict=True))

    unknown_id = token_ids(old).get(unknown_token(old["model"]) or "")
    return {
        token: [id_ for id_ in ids if id_ not in (unknown_id, _ADAPTERS_UNKNOWN)]
        for token, ids in encoded.items()
    }
