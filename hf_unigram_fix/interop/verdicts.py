"""Where a tokenizer runs with the same ids. Each verdict is that of the test in `export`."""

import re
from collections.abc import Callable
from dataclasses import replace

from ..errors import InputError
from ..hf import models
from ..hf.config import MODEL_CONFIG_FILE
from ..hf.description import steps
from ..hf.patterns import name_of
from ..hf.phrases import allows_phrases
from ..reports.audit import Audit
from ..reports.inspection import Verdict
from .byte_level import cutting_patterns
from .llama_cpp.audit import audit_vocabulary
from .llama_cpp.export import nearest_vocabulary
from .opened import OpenedTokenizer
from .sentencepiece.audit import audit_export
from .sentencepiece.export import model_of
from .tiktoken.audit import audit_ranks
from .tiktoken.export import to_ranks

_ADVICE_TO_TRAIN = re.compile(r" Train with.*?\.(?= |$)")
_NOT_TESTED = Verdict(
    exact=False,
    reason="We cannot promise it, since this pipeline is untested there. Compare the ids.",
    tested=False,
)


def runs_in(tokenizer: OpenedTokenizer) -> dict[str, Verdict]:
    checks: dict[str, Callable[[OpenedTokenizer], Verdict]] = {
        "tokenizers": _in_tokenizers,
        "sentencepiece": _in_sentencepiece,
        "tiktoken": _in_tiktoken,
        "llama.cpp": _in_llama_cpp,
        "javascript": _in_javascript,
    }
    verdicts = {}
    for runtime, check in checks.items():
        try:
            verdicts[runtime] = check(tokenizer)
        except InputError as error:
            verdicts[runtime] = Verdict(exact=False, reason=str(error))

    if tokenizer.source is None or tokenizer.source.find(MODEL_CONFIG_FILE) is None:
        return verdicts
    # A model depends on this tokenizer, so its owner cannot just train another.
    return {
        runtime: replace(verdict, reason=_ADVICE_TO_TRAIN.sub("", verdict.reason))
        for runtime, verdict in verdicts.items()
    }


def _in_tokenizers(tokenizer: OpenedTokenizer) -> Verdict:
    if tokenizer.is_standard:
        return Verdict(exact=True, reason="It is a standard tokenizer.json.")
    reason = "It is an adapter, which needs this package."
    return Verdict(exact=False, reason=reason)


def _in_sentencepiece(tokenizer: OpenedTokenizer) -> Verdict:
    if tokenizer.is_byte_level_bpe:
        reason = "sentencepiece cannot run byte-level BPE. Train with --preset llm instead."
        return Verdict(exact=False, reason=reason)
    model = model_of(tokenizer)
    result = audit_export(tokenizer, model)
    added = tokenizer.description["added_tokens"]
    if model.add_dummy_prefix and not all(token["special"] for token in added):
        reason = "It puts no prefix after an added token, so text that spells one may differ."
        return Verdict(exact=False, reason=reason)
    if result.differing and not result.obstacles:
        reason = "It breaks some ties otherwise, in float32. `export -o NAME.model` shows which."
        return Verdict(exact=False, reason=reason)
    return _of_export(result, ".model")


def _in_tiktoken(tokenizer: OpenedTokenizer) -> Verdict:
    return _of_export(audit_ranks(tokenizer, to_ranks(tokenizer)), ".tiktoken")


def _in_llama_cpp(tokenizer: OpenedTokenizer) -> Verdict:
    vocabulary, obstacles = nearest_vocabulary(tokenizer)
    if obstacles:
        return Verdict(exact=False, reason=" ".join(obstacles))
    return _of_export(audit_vocabulary(tokenizer, vocabulary, known_obstacles=[]), ".gguf")


def _in_javascript(tokenizer: OpenedTokenizer) -> Verdict:
    """For npm's `@huggingface/tokenizers`, only the pipelines that our tests run there count."""
    description = tokenizer.description
    if not tokenizer.is_standard:
        reason = "An adapter runs only in Python. `convert --standard` writes the nearest file."
        return Verdict(exact=False, reason=reason)
    if tokenizer.model_type == models.UNIGRAM and description["model"].get("byte_fallback"):
        reason = (
            "It has no byte fallback for Unigram, and gives the unknown token. Train with "
            "--model bpe."
        )
        return Verdict(exact=False, reason=reason)
    if not _is_tested_in_javascript(tokenizer):
        return _NOT_TESTED
    return Verdict(exact=True, reason="npm's @huggingface/tokenizers loads the folder.")


def _is_tested_in_javascript(tokenizer: OpenedTokenizer) -> bool:
    description = tokenizer.description
    if tokenizer.is_byte_level_bpe:
        patterns = cutting_patterns(description) or ()
        has_named_pattern = len(patterns) == 1 and name_of(patterns[0]) is not None
        return has_named_pattern and not steps(description, "normalizer")
    if allows_phrases(description):
        return False
    try:
        return model_of(tokenizer).is_bpe
    except InputError:  # Its pipeline is none of ours.
        return False


def _of_export(result: Audit, suffix: str) -> Verdict:
    if result.obstacles:
        return Verdict(exact=False, reason=" ".join(result.obstacles))
    exceptions = [f"Exception: {exception}" for exception in result.exceptions]
    return Verdict(exact=True, reason=" ".join([f"Run `export -o NAME{suffix}`.", *exceptions]))
