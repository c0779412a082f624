"""Growing or shrinking a BPE model. Growing goes on with training where the old merges end."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..bpe.characters import character_gains, choose_by_gain
from ..bpe.merging import MergeTable
from ..bpe.resizing import encode_words, least_useful, table_of_merge_list
from ..bpe.spines import grow_spines
from ..bpe.tables import PiecesToCheck
from ..bpe.text import BLOCKED, Text, letter_counts
from ..corpus.tally import Tally
from ..hf.description import Description
from ..hf.folder import Folder
from ..hf.models import ModelJson, merges_within, numbered
from ..hf.references import with_model
from ..hf.splits import GREEDY, pieces_isolated_as, user_symbols, without_vocabulary_splits
from ..interop.opened import OpenedTokenizer
from ..interop.sentencepiece.trained_bpe import as_sentencepiece_merges, bpe_as_model
from ..kernels.arrays import CODE_POINT_COUNT, Ints, code_points, pack_strings
from ..spm.merge_table import build_merge_table
from ..training.bpe import learn_merges
from ..training.bpe_text import PieceLimits, build_text, weight_scale
from .job import COST_OF_A_LOST_CHARACTER, ResizedModel, ResizeJob, cannot_shrink

# A character that the user has named is worth more than any merge.
_COST_OF_A_NAMED_CHARACTER = 1 << 32


class _EncodedCorpus(NamedTuple):
    """The corpus as the old model encodes it."""

    whole_words: Tally  # The words that are one token without any merging.
    text: Text  # The other words, with the old tokens as their symbols.
    merge_table: MergeTable  # The old merges.
    scale: float  # The weight in `text` of a word that occurs once.


class _Growth(NamedTuple):
    pieces: list[str]
    merges: list[list[str]]


def resize_bpe(job: ResizeJob) -> ResizedModel:
    corpus = _encode_corpus(job)
    if job.growth >= 0:
        kept_ids = list(range(len(job.tokens)))
        growth = _grow(job, corpus.text)
    else:
        kept_ids = _shrink(job, corpus)
        growth = _Growth(pieces=[], merges=[])

    kept_tokens = [job.tokens[id_] for id_ in kept_ids]
    return ResizedModel(_with_growth(job.description, kept_tokens, growth), kept_ids)


def with_pieces(old: Description, tokens: list[str], pieces: Sequence[str]) -> Description:
    """The tokenizer that encodes each of the `pieces` as itself. It has the old `tokens`.

    Each new merge joins the first two tokens that are left of a piece. It comes after all other
    merges, so it recuts no text in which those two are not neighbours.
    """
    missing_letters = sorted(set().union(*pieces) - set(tokens))
    tokens = tokens + missing_letters
    with_letters = OpenedTokenizer(
        Folder(old | {"model": old["model"] | {"vocab": numbered(tokens)}})
    )

    ranks: dict[tuple[str, str], int] = {}
    for ids in with_letters.encode_words(pieces):
        parts = [tokens[id_] for id_ in ids]
        while len(parts) > 1:
            pairs = list(pairwise(parts))
            pair = min(pairs, key=lambda pair: ranks.get(pair, len(ranks)))
            ranks.setdefault(pair, len(ranks))
            place = pairs.index(pair)
            parts[place : place + 2] = ["".join(pair)]

    merged = [left + right for left, right in ranks]
    return _with_growth(old, tokens, _Growth(merged, merges=[list(pair) for pair in ranks]))


def _with_growth(old: Description, kept_tokens: list[str], growth: _Growth) -> Description:
    # Added tokens join the model's pieces, so that new pieces do not take their ids.
    vocab = numbered(dict.fromkeys(kept_tokens + growth.pieces))
    merges = merges_within(numbered(kept_tokens), old["model"]["merges"]) + growth.merges
    new = with_model(old, old["model"] | {"vocab": vocab, "merges": merges}, old["added_tokens"])

    # A converted model may have Split steps that name pieces. Those must follow the new pieces.
    if without_vocabulary_splits(new) == new:
        return new
    return as_sentencepiece_merges(new, user_symbols(new), pieces_isolated_as(GREEDY, new))


def _encode_corpus(job: ResizeJob) -> _EncodedCorpus:
    whole_words, other_words = _split_off_whole_words(job.words, job.model)
    merge_table = table_of_merge_list(job.model["vocab"], job.model["merges"])
    text = build_text(other_words, PieceLimits.of(job.plan), job.plan.counting.num_threads)
    text.symbols[:] = encode_words(merge_table, other_words.words, len(text.letters))
    return _EncodedCorpus(whole_words, text, merge_table, weight_scale(other_words))


def _split_off_whole_words(words: Tally, model: ModelJson) -> tuple[Tally, Tally]:
    """With `ignore_merges`, a word that is a piece is never taken apart. Those come first."""
    if model["ignore_merges"]:
        is_whole = np.array([word in model["vocab"] for word in words.words.strings()])
    else:
        is_whole = np.zeros(len(words), np.bool_)
    return words.subset(np.flatnonzero(is_whole)), words.subset(np.flatnonzero(~is_whole))


def _grow(job: ResizeJob, text: Text) -> _Growth:
    """The new pieces and merges. A character that the model lacks competes with the merges."""
    room = job.growth
    missing = _add_missing_characters(job, text)
    gains = character_gains(missing) if job.model["byte_fallback"] else _gains_if_lost(job, missing)

    symbols = [*job.tokens, *missing]
    spelling = job.plan.spelling
    to_check = PiecesToCheck(
        pieces=set(job.tokens) | job.forbidden_pieces,
        starts=spelling.later_letters,
        ends=spelling.partial_letters,
    )
    rules = replace(job.plan.rules, whole_characters=spelling.is_byte_level)
    merges = learn_merges(text, symbols, to_check, rules, room, job.plan.counting.show_progress)
    merges = [merge for merge in merges if merge.uses > 0]
    merge_count, characters = choose_by_gain(merges, gains, room)
    merges = merges[:merge_count]
    return _Growth(
        pieces=characters + [merge.piece for merge in merges],
        merges=[[merge.left, merge.right] for merge in merges],
    )


def _gains_if_lost(job: ResizeJob, counts: dict[str, int]) -> dict[str, int]:
    """Each character's gain where it would be the unknown token otherwise, the best first."""
    kept = set(job.keep)
    gains = {
        character: count
        * (_COST_OF_A_NAMED_CHARACTER if character in kept else COST_OF_A_LOST_CHARACTER)
        for character, count in counts.items()
    }
    return dict(sorted(gains.items(), key=lambda entry: -entry[1]))


