"""Converting a SentencePiece model, or the ranks of tiktoken, to a tokenizer with the same ids."""

from typing import Unpack

from tokenizers import Tokenizer

from ..bridge.adapter import build_any
from ..bridge.published import find_model, open_published
from ..errors import InputError, check_keywords
from ..files import PathLike, check_output
from ..hf.description import SPACE_MARK
from ..hf.location import Hub, HubKeywords, Location
from ..reports.conversion import Conversion
from ..runtimes.llama_cpp.converter import with_companion
from ..runtimes.tiktoken.files import is_ranks_file
from ..spm.probes import probes
from .shared.audit import sentencepiece_as_published
from .shared.forms import (
    ConversionOptions,
    audit_form,
    choose_form,
    convert_in_memory,
    folder_around,
)
from .shared.ranks_conversion import convert_ranks
from .shared.source_check import compare_with_source

_PROBES = 5000


def from_sentencepiece(
    path: PathLike,
    *,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
    standard: bool = False,
    ids: str = ConversionOptions.ids,
    **hub: Unpack[HubKeywords],
) -> Tokenizer:
    """A tokenizer that gives the ids of a SentencePiece model.

    It is a standard tokenizer if one can be exact. Otherwise it runs this package's encoder.

    Args:
        path: A `.model` file, a folder or a Hub name.
        add_bos: Begin each text with `<s>`. By default as the folder says, and yes for a bare file.
        add_eos: End each text with `</s>`. By default as the folder says, and no for a bare file.
        standard: Always give a standard tokenizer, with a warning if it is not exact.
        ids: "folder" gives the model's pieces the ids of the folder's vocabulary, as XLM-R needs.
        hub: `revision`, `subfolder` and `token`, as in transformers.
    """
    check_keywords("from_sentencepiece", hub, HubKeywords)
    options = ConversionOptions(add_bos=add_bos, add_eos=add_eos, standard=standard, ids=ids)
    folder = convert_in_memory(Location(path, Hub(**hub)), options)
    return build_any(folder.description)


def convert(
    model: PathLike,
    output: PathLike,
    *,
    add_bos: bool | None = None,
    add_eos: bool | None = None,
    standard: bool = False,
    ids: str = ConversionOptions.ids,
    pattern: str | None = None,
    **hub: Unpack[HubKeywords],
) -> Conversion:
    """Write the tokenizer that `from_sentencepiece` gives to the folder `output`.

    It is first tested against the real sentencepiece. The notes of the result say how the folder
    differs from its source.

    `model` may also hold the ranks of tiktoken. `pattern` then says how words are cut, unless the
    settings file beside the ranks does.
    """
    check_keywords("convert", hub, HubKeywords)
    check_output(output, folder=True)
    source = Location(model, Hub(**hub))
    path = find_model(source)
    if is_ranks_file(path):
        if ids != ConversionOptions.ids:
            raise InputError(f"{path} holds tiktoken ranks, which are their own ids. Drop --ids.")
        folder, result = convert_ranks(path, pattern, add_bos, add_eos)
        folder.save(output)
        return result
    if pattern is not None:
        raise InputError(f"--pattern is for tiktoken ranks, and {path} holds none. Drop it.")

    options = ConversionOptions(add_bos=add_bos, add_eos=add_eos, standard=standard, ids=ids)
    published = open_published(source, ids)
    form = choose_form(published, standard)
    folder = folder_around(form.description, published, options)

    texts = probes(published.model, _PROBES)
    if form.counter_example:
        texts.append(form.counter_example.replace(SPACE_MARK, " "))
    tested = audit_form(form.description, sentencepiece_as_published(published), texts)
    if tested.differing and not standard:
        raise InputError(
            f"The converted {model} differs from sentencepiece on {tested.examples[0].text!r}, so "
            "nothing was written. Please report this. --standard writes the nearest standard file."
        )

    has_frame_of_source = add_bos is None and add_eos is None
    differences = compare_with_source(folder, published, with_frame=has_frame_of_source)
    with_companion(folder).save(output)
    return Conversion(
        form=form.name,
        exact=form.is_exact and not tested.differing,
        proof=form.proof,
        obstacles=form.obstacles,
        counter_example=form.counter_example,
        audit=tested,
        notes=published.notes + differences,
    )
