"""Growing or shrinking a tokenizer to suit a corpus."""

from collections.abc import Iterable
from typing import Unpack

from ..bridge.adapter import is_adapter
from ..corpus.options import Counting
from ..errors import InputError, check_count, check_keywords, check_type, options_from
from ..files import PathLike, check_output
from ..hf.description import to_json, token_names
from ..hf.folder import ID_MAP_FILE, Folder, check_folder, earlier_output_test
from ..hf.location import Hub
from ..learning.options import token_list
from ..learning.resize import resize_vocabulary
from ..read.blocks import Texts
from ..read.sources import Files
from ..read.texts import input_paths, open_corpus
from ..reports.training import Resizing
from .shared.chats import chat_template_texts
from .shared.derived import save_derived
from .shared.keywords import ResizeKeywords
from .shared.opening import AnyTokenizer
from .shared.original import open_original

ID_MAP_FORMAT = 1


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

    Either way, the text of a chat template and each text of `keep_tokens` keep their tokens.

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

    kept_texts = _texts_to_keep(keywords.get("keep_tokens") or ())

    original = open_original(tokenizer, options_from(Hub, keywords))
    old = original.folder
    if is_adapter(old.description):
        raise InputError(
            "An adapter cannot be resized. Run `convert --standard` on its model first."
        )
    kept_texts += chat_template_texts(old.config, original.loaded)
    resized = resize_vocabulary(old, corpus, counting, vocab_size, kept_texts, keywords)

    id_map = to_json({"format": ID_MAP_FORMAT, "old_to_new": resized.old_to_new})
    new = Folder(resized.description, old.config | resized.record)
    save_derived(new, original, output, more_files={ID_MAP_FILE: id_map})
    return Resizing(
        old_size=len(token_names(old.description)),
        new_size=len(resized.description["model"]["vocab"]),
        old_to_new=resized.old_to_new,
        tokens_before=resized.tokens_before,
        tokens_after=resized.tokens_after,
    )


def _texts_to_keep(keep_tokens: Iterable[str]) -> list[str]:
    """Each text as it is given, and as it stands after a space, where it has other tokens."""
    texts = []
    for text in token_list("keep_tokens", keep_tokens):
        check_type("Each of keep_tokens", text, str, "a string")
        texts += [text, f" {text}"]
    return texts
