"""Growing or shrinking a Unigram tokenizer to suit a corpus."""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from ..bridge.adapter import KEY
from ..corpus.options import Counting
from ..errors import InputError, check_keywords, options_from
from ..files import PathLike, check_output
from ..hf.config import settings_of
from ..hf.description import BYTE_PIECES, SPACE_MARK, to_json, token_names, unknown_token
from ..hf.folder import ID_MAP_FILE, Folder, check_folder, written_to
from ..hf.layout import losing_score, named_by_id, referenced_tokens, whole_words, with_model
from ..hf.location import Hub
from ..hf.pipeline import BYTE_LEVEL_ALPHABET, Pipeline
from ..read.blocks import Texts
from ..read.sources import Files
from ..read.texts import open_corpus, paths_of
from ..unigram.engine import Job, Vocabulary
from ..unigram.resizing import Grow, Shrink
from .learn import Characters, running, tally_of, warn_if_short, words_of
from .load import AnyTokenizer, open_folder
from .options import ResizeKeywords, Training
from .rules import rules_for

ID_MAP_FORMAT = 1
_MOST_SCORE = 1e6


@dataclass(frozen=True)
class Resizing:
    old_size: int
    new_size: int
    old_to_new: dict[int, int]  # For each token that stays.


def _shrunk(job: Job, old: Vocabulary, size: int, reserved: int, pipeline: Pipeline) -> set[str]:
    """The `size - reserved` pieces to keep."""
    # Without these, text outside the corpus would no longer decode to itself.
    needed = BYTE_LEVEL_ALPHABET if pipeline.byte_level else [SPACE_MARK]
    kept = {*map(chr, job.words.alphabet), *needed} & dict(old).keys()
    room = size - reserved - len(kept)
    if room < 0:
        raise InputError(
            f"vocab_size={size} is too small. The smallest size that fits is {size - room}: "
            f"{len(kept)} characters, and {reserved} special tokens and byte pieces."
        )
    kept |= {piece for piece, _ in Shrink(replace(job, room=room), old).train()}
    # Room that the corpus leaves goes to the pieces that were likeliest before.
    spare = sorted((entry for entry in old if entry[0] not in kept), key=lambda entry: -entry[1])
    return kept | {piece for piece, _ in spare[: size - reserved - len(kept)]}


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
    """Write a Unigram tokenizer with `vocab_size` tokens to the folder `output`.

    Growing keeps every id and appends the pieces that help most on the corpus. Shrinking keeps
    the special tokens, the corpus's characters, and the pieces that it needs most, in their old
    order. `texts`, `length` and `keywords` are as for `count_words` and `load_tokenizer`.
    """
    check_keywords("resize", keywords, ResizeKeywords)
    if output is None:
        raise TypeError("resize needs `output`, the folder to write.")
    corpus, counting = (
        open_corpus(files, texts, keywords, length, written_to(output)),
        options_from(Counting, keywords),
    )
    threads, show = counting.num_threads, counting.show_progress
    training = Training(vocab_size=vocab_size, num_threads=threads, show_progress=show)
    check_output(output, folder=True)
    check_folder(output, paths_of(corpus))
    folder = open_folder(tokenizer, options_from(Hub, keywords), standard=True)
    description, model = folder.description, folder.description["model"]
    if KEY in description:
        raise InputError(
            "An adapter cannot be resized. Run `convert --standard` on its model first."
        )
    if model["type"] != "Unigram":
        raise InputError(f"resize takes a Unigram tokenizer, and this one has {model['type']}.")

    if not all(abs(score) < _MOST_SCORE for _, score in model["vocab"]):
        raise InputError(
            f"A score is beyond {_MOST_SCORE:g}, so it is no log probability. Mend it."
        )
    description = named_by_id(description)
    names, added = token_names(description), description["added_tokens"]
    reserved = {token["content"] for token in added}
    reserved |= {unknown_token(model), *referenced_tokens(description)}
    reserved |= set(BYTE_PIECES if model.get("byte_fallback") else ())
    vocab = [(piece, score) for piece, score in model["vocab"]]
    if any(score < 0 for _, score in vocab):  # Then one that is not was set by hand, as a symbol's.
        reserved |= {piece for piece, score in vocab if score >= 0}
    if not (old := [entry for entry in vocab if entry[0] not in reserved]):
        raise InputError("The tokenizer has no learned pieces yet. Train it instead.")
    # Added tokens beyond the model's pieces join them, so that new pieces do not take their ids.
    lowest = min(score for _, score in old)
    vocab += [(names[id_], losing_score(names[id_], lowest)) for id_ in sorted(names)[len(vocab) :]]
    fixed, stay = [piece for piece, _ in vocab if piece in reserved], list(range(len(vocab)))

    pipeline = Pipeline.from_description(description)
    asked = {name: value for name, value in keywords.items() if value is not None}
    rules = rules_for(pipeline, settings_of(folder.config) | asked)
    # The words stay whole, as old pieces may cross where the rules let no new one.
    words = words_of(tally_of(pipeline, corpus, counting).without(set(fixed) - whole_words(added)))
    covered = np.ones(len(words.alphabet), np.bool_)
    alphabet = Characters(covered, ~covered, [])
    with running(words, alphabet, vocab_size - len(vocab), rules, added, training) as job:
        if vocab_size > len(vocab):
            vocab += sorted(Grow(job, old).train(), key=lambda entry: (-entry[1], entry[0]))
        elif vocab_size < len(vocab):
            kept = _shrunk(job, old, vocab_size, len(fixed), pipeline) | reserved
            stay = [id_ for id_ in stay if vocab[id_][0] in kept]
            vocab = [vocab[id_] for id_ in stay]
    warn_if_short(len(vocab), vocab_size)

    old_to_new = {old_id: new_id for new_id, old_id in enumerate(stay)}
    new_model = model | {"vocab": vocab, "unk_id": old_to_new.get(model.get("unk_id"))}
    id_map = to_json({"format": ID_MAP_FORMAT, "old_to_new": old_to_new})
    new = with_model(description, new_model, added)
    Folder(new, folder.config).save(output, {ID_MAP_FILE: id_map})
    return Resizing(max(names) + 1, len(vocab), old_to_new)
