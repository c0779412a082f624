"""Converting a SentencePiece model, or the ranks of tiktoken, to a tokenizer with the same ids."""

from typing import Unpack

from tokenizers import Tokenizer

from ..errors import InputError
from ..files import PathLike
from ..hf.location import Hub, HubKeywords, Location
from ..interop.adapter.tokenizer import build_any
from ..interop.llama_cpp.converter import with_model_for_llama_cpp
from ..interop.overruled import warn_if_overruled
from ..interop.sentencepiece.convert import ConversionOptions, convert_and_test, convert_in_memory
from ..interop.sentencepiece.published import find_model
from ..interop.tiktoken.convert import convert_ranks
from ..interop.tiktoken.files import is_ranks_file
from ..outputs.folder import FolderOutput
from ..reports.conversion import Conversion


def from_sentencepiece(
    path: PathLike,
    *,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
    standard: bool = False,
    ids: str | None = None,
    **hub: Unpack[HubKeywords],
) -> Tokenizer:
    """A tokenizer that gives the ids of a SentencePiece model.

    It is a standard tokenizer if one can be exact. Otherwise it runs this package's encoder.

    Args:
        path: A `.model` file, a folder or a Hub name.
        add_bos: Begin each text with `<s>`. By default as the folder says, and yes for a bare file.
        add_eos: End each text with `</s>`. By default as the folder says, and no for a bare file.
        standard: Always give a standard tokenizer, with a warning if it is not exact.
        ids: Whose ids the pieces get: "model" or "folder". By default, a folder or a Hub name
            gives its own, which fit its weights, and a bare file keeps the model's.
        hub: `revision`, `subfolder` and `token`, as in transformers.
    """
    options = ConversionOptions(add_bos=add_bos, add_eos=add_eos, standard=standard, ids=ids)
    folder = convert_in_memory(Location(path, Hub.of("from_sentencepiece", hub)), options)
    return build_any(folder.description)


def convert(
    model: PathLike,
    output: PathLike,
    *,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
    standard: bool = False,
    ids: str | None = None,
    pattern: str | None = None,
    **hub: Unpack[HubKeywords],
) -> Conversion:
    """Write the tokenizer that `from_sentencepiece` gives to the folder `output`.

    It is first tested against the real sentencepiece. The notes of the result say how the folder
    differs from its source.

    `model` may also hold the ranks of tiktoken. `pattern` then says how words are cut, unless the
    settings file beside the ranks does.
    """
    output_folder = FolderOutput(output)
    source = Location(model, Hub.of("convert", hub))
    path = find_model(source)
    if is_ranks_file(path):
        if ids not in (None, "model"):
            raise InputError(f"{path} holds tiktoken ranks, which are their own ids. Drop --ids.")
        folder, result = convert_ranks(path, pattern, add_bos, add_eos)
    elif pattern is not None:
        raise InputError(f"--pattern is for tiktoken ranks, and {path} holds none. Drop it.")
    else:
        options = ConversionOptions(add_bos=add_bos, add_eos=add_eos, standard=standard, ids=ids)
        folder, result = convert_and_test(source, options)
    output_folder.write(with_model_for_llama_cpp(folder))
    warn_if_overruled(Location(output_folder.path))
    return result
