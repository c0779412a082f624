"""How each piece grows when it is encoded alone.

Until a merge crosses its edge, a stretch of text develops as it would alone. So a piece has one
merge only, the last one made here, and a piece that does not come out whole is unreachable.

A piece's right spine is the symbols that stand at its right edge, one after the other, while it
grows; likewise the left. Only symbols on spines can merge with a neighbouring token.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Flags, Ints, Packed, offsets_of, pack_strings
from ..kernels.intrinsics import wide
from ..kernels.jit import kernel
from ..kernels.lookup import look_up
from .merging import LOW, MergeTable, Work, merge_all, new_work, start_symbols

LEFT, RIGHT = 0, 1
SYMBOL, BIRTH, WORST = 0, 1, 2
NEVER = 1 << 40  # The rank of "no merge is left".


class Spines(NamedTuple):
    whole: Flags  # Per text: whether it comes out as one symbol.
    parts: Ints  # Per text: the two symbols of its last merge, or -1.
    offsets: Ints  # Per text: its first row in `rows`. Rows left over have the symbol -1.
    # By side and row: a SYMBOL; the worst rank merged up to its BIRTH, or -1; and the WORST rank
    # merged from then on, up to and including the merge that takes it.
    rows: Ints


@kernel
def _grow(rules: MergeTable, texts: Packed, work: Work, spines: Spines) -> None:
    rows = spines.rows
    for text in range(len(spines.whole)):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        count = start_symbols(rules, texts.data, start, stop, work)
        merges = merge_all(rules.pairs, work, count)
        spines.whole[text] = merges == count - 1
        for side in range(2 if merges == count - 1 else 0):
            start_symbols(rules, texts.data, start, stop, work)
            row, so_far = spines.offsets[text], -1
            rows[side, row, SYMBOL] = work.symbols[side * (count - 1)]
            for step in range(merges):
                rank, place = work.history[step] >> 32, work.history[step] & LOW
                left, right = work.symbols[place], work.symbols[work.after[place]]
                spines.parts[text, 0], spines.parts[text, 1] = left, right
                work.symbols[place] = look_up(rules.pairs, wide(left) << 32 | right) & LOW
                work.after[place] = work.after[work.after[place]]
                so_far = max(so_far, rank)
                rows[side, row, WORST] = max(rows[side, row, WORST], rank)
                if work.after[place] == count if side == RIGHT else place == 0:
                    row += 1
                    rows[side, row, SYMBOL], rows[side, row, BIRTH] = work.symbols[place], so_far
            rows[side, row, WORST] = NEVER


def grow(rules: MergeTable, texts: list[str]) -> Spines:
    """Encode each text alone, and record its spines."""
    packed, offsets = pack_strings(texts), offsets_of([len(text) for text in texts])
    spines = Spines(
        whole=np.empty(len(texts), np.bool_),
        parts=np.full((len(texts), 2), -1, np.int64),
        offsets=offsets,
        rows=np.full((2, offsets[-1], 3), -1, np.int64),
    )
    _grow(rules, packed, new_work(int(np.diff(packed.offsets).max(initial=0))), spines)
    return spines