def _add_missing_characters(job: ResizeJob, text: Text) -> dict[str, int]:
    """Give the characters that the model lacks their symbols in `text`, and return their counts.

    Their ids follow those of the old tokens, in the order of the result.
    """
    # A letter is unknown at all of its places or at none, because the model starts from letters.
    known = {*job.tokens, *job.characters_kept_as_bytes, "\0"}
    counts = {
        character: count
        for character, count in letter_counts(text).items()
        if character not in known and job.plan.rules.admits(code_points(character)).all()
    }
    id_of_point = np.full(CODE_POINT_COUNT, BLOCKED, np.int32)
    id_of_point[code_points("".join(counts))] = len(job.tokens) + np.arange(len(counts))
    is_unknown = text.symbols == BLOCKED
    text.symbols[is_unknown] = id_of_point[text.letters[is_unknown]]
    return counts


def _shrink(job: ResizeJob, corpus: _EncodedCorpus) -> list[int]:
    """The ids of the tokens that stay."""
    tokens = job.tokens
    ids = numbered(tokens)
    needed = _needed_tokens(job, corpus)

    # Among pieces that are used equally often, the earlier in this list goes first. Later ids were
    # rarer in the model's own corpus. ASCII goes last, as a model has hardly seen its byte pieces.
    removable = [id_ for id_ in reversed(range(len(tokens))) if tokens[id_] not in needed]
    removable.sort(key=lambda id_: len(tokens[id_].encode()) == 1)
    removable.sort(key=lambda id_: job.suits_spare_place(tokens[id_]))

    uses = _count_uses(corpus, ids)
    parts = _parts_of_pieces(job, corpus.merge_table, ids)
    excess = -job.growth
    removed = least_useful(uses, parts, removable, excess)
    if len(removed) < excess:
        raise cannot_shrink(job.plan.settings.vocab_size, least=len(tokens) - len(removed))
    return [id_ for id_ in range(len(tokens)) if id_ not in removed]


def _needed_tokens(job: ResizeJob, corpus: _EncodedCorpus) -> set[str]:
    """The tokens that stay however seldom they are used."""
    needed = job.reserved | job.needed_pieces
    needed.update(letter_counts(corpus.text))
    for word in corpus.whole_words.words.strings():
        needed.update(word)

    if job.keep and job.plan.spelling.is_byte_level:
        # Here a character is several letters, so it needs the pieces that it is encoded in.
        spelled = [job.plan.spelling.to_piece(character) for character in job.keep]
        letter_count = sum(len(letters) for letters in spelled)
        symbols = encode_words(corpus.merge_table, pack_strings(spelled), letter_count)
        needed.update(job.tokens[symbol] for symbol in symbols if symbol >= 0)
    return needed


def _count_uses(corpus: _EncodedCorpus, ids: dict[str, int]) -> Ints:
    """How often the old model uses each id on the corpus."""
    uses = np.zeros(len(ids), np.int64)
    text = corpus.text
    is_token = text.symbols >= 0
    np.add.at(uses, text.symbols[is_token], text.weights[text.weight_numbers[is_token]])
    whole_word_ids = [ids[word] for word in corpus.whole_words.words.strings()]
    uses[whole_word_ids] += np.round(corpus.whole_words.weighted * corpus.scale).astype(np.int64)
    return uses


def _parts_of_pieces(
    job: ResizeJob, merge_table: MergeTable, ids: dict[str, int]
) -> dict[int, list[int]]:
    """For each piece that a merge builds: the ids of the two pieces that it is built from."""
    greedy_pieces = pieces_isolated_as(GREEDY, job.description)
    if greedy_pieces:  # A Split matches those, so only SentencePiece's own merges build them.
        merge_table, _ = build_merge_table(bpe_as_model(job.description, (), greedy_pieces))

    pieces = [piece for piece in job.model["vocab"] if len(piece) > 1 and piece not in job.reserved]
    pairs = grow_spines(merge_table, pieces).parts.tolist()
    return {
        ids[piece]: pair
        for piece, pair in zip(pieces, pairs, strict=True)
        if all(0 <= part < len(job.tokens) for part in pair)
    }
