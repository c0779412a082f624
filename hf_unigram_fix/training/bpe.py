"""From word counts to a BPE model, with the pieces that SentencePiece's trainer would learn."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..bpe.characters import character_gains, choose_by_coverage, choose_by_gain
from ..bpe.tables import PiecesToCheck
from ..bpe.text import Text, letter_counts, number_letters
from ..bpe.training import Merge, best_merges
from ..conventions import BOUNDARY, REST_OF_A_BYTE
from ..corpus.piece_rules import PieceRules
from ..corpus.tally import Tally
from ..hf.description import Description
from ..hf.lossless import without_typed_token_guard
from ..hf.models import ModelJson, bpe_model, is_bpe, numbered
from ..hf.references import with_model
from ..hf.spelling import Spelling
from ..progress import percent_bar
from ..settings import ModelKind
from .bpe_text import PieceLimits, build_text, corpus_letter_counts
from .byte_level_rules import ALWAYS_ALLOWED_BYTES, allows_merge, is_clause
from .kind import CountedCorpus, Coverage, Learned, check_room, plan_coverage
from .layout import Layout, whole_word_tokens
from .phrases import by_falling_uses, learn_phrases
from .plan import Plan

_LIKE_A_BYTE = re.compile(f"<{REST_OF_A_BYTE}")  # A decoder would take such a piece for a byte.
_SEEDS_PER_PIECE = 1.5
_UNBEATABLE_GAIN = 1 << 80
_GAIN_OF_ASCII = 1 << 70  # It beats any gain in tokens, but not the space mark's.


class _Pieces(NamedTuple):
    merges: list[Merge]
    characters: list[str]
    phrases: Sequence[str] = ()  # The pieces of the last merges, if those join words.


def learn(plan: Plan, counts: CountedCorpus) -> Learned:
    if plan.settings.model == ModelKind.CHAR:
        return _learn_characters(plan, counts)
    merges, characters, _ = choose_pieces(plan, counts)
    merged = [merge.piece for merge in merges]
    if plan.spelling.is_byte_level:  # Here the bytes usually come first, by their value.
        pieces = sorted(characters, key=plan.spelling.alphabet.find) + merged
    else:
        pieces = merged + characters  # As in SentencePiece.
    return Learned(
        layout=plan.layout,
        pieces=pieces,
        scores=[-float(rank) for rank in range(len(pieces))],
        merges=[(merge.left, merge.right) for merge in merges],
        has_unused_merges=any(merge.uses == 0 for merge in merges),
    )


def _learn_characters(plan: Plan, counts: CountedCorpus) -> Learned:
    """SentencePiece's `char` model is the alphabet of its BPE, with log probabilities."""
    settings = plan.settings
    uses = letter_counts(build_text(counts.words, PieceLimits()))
    coverage = float(settings.character_coverage)
    covered = choose_by_coverage(uses, coverage, set(settings.initial_alphabet))
    characters = [character for character in covered if character != BOUNDARY]

    reserved = len(plan.layout.leading)
    check_room(settings.vocab_size, reserved, characters=1)
    pieces = characters[: settings.vocab_size - reserved]
    total = sum(uses.get(character, 0) for character in characters) or 1
    scores = [math.log(uses.get(piece, 1) / total) for piece in pieces]
    return Learned(layout=plan.layout, pieces=pieces, scores=scores)


