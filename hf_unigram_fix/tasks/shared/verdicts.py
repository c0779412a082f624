"""Where a tokenizer runs with the same ids. Each verdict is that of the test in `export`."""

import warnings
from collections.abc import Callable

from ...bridge.adapter import is_adapter
from ...errors import InputError
from ...hf.folder import Folder
from ...reports.audit import RuntimeAudit
from ...reports.inspection import Verdict
from ...runtimes.byte_level import is_byte_level_bpe
from ...runtimes.javascript import NOT_TESTED, javascript_obstacle
from ...runtimes.llama_cpp.export import nearest_vocabulary
from ...runtimes.tiktoken.export import to_ranks
from .runtime_audit import audit_ranks, audit_vocabulary
from .sentencepiece_export import tested_model


def runs_in(folder: Folder) -> dict[str, Verdict]:
    checks: dict[str, Callable[[Folder], Verdict]] = {
        "tokenizers": _in_tokenizers,
        "sentencepiece": _in_sentencepiece,
        "tiktoken": _in_tiktoken,
        "llama.cpp": _in_llama_cpp,
        "javascript": _in_javascript,
    }
    verdicts = {}
    for runtime, check in checks.items():
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # They are for those who write the file.
                verdicts[runtime] = check(folder)
        except InputError as error:
            verdicts[runtime] = Verdict(exact=False, reason=str(error))
    return verdicts


def _in_tokenizers(folder: Folder) -> Verdict:
    if is_adapter(folder.description):
        reason = "It is an adapter, which needs this package and tokenizers 0.23."
        return Verdict(exact=False, reason=reason)
    return Verdict(exact=True, reason="It is a standard tokenizer.json.")


def _in_sentencepiece(folder: Folder) -> Verdict:
    if is_byte_level_bpe(folder.description):
        reason = "sentencepiece cannot run byte-level BPE. Train with --preset llm instead."
        return Verdict(exact=False, reason=reason)
    model, result = tested_model(folder)
    has_ordinary_tokens = any(not token["special"] for token in folder.description["added_tokens"])
    if has_ordinary_tokens and model.add_dummy_prefix:
        reason = "It puts no prefix after an added token, so text that spells one may differ."
        return Verdict(exact=False, reason=reason)
    if result.differing and not result.obstacles:
        reason = "It breaks some ties otherwise, in float32. `export -o NAME.model` shows which."
        return Verdict(exact=False, reason=reason)
    return _of_export(result, ".model")


def _in_tiktoken(folder: Folder) -> Verdict:
    description = folder.description
    return _of_export(audit_ranks(description, to_ranks(description)), ".tiktoken")


def _in_llama_cpp(folder: Folder) -> Verdict:
    vocabulary, obstacles = nearest_vocabulary(folder)
    if obstacles:
        return Verdict(exact=False, reason=" ".join(obstacles))
    return _of_export(audit_vocabulary(folder, vocabulary, known_obstacles=[]), ".gguf")


def _in_javascript(folder: Folder) -> Verdict:
    obstacle = javascript_obstacle(folder)
    reason = obstacle or "npm's @huggingface/tokenizers loads the folder."
    return Verdict(exact=obstacle is None, reason=reason, tested=obstacle != NOT_TESTED)


def _of_export(result: RuntimeAudit, suffix: str) -> Verdict:
    if result.obstacles:
        return Verdict(exact=False, reason=" ".join(result.obstacles))
    return Verdict(exact=True, reason=f"Run `export -o NAME{suffix}`.")
