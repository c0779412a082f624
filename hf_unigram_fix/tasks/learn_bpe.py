"""From word counts to a BPE model."""

import math
import re

from ..bpe.characters import by_coverage, by_gain, gains_of
from ..bpe.tables import Doubts, Text
from ..bpe.training import Merge, best_merges
from ..corpus.rules import PieceRules
from ..corpus.tally import Tally
from ..hf.description import SPACE_MARK
from ..hf.layout import Layout, whole_words
from ..progress import percent_bar
from .bpe_text import character_counts, symbols_of, text_of
from .options import AUTO, Training
from .sizes import check_room

BOUNDARY = "\x1f"  # What SentencePiece puts in the place of a special token or a symbol.
_LIKE_A_BYTE = re.compile("<0x[0-9A-Fa-f+]{2}>")  # A decoder would take such a piece for a byte.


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
    required = set(training.initial_alphabet) - taken
    has_fallback = layout.byte_fallback or (layout.unk_token and not layout.optional_unknown)
    if has_fallback:
        counts.pop("\0", None)  # SentencePiece has no piece for it.
    marks = set[str]()
    if layout.byte_fallback:  # As bytes, the mark for a space would not decode to a space.
        marks = {SPACE_MARK} if lossless else set(rules.spaces) & counts.keys()
    coverage, room = training.character_coverage, training.vocab_size - len(taken)
    compete = coverage == AUTO and layout.byte_fallback
    if compete:
        sure = by_coverage({one: counts.get(one, 0) for one in required}, 1.0, ())
    else:
        sure = by_coverage(
            counts, 1.0 if isinstance(coverage, str) else coverage, required | marks - taken
        )
    if has_fallback and BOUNDARY not in required:  # It counts towards the coverage all the same.
        sure = [one for one in sure if one != BOUNDARY]
    check_room(training.vocab_size, len(taken), len({*sure, *marks} - taken))
    names, room = list(counts) if compete else sure, room - len(sure)
    text.symbols[:] = symbols_of(text.points, {name: id_ for id_, name in enumerate(names)})
    taken_pieces = taken | whole_words(layout.added)
    merges = merges_of(text, names, taken_pieces, rules, room, training.show_progress)
    if compete:
        optional = {one: count for one, count in counts.items() if one not in required}
        gains = dict.fromkeys(marks - required - taken, 1 << 80)  # They come first, and stay.
        gains |= {one: gain for one, gain in gains_of(optional).items() if one not in gains}
        kept, characters = by_gain(merges, gains, room)
        merges, sure = merges[:kept], characters + sure
    return [*(merge.piece for merge in merges), *sure], merges


def learn_characters(tally: Tally, reserved: int, training: Training) -> list[tuple[str, float]]:
    """SentencePiece's `char` model is the alphabet of its BPE, with log probabilities."""
    text = text_of(tally, PieceRules(), False, 1)
    counts, coverage = (
        character_counts(text.points, text.weights),
        float(training.character_coverage),
    )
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
