"""From a byte-level BPE tokenizer to the ranks with which tiktoken gives the same ids."""

from ...errors import InputError
from ...hf.byte_level import BYTE_LEVEL_ALPHABET, bytes_of_letters, in_byte_alphabet
from ...hf.description import Description, token_names
from ...hf.models import model_ids
from ...learning.pattern_check import check_own_pattern
from ...learning.patterns import name_of
from ..byte_level import cutting_patterns, is_byte_level_bpe, obstacles_around_merges
from ..merge_proof import differences_from_scores
from .ranks import NAME, Ranks

_TRAIN_ANEW = "Train with --preset byte-level."
_NOT_BYTE_LEVEL = f"tiktoken runs only BPE over bytes, and this is none. {_TRAIN_ANEW}"


def to_ranks(description: Description) -> Ranks:
    """The nearest ranks. Raises InputError if tiktoken has nothing like this tokenizer."""
    pattern = pattern_of(description)  # It refuses the other kinds of model.
    return Ranks(_pieces(description), pattern, added_ids(description))


def pattern_of(description: Description) -> str:
    if not is_byte_level_bpe(description):
        raise InputError(_NOT_BYTE_LEVEL)
    patterns = cutting_patterns(description) or ()
    if len(patterns) != 1:
        raise InputError(
            f"tiktoken cuts words with one pattern, and this tokenizer does not. {_TRAIN_ANEW}"
        )
    return patterns[0]


def added_ids(description: Description) -> dict[str, int]:
    """tiktoken has only one sort of added token, so all of them become special tokens."""
    return {token["content"]: token["id"] for token in description["added_tokens"]}


def _pieces(description: Description) -> dict[bytes, int]:
    model = description["model"]
    ids = model_ids(model)
    missing = [letter for letter in BYTE_LEVEL_ALPHABET if letter not in ids]
    if missing:
        raise InputError(
            f"tiktoken needs all 256 bytes, and the vocabulary lacks {len(missing)}. {_TRAIN_ANEW}"
        )

    merged = {left + right for left, right in model["merges"]}
    only_added = added_ids(description).keys() - merged - set(BYTE_LEVEL_ALPHABET)
    pieces = {}
    for piece, id_ in ids.items():
        data = bytes_of_letters(piece)
        # An entry that is not in ByteLevel's letters was placed by hand, and no text gives it.
        if data and piece not in only_added and in_byte_alphabet(data) == piece:
            pieces[data] = id_
    return pieces


def obstacles_in_settings(description: Description, ranks: Ranks) -> list[str]:
    if not is_byte_level_bpe(description):
        return [_NOT_BYTE_LEVEL]
    obstacles = obstacles_around_merges(description, NAME) + ranks.obstacles()
    obstacles += _tokens_of_the_file_alone(description, ranks)
    if name_of(ranks.pattern) is None:
        try:
            check_own_pattern(ranks.pattern)
        except InputError as error:
            obstacles.append(str(error))
    return obstacles


def _tokens_of_the_file_alone(description: Description, ranks: Ranks) -> list[str]:
    names = token_names(description)
    for id_, token in sorted(ranks.token_names().items()):
        if names.get(id_) != token:
            ours = repr(names[id_]) if id_ in names else "none"
            return [
                f"tiktoken has the token {token!r} at the id {id_}, and the tokenizer {ours}. "
                "Export this tokenizer again."
            ]
    return []


def counter_examples(description: Description, ranks: Ranks) -> list[str]:
    """Strings that tiktoken merges otherwise than the tokenizer's merge list does."""
    return differences_from_scores(description["model"]["merges"], ranks.scores())
