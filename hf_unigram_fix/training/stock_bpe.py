"""BPE and WordPiece, with the pieces and merges that the stock BPE trainer learns.

A drop-in trainer gives just the stock trainer's result. Retraining a template also follows the
piece rules, and puts the pieces among the template's own tokens.
"""

import json
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product

import numpy as np

from ..bpe.characters import choose_by_coverage
from ..bpe.stock import Goal, stock_merges
from ..bpe.text import BLOCKED, Text, blank_text, number_letters
from ..corpus.tally import Tally
from ..errors import warn
from ..hf.affixes import Affixes
from ..hf.byte_level import letters_of_utf8
from ..hf.description import Description
from ..hf.models import WORD_PIECE_PREFIX, is_bpe, numbered
from ..hf.references import with_model
from ..kernels.arrays import Ints, offsets_of
from ..kernels.strings import character_lengths, sorted_order
from ..progress import percent_bar
from ..settings import AUTO, BARS, JSON_LINES, Settings
from .bpe_text import PieceLimits, build_text, corpus_letter_counts, weight_scale
from .kind import CountedCorpus, Learned, check_room
from .layout import with_old_places
from .plan import Plan

_ROUNDING_MARGIN = 1 - 1e-6  # Weights that were scaled and rounded may fall just short of a whole.

# A *form* is a letter with its place in the word: `_PLACES * letter`, plus these two flags.
_BEGINS_WORD, _ENDS_WORD = 1, 2
_PLACES = 4


def learn(plan: Plan, counts: CountedCorpus) -> Learned:
    """The alphabet is never cut down to `vocab_size`, so a drop-in may give more tokens."""
    settings = plan.settings
    affixes = _affixes(plan)
    words = counts.words
    if any(affixes):
        # The order of the words decides some ids, and so some ties. Stock's order is random.
        words = words.subset(sorted_order(words.words))
    limits = PieceLimits() if settings.is_drop_in else PieceLimits.of(plan)
    text = build_text(words, limits, plan.counting.num_threads)

    letters = corpus_letter_counts(text, counts.words)
    alphabet = choose_alphabet(
        letters, set(settings.initial_alphabet), _most_letters(plan, letters)
    )
    if settings.is_drop_in:
        _warn_of_missing_bytes(plan, alphabet)
    reserved = list(dict.fromkeys(plan.layout.reserved))
    with_affixes = (
        [] if settings.is_drop_in else _in_every_place(settings.initial_alphabet, affixes)
    )
    ids = numbered(dict.fromkeys([*reserved, *with_affixes, *alphabet]))

    number_symbols(text, character_lengths(words.words), ids, affixes)
    if not ids.keys() >= letters.keys():
        text = without_blocked(text)
    if settings.max_token_length is not None:
        # Stock's pieces stay below this length, except that any two letters may merge.
        longest = max(settings.max_token_length - 1, 2)
        np.minimum(text.length_limits, min(longest, len(text.letters)), out=text.length_limits)

    with _progress(plan, len(words)) as report:
        tokens, merges = stock_merges(text, list(ids), _goal(settings, words), affixes, report)
    pieces = tokens[len(reserved) :]
    if not settings.is_drop_in:
        check_room(settings.vocab_size, len(reserved), len(pieces))
    return Learned(layout=plan.layout, pieces=pieces, merges=merges)


def _warn_of_missing_bytes(plan: Plan, alphabet: list[str]) -> None:
    """A drop-in trainer gives stock's file, so it cannot add them."""
    missing = letters_of_utf8() - set(alphabet)
    if plan.spelling.is_byte_level and missing:
        warn(
            f"The vocabulary lacks {len(missing)} bytes, as it would with the stock trainer, so "
            "text that has them loses characters. Pass ByteLevel's 256 letters as initial_alphabet."
        )


