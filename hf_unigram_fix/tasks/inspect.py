"""Saying what a tokenizer is, how it cuts text, and where it runs."""

import os
from collections.abc import Iterable
from typing import Unpack

from ..bridge.adapter import adapter_encoder, is_adapter
from ..errors import check_keywords, check_text, check_type
from ..hf.compat import TAKES_CUSTOM_STEPS
from ..hf.config import chat_templates
from ..hf.description import PARTS, Description, Step, steps
from ..hf.folder import COMPANION_FILE, Folder
from ..hf.location import Hub, HubKeywords, Location
from ..hf.lossless import is_guard
from ..hf.models import BPE, UNIGRAM
from ..hf.phrases import allows_phrases
from ..hf.references import frame_tokens
from ..hf.splits import purpose_of
from ..learning.patterns import name_of
from ..reports.inspection import Cut, Inspection
from ..runtimes.byte_level import is_byte_level_bpe, note_on_dropped_bytes
from ..runtimes.llama_cpp.converter import converter_warning
from .shared.opening import AnyTokenizer, open_folder
from .shared.usage import OpenedTokenizer
from .shared.verdicts import runs_in


def inspect_tokenizer(
    tokenizer: AnyTokenizer,
    texts: str | Iterable[str] = (),
    *,
    pieces: bool = False,
    **hub: Unpack[HubKeywords],
) -> Inspection:
    """Describe a tokenizer, and say for each runtime whether it gives the same ids.

    Args:
        texts: Texts to encode, to show how they are cut.
        pieces: Whether to list every token.
    """
    check_keywords("inspect_tokenizer", hub, HubKeywords)
    texts = [texts] if isinstance(texts, str) else list(texts)
    for text in texts:
        check_type("Each text", text, str, "a string")
    check_text("texts", texts)

    folder = open_folder(tokenizer, Hub(**hub), standard=not TAKES_CUSTOM_STEPS)
    description = folder.description
    opened = OpenedTokenizer(folder, label="tokenizer")
    added = description["added_tokens"]
    before_text, after_text = frame_tokens(description)
    cuts = [
        Cut(text, ids, [opened.shown[id_] for id_ in ids])
        for text, ids in zip(texts, opened.encode(texts), strict=True)
    ]
    return Inspection(
        model=_model_name(description),
        size=len(opened.tokens),
        pipeline={part: [_step_name(step) for step in steps(description, part)] for part in PARTS},
        special_tokens={token["content"]: token["id"] for token in added if token["special"]},
        other_added_tokens={
            token["content"]: token["id"] for token in added if not token["special"]
        },
        roles=folder.roles(),
        before_text=before_text,
        after_text=after_text,
        chat_templates=list(chat_templates(folder.config)),
        runs_in=runs_in(folder),
        warnings=_warnings(tokenizer, folder, Hub(**hub)),
        texts=cuts,
        pieces=dict(sorted(opened.shown.items())) if pieces else None,
        phrases=[opened.shown[id_] for id_ in opened.phrase_ids],
    )


def _model_name(description: Description) -> str:
    if is_adapter(description):
        algorithm = BPE if adapter_encoder(description).model.is_bpe else UNIGRAM
        return f"{algorithm} in an adapter"
    if is_byte_level_bpe(description):
        return f"Byte-level {BPE}"
    model = description["model"]
    return f"{model['type']} with byte fallback" if model.get("byte_fallback") else model["type"]


def _step_name(step: Step) -> str:
    """The step's type. A Split also says what it cuts by."""
    if step["type"] != "Split":
        return str(step["type"])
    (pattern,) = step["pattern"].values()
    if allows_phrases({"pre_tokenizer": step}):
        return "Split(runs of words)"
    purpose = "guard" if is_guard(step) else purpose_of(step).purpose
    return f"Split({name_of(pattern) or purpose or pattern})"


def _warnings(tokenizer: AnyTokenizer, folder: Folder, hub: Hub) -> list[str]:
    companion = None
    if isinstance(tokenizer, str | os.PathLike):
        source = Location(tokenizer, hub)
        companion = (
            source.path if source.path.name == COMPANION_FILE else source.find(COMPANION_FILE)
        )
    description = folder.description
    found = [converter_warning(description, companion), note_on_dropped_bytes(description)]
    return [warning for warning in found if warning]
