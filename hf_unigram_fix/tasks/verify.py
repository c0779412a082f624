"""Auditing anyone's tokenizer against a SentencePiece model."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Unpack

from ..bridge.adapter import build_any
from ..bridge.published import find_model
from ..errors import InputError, check_keywords
from ..files import PathLike
from ..hf.compat import batch_encoder
from ..hf.description import token_names
from ..hf.folder import ADAPTER_CLASS, TOKENIZER_FILE, Location
from ..read.options import ReadingKeywords
from ..read.sources import Files
from ..read.texts import open_corpus, read_texts
from ..spm.model import read_model
from ..spm.probes import probes
from .audit import Audit, audit, real_sentencepiece
from .load import AnyTokenizer, open_folder

_PROBES = 5000
_BLOCK = 20
_KEEP_THE_PIPELINE = ("PreTrainedTokenizerFast", "TokenizersBackend", ADAPTER_CLASS)


@dataclass
class Verification(Audit):
    loaded_as: str = TOKENIZER_FILE  # Or the transformers class that built the pipeline.


def _as_users_get_it(tokenizer: AnyTokenizer) -> tuple[AnyTokenizer, str]:
    """Classes like LlamaTokenizer build their own pipeline, whatever `tokenizer.json` says, and a
    model's config can make AutoTokenizer pick one."""
    if not isinstance(tokenizer, str | os.PathLike):
        return tokenizer, type(tokenizer).__name__
    source = Location(tokenizer)
    named = source.config().get("tokenizer_class")
    if named in (None, *_KEEP_THE_PIPELINE) and not source.find("config.json"):
        return tokenizer, TOKENIZER_FILE
    if find_spec("transformers") is None:
        warnings.warn(
            f"transformers is not installed, so this checks the files in {source.name}, and not "
            "the pipeline that AutoTokenizer may build in their place.",
            stacklevel=3,
        )
        return tokenizer, TOKENIZER_FILE
    from ..bridge.transformers_adapter import as_transformers_loads

    loaded = as_transformers_loads(source.name)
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
    **reading: Unpack[ReadingKeywords],
) -> Verification:
    """Compare a tokenizer's ids with sentencepiece's, on probes made from the model and on `files`.

    Special tokens are neither added nor matched in the text. `reading` is as for `count_words`.
    """
    check_keywords("verify", reading, ReadingKeywords)
    corpus = read_texts(open_corpus(files, None, reading)) if files else ()
    path = find_model(Location(model))
    reference = read_model(path)
    tokenizer, loaded_as = _as_users_get_it(tokenizer)
    description = open_folder(tokenizer).description

    def batches() -> Iterator[tuple[str, list[str]]]:
        yield "probes", probes(reference, _PROBES)
        for texts in corpus:
            yield "texts of the files", texts
            blocks = ["".join(texts[at : at + _BLOCK]) for at in range(0, len(texts) - 1, _BLOCK)]
            yield f"blocks of {_BLOCK} texts", blocks

    actual = batch_encoder(build_any(description), split_specials=True)
    names = reference.pieces.__getitem__, token_names(description).__getitem__
    result = audit(real_sentencepiece(path), actual, batches(), names)
    return Verification(result.groups, result.examples, loaded_as)