def choose_pieces(plan: Plan, counts: CountedCorpus) -> _Pieces:
    settings = plan.settings
    limits = replace(PieceLimits.of(plan), whole_endings=plan.rules.whole_characters)
    text = build_text(counts.words, limits, plan.counting.num_threads)
    weights = corpus_letter_counts(text, counts.words)
    if _has_fallback(plan.layout):
        weights.pop("\0", None)  # SentencePiece has no piece for it.

    coverage = plan_coverage(plan, weights)
    certain = _certain_characters(weights, coverage, plan.layout)
    reserved = set(plan.layout.reserved)
    required = {*certain, *coverage.space_marks} - reserved
    check_room(settings.vocab_size, len(reserved), len(required))
    room = settings.vocab_size - len(reserved) - len(certain)

    # If the characters compete, all of them take part in merging, and are chosen afterwards.
    alphabet = list(weights) if coverage.characters_compete else certain
    number_letters(text, numbered(alphabet))
    taken = frozenset(reserved | whole_word_tokens(plan.layout.added))
    to_check = PiecesToCheck(pieces=set(taken))
    if plan.rules.whole_characters:
        # The length limits settle where a piece may end, so only its start needs a second look.
        to_check = to_check._replace(starts=plan.spelling.later_letters)
    merges = counts.known_merges.get(taken, [])[:room]
    if len(merges) < room:
        merges = learn_merges(
            text, alphabet, to_check, plan.rules, room, plan.counting.show_progress
        )
        counts.known_merges[taken] = merges
    del text  # Phrases need the memory.

    gains = (
        _optional_gains(weights, coverage, plan.keeps_ascii) if coverage.characters_compete else {}
    )
    if counts.runs is not None:
        phrase_merges = learn_phrases(plan, counts.words, counts.runs, merges)
        return _with_phrases(_Pieces(merges, certain), phrase_merges, gains, room)
    if not coverage.characters_compete:
        return _Pieces(merges, certain)
    merge_count, chosen = choose_by_gain(merges, gains, room)
    return _Pieces(merges[:merge_count], chosen + certain)


def _with_phrases(
    of_words: _Pieces, phrase_merges: list[Merge], gains: Mapping[str, int], room: int
) -> _Pieces:
    """Phrases compete for the room too. Their merges come last, so they cut no word otherwise."""
    ranked = by_falling_uses(of_words.merges, phrase_merges)
    merge_count, characters = choose_by_gain(ranked, gains, room)
    chosen = set(ranked[:merge_count])
    word_merges = [merge for merge in of_words.merges if merge in chosen]
    phrase_merges = [merge for merge in phrase_merges if merge in chosen]
    return _Pieces(
        merges=word_merges + phrase_merges,
        characters=characters + of_words.characters,
        phrases=[merge.piece for merge in phrase_merges],
    )


def _has_fallback(layout: Layout) -> bool:
    """Whether a character that is no piece is certain to become bytes or the unknown token."""
    has_unknown = bool(layout.unk_token) and not layout.unknown_is_optional
    return layout.byte_fallback or has_unknown


def _certain_characters(counts: Mapping[str, int], coverage: Coverage, layout: Layout) -> list[str]:
    """The characters that get an id whatever the merges are, the most frequent first."""
    if coverage.characters_compete:
        asked_counts = {character: counts.get(character, 0) for character in coverage.asked}
        certain = choose_by_coverage(asked_counts, 1.0, ())
    else:
        certain = choose_by_coverage(counts, coverage.share, coverage.asked | coverage.space_marks)
    # As in SentencePiece, the boundary mark counts towards the coverage, but gets no id.
    if _has_fallback(layout) and BOUNDARY not in coverage.asked:
        return [character for character in certain if character != BOUNDARY]
    return certain


def _optional_gains(
    counts: Mapping[str, int], coverage: Coverage, keeps_ascii: bool
) -> dict[str, int]:
    """The tokens that each competing character would save, the best first."""
    gains = dict.fromkeys(coverage.space_marks - coverage.asked, _UNBEATABLE_GAIN)
    ranked = character_gains(counts)
    if keeps_ascii:
        printable = [character for character in ranked if "!" <= character <= "~"]
        ranked = dict.fromkeys(printable, _GAIN_OF_ASCII) | {
            character: gain for character, gain in ranked.items() if character not in printable
        }
    for character, gain in ranked.items():
        if character not in coverage.asked:
            gains.setdefault(character, gain)
    return gains


