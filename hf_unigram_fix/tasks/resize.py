"""Growing or shrinking a tokenizer to suit a corpus."""

from dataclasses import dataclass
from typing import Unpack

from ..bridge.adapter import is_adapter
from ..corpus.options import Counting
from ..errors import InputError, check_count, check_keywords, options_from
from ..files import PathLike, check_output
from ..hf.description import to_json, token_names
from ..hf.folder import ID_MAP_FILE, Folder, check_folder, earlier_output_test
from ..hf.location import Hub
from ..learning.resize import resize_vocabulary
from ..read.blocks import Texts
from ..read.sources import Files
from ..read.texts import input_paths, open_corpus
from .shared.keywords import ResizeKeywords
from .shared.opening import AnyTokenizer, open_folder

ID_MAP_FORMAT = 1


@dataclass(frozen=True)
class Resizing:
    """What `resize` did."""

    old_size: int
    new_size: int
    old_to_new: dict[int, int]  # The new id of each old token that stays, by its old id.


def resize(
    tokenizer: AnyTokenizer,
    files: Files | None = None,
    output: PathLike | None = None,
    *,
    vocab_size: int,
    texts: Texts | None = None,
    length: int | None = None,
    **keywords: Unpack[ResizeKeywords],
) -> Resizing:
    """Write a Unigram or BPE tokenizer with `vocab_size` tokens to the folder `output`.

    Growing keeps every id, and appends the pieces that help most on the corpus. With
    `only_script`, the new pieces are of that script, or of those scripts.

    Shrinking keeps the special tokens, the characters of the corpus and of `keep`, and the pieces
    that the corpus needs most, in their old order.

    `texts`, `length` and the other `keywords` are as for `count_words` and `load_tokenizer`.
    """
    check_keywords("resize", keywords, ResizeKeywords)
    if output is None:
        raise TypeError("resize needs `output`, the folder to write.")
    corpus = open_corpus(files, texts, keywords, length, is_output=earlier_output_test(output))
    counting = options_from(Counting, keywords)
    check_count("vocab_size", vocab_size)
    check_output(output, folder=True)
    check_folder(output, input_paths(corpus))

    old = open_folder(tokenizer, options_from(Hub, keywords), standard=True)
    if is_adapter(old.description):
        raise InputError(
            "An adapter cannot be resized. Run `convert --standard` on its model first."
        )
    description, kept_ids = resize_vocabulary(old, corpus, counting, vocab_size, keywords)

    old_to_new = {old_id: new_id for new_id, old_id in enumerate(kept_ids)}
    id_map = to_json({"format": ID_MAP_FORMAT, "old_to_new": old_to_new})
    Folder(description, old.config).save(output, {ID_MAP_FILE: id_map})
    return Resizing(
        old_size=len(token_names(old.description)),
        new_size=len(description["model"]["vocab"]),
        old_to_new=old_to_new,
    )
