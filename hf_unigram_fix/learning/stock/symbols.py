"""From the letters of words to the symbols that the stock BPE trainer starts with."""

from collections.abc import Collection, Mapping

import numpy as np

from ...bpe.text import BLOCKED, Text, blank_text, number_letters
from ...hf.affixes import Affixes
from ...kernels.arrays import Ints, offsets_of

# A *form* is a letter with its place in the word: `_PLACES * letter`, plus these two flags.
_BEGINS_WORD, _ENDS_WORD = 1, 2
_PLACES = 4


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


def number_symbols(text: Text, word_lengths: Ints, ids: dict[str, int], affixes: Affixes) -> None:
    """Give each letter of `text` its id as its symbol. A letter that is no token is BLOCKED.

    A letter with an affix is a token of its own. It is added to `ids` where it first occurs.
    """
    number_letters(text, {token: id_ for token, id_ in ids.items() if len(token) == 1})
    if not any(affixes):
        return

    offsets = offsets_of(word_lengths)
    forms = _PLACES * text.letters
    forms[offsets[:-1]] += _BEGINS_WORD
    forms[offsets[1:] - 1] += _ENDS_WORD

    absent = len(forms)
    first_places = np.full(forms.max(initial=0) + 1, absent, np.int32)
    np.minimum.at(first_places, forms, np.arange(len(forms), dtype=np.int32))
    in_order_of_arrival = forms[np.sort(first_places[first_places != absent])]

    id_of_form = np.full(len(first_places), BLOCKED, np.int32)
    for form in in_order_of_arrival.tolist():
        letter = chr(form // _PLACES)
        if letter in ids:
            token = affixes.added_to(
                letter, begins_word=bool(form & _BEGINS_WORD), ends_word=bool(form & _ENDS_WORD)
            )
            id_of_form[form] = ids.setdefault(token, len(ids))
    text.symbols[:] = id_of_form[forms]


def without_blocked(text: Text) -> Text:
    """A copy without the letters that are no token. Stock drops those, and joins what is left."""
    is_kept = text.symbols != BLOCKED
    kept_before = offsets_of(is_kept)
    places = np.flatnonzero(is_kept)

    shorter = blank_text(len(places), text.weights)
    shorter.letters[:] = text.letters[places]
    shorter.symbols[:] = text.symbols[places]
    shorter.weight_numbers[:] = text.weight_numbers[places]
    # A piece still begins where it could before, and has fewer letters from there on.
    shorter.reach[:] = kept_before[places + 1] - kept_before[places + 1 - text.reach[places]]
    return shorter
