"""How each piece grows when it is encoded alone.

Until a merge crosses its edge, a stretch of text develops as it would alone. So a piece has one
merge only, the last one made here, and a piece that does not come out whole is unreachable.

A piece's right *spine* is the symbols that stand at its right edge, one after the other, while it
grows, and likewise for the left. If `abc` grows as `a b c`, `a bc`, `abc`, then its right spine is
`c`, `bc`, `abc`. Only symbols on spines can merge with a neighbouring token.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Flags, Ints, Packed, offsets_of, pack_strings
from ..kernels.intrinsics import wide
from ..kernels.jit import helper, kernel
from ..kernels.lookup import look_up
from .merging import LOW_HALF, MergeTable, Work, merge_all, new_work, start_symbols

LEFT, RIGHT = 0, 1

# The columns of a spine's row. A higher rank is a worse one.
SYMBOL = 0
BIRTH = 1  # The worst rank merged until the symbol stood at the edge, or -1 if it always did.
WORST = 2  # The worst rank merged from then on, up to and including the merge that takes it.

NEVER = 1 << 40  # The WORST of the whole piece, which no merge takes. It is worse than any rank.


class Spines(NamedTuple):
    """How some texts grow. Only a text that comes out whole has parts and spines."""

    whole: Flags  # Per text: whether it comes out as one symbol.
    parts: Ints  # Per text: the two symbols of its last merge, or -1.
    offsets: Ints  # Per text: its first row in `rows`. It has one row for each character.
    rows: Ints  # Indexed by side, row and column. Rows that are left over have the symbol -1.


@helper
def _record_spine(
    pairs: Ints, work: Work, count: int, spines: Spines, text: int, side: int
) -> None:
    """Replay `work.history` on the `count` unmerged symbols of a text, and watch one edge."""
    rows = spines.rows
    row = spines.offsets[text]
    edge_place = 0 if side == LEFT else count - 1
    rows[side, row, SYMBOL] = work.symbols[edge_place]

    worst_so_far = -1
    for step in range(count - 1):
        rank = work.history[step] >> 32
        place = work.history[step] & LOW_HALF
        right_place = work.after[place]
        left, right = work.symbols[place], work.symbols[right_place]
        work.symbols[place] = look_up(pairs, wide(left) << 32 | right) & LOW_HALF
        work.after[place] = work.after[right_place]
        spines.parts[text, LEFT] = left  # Those of the last merge stay.
        spines.parts[text, RIGHT] = right

        worst_so_far = max(worst_so_far, rank)
        rows[side, row, WORST] = max(rows[side, row, WORST], rank)
        is_at_edge = (place == 0) if side == LEFT else (work.after[place] == count)
        if is_at_edge:
            row += 1
            rows[side, row, SYMBOL] = work.symbols[place]
            rows[side, row, BIRTH] = worst_so_far
    rows[side, row, WORST] = NEVER


@kernel
def _grow(table: MergeTable, texts: Packed, work: Work, spines: Spines) -> None:
    for text in range(len(spines.whole)):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        count = start_symbols(table, texts.data, start, stop, work)
        merge_count = merge_all(table.pairs, work, count)
        spines.whole[text] = merge_count == count - 1
        if not spines.whole[text]:
            continue
        for side in range(2):
            start_symbols(table, texts.data, start, stop, work)  # This leaves the history alone.
            _record_spine(table.pairs, work, count, spines, text, side)


def grow_spines(table: MergeTable, texts: list[str]) -> Spines:
    """Encode each text alone, and record its spines."""
    packed = pack_strings(texts)
    offsets = offsets_of([len(text) for text in texts])
    spines = Spines(
        whole=np.empty(len(texts), np.bool_),
        parts=np.full((len(texts), 2), -1, np.int64),
        offsets=offsets,
        rows=np.full((2, offsets[-1], 3), -1, np.int64),
    )
    longest_text = packed.longest
    _grow(table, packed, new_work(longest_text), spines)
    return spines
