"""Growing or shrinking a BPE model. Growing goes on with training where the old merges end."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...bpe.characters import character_gains, choose_by_gain
from ...bpe.merging import MergeTable
from ...bpe.resizing import encode_words, least_useful, table_of_merge_list
from ...bpe.spines import grow_spines
from ...bpe.tables import Doubts
from ...bpe.text import BLOCKED, Text, letter_counts
from ...bridge.trained_bpe import as_sentencepiece_merges, bpe_as_model
from ...corpus.tally import Tally
from ...hf.models import ModelJson, merges_within, numbered
from ...hf.references import with_model
from ...hf.splits import GREEDY, pieces_isolated_as, user_symbols, without_vocabulary_splits
from ...kernels.arrays import CODE_POINT_COUNT, Ints, code_points, pack_strings
from ...spm.merge_table import build_merge_table
from ..bpe_text import PieceLimits, build_text, weight_scale
from ..jobs import Resized, ResizeJob
from ..options import Training
from ..sizes import cannot_shrink
from .bpe_training import learn_merges

# Without byte fallback, a character that is no piece is lost. That counts as this many tokens, so
# that such a character beats the merges.
_COST_OF_A_LOST_CHARACTER = 1 << 32


class _EncodedCorpus(NamedTuple):
    """The corpus as the old model encodes it."""

    whole_words: Tally  # The words that are one token without any merging.
    text: Text  # The other words, with the old tokens as their symbols.
    merge_table: MergeTable  # The old merges.
    scale: float  # The weight in `text` of a word that occurs once.


class _Growth(NamedTuple):
    pieces: list[str]
    merges: list[list[str]]


def resize_bpe(job: ResizeJob[Training]) -> Resized:
    corpus = _encode_corpus(job)
    if job.training.vocab_size >= len(job.tokens):
        kept_ids = list(range(len(job.tokens)))
        growth = _grow(job, corpus.text)
    else:
        kept_ids = _shrink(job, corpus)
        growth = _Growth(pieces=[], merges=[])

    # Added tokens join the model's pieces, so that new pieces do not take their ids.
    tokens = [job.tokens[id_] for id_ in kept_ids] + growth.pieces
    vocab = numbered(tokens)
    merges = merges_within(vocab, job.model["merges"]) + growth.merges
    model = job.model | {"vocab": vocab, "merges": merges}
    resized = with_model(job.description, model, job.description["added_tokens"])

    # A converted model may have Split steps that name pieces. Those must follow the new pieces.
    if without_vocabulary_splits(resized) != resized:
        greedy_pieces = pieces_isolated_as(GREEDY, resized)
        resized = as_sentencepiece_merges(resized, user_symbols(resized), greedy_pieces)
    return Resized(resized, kept_ids)


def _encode_corpus(job: ResizeJob[Training]) -> _EncodedCorpus:
    whole_words, other_words = _split_off_whole_words(job.words, job.model)
    merge_table = table_of_merge_list(job.model["vocab"], job.model["merges"])
    limits = PieceLimits(job.rules, job.spelling, job.training.max_piece_length)
    text = build_text(other_words, limits, job.training.num_threads)
    text.symbols[:] = encode_words(merge_table, other_words.words, len(text.letters))
    return _EncodedCorpus(whole_words, text, merge_table, weight_scale(other_words))


def _split_off_whole_words(words: Tally, model: ModelJson) -> tuple[Tally, Tally]:
    """With `ignore_merges`, a word that is a piece is never taken apart. Those come first."""
    if model["ignore_merges"]:
        is_whole = np.array([word in model["vocab"] for word in words.words.strings()])
    else:
        is_whole = np.zeros(len(words), np.bool_)
    return words.subset(np.flatnonzero(is_whole)), words.subset(np.flatnonzero(~is_whole))


def _grow(job: ResizeJob[Training], text: Text) -> _Growth:
    """The new pieces and merges. A character that the model lacks competes with the merges."""
    room = job.training.vocab_size - len(job.tokens)
    missing = _add_missing_characters(job, text)
    if job.model["byte_fallback"]:
        gains = character_gains(missing)
    else:
        by_count = sorted(missing, key=lambda character: -missing[character])
        gains = {
            character: missing[character] * _COST_OF_A_LOST_CHARACTER for character in by_count
        }

    symbols = [*job.tokens, *missing]
    doubts = Doubts(
        pieces=set(job.tokens) | job.forbidden_pieces,
        starts=job.spelling.later_letters,
        ends=job.spelling.partial_letters,
    )
    rules = replace(job.rules, whole_characters=not job.spelling.letters_are_characters)
    merges = learn_merges(text, symbols, doubts, rules, room, job.training.show_progress)
    merges = [merge for merge in merges if merge.uses > 0]
    merge_count, characters = choose_by_gain(merges, gains, room)
    merges = merges[:merge_count]
    return _Growth(
        pieces=characters + [merge.piece for merge in merges],
        merges=[[merge.left, merge.right] for merge in merges],
    )


def _add_missing_characters(job: ResizeJob[Training], text: Text) -> dict[str, int]:
    """Give the characters that the model lacks their symbols in `text`, and return their counts.

    Their ids follow those of the old tokens, in the order of the result.
    """
    # A letter is unknown at all of its places or at none, because the model starts from letters.
    known = {*job.tokens, *job.characters_kept_as_bytes, "\0"}
    counts = {
        character: count
        for character, count in letter_counts(text).items()
        if character not in known and job.rules.admits(code_points(character)).all()
    }
    id_of_point = np.full(CODE_POINT_COUNT, BLOCKED, np.int32)
    id_of_point[code_points("".join(counts))] = len(job.tokens) + np.arange(len(counts))
    is_unknown = text.symbols == BLOCKED
    text.symbols[is_unknown] = id_of_point[text.letters[is_unknown]]
    return counts


def _shrink(job: ResizeJob[Training], corpus: _EncodedCorpus) -> list[int]:
    """The ids of the tokens that stay."""
    tokens = job.tokens
    ids = numbered(tokens)
    needed = _needed_tokens(job, corpus)

    # Among pieces that are used equally often, the earlier in this list goes first. Later ids were
    # rarer in the model's own corpus. ASCII goes last, as a model has hardly seen its byte pieces.
    removable = [id_ for id_ in reversed(range(len(tokens))) if tokens[id_] not in needed]
    removable.sort(key=lambda id_: len(tokens[id_].encode()) == 1)

    uses = _count_uses(corpus, ids)
    parts = _parts_of_pieces(job, corpus.merge_table, ids)
    excess = len(tokens) - job.training.vocab_size
    removed = least_useful(uses, parts, removable, excess)
    if len(removed) < excess:
        raise cannot_shrink(job.training.vocab_size, least=len(tokens) - len(removed))
    return [id_ for id_ in range(len(tokens)) if id_ not in removed]


def _needed_tokens(job: ResizeJob[Training], corpus: _EncodedCorpus) -> set[str]:
    """The tokens that stay however seldom they are used."""
    needed = job.reserved | job.needed_pieces
    needed.update(letter_counts(corpus.text))
    for word in corpus.whole_words.words.strings():
        needed.update(word)

    if job.keep and not job.spelling.letters_are_characters:
        # Here a character is several letters, so it needs the pieces that it is encoded in.
        spelled = [job.spelling.to_piece(character) for character in job.keep]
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
    job: ResizeJob[Training], merge_table: MergeTable, ids: dict[str, int]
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
