"""The model and the Split of a Unigram model's standard form.

The Unigram model of `tokenizers` matches every entry of its vocabulary in text, even the hidden
ones (see `form_parts.py`). So a Split cuts each hidden entry at a place that no emitted piece
spans. An entry without such a place is scored so low that its own characters beat it.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from ...conventions import BYTE_PIECES
from ...hf.description import Step
from ...hf.models import losing_score, unigram_model
from ...hf.regexes import escape, longest_of
from ...hf.splits import HIDDEN, named_split
from ...spm.lattice import piece_scores
from ...spm.model import Model, PieceType
from .form_parts import ModelParts, vocabulary_entries


def convert_unigram(model: Model) -> ModelParts:
    """The standard model and Split for a Unigram model."""
    entries = vocabulary_entries(model)
    scores = piece_scores(model)
    emitted = model.pieces_of_type(PieceType.NORMAL, PieceType.USER_DEFINED)
    spanned_pairs = _character_pairs(emitted)
    lowest_score = min((scores[id_] for id_ in emitted.values()), default=0.0)

    tails_by_head = defaultdict(list)  # The two halves of the entries that are cut.
    exposed = []
    for id_, entry in enumerate(entries):
        if entry in emitted:
            continue
        is_known = [character in emitted or model.byte_fallback for character in entry]
        cut = _find_cut(entry, is_known, spanned_pairs)
        if cut is not None:
            tails_by_head[entry[:cut]].append(entry[cut:])
        elif len(entry) > 1 and all(character in emitted for character in entry):
            scores[id_] = losing_score(entry, lowest_score)
        else:
            # The unknown piece may match its own text, if that text is unknown anyway.
            gives_itself = not model.byte_fallback and id_ == model.unk_id and not any(is_known)
            if not gives_itself:
                exposed.append(entry)

    # Without an unknown id the model raises before it falls back to bytes. Any id will do.
    unk_id = model.unk_id if model.unk_piece else model.ids[BYTE_PIECES[0]]
    vocab = [[entry, score] for entry, score in zip(entries, scores, strict=True)]
    splits = [_cutting_split(tails_by_head)] if tails_by_head else []
    return ModelParts(unigram_model(vocab, unk_id, model.byte_fallback), splits, exposed)


def _character_pairs(pieces: Collection[str]) -> set[str]:
    """All pairs of characters that are neighbours in some piece.

    >>> sorted(_character_pairs(["abc", "d"]))
    ['ab', 'bc']
    """
    return {piece[start : start + 2] for piece in pieces for start in range(len(piece) - 1)}


def _find_cut(entry: str, is_known: list[bool], spanned_pairs: set[str]) -> int | None:
    """The first place in `entry` at which a cut changes none of SentencePiece's tokens.

    No piece may span the place. Nor may it lie between two unknown characters, which fuse into one
    token. `is_known` has a flag for each character.
    """
    for place in range(1, len(entry)):
        is_spanned = entry[place - 1 : place + 1] in spanned_pairs
        if not is_spanned and (is_known[place - 1] or is_known[place]):
            return place
    return None


def _cutting_split(tails_by_head: Mapping[str, list[str]]) -> Step:
    """A Split that ends a word after each head that one of its tails follows."""
    branches = []
    for head, tails in sorted(tails_by_head.items()):
        # Only the last character of the head is matched. The rest of the entry is looked at.
        look_behind = f"(?<={escape(head[:-1])})" if len(head) > 1 else ""
        look_ahead = f"(?={longest_of(tails)})"
        branches.append(look_behind + escape(head[-1]) + look_ahead)
    return named_split(HIDDEN, "|".join(branches), "MergedWithPrevious")
