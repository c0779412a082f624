"""A SentencePiece model as a standard `tokenizer.json`, as near to exact as the format allows."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate, pairwise

from ..conventions import BYTE_PIECES
from ..errors import InputError
from ..hf import lossless
from ..hf.description import Description, Step, added_token, new_description, sequence, steps
from ..hf.marks import LEADING_SPACES
from ..hf.models import bpe_model, losing_score
from ..hf.patterns import ANY, escape, longest_of
from ..hf.splits import (
    GREEDY,
    HIDDEN,
    PREFIX_AT_START,
    USER_DEFINED,
    named_split,
    without_vocabulary_splits,
    word_split,
)
from ..kernels.arrays import pack_strings
from ..spm.encoder import Encoder
from ..spm.merge_list import MergePlan, plan_merges
from ..spm.model import Kind, Model
from ..spm.tokens import UNKNOWN
from ..spm.unigram_segmenter import piece_scores
from .normalizer_steps import rule_steps_of, with_whitespace_steps

FLOAT32_TIES = "SentencePiece breaks Unigram ties in float32, and tokenizers in float64"


@dataclass(frozen=True)
class Standard:
    description: Description
    obstacles: list[str]  # Why it is not exact.
    plan: MergePlan | None = None


def frame(model: Model) -> Description:
    """What every form of a model has: its special tokens and its decoder."""
    strip = (
        lossless.STRIP_ONE_SPACE if model.add_dummy_prefix and model.escape_whitespaces else None
    )
    if model.remove_extra_whitespaces and model.escape_whitespaces:
        strip = LEADING_SPACES
    specials = model.of_kind(Kind.UNKNOWN, Kind.CONTROL)
    return new_description(
        {},
        added_tokens=[added_token(piece, id=id_) for piece, id_ in specials.items()],
        decoder=lossless.decoder(strip),
    )


def unused_name(piece: str) -> str:
    return f"<unused {' '.join(f'U+{ord(character):04X}' for character in piece)}>"


def _names(model: Model) -> list[str]:
    """`tokenizers` would emit an unused character, such as a NUL piece, and any unused piece of a
    Unigram model. So those get other names."""
    any_length = model.is_unigram
    return [
        unused_name(piece) if kind == Kind.UNUSED and (any_length or len(piece) == 1) else piece
        for piece, kind in zip(model.pieces, model.kinds, strict=True)
    ]


def _cut_whole_entries(
    encoder: Encoder, hidden: list[str], isolated: Collection[str]
) -> tuple[list[Step], list[str]]:
    """A Split that keeps the `hidden` entries, which SentencePiece never gives, out of the ids.

    With `ignore_merges`, a word that spells an entry of the vocabulary becomes that entry. So each
    such word is cut where SentencePiece cuts it. Also returns the entries with no such place.
    """
    model, tokens = encoder.model, encoder.segment(pack_strings(hidden))
    by_place, uncut, avoid = defaultdict(list), [], set(hidden)
    for entry, (first, last) in zip(hidden, pairwise(tokens.offsets.tolist()), strict=True):
        ids = tokens.ids[first:last].tolist()
        if any(id_ != UNKNOWN and model.pieces[id_] in isolated for id_ in ids):
            continue  # An earlier Split has cut it.
        ends = accumulate(tokens.lengths[first:last].tolist())
        places = (
            len(entry.encode()[:end].decode())
            for end, neighbours in zip(ends, pairwise(ids), strict=False)
            if model.byte_fallback or neighbours != (UNKNOWN, UNKNOWN)
        )
        if place := next((n for n in places if not {entry[:n], entry[n:]} & avoid), None):
            by_place[place].append(entry)
        elif model.byte_fallback or entry != model.unk_piece or set(ids) != {UNKNOWN}:
            uncut.append(entry)
    cuts = [f"(?={longest_of(by_place[place])}\\z){ANY}{{{place}}}" for place in sorted(by_place)]
    return [named_split(HIDDEN, f"\\A(?:{'|'.join(cuts)})")] if cuts else [], uncut


def _bpe(encoder: Encoder, plan: MergePlan) -> tuple[Step, list[Step], list[str]]:
    model, names = encoder.model, _names(encoder.model)
    user_defined = list(model.of_kind(Kind.USER_DEFINED))
    splits = [named_split(USER_DEFINED, longest_of(user_defined))] if user_defined else []
    if plan.greedy:
        leave_alone = f"\\A{longest_of(user_defined)}\\z|" if user_defined else ""
        splits.append(named_split(GREEDY, leave_alone + longest_of(plan.greedy)))
    emitted = {*plan.tokens, *user_defined}
    hidden = [name for name in names if name not in emitted]
    if splits:
        cuts, wrong = _cut_whole_entries(encoder, hidden, {*user_defined, *plan.greedy})
    else:
        cuts, wrong = [], [name for name in hidden if len(name) == 1]
    step = bpe_model(names, plan.merges, model.unk_piece, model.byte_fallback)
    step["ignore_merges"] = bool(splits)
    return step, splits + cuts, wrong


def _unigram(model: Model) -> tuple[Step, list[Step], list[str]]:
    """The model would match control, byte and unused pieces in text. Each is cut at a place that
    no real piece spans, or else scored so low that its own characters beat it."""
    names, scores = _names(model), piece_scores(model)
    real = model.of_kind(Kind.NORMAL, Kind.USER_DEFINED)
    spanned = {piece[at : at + 2] for piece in real for at in range(len(piece) - 1)}
    lowest = min((scores[id_] for id_ in real.values()), default=0.0)
    rests, wrong = defaultdict(list), []
    for id_, name in enumerate(names):
        if name in real:
            continue
        known = [character in real or model.byte_fallback for character in name]
        free = (at for at in range(1, len(name)) if name[at - 1 : at + 1] not in spanned)
        if place := next((at for at in free if known[at - 1] or known[at]), None):
            rests[name[:place]].append(name[place:])
        elif len(name) > 1 and all(character in real for character in name):
            scores[id_] = losing_score(name, lowest)
        elif model.byte_fallback or id_ != model.unk_id or any(known):
            wrong.append(name)
    cuts = [
        (f"(?<={escape(head[:-1])})" if head[1:] else "")
        + f"{escape(head[-1])}(?={longest_of(rests[head])})"
        for head in sorted(rests)
    ]
    step = {
        "type": "Unigram",
        # Without an unknown id the model raises before it falls back to bytes. Any id will do.
        "unk_id": model.unk_id if model.unk_piece else model.ids[BYTE_PIECES[0]],
        "vocab": list(map(list, zip(names, scores, strict=True))),
        "byte_fallback": model.byte_fallback,
    }
    return step, [named_split(HIDDEN, "|".join(cuts), "MergedWithPrevious")] if cuts else [], wrong


def _between_words(model: Model) -> list[Step]:
    """A space that is no piece would fuse with an unknown character before it, so then no cut."""
    pieces = model.of_kind(Kind.NORMAL, Kind.USER_DEFINED, Kind.UNUSED)
    if model.space not in model.of_kind(Kind.NORMAL, Kind.USER_DEFINED) and not model.byte_fallback:
        return []
    return [word_split(pieces, model.space, suffix=model.whitespace_as_suffix)]


def standard_form(encoder: Encoder, prefix_once: bool = False) -> Standard:
    """With `prefix_once`, no prefix follows an added token."""
    model = encoder.model
    rule_steps, obstacle = rule_steps_of(model)
    plan = plan_merges(model) if model.is_bpe else None
    step, splits, wrong = _bpe(encoder, plan) if plan else _unigram(model)
    obstacles = [
        plan.obstacle if plan else FLOAT32_TIES,
        obstacle,
        f"a typed {wrong[0]!r} would become that piece" if wrong else None,
    ]
    splits = [*(PREFIX_AT_START if prefix_once else ()), *_between_words(model), *splits]
    description = frame(model) | {
        "normalizer": sequence("normalizer", with_whitespace_steps(model, rule_steps, prefix_once)),
        "pre_tokenizer": sequence("pre_tokenizer", splits),
        "model": step,
    }
    return Standard(description, list(filter(None, obstacles)), plan)


def bpe_as_model(
    description: Description, symbols: Collection[str], greedy: Collection[str]
) -> Model:
    """The pieces of a BPE description, scored as `export` scores them. It has no normalizer."""
    step = description["model"]
    pieces = sorted(step["vocab"], key=step["vocab"].__getitem__)
    kinds = {token["content"]: Kind.CONTROL for token in description["added_tokens"]}
    kinds |= dict.fromkeys(BYTE_PIECES if step["byte_fallback"] else (), Kind.BYTE)
    kinds |= dict.fromkeys(symbols, Kind.USER_DEFINED) | {step["unk_token"]: Kind.UNKNOWN}
    listed = [kinds.get(piece, Kind.NORMAL) for piece in pieces]
    return Model("bpe", pieces, bpe_scores(step, pieces, greedy), listed, step["byte_fallback"])


def bpe_scores(step: Step, pieces: list[str], greedy: Collection[str]) -> list[float]:
    """A piece's score is minus the rank of its merge. One that no merge makes gets the lowest."""
    ranks = dict.fromkeys(greedy, 0)
    for rank, (left, right) in enumerate(step["merges"], 1):
        ranks.setdefault(left + right, rank)
    return [float(-ranks.get(piece, len(step["merges"]) + 1)) for piece in pieces]


def as_sentencepiece_merges(
    description: Description, symbols: Collection[str], greedy: Collection[str]
) -> Description:
    """A copy whose merges and Splits give what SentencePiece makes of the same pieces."""
    model = bpe_as_model(description, symbols, greedy)
    step, splits, _ = _bpe(Encoder(model), plan := plan_merges(model))
    if plan.obstacle:
        raise InputError(
            f"No standard file is exact for the result: {plan.obstacle}. Try another size."
        )
    members = [*steps(without_vocabulary_splits(description), "pre_tokenizer"), *splits]
    step = description["model"] | {key: step[key] for key in ("merges", "ignore_merges")}
    return description | {"pre_tokenizer": sequence("pre_tokenizer", members), "model": step}
