"""A tokenizer as a `.model`, tested with the real sentencepiece."""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import replace

from ...bridge.adapter import build_any, is_adapter
from ...bridge.export import model_of
from ...hf.compat import batch_encoder
from ...hf.config import training_settings
from ...hf.description import Description
from ...hf.folder import Folder
from ...hf.patterns import longest_of
from ...hf.pipeline import Pipeline
from ...learning.pipeline_rules import piece_rules_for
from ...reports.audit import RuntimeAudit
from ...spm.model import PIECE_RULES, Model
from ...spm.probes import probes
from ...spm.unigram_segmenter import piece_scores
from .audit import Contender, audit, real_sentencepiece

_PROBES = 2000


def tested_model(folder: Folder) -> tuple[Model, RuntimeAudit]:
    """Raises InputError if SentencePiece cannot express the tokenizer's pipeline."""
    description = folder.description
    model = model_of(folder)
    if not is_adapter(description):
        pipeline = Pipeline.from_description(description)
        rules = piece_rules_for(pipeline, training_settings(folder.config))
        model = replace(model, piece_rules={name: getattr(rules, name) for name in PIECE_RULES})
    _warn_of_ordinary_added_tokens(description)
    return model, _test_on_probes(description, model)


def _warn_of_ordinary_added_tokens(description: Description) -> None:
    ordinary = [token["content"] for token in description["added_tokens"] if not token["special"]]
    if ordinary:
        warnings.warn(
            f"SentencePiece adds no space mark after an added token, such as {ordinary[0]!r}, so "
            "text that spells one may differ.",
            stacklevel=5,
        )


def _test_on_probes(description: Description, model: Model) -> RuntimeAudit:
    """The audit of the exported model. Any difference that is no tie is an obstacle."""
    # By design, the libraries differ on a typed added token or byte piece, and on a NUL.
    added = [token["content"] for token in description["added_tokens"]]
    differs_by_design = re.compile(longest_of([*added, "<0x", "\0"]))
    texts = [text for text in probes(model, _PROBES) if not differs_by_design.search(text)]

    expected = Contender(batch_encoder(build_any(description), split_specials=True), model.pieces)
    actual = Contender(real_sentencepiece(model.serialize()), model.pieces)
    is_tie = _tie_test(model)
    results = zip(texts, expected.encode(texts), actual.encode(texts), strict=True)
    wrong = [text for text, ours, theirs in results if ours != theirs and not is_tie(ours, theirs)]
    obstacles = []
    if wrong:
        obstacles.append(
            "SentencePiece cannot express this tokenizer's model: it would encode "
            f"{min(wrong, key=len)!r} differently. Export takes the files that `train` and "
            "`convert` write."
        )
    tested = audit(expected, actual, [("probes", texts)])
    return RuntimeAudit(tested.groups, tested.examples, obstacles=obstacles)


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
