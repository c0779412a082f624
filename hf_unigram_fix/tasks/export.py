"""Exporting a tokenizer as a `.model` that sentencepiece loads."""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from ..bridge.adapter import ADAPTER_KEY, adapter_encoder, build_any, is_adapter
from ..bridge.export import model_with_folder_ids, to_model, with_added_tokens
from ..errors import InputError, check_keywords
from ..files import PathLike, check_output, write_file
from ..hf.compat import batch_encoder
from ..hf.config import training_settings
from ..hf.description import Description
from ..hf.folder import Folder
from ..hf.location import Hub, HubKeywords
from ..hf.patterns import longest_of
from ..hf.pipeline import Pipeline
from ..learning.pipeline_rules import piece_rules_for
from ..reports.audit import Audit
from ..spm.model import PIECE_RULES, Model
from ..spm.probes import probes
from ..spm.unigram_segmenter import piece_scores
from .shared.audit import Contender, audit, real_sentencepiece
from .shared.opening import AnyTokenizer, open_folder

_PROBES = 2000


def export(tokenizer: AnyTokenizer, output: PathLike, **hub: Unpack[HubKeywords]) -> Audit:
    """Write a SentencePiece model with the tokenizer's ids, and return its test on probes.

    Special tokens become control pieces, which SentencePiece does not match in text. Other added
    tokens become user-defined pieces.
    """
    check_keywords("export", hub, HubKeywords)
    folder = open_folder(tokenizer, Hub(**hub))
    check_output(output, folder=False, inputs=folder.sources)
    if Path(output).suffix in (".json", ".jinja") and Path(output).exists():
        raise InputError(f"{output} is a file of another kind. Name an output like NAME.model.")

    description = folder.description
    if is_adapter(description):
        model = _model_inside_adapter(description)
    else:
        model = _model_of_standard_file(folder)
    model = with_added_tokens(model, description)
    _warn_of_ordinary_added_tokens(description)

    serialized = model.serialize()
    result = _test_on_probes(description, model, serialized)
    write_file(output, serialized)
    return result


def _model_inside_adapter(description: Description) -> Model:
    model = adapter_encoder(description).model
    if description[ADAPTER_KEY].get("ids") == "folder":
        return model_with_folder_ids(model, description)
    return model


def _model_of_standard_file(folder: Folder) -> Model:
    folder_roles = folder.roles()
    roles = {}
    for role in ("bos", "eos", "pad"):
        token = folder_roles.get(f"{role}_token")
        if token:
            roles[role] = token
    model = to_model(folder.description, roles)

    pipeline = Pipeline.from_description(folder.description)
    rules = piece_rules_for(pipeline, training_settings(folder.config))
    return replace(model, piece_rules={name: getattr(rules, name) for name in PIECE_RULES})


def _warn_of_ordinary_added_tokens(description: Description) -> None:
    ordinary = [token["content"] for token in description["added_tokens"] if not token["special"]]
    if ordinary:
        warnings.warn(
            f"SentencePiece adds no space mark after an added token, such as {ordinary[0]!r}, so "
            "text that spells one may differ.",
            stacklevel=3,
        )


def _test_on_probes(description: Description, model: Model, serialized: bytes) -> Audit:
    """The audit of the exported model. Any difference that is no tie is refused."""
    # By design, the libraries differ on a typed added token or byte piece, and on a NUL.
    added = [token["content"] for token in description["added_tokens"]]
    differs_by_design = re.compile(longest_of([*added, "<0x", "\0"]))
    texts = [text for text in probes(model, _PROBES) if not differs_by_design.search(text)]

    expected = Contender(batch_encoder(build_any(description), split_specials=True), model.pieces)
    actual = Contender(real_sentencepiece(serialized), model.pieces)
    is_tie = _tie_test(model)
    results = zip(texts, expected.encode(texts), actual.encode(texts), strict=True)
    wrong = [text for text, ours, theirs in results if ours != theirs and not is_tie(ours, theirs)]
    if wrong:
        raise InputError(
            "SentencePiece cannot express this tokenizer's model: it would encode "
            f"{min(wrong, key=len)!r} differently. Export takes the files that `train` and "
            "`convert` write."
        )
    return audit(expected, actual, [("probes", texts)])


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
