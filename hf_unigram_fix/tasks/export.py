"""From a tokenizer to a `.model` that sentencepiece loads."""

import math
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from ..bridge.adapter import KEY, build_any, encoder_of
from ..bridge.export import to_model, under_ids_of, with_added_tokens
from ..errors import InputError, check_keywords
from ..files import PathLike, check_output, write_file
from ..hf.compat import batch_encoder
from ..hf.config import settings_of
from ..hf.location import Hub, HubKeywords
from ..hf.patterns import longest_of
from ..hf.pipeline import Pipeline
from ..learning.pipeline_rules import rules_for
from ..spm.model import PIECE_RULES, Model
from ..spm.probes import probes
from ..spm.unigram_segmenter import piece_scores
from .load import AnyTokenizer, open_folder
from .shared.audit import Audit, Difference, audit, real_sentencepiece

_PROBES = 2000


def _is_tie(model: Model, case: Difference) -> bool:
    scores = piece_scores(model)
    one, other = (sum(scores[id_] for id_ in ids) for ids in (case.expected_ids, case.actual_ids))
    return model.is_unigram and math.isclose(one, other, rel_tol=1e-5)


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
    if KEY in description:
        model = encoder_of(description).model
        if description[KEY].get("ids") == "folder":
            model = under_ids_of(model, description)
    else:
        config = folder.roles()
        roles = {role: config.get(f"{role}_token") for role in ("bos", "eos", "pad")}
        model = to_model(description, {role: name for role, name in roles.items() if name})
        rules = rules_for(Pipeline.from_description(description), settings_of(folder.config))
        model = replace(model, piece_rules={name: getattr(rules, name) for name in PIECE_RULES})
    model = with_added_tokens(model, description)
    added = [token["content"] for token in description["added_tokens"]]
    if plain := [token["content"] for token in description["added_tokens"] if not token["special"]]:
        warnings.warn(
            f"SentencePiece adds no space mark after an added token, such as {plain[0]!r}, so text "
            "that spells one may differ.",
            stacklevel=2,
        )
    # The libraries cut differently around a typed token, and around a NUL, by design.
    typed = re.compile(longest_of([*added, "<0x", "\0"]))
    texts = [text for text in probes(model, _PROBES) if not typed.search(text)]
    data, name = model.serialize(), model.pieces.__getitem__
    expected = batch_encoder(build_any(description), split_specials=True)
    result = audit(expected, real_sentencepiece(data), [("probes", texts)], (name, name))
    if wrong := next((case for case in result.examples if not _is_tie(model, case)), None):
        raise InputError(
            f"SentencePiece cannot express this tokenizer's model: it would encode {wrong.text!r} "
            "differently. Export takes the files that `train` and `convert` write."
        )
    write_file(output, data)
    return result
