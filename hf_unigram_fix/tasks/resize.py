"""Growing, shrinking or editing the vocabulary of a tokenizer."""

import os
from collections.abc import Iterable, Mapping
from typing import Unpack

from ..adapting.change import Change, change_vocabulary
from ..corpus.options import CorpusKeywords, Counting, CountingKeywords
from ..errors import InputError
from ..files import PathLike
from ..hf.description import token_names
from ..hf.location import Hub, HubKeywords
from ..interop.opener import AnyTokenizer, View, open_tokenizer
from ..interop.saving import save_derived
from ..keywords import split_keywords
from ..outputs.folder import FolderOutput
from ..read.blocks import Texts
from ..read.options import Reading, ReadingKeywords
from ..read.sources import Files
from ..read.texts import input_paths, open_corpus
from ..reports.training import Resizing
from ..settings import ResizeKeywords


class AllResizeKeywords(ResizeKeywords, CorpusKeywords, HubKeywords):
    """A piece rule that is not given stays as the tokenizer was trained with it."""


def resize(
    tokenizer: AnyTokenizer,
    files: Files | None = None,
    output: PathLike | None = None,
    *,
    vocab_size: int | None = None,
    add: int | None = None,
    add_words: PathLike | Iterable[str] | None = None,
    rename_tokens: Mapping[str, str] | None = None,
    texts: Texts | None = None,
    length: int | None = None,
    keep: str = "",
    keep_tokens: Iterable[str] = (),
    **keywords: Unpack[AllResizeKeywords],
) -> Resizing:
    """Write a Unigram, BPE or WordPiece tokenizer with another vocabulary to the folder `output`.

    Growing, by `add` pieces or to `vocab_size`, appends the pieces that help most on the corpus.
    Every id stays, except that Whisper's added tokens stay last. With `only_script`, the new pieces
    are of that script, or those scripts.

    Shrinking keeps the special tokens, the characters of the corpus and of `keep`, and the pieces
    that the corpus needs most, in their old order. Spare places go to `only_script` first.

    Either way, the text of a chat template and each text of `keep_tokens` keep their tokens.

    Two edits need no corpus. `add_words` is a list of words, or a file with one on each line, and
    each becomes a piece. `rename_tokens` has new names for special tokens, by their old names.

    `texts`, `length` and the other `keywords` are as for `count_words` and `load_tokenizer`.
    """
    rules, reading, counting, hub = split_keywords(
        "resize", keywords, ResizeKeywords, ReadingKeywords, CountingKeywords, HubKeywords
    )
    if output is None:
        raise TypeError("resize needs `output`, the folder to write.")
    change = Change.of(
        vocab_size, add, add_words, rename_tokens, keep, keep_tokens, rules, reading.get("encoding")
    )
    if not change:
        raise InputError(
            "Nothing is to change. Give --add, --vocab-size, --add-words or --rename-token."
        )

    folder = FolderOutput(output)
    corpus = None
    if files is not None or texts is not None:
        corpus = open_corpus(files, texts, Reading(**reading), length, folder.is_earlier_result)
        folder.protect(input_paths(corpus))
    if isinstance(add_words, str | os.PathLike):
        folder.protect([add_words])
    change.check_corpus(corpus)

    old = open_tokenizer(tokenizer, Hub(**hub), view=View.FILES_AND_CLASS, standard=True)
    changed = change_vocabulary(old, change, corpus, Counting(**counting))
    save_derived(changed.folder, old, folder, new_names=change.new_names)
    return Resizing(
        old_size=len(old.tokens),
        new_size=len(token_names(changed.folder.description)),
        old_to_new=changed.old_to_new,
        tokens_before=changed.tokens_before,
        tokens_after=changed.tokens_after,
    )
