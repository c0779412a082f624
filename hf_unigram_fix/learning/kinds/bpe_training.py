"""From word counts to a BPE model, with the pieces that SentencePiece's trainer would learn."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...bpe.characters import character_gains, choose_by_coverage, choose_by_gain
from ...bpe.tables import Doubts
from ...bpe.text import Text, number_letters
from ...bpe.training import Merge, best_merges
from ...conventions import BOUNDARY, REST_OF_A_BYTE
from ...corpus.piece_rules import PieceRules
from ...hf.description import Description
from ...hf.lossless import unguarded
from ...hf.models import ModelJson, bpe_model, is_bpe, numbered
from ...hf.references import with_model
from ...hf.spelling import Spelling
from ...progress import percent_bar
from ..bpe_text import PieceLimits, build_text, corpus_letter_counts
from ..coverage import Coverage, plan_coverage
from ..jobs import TrainingJob
from ..layout import Layout, whole_word_tokens
from ..options import Training
from ..phrases.merging import by_falling_uses, learn_phrases
from ..runs import Runs
from ..sizes import check_room
from .clauses import MOST_BYTES_WITHOUT_DOUBT, is_clause
from .whole_characters import allows_merge

_LIKE_A_BYTE = re.compile(f"<{REST_OF_A_BYTE}")  # A decoder would take such a piece for a byte.
_UNBEATABLE_GAIN = 1 << 80
_GAIN_OF_ASCII = 1 << 70  # It beats any gain in tokens, but not the space mark's.


class LearnedBpe(NamedTuple):
    merges: list[Merge]
    characters: list[str]
    phrases: Sequence[str] = ()  # The pieces of the last merges, if those join words.

    @property
    def pieces(self) -> list[str]:
        """In SentencePiece's order, which has the characters last."""
        return [merge.piece for merge in self.merges] + self.characters

    def pieces_in(self, spelling: Spelling) -> list[str]:
        """In the order that is usual for the spelling. Bytes come first, by their value."""
        if spelling.letters_are_characters:
            return self.pieces
        characters = sorted(self.characters, key=spelling.alphabet.find)
        return characters + [merge.piece for merge in self.merges]


def learn_bpe(job: TrainingJob[Training]) -> LearnedBpe:
    training = job.training
    limits = PieceLimits(
        job.rules, job.spelling, training.max_piece_length, whole_endings=job.rules.whole_characters
    )
    text = build_text(job.words, limits, training.num_threads)
    counts = corpus_letter_counts(text, job.words)
    if _has_fallback(job.layout):
        counts.pop("\0", None)  # SentencePiece has no piece for it.

    coverage = plan_coverage(job, counts)
    certain = _certain_characters(counts, coverage, job.layout)
    reserved = set(job.layout.reserved)
    required = {*certain, *coverage.space_marks} - reserved
    check_room(training.vocab_size, len(reserved), len(required))
    room = training.vocab_size - len(reserved) - len(certain)

    # If the characters compete, all of them take part in merging, and are chosen afterwards.
    alphabet = list(counts) if coverage.characters_compete else certain
    number_letters(text, numbered(alphabet))
    taken = frozenset(reserved | whole_word_tokens(job.layout.added))
    doubts = Doubts(pieces=set(taken))
    if job.rules.whole_characters:
        # The reach settles where a piece may end, so only its start needs a second look.
        doubts = doubts._replace(starts=job.spelling.later_letters)
    merges = job.known_merges.get(taken, [])[:room]
    if len(merges) < room:
        merges = learn_merges(text, alphabet, doubts, job.rules, room, training.show_progress)
        job.known_merges[taken] = merges
    del text  # Phrases need the memory.

    gains = (
        _optional_gains(counts, coverage, job.keeps_ascii) if coverage.characters_compete else {}
    )
    if job.runs is not None:
        return _with_phrases(job, job.runs, LearnedBpe(merges, certain), gains, room)
    if not coverage.characters_compete:
        return LearnedBpe(merges, certain)
    merge_count, chosen = choose_by_gain(merges, gains, room)
    return LearnedBpe(merges[:merge_count], chosen + certain)


