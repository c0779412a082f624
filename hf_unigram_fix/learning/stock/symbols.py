"""From the letters of words to the symbols that the stock BPE trainer starts with."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from ...bpe.tables import BLOCKED
from ...hf.affixes import Affixes
from ...kernels.arrays import CODE_POINT_COUNT, Ids, Ints, offsets_of
from ..bpe_text import character_symbols

# A *form* is a letter with its place in the word: `_PLACES * letter`, plus these two flags.
_BEGINS_WORD, _ENDS_WORD = 1, 2
_PLACES = 4


class Symbols(NamedTuple):
    """Words without the letters that have no id."""

    letters: Ids
    offsets: Ints  # Where each word begins.
    ids: Ids  # Per letter: its id among `tokens`.
    tokens: list[str]


def choose_alphabet(
    counts: Mapping[str, int], asked: Collection[str], limit: int | None
) -> list[str]:
    """At most `limit` letters, in the order of their code points.

    Those that are `asked` for come before the most frequent. Stock leaves ties to chance.

    >>> choose_alphabet({"a": 1, "b": 5, "c": 1}, asked="z", limit=3)
    ['a', 'b', 'z']
    """
    ranked = sorted(
        {*counts, *asked}, key=lambda letter: (letter not in asked, -counts.get(letter, 0), letter)
    )
    return sorted(ranked[:limit])


def symbols_of(letters: Ids, offsets: Ints, tokens: list[str], affixes: Affixes) -> Symbols:
    """The symbols of the words that begin at `offsets`. `tokens` has the alphabet among it.

    As in stock, a letter that is no token is dropped, so that its neighbours can merge. A letter
    with an affix is a token of its own, and gets the next id where it first occurs.
    """
    ids = {token: id_ for id_, token in enumerate(tokens)}
    symbols = character_symbols(letters, {token: ids[token] for token in ids if len(token) == 1})
    is_kept = symbols != BLOCKED

    if any(affixes):
        forms = _PLACES * letters
        forms[offsets[:-1]] += _BEGINS_WORD
        forms[offsets[1:] - 1] += _ENDS_WORD
        symbols[is_kept] = _ids_of_forms(forms[is_kept], affixes, ids)

    if is_kept.all():
        return Symbols(letters, offsets, symbols, list(ids))
    return Symbols(letters[is_kept], offsets_of(is_kept)[offsets], symbols[is_kept], list(ids))


def _ids_of_forms(forms: Ids, affixes: Affixes, ids: dict[str, int]) -> Ids:
    """The id of each form. The tokens that are new are added to `ids`."""
    absent = len(forms)
    first_places = np.full(forms.max(initial=0) + 1, absent)
    np.minimum.at(first_places, forms, np.arange(len(forms)))
    in_order_of_arrival = forms[np.sort(first_places[first_places != absent])]

    id_of_form = np.zeros(_PLACES * CODE_POINT_COUNT, np.int32)
    for form in in_order_of_arrival.tolist():
        token = affixes.added_to(
            chr(form // _PLACES),
            begins_word=bool(form & _BEGINS_WORD),
            ends_word=bool(form & _ENDS_WORD),
        )
        id_of_form[form] = ids.setdefault(token, len(ids))
    return id_of_form[forms]
