"""Exporting a tokenizer for sentencepiece, tiktoken or llama.cpp."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..errors import InputError, check_keywords, require
from ..files import PathLike, check_output, write_file
from ..hf.folder import COMPANION_FILE, Folder
from ..hf.location import Hub, HubKeywords
from ..reports.audit import RuntimeAudit
from ..runtimes.llama_cpp import files as gguf_files
from ..runtimes.llama_cpp.export import nearest_vocabulary
from ..runtimes.llama_cpp.fitting import fitted_to
from ..runtimes.tiktoken import files as ranks_files
from ..runtimes.tiktoken.export import to_ranks
from .shared.opening import AnyTokenizer, open_folder
from .shared.runtime_audit import audit_ranks, audit_vocabulary
from .shared.sentencepiece_export import tested_model

if TYPE_CHECKING:
    from tiktoken import Encoding


def export(
    tokenizer: AnyTokenizer,
    output: PathLike,
    *,
    into: PathLike | None = None,
    inexact: bool = False,
    **hub: Unpack[HubKeywords],
) -> RuntimeAudit:
    """Write a file with which another runtime gives the tokenizer's ids, and return its test.

    Args:
        output: `NAME.gguf` for llama.cpp, or `NAME.tiktoken` for tiktoken. With any other suffix
            it is a SentencePiece model.
        into: The GGUF file of a whole model. `output` becomes a copy of it with this tokenizer.
        inexact: Write the nearest file even if it is not exact. The result's `obstacles` say why.
    """
    check_keywords("export", hub, HubKeywords)
    suffix = Path(output).suffix.lower()
    if into is not None and suffix != gguf_files.SUFFIX:
        raise InputError(f"--into writes a GGUF file, and {output} is none. Name it NAME.gguf.")
    folder = open_folder(tokenizer, Hub(**hub))
    check_output(output, folder=False, inputs=[*folder.sources, *([into] if into else [])])

    if suffix == gguf_files.SUFFIX:
        return _export_gguf(folder, output, into, inexact)
    if suffix == ranks_files.SUFFIX:
        return _export_ranks(folder, output, inexact)
    return _export_model(folder, output, inexact)


def to_tiktoken(
    tokenizer: AnyTokenizer, *, inexact: bool = False, **hub: Unpack[HubKeywords]
) -> "Encoding":
    """A `tiktoken.Encoding` with the ids of a byte-level BPE tokenizer.

    All added tokens become special tokens, so `encode(text, allowed_special="all")` is the call
    that gives the tokenizer's ids. With `inexact`, a difference is a warning and no error.
    """
    check_keywords("to_tiktoken", hub, HubKeywords)
    description = open_folder(tokenizer, Hub(**hub)).description
    ranks = to_ranks(description)
    result = audit_ranks(description, ranks)
    _refuse_obstacles(result, inexact)
    for obstacle in result.obstacles:
        warnings.warn(obstacle, stacklevel=2)
    return ranks.encoding("hf-unigram-fix")


def _refuse_obstacles(result: RuntimeAudit, inexact: bool) -> None:
    if result.obstacles and not inexact:
        raise InputError(
            f"{result.runtime} would give other ids. {' '.join(result.obstacles)} Or take the "
            "nearest that it can do, with --inexact."
        )


def _export_gguf(
    folder: Folder, output: PathLike, into: PathLike | None, inexact: bool
) -> RuntimeAudit:
    require("gguf", "gguf")  # Before any work is done.
    if into is None and gguf_files.has_weights(output):
        raise InputError(
            f"{output} is a model, and its weights would be lost. Name another output, and give "
            f"--into {output} to copy the model with this tokenizer."
        )
    vocabulary, obstacles = nearest_vocabulary(folder)
    model = None if into is None else gguf_files.GgufFile(into)
    if model is not None:
        vocabulary = fitted_to(model, vocabulary)
    result = audit_vocabulary(folder, vocabulary, obstacles)
    _refuse_obstacles(result, inexact)

    if "eos" not in vocabulary.role_ids:
        warnings.warn(
            "The tokenizer has no end token, so llama.cpp will stop generating at some other id. "
            "Name one as eos_token in tokenizer_config.json.",
            stacklevel=3,
        )
    if model is not None:
        model.write_copy(output, vocabulary)
    else:
        gguf_files.write_vocabulary(output, vocabulary)
    return result


def _export_ranks(folder: Folder, output: PathLike, inexact: bool) -> RuntimeAudit:
    check_output(ranks_files.settings_path(output), folder=False, inputs=folder.sources)
    ranks = to_ranks(folder.description)
    result = audit_ranks(folder.description, ranks)
    _refuse_obstacles(result, inexact)
    ranks_files.write_ranks(output, ranks)
    return result


def _export_model(folder: Folder, output: PathLike, inexact: bool) -> RuntimeAudit:
    """Special tokens become control pieces, and other added tokens user-defined pieces."""
    if Path(output).suffix in (".json", ".jinja") and Path(output).exists():
        raise InputError(f"{output} is a file of another kind. Name an output like NAME.model.")
    model, result = tested_model(folder)
    _refuse_obstacles(result, inexact)
    if model.is_unigram and Path(output).name == COMPANION_FILE:
        warnings.warn(
            f"llama.cpp's converter takes any {COMPANION_FILE} for BPE, and this one is Unigram. "
            "For llama.cpp, export to NAME.gguf.",
            stacklevel=3,
        )
    write_file(output, model.serialize())
    return result
