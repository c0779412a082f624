"""Exporting a tokenizer as a `.model` that sentencepiece loads."""

import math
import re
import warnings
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
from ..reports.audit import Audit, Difference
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
    for example in result.examples:
        if not _is_tie(model, example):
            raise InputError(
                "SentencePiece cannot express this tokenizer's model: it would encode "
                f"{example.text!r} differently. Export takes the files that `train` and `convert` "
                "write."
            )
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
    # By design, the libraries differ on a typed added token or byte piece, and on a NUL.
    added = [token["content"] for token in description["added_tokens"]]
    differs_by_design = re.compile(longest_of([*added, "<0x", "\0"]))
    texts = [text for text in probes(model, _PROBES) if not differs_by_design.search(text)]

    expected = Contender(batch_encoder(build_any(description), split_specials=True), model.pieces)
    actual = Contender(real_sentencepiece(serialized), model.pieces)
    return audit(expected, actual, [("probes", texts)])


def _is_tie(model: Model, example: Difference) -> bool:
    """Whether both encodings have the same Unigram score, as far as float32 can tell."""
    if not model.is_unigram:
        return False
    scores = piece_scores(model)
    expected_score = sum(scores[id_] for id_ in example.expected_ids)
    actual_score = sum(scores[id_] for id_ in example.actual_ids)
    return math.isclose(expected_score, actual_score, rel_tol=1e-5)
