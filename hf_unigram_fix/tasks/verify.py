"""Auditing anyone's tokenizer against a file of sentencepiece, tiktoken or llama.cpp."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

from ..files import PathLike
from ..hf.folder import TOKENIZER_FILE
from ..hf.location import Hub, HubKeywords, Location
from ..interop.llama_cpp.audit import audit_gguf_file
from ..interop.llama_cpp.files import is_gguf_file
from ..interop.opener import AnyTokenizer, View, open_tokenizer
from ..interop.sentencepiece.audit import audit_model_file
from ..interop.sentencepiece.published import (
    find_model,
)
from ..interop.tiktoken.audit import audit_ranks_file
from ..interop.tiktoken.files import is_ranks_file
from ..keywords import split_keywords
from ..read.options import FILE, LINE, Reading, ReadingKeywords
from ..read.sources import Files
from ..read.texts import Corpus, open_corpus, read_in_units
from ..released_names import moved_names
from ..reports.audit import Audit

_TEXTS_PER_BLOCK = 20


class VerifyKeywords(ReadingKeywords, HubKeywords):
    """All that `verify` takes."""


def verify(
    model: PathLike,
    tokenizer: AnyTokenizer,
    files: Files | None = None,
    **keywords: Unpack[VerifyKeywords],
) -> Audit:
    """Compare a tokenizer's ids with those that a runtime gets from `model`, on probes and `files`.

    `model` is a SentencePiece model, a GGUF file or the ranks of tiktoken. Special tokens are not
    added, and for SentencePiece they are not matched in the text either. `keywords` are those for
    reading files, and those for the Hub. The Hub's hold for `model`, and for a `tokenizer` of that
    name.
    """
    reading, hub = split_keywords("verify", keywords, ReadingKeywords, HubKeywords)
    texts = _texts_of_files(open_corpus(files, None, Reading(**reading)) if files else None)
    source = Location(model, Hub(**hub))
    path = find_model(source)
    tokenizer_hub = source.hub if tokenizer == model else None

    if is_gguf_file(path):
        opened = open_tokenizer(tokenizer, tokenizer_hub, view=View.FILES_AND_CONFIG)
        result = audit_gguf_file(path, opened, texts)
    elif is_ranks_file(path):
        opened = open_tokenizer(tokenizer, tokenizer_hub, view=View.FILES_AND_CONFIG)
        result = audit_ranks_file(path, opened, texts)
    else:
        opened = open_tokenizer(tokenizer, tokenizer_hub, view=View.CLASS)
        result = audit_model_file(source, path, opened, texts)

    as_object = tokenizer if opened.source is None else opened.loaded
    loaded_as = TOKENIZER_FILE if as_object is None else type(as_object).__name__
    return replace(result, loaded_as=loaded_as, obstacles=tuple(result.obstacles))


def _texts_of_files(corpus: Corpus | None) -> Iterator[tuple[str, list[str]]]:
    """Batches of texts, each with the name of its group."""
    if corpus is None:
        return
    for batch in read_in_units(corpus, (LINE, FILE)):
        yield "texts of the files", batch[LINE]
        # These have the blank lines too.
        lines = [line for text in batch[FILE] for line in text.splitlines(keepends=True)]
        starts = range(0, len(lines) - 1, _TEXTS_PER_BLOCK)  # A last line alone is no block.
        blocks = ["".join(lines[start : start + _TEXTS_PER_BLOCK]) for start in starts]
        yield f"blocks of {_TEXTS_PER_BLOCK} texts", blocks


__getattr__ = moved_names(__name__)