def _with_phrases(
    job: TrainingJob[Training],
    runs: Runs,
    of_words: LearnedBpe,
    gains: Mapping[str, int],
    room: int,
) -> LearnedBpe:
    """Phrases compete for the room too. Their merges come last, so they cut no word otherwise."""
    phrase_merges = learn_phrases(job, runs, of_words.merges)
    ranked = by_falling_uses(of_words.merges, phrase_merges)
    merge_count, characters = choose_by_gain(ranked, gains, room)
    chosen = set(ranked[:merge_count])
    word_merges = [merge for merge in of_words.merges if merge in chosen]
    phrase_merges = [merge for merge in phrase_merges if merge in chosen]
    return LearnedBpe(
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
    doubts: Doubts,
    rules: PieceRules,
    count: int,
    show_progress: bool,
) -> list[Merge]:
    """Up to `count` merges. `symbols` has the text of each id.

    None makes one of `doubts.pieces`. Its `starts` and `ends` must cover the pieces of `text` that
    could break the rule of whole characters, if that holds.
    """
    taken = set(doubts.pieces)

    def is_allowed(left: str, right: str) -> bool:
        piece = left + right
        if piece in taken or _LIKE_A_BYTE.fullmatch(piece) or rules.forbids_edge(piece):
            return False
        if rules.split_clauses and is_clause(piece):
            return False
        return not rules.whole_characters or allows_merge(left, right)

    # The engine asks `is_allowed` only about the pieces that `doubts` describes.
    if rules.split_clauses:
        doubts = doubts._replace(longer_than=MOST_BYTES_WITHOUT_DOUBT)
    edge_spaces = "" if rules.open_edges else rules.spaces
    if rules.treat_whitespace_as_suffix:
        doubts = doubts._replace(starts=doubts.starts + edge_spaces, ends=doubts.ends + ">")
    else:
        doubts = doubts._replace(ends=doubts.ends + edge_spaces + ">")

    with percent_bar(show_progress, "Training") as report:
        return best_merges(
            text, symbols, count, doubts, is_allowed, lambda done: report(done / count)
        )


def bpe_tokenizer(
    job: TrainingJob[Training], untrained: Description, learned: LearnedBpe
) -> Description:
    """A copy of `untrained` whose model has the job's reserved tokens and the `learned` pieces."""
    layout = job.layout
    tokens = layout.tokens_around(learned.pieces_in(job.spelling))
    pairs = [(merge.left, merge.right) for merge in learned.merges]
    model = bpe_model(tokens, pairs, layout.unk_token, layout.byte_fallback)
    model |= _own_settings(untrained["model"], job.spelling)
    # BPE gives no byte piece or special token for typed text, so it needs no guard.
    trained = with_model(unguarded(untrained), model, layout.added)

    # The merges as they were learned give SentencePiece's ids, with two exceptions. A user symbol
    # needs a Split, and a merge that only fills the vocabulary may not be how its piece is built.
    has_fillers = any(merge.uses == 0 for merge in learned.merges)
    follows_sentencepiece = job.spelling.letters_are_characters
    if not layout.symbols and not (has_fillers and follows_sentencepiece):
        return trained
    from ...bridge.trained_bpe import as_sentencepiece_merges  # It is slow to import.

    return as_sentencepiece_merges(trained, layout.symbols, [])


def _own_settings(old_model: ModelJson, spelling: Spelling) -> ModelJson:
    """The settings that the new model takes over from the one that it replaces."""
    if not is_bpe(old_model):
        return {}
    names = ["dropout", "ignore_merges"]
    # An untrained model has `fuse_unk` off only by default, and SentencePiece's BPE fuses.
    if old_model["merges"] or not spelling.letters_are_characters:
        names.append("fuse_unk")
    return {name: old_model[name] for name in names if name in old_model}
