"""From a tokenizer and a corpus to a larger or smaller vocabulary.

This is the part that every kind of model shares: finding the tokens that must stay, and counting
the words. The kind then chooses its pieces and writes its model.
"""

from collections.abc import Mapping
from typing import Any

from ..conventions import BYTE_PIECES
from ..corpus.gather import gather_words
from ..corpus.options import Counting
from ..errors import InputError, check_text
from ..hf.config import training_settings
from ..hf.description import Description, token_ids, token_names
from ..hf.folder import Folder
from ..hf.models import unknown_token
from ..hf.pipeline import Pipeline
from ..hf.references import referenced_tokens, with_references_by_id
from ..read.texts import Corpus
from .jobs import Resized, ResizeJob
from .kinds import resizable_kind
from .kinds.base import ResizableKind
from .layout import whole_word_tokens
from .learn import words_to_train_on
from .pipeline_rules import piece_rules_for
from .sizes import warn_if_short


def resize_vocabulary(
    folder: Folder, corpus: Corpus, counting: Counting, vocab_size: int, keywords: Mapping[str, Any]
) -> Resized:
    """The tokenizer of `folder` with `vocab_size` tokens. `keywords` are those of `resize`."""
    kind = resizable_kind(folder.description["model"])
    kind.check_model(folder.description["model"])
    training = kind.options(
        vocab_size=vocab_size,
        num_threads=counting.num_threads,
        show_progress=counting.show_progress,
    )

    description = with_references_by_id(folder.description)
    tokens = _tokens_by_id(kind, description)
    reserved = _reserved_tokens(kind, description) & set(tokens)
    if reserved == set(tokens):
        raise InputError("The tokenizer has no learned pieces yet. Train it instead.")

    pipeline = Pipeline.from_description(kind.pipeline_for_resizing(description))
    given = {name: value for name, value in keywords.items() if value is not None}
    rules = piece_rules_for(pipeline, training_settings(folder.config) | given)
    keep = "".join(keywords.get("keep") or "")
    check_text("keep", [keep])

    # The words are not cut at the piece rules, as old pieces may cross where new ones must not.
    words = gather_words(pipeline, corpus, counting)
    words = words.without(reserved - whole_word_tokens(description["added_tokens"]))
    words = words_to_train_on(words)

    job = ResizeJob(
        description=description,
        tokens=tokens,
        reserved=reserved,
        keep=keep,
        words=words,
        rules=rules,
        spelling=pipeline.spelling,
        training=training,
    )
    resized = kind.resize(job)
    warn_if_short(len(resized.description["model"]["vocab"]), vocab_size)
    return resized


def _tokens_by_id(kind: ResizableKind[Any], description: Description) -> list[str]:
    token_at = token_names(description)
    skips_an_id = sorted(token_at) != list(range(len(token_at)))
    is_one_to_one = len(token_ids(description)) == len(token_at)
    if skips_an_id or not (is_one_to_one or kind.may_repeat_pieces):
        raise InputError("The tokenizer skips an id, or gives one twice. Mend its vocabulary.")
    return [token_at[id_] for id_ in range(len(token_at))]


def _reserved_tokens(kind: ResizableKind[Any], description: Description) -> set[str]:
    """The tokens that were not learned, and so are not for a corpus to judge."""
    model = description["model"]
    reserved = {token["content"] for token in description["added_tokens"]}
    reserved.update(referenced_tokens(description))
    reserved.add(unknown_token(model) or "")
    if model.get("byte_fallback"):
        reserved.update(BYTE_PIECES)
    return reserved | kind.fixed_pieces(description)
