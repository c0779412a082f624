"""Growing or shrinking a tokenizer to suit a corpus."""

from dataclasses import dataclass
from typing import Unpack

from ..bridge.adapter import KEY
from ..bridge.standard import as_sentencepiece_merges
from ..conventions import BYTE_PIECES
from ..corpus.gather import gather_words
from ..corpus.options import Counting
from ..errors import InputError, check_keywords, check_text, options_from
from ..files import PathLike, check_output
from ..hf.byte_level import BYTE_LEVEL_ALPHABET
from ..hf.config import settings_of
from ..hf.description import SPACE_MARK, to_json, token_ids, token_names
from ..hf.folder import ID_MAP_FILE, Folder, check_folder, written_to
from ..hf.location import Hub
from ..hf.models import unknown_token
from ..hf.pipeline import Pipeline
from ..hf.references import named_by_id, referenced_tokens, with_model
from ..hf.splits import (
    GREEDY,
    cut_between_words,
    matched_by,
    user_symbols,
    without_vocabulary_splits,
)
from ..learning.layout import whole_words
from ..learning.learn import check_unmarked, words_to_train_on
from ..learning.options import ResizeKeywords, Training
from ..learning.pipeline_rules import rules_for
from ..learning.resize_bpe import resized_bpe
from ..learning.resize_job import ResizeJob
from ..learning.resize_unigram import fixed_pieces, resized_unigram
from ..learning.sizes import warn_if_short
from ..read.blocks import Texts
from ..read.sources import Files
from ..read.texts import Corpus, open_corpus, paths_of
from .load import AnyTokenizer, open_folder

ID_MAP_FORMAT = 1


@dataclass(frozen=True)
class Resizing:
    old_size: int
    new_size: int
    old_to_new: dict[int, int]  # For each token that stays.


def _task(
    folder: Folder, corpus: Corpus, training: Training, keywords: ResizeKeywords
) -> ResizeJob:
    description = named_by_id(folder.description)
    model, added = description["model"], description["added_tokens"]
    by_id = token_names(description)
    if sorted(by_id) != list(range(len(by_id))) or (
        model["type"] == "BPE" and len(token_ids(description)) != len(by_id)
    ):
        raise InputError("The tokenizer skips an id, or gives one twice. Mend its vocabulary.")
    names = [by_id[id_] for id_ in range(len(by_id))]
    reserved = {*(token["content"] for token in added), *referenced_tokens(description)}
    reserved |= {unknown_token(model) or "", *(BYTE_PIECES if model.get("byte_fallback") else ())}
    reserved |= set(user_symbols(description)) if model["type"] == "BPE" else fixed_pieces(model)
    if not (reserved := reserved & set(names)) < set(names):
        raise InputError("The tokenizer has no learned pieces yet. Train it instead.")

    # BPE is slow on whole lines, and would learn pieces across words.
    pipeline = Pipeline.from_description(
        cut_between_words(description) if model["type"] == "BPE" else description
    )
    asked = {name: value for name, value in keywords.items() if value is not None}
    rules = rules_for(pipeline, settings_of(folder.config) | asked)
    keep = "".join(keywords.get("keep") or "")
    check_text("keep", [keep])
    # Without these, text outside the corpus would no longer decode to itself.
    needed = {
        *(BYTE_LEVEL_ALPHABET if (not pipeline.spelling.letters_are_characters) else SPACE_MARK),
        *keep,
    }
    # The rules cut no word here, as old pieces may cross where new ones must not.
    tally = gather_words(pipeline, corpus, training.counting(keywords))
    tally = words_to_train_on(tally.without(reserved - whole_words(added)))
    return ResizeJob(
        description,
        names,
        reserved,
        needed,
        keep,
        tally,
        (not pipeline.spelling.letters_are_characters),
        rules,
        training,
    )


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

    Growing keeps every id and appends the pieces that help most on the corpus, with `only_script`
    those of one script or of several. Shrinking keeps the special tokens, the characters of the
    corpus and of `keep`, and the pieces that the corpus needs most, in their old order. `texts`,
    `length` and the other `keywords` are as for `count_words` and `load_tokenizer`.
    """
    check_keywords("resize", keywords, ResizeKeywords)
    if output is None:
        raise TypeError("resize needs `output`, the folder to write.")
    corpus = open_corpus(files, texts, keywords, length, written_to(output))
    counting = options_from(Counting, keywords)
    threads, show = counting.num_threads, counting.show_progress
    training = Training(vocab_size=vocab_size, num_threads=threads, show_progress=show)
    check_output(output, folder=True)
    check_folder(output, paths_of(corpus))
    folder = open_folder(tokenizer, options_from(Hub, keywords), standard=True)
    if KEY in folder.description:
        raise InputError(
            "An adapter cannot be resized. Run `convert --standard` on its model first."
        )
    if (kind := folder.description["model"]["type"]) not in ("Unigram", "BPE"):
        raise InputError(f"resize takes a Unigram or BPE tokenizer, and this one has {kind}.")
    check_unmarked(folder.description["model"])

    task = _task(folder, corpus, training, keywords)
    model, stay = resized_bpe(task) if kind == "BPE" else resized_unigram(task)
    warn_if_short(len(model["vocab"]), vocab_size)
    new = with_model(task.description, model, task.description["added_tokens"])
    if kind == "BPE" and without_vocabulary_splits(new) != new:
        new = as_sentencepiece_merges(new, user_symbols(new), matched_by(GREEDY, new))
    old_to_new = {old_id: new_id for new_id, old_id in enumerate(stay)}
    id_map = to_json({"format": ID_MAP_FORMAT, "old_to_new": old_to_new})
    Folder(new, folder.config).save(output, {ID_MAP_FILE: id_map})
    return Resizing(len(task.names), len(model["vocab"]), old_to_new)
