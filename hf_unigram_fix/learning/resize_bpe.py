"""Growing or shrinking a BPE model."""

import numpy as np

from ..bpe.characters import by_gain, gains_of
from ..bpe.merging import MergeTable
from ..bpe.resizing import encode_words, least_useful, table_of_merge_list
from ..bpe.spines import grow
from ..bpe.tables import BLOCKED, Text
from ..bridge.standard import bpe_as_model
from ..corpus.tally import Tally
from ..hf.byte_level import in_byte_alphabet
from ..hf.description import Step
from ..hf.models import merges_within
from ..hf.splits import GREEDY, matched_by
from ..kernels.arrays import pack_strings
from ..spm.merge_table import build_merge_table
from .bpe_text import character_counts, symbols_of, text_of
from .learn_bpe import merges_of
from .resize_job import ResizeJob
from .sizes import cannot_shrink

_LONGEST_IN_BYTES = 48  # Behind ByteLevel, the usual 16 characters are up to this many.


def _encoded(task: ResizeJob, tally: Tally, rules: MergeTable) -> Text:
    longest = _LONGEST_IN_BYTES if task.byte_level else task.training.max_piece_length
    text = text_of(tally, task.rules, task.byte_level, longest)
    symbols, lengths = encode_words(rules, tally.words, len(text.points))
    return text._replace(symbols=symbols, lengths=lengths)


def _grown(task: ResizeJob, text: Text) -> tuple[list[str], list[list[str]]]:
    """The new pieces and merges. A character that the model lacks competes with the merges."""
    room, taken = task.training.vocab_size - len(task.names), set(task.names)
    unknown = (text.symbols == BLOCKED) & (text.lengths == 1) & task.rules.admits(text.points)
    counts = character_counts(text.points[unknown], text.weights[unknown])
    counts = {one: count for one, count in counts.items() if one not in taken and one != "\0"}
    new_ids = {one: id_ for id_, one in enumerate(counts, len(task.names))}
    text.symbols[unknown] = symbols_of(text.points[unknown], new_ids)
    if task.description["model"]["byte_fallback"]:
        gains = gains_of(counts)
    else:  # The character itself is lost, which is worse than any number of tokens.
        gains = {one: counts[one] << 32 for one in sorted(counts, key=lambda one: -counts[one])}
    found = merges_of(
        text, [*task.names, *counts], taken, task.rules, room, task.training.show_progress
    )
    merges = [merge for merge in found if merge.uses]
    kept, characters = by_gain(merges, gains, room)
    pieces = [*characters, *(merge.piece for merge in merges[:kept])]
    return pieces, [[merge.left, merge.right] for merge in merges[:kept]]


def _staying(task: ResizeJob, rules: MergeTable, text: Text, whole: Tally) -> list[int]:
    names, description = task.names, task.description
    ids, uses = {name: id_ for id_, name in enumerate(names)}, np.zeros(len(names), np.int64)
    np.add.at(uses, text.symbols[text.symbols >= 0], text.weights[text.symbols >= 0])
    uses[[ids[word] for word in whole.words.strings()]] += whole.counts
    needed = {
        *task.reserved,
        *task.needed,
        *map(chr, np.unique(text.points)),
        *"".join(whole.words.strings()),
    }
    if task.byte_level and task.keep:  # There a character is the pieces that spell its bytes.
        spelled = [in_byte_alphabet(one.encode()) for one in task.keep]
        symbols, _ = encode_words(rules, pack_strings(spelled), sum(map(len, spelled)))
        needed |= {names[symbol] for symbol in symbols if symbol >= 0}
    if greedy := matched_by(GREEDY, description):  # No merge in the list builds those.
        rules, _ = build_merge_table(bpe_as_model(description, (), greedy))
    built = [
        name for name in description["model"]["vocab"] if name[1:] and name not in task.reserved
    ]
    parts = dict(zip(map(ids.__getitem__, built), grow(rules, built).parts.tolist(), strict=True))
    # Of the unused pieces, the later ones were rarer in the model's own corpus. ASCII goes last,
    # because a model has hardly seen its byte pieces.
    removable = [id_ for id_ in reversed(range(len(names))) if names[id_] not in needed]
    removable.sort(key=lambda id_: len(names[id_].encode()) == 1)
    count = len(names) - task.training.vocab_size
    real_parts = {
        id_: both for id_, both in parts.items() if 0 <= min(both) <= max(both) < len(names)
    }
    if len(removed := least_useful(uses, real_parts, removable, count)) < count:
        raise cannot_shrink(task.training.vocab_size, len(names) - len(removed))
    return [id_ for id_ in range(len(names)) if id_ not in removed]


def resized_bpe(task: ResizeJob) -> tuple[Step, list[int]]:
    """The new model, and the old ids that stay. Added tokens join its pieces, to keep their ids."""
    model, tally = task.description["model"], task.tally
    # With `ignore_merges`, a word that is a piece is never taken apart.
    words = tally.words.strings() if model["ignore_merges"] else [""] * len(tally)
    is_whole = np.array([word in model["vocab"] and bool(word) for word in words])
    whole, rest = (tally.subset(np.flatnonzero(chosen)) for chosen in (is_whole, ~is_whole))
    rules = table_of_merge_list(model["vocab"], model["merges"])
    text = _encoded(task, rest, rules)
    if task.training.vocab_size >= len(task.names):
        stay, (pieces, merges) = list(range(len(task.names))), _grown(task, text)
    else:
        stay, pieces, merges = _staying(task, rules, text, whole), [], []
    vocab = {name: id_ for id_, name in enumerate([*(task.names[id_] for id_ in stay), *pieces])}
    kept = merges_within(vocab, model["merges"])
    return model | {"vocab": vocab, "merges": kept + merges}, stay
