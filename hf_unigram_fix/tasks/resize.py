"""Growing or shrinking a Unigram tokenizer to suit a corpus."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..corpus.count import count_with
from ..corpus.sources import Files
from ..errors import InputError, check_count
from ..files import PathLike, check_output
from ..hf.adapter import KEY
from ..hf.description import BYTE_PIECES, to_json, token_names, unknown_token
from ..hf.folder import Folder
from ..hf.layout import referenced_tokens, with_model
from ..hf.pipeline import Pipeline
from ..progress import percent_bar
from ..trainer import warn_if_short, words_of
from ..unigram.engine import Job, Vocabulary
from ..unigram.resizing import Grow, Shrink
from ..workers import Workers
from .load import AnyTokenizer, open_folder

ID_MAP_FILE, ID_MAP_FORMAT = "id_map.json", 1


@dataclass(frozen=True)
class Resizing:
    old_size: int
    new_size: int
    old_to_new: dict[int, int]  # For each token that stays.


def _shrunk(job: Job, old: Vocabulary, size: int, reserved: int) -> set[str]:
    """The `size - reserved` pieces to keep."""
    kept = set(map(chr, job.words.alphabet)) & dict(old).keys()
    room = size - reserved - len(kept)
    if room < 0:
        raise InputError(
            f"vocab_size={size} is too small. The smallest size that fits is {size - room}: "
            f"{len(kept)} characters of the corpus, and {reserved} special tokens and byte pieces."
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
    num_threads: int | None = None,
    show_progress: bool = False,
    **corpus: Any,
) -> Resizing:
    """Write a Unigram tokenizer with `vocab_size` tokens to the folder `output`.

    Growing keeps every id and appends the pieces that help most on the corpus. Shrinking keeps
    the special tokens, the corpus's characters, and the pieces that it needs most, in their old
    order. `corpus` takes the options of `count_words`, with `texts` in place of `files`.
    """
    if output is None:
        raise TypeError("resize needs `output`, the folder to write.")
    check_count("vocab_size", vocab_size)
    check_output(output, folder=True)
    folder = open_folder(tokenizer)
    description, model = folder.description, folder.description["model"]
    if KEY in description:
        raise InputError(
            "An adapter cannot be resized. Run `convert --standard` on its model first."
        )
    if model["type"] != "Unigram":
        raise InputError(f"resize takes a Unigram tokenizer, and this one has {model['type']}.")

    # Added tokens beyond the model's pieces join them, so that new pieces do not take their ids.
    names = token_names(description)
    vocab = [
        *map(tuple, model["vocab"]),
        *((names[id_], 0.0) for id_ in sorted(names) if id_ >= len(model["vocab"])),
    ]
    reserved = {token["content"] for token in description["added_tokens"]}
    reserved |= {unknown_token(model), *referenced_tokens(description)}
    reserved |= set(BYTE_PIECES if model.get("byte_fallback") else ())
    old = [(piece, score) for piece, score in vocab if piece not in reserved]
    if not old:
        raise InputError("The tokenizer has no learned pieces yet. Train it instead.")
    fixed = [piece for piece, _ in vocab if piece in reserved]

    pipeline = Pipeline.from_description(description)
    counts = count_with(
        pipeline, files, num_threads=num_threads, show_progress=show_progress, **corpus
    )
    words = words_of(counts, fixed)
    with Workers(num_threads) as workers, percent_bar(show_progress, "Resizing") as report:
        covered = np.ones(len(words.alphabet), np.bool_)
        job = Job(words, covered, vocab_size - len(vocab), vocab_size, workers, report=report)
        if vocab_size > len(vocab):
            vocab += sorted(Grow(job, old).train(), key=lambda entry: (-entry[1], entry[0]))
        elif vocab_size < len(vocab):
            kept = _shrunk(job, old, vocab_size, len(fixed)) | reserved
            vocab = [entry for entry in vocab if entry[0] in kept]
    warn_if_short(len(vocab), vocab_size)

    ids = {piece: id_ for id_, (piece, _) in enumerate(vocab)}
    new_model = model | {"vocab": vocab, "unk_id": ids.get(unknown_token(model))}
    old_to_new = {id_: ids[name] for id_, name in sorted(names.items()) if name in ids}
    id_map = to_json({"format": ID_MAP_FORMAT, "old_to_new": old_to_new})
    new = with_model(description, new_model, description["added_tokens"])
    Folder(new, folder.config).save(output, {ID_MAP_FILE: id_map})
    return Resizing(max(names) + 1, len(vocab), old_to_new)