def describe(plan: Plan, learned: Learned) -> Description:
    """The model's other settings stay, as they do in stock."""
    layout = learned.layout
    untrained = plan.base.description
    model = dict(untrained["model"])
    if plan.settings.is_drop_in:
        prefix = plan.settings.continuing_subword_prefix
        model["continuing_subword_prefix"] = prefix
        if is_bpe(model):
            model["end_of_word_suffix"] = plan.settings.end_of_word_suffix
        elif prefix is None:  # WordPiece keeps no suffix, and always has a prefix.
            model["continuing_subword_prefix"] = WORD_PIECE_PREFIX
    if is_bpe(model):
        model["merges"] = [list(merge) for merge in learned.merges]

    tokens = list(dict.fromkeys(layout.tokens_around(learned.pieces)))
    if plan.settings.is_drop_in:
        return with_model(untrained, model | {"vocab": numbered(tokens)}, layout.added)
    model["vocab"] = numbered(with_old_places(tokens, untrained))
    if is_bpe(model):
        model["byte_fallback"] = layout.byte_fallback
    return layout.around_stock_model(untrained, model)


def _affixes(plan: Plan) -> Affixes:
    """A drop-in trainer has its own, and a template keeps those of its model."""
    settings = plan.settings
    if settings.is_drop_in:
        return Affixes(settings.continuing_subword_prefix or "", settings.end_of_word_suffix or "")
    return Affixes.of(plan.base.description["model"])


def _most_letters(plan: Plan, letter_counts: Mapping[str, int]) -> int | None:
    """`limit_alphabet`, or else the character coverage as a number of letters."""
    settings = plan.settings
    asked = set(settings.initial_alphabet)
    if settings.is_drop_in:
        return settings.limit_alphabet
    if settings.limit_alphabet is not None:  # It must not cost a ByteLevel step any of its bytes.
        return max(settings.limit_alphabet, len(asked))
    if settings.character_coverage in (1, AUTO):
        return None
    covered = choose_by_coverage(letter_counts, float(settings.character_coverage), ())
    return len(asked.union(covered))


def _in_every_place(letters: Iterable[str], affixes: Affixes) -> list[str]:
    """The letters with each choice of affixes, so that they are known anywhere in a word."""
    if not any(affixes):
        return []  # They get their ids with the rest of the alphabet.
    return [
        affixes.added_to(letter, begins_word=begins_word, ends_word=ends_word)
        for begins_word, ends_word in product((True, False), (False, True))
        for letter in letters
    ]


def _goal(settings: Settings, words: Tally) -> Goal:
    scale = weight_scale(words)
    least_uses = settings.min_frequency * scale
    if scale != 1:
        least_uses *= _ROUNDING_MARGIN
    return Goal(settings.vocab_size, max(least_uses, 1))


@contextmanager
def _progress(plan: Plan, word_count: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes the number of tokens so far."""
    vocab_size = plan.settings.vocab_size
    if plan.settings.progress_format != JSON_LINES:
        show = plan.counting.show_progress and plan.settings.progress_format == BARS
        with percent_bar(show, "Training") as report:
            yield lambda token_count: report(token_count / vocab_size)
        return

    # These are stock's stages, which a program may wait for. The first two are done by now.
    for stage in ("Tokenize words", "Count pairs"):
        _print_stage(stage, 0, word_count)
        _print_stage(stage, word_count, word_count)
    _print_stage("Compute merges", 0, vocab_size)
    yield lambda token_count: _print_stage("Compute merges", token_count, vocab_size)
    _print_stage("Compute merges", vocab_size, vocab_size)


def _print_stage(stage: str, current: int, total: int) -> None:
    line = json.dumps(
        {"stage": stage, "current": current, "total": int(total)}, separators=(",", ":")
    )
    print(line, file=sys.stderr)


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
    shorter.length_limits[:] = (
        kept_before[places + 1] - kept_before[places + 1 - text.length_limits[places]]
    )
    return shorter
