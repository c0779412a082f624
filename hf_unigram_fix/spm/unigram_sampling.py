"""Drawing a path through the lattice, with a chance in proportion to its likelihood ** alpha.

That is forward filtering and backward sampling, with the draws made on the way forward. Each place
adds up the weights of the paths that end there. It also keeps one of their last tokens, each with
the chance of its share in that sum. Following those tokens back from the end gives the sample.
"""

import math
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Bytes, Floats, Ids, Ints, Packed
from ..kernels.hashing import draw
from ..kernels.intrinsics import index
from ..kernels.jit import helper, kernel
from .lattice import ID, LENGTH, Pieces, list_matches, new_token_table, write_path
from .tokens import Tokens, new_tokens


class _Work(NamedTuple):
    """The buffers for one text. The first two have a row for each place."""

    log_weights: Floats  # Of all paths to the place together.
    last_tokens: Ids
    matches: Ids
    random_state: Ints


def sample_paths(pieces: Pieces, texts: Packed, alpha: float, seeds: Ints) -> Tokens:
    """A path for each normalized text, drawn from that text's own seed."""
    places = texts.longest + 1
    work = _Work(
        log_weights=np.empty(places),
        last_tokens=new_token_table(places),
        matches=new_token_table(pieces.most_matches),
        random_state=np.zeros(1, np.int64),
    )
    tokens = new_tokens(texts)
    _sample(pieces, texts, alpha, seeds, work, tokens)
    return tokens


@helper
def _arrive(work: _Work, end: int, log_weight: float) -> bool:
    """Add the weight of some paths to a place, and draw whether their last token is kept."""
    if work.last_tokens[index(end), LENGTH] == 0:
        work.log_weights[index(end)] = log_weight
        return True
    earlier = work.log_weights[index(end)]
    ratio = math.exp(-abs(log_weight - earlier))  # The smaller weight over the larger.
    work.log_weights[index(end)] = max(log_weight, earlier) + math.log(1 + ratio)
    larger_is_kept = draw(work.random_state) * (1 + ratio) < 1
    return bool(larger_is_kept == (log_weight > earlier))


@helper
def _draw_last_tokens(
    pieces: Pieces, data: Bytes, start: int, stop: int, alpha: float, work: _Work
) -> None:
    size = stop - start
    for place in range(size + 1):
        work.last_tokens[index(place), LENGTH] = 0  # No path has arrived.
    work.log_weights[0] = 0.0

    place = 0
    while place < size:
        for match in range(list_matches(pieces.trie, data, start + place, stop, work.matches)):
            id_ = work.matches[match, ID]
            length = work.matches[match, LENGTH]
            log_weight = work.log_weights[place] + alpha * float(pieces.sampling_scores[id_])
            if _arrive(work, place + length, log_weight):
                work.last_tokens[place + length, ID] = id_
                work.last_tokens[place + length, LENGTH] = length
        place += work.matches[0, LENGTH]


@kernel
def _sample(
    pieces: Pieces, texts: Packed, alpha: float, seeds: Ints, work: _Work, tokens: Tokens
) -> None:
    written = 0
    for text in range(len(texts.offsets) - 1):
        start, stop = texts.offsets[text], texts.offsets[text + 1]
        work.random_state[0] = seeds[text]
        _draw_last_tokens(pieces, texts.data, start, stop, alpha, work)
        written = write_path(work.last_tokens, stop - start, tokens, written)
        tokens.offsets[text + 1] = written
