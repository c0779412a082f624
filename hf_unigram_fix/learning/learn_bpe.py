"""From word counts to a BPE model."""

import math
import re

from ..bpe.characters import by_coverage, by_gain, gains_of
from ..bpe.tables import Doubts, Text
from ..bpe.training import Merge, best_merges
from ..conventions import BOUNDARY, REST_OF_A_BYTE
from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..progress import percent_bar
from .bpe_text import character_counts, symbols_of, text_of
from .coverage import coverage_of
from .layout import Layout, whole_words
from .options import Training
from .sizes import check_room

_LIKE_A_BYTE = re.compile(f"<{REST_OF_A_BYTE}")  # A decoder would take such a piece for a byte.


def merges_of(
    text: Text, names: list[str], taken: set[str], rules: PieceRules, count: int, show: bool
) -> list[Merge]:
    """Up to `count` merges, whose pieces are not `taken`."""

    def allowed(piece: str) -> bool:
        return not (piece in taken or _LIKE_A_BYTE.fullmatch(piece) or rules.forbids_edge(piece))

    spaces, merges = "" if rules.open_edges else rules.spaces, list[Merge]()
    starts, ends = (spaces, "") if rules.treat_whitespace_as_suffix else ("", spaces)
    with percent_bar(show, "Training") as report:
        for batch in best_merges(text, names, count, Doubts(taken, starts, ends + ">"), allowed):
            merges += batch
            report(len(merges) / count)
    return merges


def learn_bpe(
    tally: Tally,
    layout: Layout,
    rules: PieceRules,
    training: Training,
    *,
    lossless: bool,
    byte_level: bool,
) -> tuple[list[str], list[Merge]]:
    """The pieces in SentencePiece's order, which has the characters last, and the merges."""
    text = text_of(tally, rules, byte_level, training.max_piece_length)
    counts, taken = character_counts(text.points, text.weights), set(layout.reserved)
    has_fallback = layout.byte_fallback or (layout.unk_token and not layout.optional_unknown)
    if has_fallback:
        counts.pop("\0", None)  # SentencePiece has no piece for it.
    required, marks, share, compete = coverage_of(counts, layout, rules, training, lossless)
    if compete:
        sure = by_coverage({one: counts.get(one, 0) for one in required}, 1.0, ())
    else:
        sure = by_coverage(counts, share, required | marks)
    if has_fallback and BOUNDARY not in required:  # It counts towards the coverage all the same.
        sure = [one for one in sure if one != BOUNDARY]
    check_room(training.vocab_size, len(taken), len({*sure, *marks} - taken))
    names, room = list(counts) if compete else sure, training.vocab_size - len(taken) - len(sure)
    text.symbols[:] = symbols_of(text.points, {name: id_ for id_, name in enumerate(names)})
    taken_pieces = taken | whole_words(layout.added)
    merges = merges_of(text, names, taken_pieces, rules, room, training.show_progress)
    if compete:
        optional = {one: count for one, count in counts.items() if one not in required}
        gains = dict.fromkeys(marks - required, 1 << 80)  # They come first, and stay.
        gains |= {one: gain for one, gain in gains_of(optional).items() if one not in gains}
        kept, characters = by_gain(merges, gains, room)
        merges, sure = merges[:kept], characters + sure
    return [*(merge.piece for merge in merges), *sure], merges


def learn_characters(tally: Tally, reserved: int, training: Training) -> list[tuple[str, float]]:
    """SentencePiece's `char` model is the alphabet of its BPE, with log probabilities."""
    text = text_of(tally, PieceRules(), False, 1)
    counts = character_counts(text.points, text.weights)
    coverage = float(training.character_coverage)
    kept = [
        one
        for one in by_coverage(counts, coverage, set(training.initial_alphabet))
        if one != BOUNDARY
    ]
    check_room(training.vocab_size, reserved, 1)
    total = sum(counts.get(one, 0) for one in kept) or 1
    return [
        (one, math.log(counts.get(one, 1) / total))
        for one in kept[: training.vocab_size - reserved]
    ]
