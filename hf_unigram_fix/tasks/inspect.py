"""Saying what a tokenizer is, how it cuts text, and where it runs."""

from collections.abc import Iterable
from typing import Unpack

from ..errors import check_text, check_type
from ..hf.config import chat_templates
from ..hf.description import PARTS, Step, steps
from ..hf.location import Hub, HubKeywords
from ..hf.lossless import is_typed_token_guard
from ..hf.patterns import name_of
from ..hf.phrases import allows_phrases
from ..hf.references import tokens_around_text
from ..hf.splits import purpose_of
from ..interop.byte_level import note_on_dropped_bytes
from ..interop.llama_cpp.converter import converter_warning
from ..interop.opener import AnyTokenizer, open_tokenizer
from ..interop.verdicts import runs_in
from ..reports.inspection import Cut, Inspection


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
    location = Hub.of("inspect_tokenizer", hub)
    texts = [texts] if isinstance(texts, str) else list(texts)
    for text in texts:
        check_type("Each text", text, str, "a string")
    check_text("texts", texts)

    opened = open_tokenizer(tokenizer, location)
    description = opened.description
    added = description["added_tokens"]
    before_text, after_text = tokens_around_text(description)
    cuts = [
        Cut(text, ids, [opened.shown[id_] for id_ in ids])
        for text, ids in zip(texts, opened.encode(texts), strict=True)
    ]
    warnings = [converter_warning(opened), note_on_dropped_bytes(opened)]
    return Inspection(
        model=opened.model_name,
        size=len(opened.tokens),
        pipeline={part: [_step_name(step) for step in steps(description, part)] for part in PARTS},
        special_tokens={token["content"]: token["id"] for token in added if token["special"]},
        other_added_tokens={
            token["content"]: token["id"] for token in added if not token["special"]
        },
        roles=opened.folder.roles(),
        before_text=before_text,
        after_text=after_text,
        chat_templates=list(chat_templates(opened.folder.config)),
        runs_in=runs_in(opened),
        warnings=[warning for warning in warnings if warning],
        texts=cuts,
        pieces=dict(sorted(opened.shown.items())) if pieces else None,
        phrases=[opened.shown[id_] for id_ in opened.phrase_ids],
    )


def _step_name(step: Step) -> str:
    """The step's type. A Split also says what it cuts by."""
    if step["type"] != "Split":
        return str(step["type"])
    (pattern,) = step["pattern"].values()
    if allows_phrases({"pre_tokenizer": step}):
        return "Split(runs of words)"
    purpose = "guard" if is_typed_token_guard(step) else purpose_of(step).purpose
    return f"Split({name_of(pattern) or purpose or pattern})"
