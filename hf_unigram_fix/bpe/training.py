"""Training BPE as SentencePiece does: merge the most frequent valid pair, again and again."""

from collections.abc import Callable
from typing import NamedTuple

from .pairs import PairCounts
from .tables import BY_TEXT, PiecesToCheck
from .text import Text

MERGES_PER_BATCH = 1024


class Merge(NamedTuple):
    """One step of training, which joins two pieces into a new one."""

    left: str
    right: str
    uses: int  # The pair's count in the corpus at the time of the merge.
    piece: str  # The two joined.
    places: int = 0  # How often it occurred in the distinct words.


def best_merges(
    text: Text,
    names: list[str],
    count: int,
    to_check: PiecesToCheck,
    allowed: Callable[[str, str], bool],
    report: Callable[[int], None] = lambda merge_count: None,
) -> list[Merge]:
    """Train up to `count` merges. `report` is told now and then how many there are.

    `names` has the piece of each symbol in `text`. No piece is made twice. `allowed` takes the two
    parts of a piece. It is sure to be asked only about the pieces in `to_check`, so it must
    accept all others.

    When no pair is left in the corpus, the pairs that were there at some time follow, with no uses.

    >>> from .text import text_of_one_word
    >>> text = text_of_one_word("abab", [0, 1, 0, 1], count=5)
    >>> merges = best_merges(text, ["a", "b"], 9, PiecesToCheck(), allowed=lambda left, right: True)
    >>> [(merge.left, merge.right, merge.uses) for merge in merges]
    [('a', 'b', 10), ('ab', 'ab', 5), ('b', 'a', 0), ('ab', 'a', 0)]
    """
    pieces = list(names)  # Per symbol. Each merge adds one.
    known = set(pieces)
    to_check = to_check._replace(pieces=[*pieces, *to_check.pieces])
    pair_counts = PairCounts(text, len(pieces), to_check, BY_TEXT)

    batches = []
    done = 0
    while done < count:
        batch = pair_counts.merge_best(min(count - done, MERGES_PER_BATCH))
        for left, right, *_ in batch.tolist():
            pieces.append(pieces[left] + pieces[right])
            known.add(pieces[-1])
        batches.append(batch)
        done += len(batch)
        report(done)

        pair = pair_counts.pair_to_check
        if pair is not None:
            left, right = pair
            piece = pieces[left] + pieces[right]
            if piece in known or not allowed(pieces[left], pieces[right]):
                pair_counts.refuse()
        elif len(batch) == 0:
            break  # No pair is left.

    del pair_counts, known  # The objects of the result would add to the peak of the memory.
    return [
        Merge(pieces[left], pieces[right], uses, pieces[merged], places)
        for batch in batches
        for left, right, uses, merged, places in batch.tolist()
    ]
