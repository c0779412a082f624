"""The model and the Splits of a BPE model's standard form.

SentencePiece takes two sorts of piece before it merges anything else: the user-defined pieces, and
the greedy pieces of the merge plan. A Split isolates each as a word, and `ignore_merges` makes the
model take a word whole if it is an entry of the vocabulary. That would hold for hidden entries too
(see `form_parts.py`), so one more Split cuts each word that spells a hidden entry.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import accumulate, pairwise

from ...hf.description import Step
from ...hf.models import bpe_model
from ...hf.regexes import ANY, longest_of
from ...hf.splits import GREEDY, HIDDEN, USER_DEFINED, named_split
from ...kernels.arrays import pack_strings
from ...spm.encoder import Encoder
from ...spm.merge_list import MergePlan
from ...spm.model import PieceType
from ...spm.tokens import UNKNOWN
from .form_parts import ModelParts, vocabulary_entries


def convert_bpe(encoder: Encoder, plan: MergePlan) -> ModelParts:
    """The standard model and Splits for the encoder's model, with the merges of `plan`."""
    model = encoder.model
    entries = vocabulary_entries(model)
    user_defined = list(model.pieces_of_type(PieceType.USER_DEFINED))
    emitted = {*plan.tokens, *user_defined}
    hidden = [entry for entry in entries if entry not in emitted]
    splits = _isolating_splits(user_defined, plan.greedy)

    model_json = bpe_model(entries, plan.merges, model.unk_piece, model.byte_fallback)
    if not splits:
        # No merge makes a hidden entry, so only one that is a single character can come out.
        exposed = [entry for entry in hidden if len(entry) == 1]
        return ModelParts(model_json, splits, exposed)

    model_json["ignore_merges"] = True
    isolated = {*user_defined, *plan.greedy}
    entries_by_cut, exposed = _plan_cuts(encoder, hidden, isolated)
    if entries_by_cut:
        splits.append(_cutting_split(entries_by_cut))
    return ModelParts(model_json, splits, exposed)


def _isolating_splits(user_defined: list[str], greedy: list[str]) -> list[Step]:
    """The Splits that make a word of each user-defined piece, and then of each greedy piece."""
    splits = []
    if user_defined:
        splits.append(named_split(USER_DEFINED, longest_of(user_defined)))
    if greedy:
        pattern = longest_of(greedy)
        if user_defined:
            # A word that is a user-defined piece matches as a whole, so that it is not cut again.
            pattern = f"\\A{longest_of(user_defined)}\\z|{pattern}"
        splits.append(named_split(GREEDY, pattern))
    return splits


def _plan_cuts(
    encoder: Encoder, hidden: list[str], isolated: Collection[str]
) -> tuple[dict[int, list[str]], list[str]]:
    """Decide where to cut each hidden entry. A cut must be one that SentencePiece makes too.

    Returns the entries by the number of characters before their cut, and the entries that need a
    cut and have no place for it.
    """
    model = encoder.model
    hidden_set = set(hidden)
    tokens = encoder.segment(pack_strings(hidden))
    entries_by_cut = defaultdict(list)
    exposed = []
    for entry, (first, last) in zip(hidden, pairwise(tokens.offsets.tolist()), strict=True):
        ids = tokens.ids[first:last].tolist()
        if any(id_ != UNKNOWN and model.pieces[id_] in isolated for id_ in ids):
            continue  # An earlier Split has cut the entry.

        byte_lengths = tokens.lengths[first:last].tolist()
        cut = _find_cut(entry, ids, byte_lengths, hidden_set, model.byte_fallback)
        if cut is not None:
            entries_by_cut[cut].append(entry)
            continue
        # The unknown piece needs no cut if its own text is unknown, and so gives that piece anyway.
        gives_itself = (
            not model.byte_fallback and entry == model.unk_piece and set(ids) == {UNKNOWN}
        )
        if not gives_itself:
            exposed.append(entry)
    return entries_by_cut, exposed


def _find_cut(
    entry: str, ids: list[int], byte_lengths: list[int], hidden: set[str], byte_fallback: bool
) -> int | None:
    """The first place between two tokens of `entry` at which neither half is a hidden entry.

    `ids` and `byte_lengths` are those of SentencePiece's tokens. The place is in characters.
    """
    byte_ends = accumulate(byte_lengths)
    for byte_end, (left_id, right_id) in zip(byte_ends, pairwise(ids), strict=False):
        if left_id == right_id == UNKNOWN and not byte_fallback:
            continue  # The two fuse into one unknown token, which a cut would prevent.
        place = len(entry.encode()[:byte_end].decode())
        if entry[:place] not in hidden and entry[place:] not in hidden:
            return place
    return None


def _cutting_split(entries_by_cut: Mapping[int, list[str]]) -> Step:
    """A Split that cuts the first characters off a word that is one of the entries."""
    branches = []
    for cut, entries in sorted(entries_by_cut.items()):
        word_is_an_entry = f"(?={longest_of(entries)}\\z)"
        branches.append(f"{word_is_an_entry}{ANY}{{{cut}}}")
    return named_split(HIDDEN, f"\\A(?:{'|'.join(branches)})")
