"""Auditing anyone's tokenizer against a file of sentencepiece, tiktoken or llama.cpp."""

import os
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Unpack

from ..bridge.adapter import build_any
from ..bridge.auto_tokenizer import load_with_transformers
from ..bridge.numbering import ids_differ
from ..bridge.published import Published, find_model, with_configured_prefix
from ..errors import InputError, check_keywords, options_from
from ..files import PathLike
from ..hf.compat import batch_encoder, transformers_major
from ..hf.config import MODEL_CONFIG_FILE, read_config
from ..hf.description import token_ids, token_names
from ..hf.folder import FAITHFUL_CLASSES, TOKENIZER_FILE
from ..hf.location import Hub, Location
from ..read.sources import Files
from ..read.texts import Corpus, open_corpus, read_texts
from ..reports.audit import Verification
from ..runtimes.llama_cpp.files import is_gguf_file
from ..runtimes.tiktoken.files import is_ranks_file
from ..spm.model import read_model
from ..spm.probes import probes
from .shared.audit import Contender, audit, sentencepiece_as_published
from .shared.keywords import VerifyKeywords
from .shared.opening import AnyTokenizer, open_folder
from .shared.runtime_files import audit_gguf_file, audit_ranks_file

_PROBES = 5000
_TEXTS_PER_BLOCK = 20


def verify(
    model: PathLike,
    tokenizer: AnyTokenizer,
    files: Files | None = None,
    **keywords: Unpack[VerifyKeywords],
) -> Verification:
    """Compare a tokenizer's ids with those that a runtime gets from `model`, on probes and `files`.

    `model` is a SentencePiece model, a GGUF file or the ranks of tiktoken. Special tokens are not
    added, and for SentencePiece they are not matched in the text either. `keywords` are those for
    reading files, and those for the Hub. The Hub's hold for `model`, and for a `tokenizer` of that
    name.
    """
    check_keywords("verify", keywords, VerifyKeywords)
    corpus = open_corpus(files, None, keywords) if files else None
    hub = options_from(Hub, keywords)
    source = Location(model, hub)
    path = find_model(source)
    tokenizer_hub = hub if tokenizer == model else None
    if is_gguf_file(path) or is_ranks_file(path):
        audit_file = audit_gguf_file if is_gguf_file(path) else audit_ranks_file
        found = audit_file(path, open_folder(tokenizer, tokenizer_hub), _texts_of_files(corpus))
        return Verification(
            found.groups,
            found.examples,
            loaded_as=TOKENIZER_FILE if _is_name(tokenizer) else type(tokenizer).__name__,
            runtime=found.runtime,
            obstacles=tuple(found.obstacles),
        )

    reference = with_configured_prefix(read_model(path), read_config(source))
    tokenizer, loaded_as = _load_as_users_do(tokenizer, tokenizer_hub)
    description = open_folder(tokenizer, tokenizer_hub).description
    encode = batch_encoder(build_any(description), split_specials=True)
    if ids_differ(reference, token_ids(description)):
        warnings.warn(
            "The tokenizer numbers the pieces differently from the model, as after --ids folder, "
            "so texts differ even where their pieces are the same.",
            stacklevel=2,
        )

    sentencepiece = sentencepiece_as_published(Published(source, path, reference))
    result = audit(
        expected=Contender(sentencepiece, reference.pieces),
        actual=Contender(encode, token_names(description)),
        batches=chain([("probes", probes(reference, _PROBES))], _texts_of_files(corpus)),
    )
    return Verification(result.groups, result.examples, loaded_as)


def _is_name(tokenizer: AnyTokenizer) -> bool:
    return isinstance(tokenizer, str | os.PathLike)


def _texts_of_files(corpus: Corpus | None) -> Iterator[tuple[str, list[str]]]:
    """Batches of texts, each with the name of its group."""
    if corpus is None:
        return
    for texts in read_texts(corpus):
        yield "texts of the files", texts
        starts = range(0, len(texts) - 1, _TEXTS_PER_BLOCK)  # A last text alone is no block.
        blocks = ["".join(texts[start : start + _TEXTS_PER_BLOCK]) for start in starts]
        yield f"blocks of {_TEXTS_PER_BLOCK} texts", blocks


def _load_as_users_do(tokenizer: AnyTokenizer, hub: Hub | None) -> tuple[AnyTokenizer, str]:
    """The tokenizer that `AutoTokenizer` would give, and the name of what it was loaded as.

    Classes like LlamaTokenizer build their own pipeline, whatever `tokenizer.json` says. A folder
    gets such a class if its config names one, or if a model's `config.json` implies one.
    """
    if not _is_name(tokenizer):
        return tokenizer, type(tokenizer).__name__

    source = Location(tokenizer, hub)
    named_class = read_config(source).get("tokenizer_class")
    is_faithful = named_class is None or named_class in FAITHFUL_CLASSES
    if is_faithful and not source.find(MODEL_CONFIG_FILE):
        return tokenizer, TOKENIZER_FILE
    if transformers_major() is None:
        warnings.warn(
            f"transformers is not installed, so this checks the files in {source.name}, and not "
            "the pipeline that AutoTokenizer may build in their place.",
            stacklevel=3,
        )
        return tokenizer, TOKENIZER_FILE

    try:
        loaded = load_with_transformers(source)
    except InputError as error:
        raise InputError(f"{error} Name its {TOKENIZER_FILE}.") from error
    if not hasattr(loaded, "backend_tokenizer"):
        raise InputError(
            f"{source.name} loads as {type(loaded).__name__}, which has no tokenizers backend to "
            f"check. Name a {TOKENIZER_FILE}."
        )
    return loaded, type(loaded).__name__