def learn_merges(
    text: Text,
    symbols: list[str],
    to_check: PiecesToCheck,
    rules: PieceRules,
    count: int,
    show_progress: bool,
) -> list[Merge]:
    """Up to `count` merges. `symbols` has the text of each id.

    None makes one of `to_check.pieces`. Its `starts` and `ends` must cover the pieces of `text`
    that could break the rule of whole characters, if that holds.
    """
    taken = set(to_check.pieces)

    def is_allowed(left: str, right: str) -> bool:
        piece = left + right
        if piece in taken or _LIKE_A_BYTE.fullmatch(piece) or rules.forbids_edge(piece):
            return False
        if rules.split_clauses and is_clause(piece):
            return False
        return not rules.whole_characters or allows_merge(left, right)

    # The engine asks `is_allowed` only about the pieces that `to_check` describes.
    if rules.split_clauses:
        to_check = to_check._replace(longer_than=ALWAYS_ALLOWED_BYTES)
    edge_spaces = "" if rules.open_edges else rules.spaces
    if rules.treat_whitespace_as_suffix:
        to_check = to_check._replace(starts=to_check.starts + edge_spaces, ends=to_check.ends + ">")
    else:
        to_check = to_check._replace(ends=to_check.ends + edge_spaces + ">")

    with percent_bar(show_progress, "Training") as report:
        return best_merges(
            text, symbols, count, to_check, is_allowed, lambda done: report(done / count)
        )


def describe(plan: Plan, learned: Learned) -> Description:
    layout = learned.layout
    untrained = plan.base.description
    tokens = layout.tokens_around(learned.pieces)
    model = bpe_model(tokens, learned.merges, layout.unk_token, layout.byte_fallback)
    model |= _own_settings(untrained["model"], plan.spelling)
    # BPE gives no byte piece or special token for typed text, so it needs no guard.
    trained = with_model(without_typed_token_guard(untrained), model, layout.added)

    # The merges as they were learned give SentencePiece's ids, with two exceptions. A user symbol
    # needs a Split, and a merge that only fills the vocabulary may not be how its piece is built.
    follows_sentencepiece = not plan.spelling.is_byte_level
    if not layout.symbols and not (learned.has_unused_merges and follows_sentencepiece):
        return trained
    from ..interop.sentencepiece.trained_bpe import as_sentencepiece_merges  # Slow to import.

    return as_sentencepiece_merges(trained, layout.symbols, [])


def _own_settings(old_model: ModelJson, spelling: Spelling) -> ModelJson:
    """The settings that the new model takes over from the one that it replaces."""
    if not is_bpe(old_model):
        return {}
    names = ["dropout", "ignore_merges"]
    # An untrained model has `fuse_unk` off only by default, and SentencePiece's BPE fuses.
    if old_model["merges"] or spelling.is_byte_level:
        names.append("fuse_unk")
    return {name: old_model[name] for name in names if name in old_model}


def seeds_by_merging(
    plan: Plan, sample: Tally, alphabet: Collection[str], room: int, forbidden: Collection[str]
) -> list[str]:
    """Seeds for `room` Unigram pieces. Each has two or more characters of `alphabet`.

    A sampled word stands for many, so each of its long substrings looks frequent. As seeds, those
    would take the place of short pieces that new text needs. BPE reaches a long piece only through
    frequent parts, and is hardly misled.
    """
    count = max(plan.settings.seed_size or int(_SEEDS_PER_PIECE * room), room)
    text = build_text(sample, PieceLimits.of(plan), plan.counting.num_threads)
    number_letters(text, numbered(alphabet))
    to_check = PiecesToCheck(pieces=set(forbidden))
    show_progress = plan.counting.show_progress
    merges = learn_merges(text, list(alphabet), to_check, plan.rules, count, show_progress)
    # A late merge that only one word has would learn that word by heart.
    spare_merges = [merge for merge in merges[room:] if merge.places > 1]
    return [merge.piece for merge in merges[:room] + spare_merges]
