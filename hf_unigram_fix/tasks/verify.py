"""Auditing anyone's tokenizer against a SentencePiece model."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

from ..bridge.adapter import build_any
from ..bridge.auto import as_transformers_loads
from ..bridge.numbering import numbers_otherwise
from ..bridge.published import Published, as_configured, find_model
from ..errors import InputError, check_keywords, options_from
from ..files import PathLike
from ..hf.compat import batch_encoder, transformers_major
from ..hf.config import read_config
from ..hf.description import token_ids, token_names
from ..hf.folder import ADAPTER_CLASS, TOKENIZER_FILE
from ..hf.location import Hub, Location
from ..learning.options import VerifyKeywords
from ..read.sources import Files
from ..read.texts import open_corpus, read_texts
from ..spm.model import read_model
from ..spm.probes import probes
from .convert import sentencepiece_of
from .load import AnyTokenizer, open_folder
from .shared.audit import Audit, audit

_PROBES = 5000
_BLOCK = 20
_KEEP_THE_PIPELINE = ("PreTrainedTokenizerFast", "TokenizersBackend", ADAPTER_CLASS)


@dataclass
class Verification(Audit):
    loaded_as: str = TOKENIZER_FILE  # Or the transformers class that built the pipeline.


def _as_users_get_it(tokenizer: AnyTokenizer, hub: Hub | None) -> tuple[AnyTokenizer, str]:
    """Classes like LlamaTokenizer build their own pipeline, whatever `tokenizer.json` says, and a
    model's config can make AutoTokenizer pick one."""
    if not isinstance(tokenizer, str | os.PathLike):
        return tokenizer, type(tokenizer).__name__
    source = Location(tokenizer, hub)
    named = read_config(source).get("tokenizer_class")
    if named in (None, *_KEEP_THE_PIPELINE) and not source.find("config.json"):
        return tokenizer, TOKENIZER_FILE
    if transformers_major() is None:
        warnings.warn(
            f"transformers is not installed, so this checks the files in {source.name}, and not "
            "the pipeline that AutoTokenizer may build in their place.",
            stacklevel=3,
        )
        return tokenizer, TOKENIZER_FILE
    try:
        loaded = as_transformers_loads(source)
    except InputError as error:
        raise InputError(f"{error} Name its {TOKENIZER_FILE}.") from error
    if not hasattr(loaded, "backend_tokenizer"):
        raise InputError(
            f"{source.name} loads as {type(loaded).__name__}, which has no tokenizers backend to "
            f"check. Name a {TOKENIZER_FILE}."
        )
    return loaded, type(loaded).__name__


def verify(
    model: PathLike,
    tokenizer: AnyTokenizer,
    files: Files | None = None,
    **keywords: Unpack[VerifyKeywords],
) -> Verification:
    """Compare a tokenizer's ids with sentencepiece's, on probes made from the model and on `files`.

    Special tokens are neither added nor matched in the text. `keywords` are those for reading
    files, and those for the Hub, which hold for `model`, and for a `tokenizer` of the same name.
    """
    check_keywords("verify", keywords, VerifyKeywords)
    corpus = read_texts(open_corpus(files, None, keywords)) if files else ()
    hub = options_from(Hub, keywords)
    source = Location(model, hub)
    reference = as_configured(read_model(path := find_model(source)), read_config(source))
    its_hub = hub if tokenizer == model else None
    tokenizer, loaded_as = _as_users_get_it(tokenizer, its_hub)
    description = open_folder(tokenizer, its_hub).description

    def batches() -> Iterator[tuple[str, list[str]]]:
        yield "probes", probes(reference, _PROBES)
        for texts in corpus:
            yield "texts of the files", texts
            blocks = ["".join(texts[at : at + _BLOCK]) for at in range(0, len(texts) - 1, _BLOCK)]
            yield f"blocks of {_BLOCK} texts", blocks

    actual = batch_encoder(build_any(description), split_specials=True)
    names = reference.pieces.__getitem__, token_names(description).__getitem__
    if numbers_otherwise(reference, token_ids(description)):
        warnings.warn(
            "The tokenizer numbers the pieces differently from the model, as after --ids folder, "
            "so texts differ even where their pieces are the same.",
            stacklevel=2,
        )
    result = audit(sentencepiece_of(Published(source, path, reference)), actual, batches(), names)
    return Verification(result.groups, result.examples, loaded_as)
