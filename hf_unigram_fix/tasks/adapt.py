"""The function `adapt`: its arguments, checked before any work. `adapt_model.py` does the work."""

import os
from collections.abc import Iterable, Mapping
from typing import Unpack

from ..adapting.change import Change
from ..corpus.options import Counting, CountingKeywords
from ..errors import InputError, check_type, require
from ..files import PathLike
from ..hf.config import MODEL_CONFIG_FILE
from ..hf.location import Hub, HubKeywords, Location
from ..interop.opener import AnyTokenizer
from ..keywords import split_keywords
from ..measuring.held_out import held_out_test
from ..outputs.model_folder import ModelOutput
from ..read.blocks import Texts
from ..read.options import Reading, ReadingKeywords
from ..read.sources import Files, listed, no_output
from ..read.texts import Corpus, input_paths, open_corpus
from ..redaction import without_credentials
from ..reports.adaptation import Adaptation
from ..settings import ResizeKeywords
from .resize import AllResizeKeywords


def adapt(
    model: PathLike,
    files: Files | None = None,
    output: PathLike | None = None,
    *,
    add: int | None = None,
    vocab_size: int | None = None,
    tokenizer: AnyTokenizer | None = None,
    add_words: PathLike | Iterable[str] | None = None,
    rename_tokens: Mapping[str, str] | None = None,
    held_out: Files = (),
    texts: Texts | None = None,
    length: int | None = None,
    keep: str = "",
    keep_tokens: Iterable[str] = (),
    **keywords: Unpack[AllResizeKeywords],
) -> Adaptation:
    """Write `model`, which is a folder or a Hub name, with another vocabulary to `output`.

    The vocabulary is changed as `resize` does it, or replaced by that of `tokenizer`. The weights
    are moved as `resize_model` does it.

    The result has figures before and after for each source of `held_out`. Without any, a little of
    the corpus is set aside for that. If no piece is learned, `files` or `texts` are only measured.
    """
    rules, given_reading, counting, hub = split_keywords(
        "adapt", keywords, ResizeKeywords, ReadingKeywords, CountingKeywords, HubKeywords
    )
    check_type("model", model, str | os.PathLike, "a folder or a Hub name")
    if output is None:
        raise TypeError("adapt needs `output`, the folder to write.")
    reading = Reading(**given_reading)
    change = Change.of(
        vocab_size, add, add_words, rename_tokens, keep, keep_tokens, rules, reading.encoding
    )
    _check_one_change(change, tokenizer)

    folder = ModelOutput(output)
    files = None if files is None else listed(files)
    held_out = listed(held_out or ())
    measured = _open_each(held_out, reading)
    paths = [path for one in measured.values() for path in input_paths(one)]
    is_held_out = held_out_test(files, held_out, paths) if change.sets_size else no_output

    def is_left_out(path: str) -> bool:
        return folder.is_earlier_result(path) or is_held_out(path)

    corpus = None
    if files is not None or texts is not None:
        corpus = open_corpus(files, texts, reading, length, is_left_out)
    change.check_corpus(corpus)
    if corpus is not None and not change.sets_size:  # Nothing is learned, so all of it is unseen.
        measured |= {"texts": corpus} if files is None else _open_each(files, reading)
        corpus = None
    for one in filter(None, [corpus, *measured.values()]):
        folder.protect(input_paths(one))
    source = Location(model, Hub(**hub))
    folder.protect(filter(None, [source.find(MODEL_CONFIG_FILE)]))

    # Both take seconds to import, and only this command needs them.
    require("transformers", "adapt")
    require("torch", "adapt")
    from .adapt_model import AdaptJob, adapt_model

    job = AdaptJob(source, change, tokenizer, corpus, measured, Counting(**counting))
    with folder.writing() as draft:
        return adapt_model(job, draft)


def _open_each(files: Files, reading: Reading) -> dict[str, Corpus]:
    return {
        without_credentials(str(name)): open_corpus(name, None, reading) for name in listed(files)
    }


def _check_one_change(change: Change, tokenizer: AnyTokenizer | None) -> None:
    if tokenizer is None and not change:
        raise InputError(
            "Nothing is to change. Give --add, --vocab-size, --tokenizer, --add-words or "
            "--rename-token."
        )
    steers_pieces = change.keep or change.keep_tokens or any(change.rules.values())
    if tokenizer is not None and (change or steers_pieces):
        raise InputError(
            "--tokenizer replaces the vocabulary, so the flags of `resize` do not go with it. Run "
            "`resize` on that tokenizer first."
        )
