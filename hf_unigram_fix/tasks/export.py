"""Exporting a tokenizer for sentencepiece, tiktoken or llama.cpp."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..errors import InputError, require, warn
from ..files import PathLike
from ..hf.compat import transformers_major
from ..hf.folder import SENTENCEPIECE_FILE
from ..hf.location import Hub, HubKeywords
from ..interop.llama_cpp import files as gguf_files
from ..interop.llama_cpp.audit import audit_vocabulary, warn_of_dropped_bytes
from ..interop.llama_cpp.drafting import check_model_folder, drafted, find_converter
from ..interop.llama_cpp.export import Nearest, nearest_vocabulary
from ..interop.llama_cpp.fitting import (
    check_same_tokens,
    check_tokenizer_was_not_replaced,
    check_weights_were_moved,
    fitted_to,
    without_rowless_tokens,
)
from ..interop.llama_cpp.vocabulary import NAME as LLAMA_CPP
from ..interop.opened import OpenedTokenizer
from ..interop.opener import AnyTokenizer, View, open_tokenizer
from ..interop.sentencepiece.audit import audit_export, warn_of_differing_texts
from ..interop.sentencepiece.export import model_with_piece_rules
from ..interop.tiktoken import files as ranks_files
from ..interop.tiktoken.audit import audit_ranks
from ..interop.tiktoken.export import to_ranks
from ..interop.tiktoken.originals import original_of
from ..outputs import formats, signature
from ..outputs.file import FileOutput
from ..outputs.places import holds_weights
from ..reports.audit import Audit

if TYPE_CHECKING:
    from tiktoken import Encoding

_NO_END_TOKEN = (
    "The tokenizer has no end token, so llama.cpp would stop generating at some other id. Name one "
    "as eos_token in tokenizer_config.json."
)


def export(
    tokenizer: AnyTokenizer,
    output: PathLike,
    *,
    converter: PathLike | None = None,
    into: PathLike | None = None,
    inexact: bool = False,
    **hub: Unpack[HubKeywords],
) -> Audit:
    """Write a file with which another runtime gives the tokenizer's ids, and return its test.

    Args:
        output: `NAME.gguf` for llama.cpp, `NAME.tiktoken` for tiktoken, or `NAME.model` for
            sentencepiece.
        converter: A clone of llama.cpp. `tokenizer` is then the folder of a whole model, and
            `output` gets its weights too.
        into: The GGUF file of a whole model. `output` becomes a copy of it with this tokenizer.
        inexact: Write the nearest file even if it is not exact. The result's `obstacles` say why.
            A `.model` is still refused if it cannot hold one of the tokenizer's steps.
    """
    suffix = Path(output).suffix.lower()
    has_weights = into is not None or converter is not None
    if into is not None and converter is not None:
        raise InputError("--converter and --into both give the weights. Drop one of them.")
    if has_weights and suffix != gguf_files.SUFFIX:
        flag = "--converter" if into is None else "--into"
        raise InputError(f"{flag} writes a GGUF file, and {output} is none. Name it NAME.gguf.")
    output_file = _output_file(output, suffix, has_weights)
    # A file of ranks keeps the settings for the way back, and a class may supply some of them.
    keeps_settings = suffix == ranks_files.SUFFIX and transformers_major() is not None
    view = View.FILES_AND_CLASS if keeps_settings else View.FILES_AND_CONFIG
    opened = open_tokenizer(tokenizer, Hub.of("export", hub), view=view)
    output_file.protect([*opened.folder.read_from, *([into] if into else [])])

    if converter is not None:
        return _export_model_folder(opened, output_file, Path(output), converter, inexact)
    if into is not None:
        return _export_into(opened, output_file, into, inexact)
    if suffix == gguf_files.SUFFIX:
        return _export_gguf_vocabulary(opened, output_file, inexact)
    if suffix == ranks_files.SUFFIX:
        return _export_ranks(opened, output_file, inexact)
    return _export_model(opened, output_file, Path(output).name, inexact)


def _output_file(path: PathLike, suffix: str, has_weights: bool) -> FileOutput:
    if suffix == gguf_files.SUFFIX:
        return FileOutput({path: formats.GGUF_MODEL if has_weights else formats.GGUF_VOCABULARY})
    if suffix == ranks_files.SUFFIX:
        return ranks_files.ranks_output(path)
    return FileOutput({path: formats.SENTENCEPIECE_MODEL})


def to_tiktoken(
    tokenizer: AnyTokenizer, *, inexact: bool = False, **hub: Unpack[HubKeywords]
) -> "Encoding":
    """A `tiktoken.Encoding` with the ids of a byte-level BPE tokenizer.

    All added tokens become special tokens, so `encode(text, allowed_special="all")` is the call
    that gives the tokenizer's ids. With `inexact`, a difference is a warning and no error.
    """
    opened = open_tokenizer(tokenizer, Hub.of("to_tiktoken", hub), view=View.FILES_AND_CONFIG)
    ranks = to_ranks(opened)
    result = audit_ranks(opened, ranks)
    _refuse_obstacles(result, inexact)
    for obstacle in result.obstacles:
        warn(obstacle)
    return ranks.encoding("hf-unigram-fix")


def _refuse_obstacles(result: Audit, inexact: bool) -> None:
    if result.obstacles and not inexact:
        raise InputError(
            f"{result.runtime} would give other ids, or behave otherwise. "
            f"{' '.join(result.obstacles)} Or take the nearest that it can do, with --inexact."
        )


def _export_gguf_vocabulary(tokenizer: OpenedTokenizer, output: FileOutput, inexact: bool) -> Audit:
    require("gguf", "gguf")  # Before any work is done.
    vocabulary, obstacles = nearest_vocabulary(tokenizer)
    result = audit_vocabulary(tokenizer, vocabulary, obstacles)
    _refuse_obstacles(result, inexact)
    warn_of_dropped_bytes(tokenizer)
    if "eos" not in vocabulary.role_ids:
        warn(_NO_END_TOKEN)  # A vocabulary alone generates nothing.
    if tokenizer.source and tokenizer.source.path.is_dir() and holds_weights(tokenizer.source.path):
        warn("The file gets the tokenizer alone. For the weights too, add --converter.")
    gguf_files.write_vocabulary(output, vocabulary)
    return result


def _export_into(
    tokenizer: OpenedTokenizer, output: FileOutput, into: PathLike, inexact: bool
) -> Audit:
    require("gguf", "gguf")
    model = gguf_files.GgufFile(into)
    tokenizer = without_rowless_tokens(tokenizer, model.embedding_rows())
    nearest = nearest_vocabulary(tokenizer)
    check_same_tokens(model, nearest.vocabulary)
    return _write_gguf_model(tokenizer, nearest, model, output, inexact)


def _export_model_folder(
    tokenizer: OpenedTokenizer, output: FileOutput, path: Path, converter: PathLike, inexact: bool
) -> Audit:
    require("gguf", "gguf")
    script = find_converter(converter)
    folder = tokenizer.source.path if tokenizer.source else Path(tokenizer.name)
    check_model_folder(folder)
    check_tokenizer_was_not_replaced(folder, tokenizer)
    nearest = nearest_vocabulary(tokenizer)
    if nearest.obstacles:  # These need not wait for the converter, which may take minutes.
        _refuse_obstacles(Audit(runtime=LLAMA_CPP, obstacles=nearest.obstacles), inexact)

    with drafted(script, folder, path) as draft:
        model = gguf_files.GgufFile(draft)
        with_rows = without_rowless_tokens(tokenizer, model.embedding_rows())
        if with_rows is not tokenizer:
            nearest = nearest_vocabulary(with_rows)
        check_weights_were_moved(model, with_rows)
        return _write_gguf_model(with_rows, nearest, model, output, inexact)


def _write_gguf_model(
    tokenizer: OpenedTokenizer,
    nearest: Nearest,
    model: gguf_files.GgufFile,
    output: FileOutput,
    inexact: bool,
) -> Audit:
    vocabulary = fitted_to(model, nearest.vocabulary, tokenizer)
    if "eos" not in vocabulary.role_ids:
        raise InputError(_NO_END_TOKEN)
    result = audit_vocabulary(tokenizer, vocabulary, nearest.obstacles)
    _refuse_obstacles(result, inexact)
    warn_of_dropped_bytes(tokenizer)
    model.write_copy(output, vocabulary)
    return result


def _export_ranks(tokenizer: OpenedTokenizer, output: FileOutput, inexact: bool) -> Audit:
    ranks = to_ranks(tokenizer)
    result = audit_ranks(tokenizer, ranks)
    _refuse_obstacles(result, inexact)
    ranks_files.write_ranks(output, ranks, original_of(tokenizer.folder, ranks, result.exact))
    return result


def _export_model(
    tokenizer: OpenedTokenizer, output: FileOutput, name: str, inexact: bool
) -> Audit:
    """Special tokens become control pieces, and other added tokens user-defined pieces."""
    model = model_with_piece_rules(tokenizer)
    result = audit_export(tokenizer, model)
    _refuse_obstacles(result, inexact)
    warn_of_differing_texts(tokenizer)
    if model.is_unigram and name == SENTENCEPIECE_FILE:
        warn(
            f"llama.cpp's converter takes any {SENTENCEPIECE_FILE} for BPE, and this one is "
            "Unigram. For llama.cpp, run `inspect`, which says what a NAME.gguf can do."
        )
    output.write(model.serialize() + signature.PROTOBUF_FIELD)
    return result
