"""The figures of `evaluate`. docs/commands.md defines each."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from operator import ne

import numpy as np

from ..errors import empty_corpus
from ..interop.opened import OpenedTokenizer
from ..kernels.arrays import Ints
from ..reports.evaluation import RARE_USES, Figures, Report
from .unreachable import unreachable_ids
from .usage import Counted, Usage

_RENYI_ORDER = 2.5
_RARE_SHARE = 1e-6  # A piece is hardly seen if it has less than this share of the tokens.


class Meter:
    """Measures one tokenizer on one source after the other."""

    def __init__(self, subject: OpenedTokenizer) -> None:
        self._subject = subject
        self._uses: list[Ints] = []  # For each source.
        self._figures: list[Figures] = []

    def add_source(self, name: str, counted: Counted) -> None:
        counts = counted.counts
        if counts.bytes == 0:
            raise empty_corpus(name)
        usage = Usage(self._subject, counts.uses)
        tokens = usage.by_id.total()
        vocab_size = len(self._subject.tokens)
        figures = Figures(
            name=name,
            texts=counts.texts,
            bytes=counts.bytes,
            words=counts.words,
            tokens=tokens,
            bytes_per_token=counts.bytes / max(tokens, 1),
            tokens_per_word=tokens / max(counts.words, 1),
            unknown_rate=usage.unknown_rate(),
            byte_fallback_rate=usage.byte_fallback_rate(),
            lossy_share=self._lossy_share(counted.excerpts.texts()),
            lossy_is_sampled=counted.excerpts.is_sample,
            vocabulary_used=len(usage.by_id) / max(vocab_size, 1),
            renyi_efficiency=renyi_efficiency(usage.by_id.values(), vocab_size),
            phrase_rate=usage.phrase_rate(),
        )
        self._figures.append(figures)
        self._uses.append(counts.uses)

    def _lossy_share(self, texts: list[str]) -> float:
        decoded = self._subject.decode(self._subject.encode(texts))
        return sum(map(ne, texts, decoded)) / len(texts)

    def report(self, reference: int | None) -> Report:
        """If the sources are parallel texts, `reference` is the index of one of them."""
        sources = self._figures
        inequality = None  # Scripts differ in how much a byte says, so only translations show it.
        if reference is not None:
            costs = [source.tokens / max(sources[reference].tokens, 1) for source in sources]
            sources = [
                replace(source, relative_tokens=cost)
                for source, cost in zip(sources, costs, strict=True)
            ]
            inequality = gini(costs)

        shown = self._subject.shown
        tokens = self._subject.tokens
        usage = Usage(self._subject, np.sum(self._uses, axis=0))
        counts = usage.by_id
        learned = [id_ for id_ in sorted(tokens) if tokens[id_] not in usage.reserved]
        unused = [id_ for id_ in learned if counts[id_] == 0]
        unreachable = unreachable_ids(self._subject, unused)

        least_count = _RARE_SHARE * counts.total()
        rare = {id_ for id_ in learned if counts[id_] < least_count} - set(unreachable)
        rarest_first = sorted(rare, key=lambda id_: (counts[id_], id_))
        rarely_used = sorted(
            (id_ for id_ in learned if 0 < counts[id_] < RARE_USES), key=counts.__getitem__
        )
        return Report(
            name=self._subject.name,
            vocab_size=len(tokens),
            sources=sources,
            unreachable=[shown[id_] for id_ in unreachable],
            hardly_seen=[(shown[id_], counts[id_]) for id_ in rarest_first],
            phrases=usage.phrases(),
            gini=inequality,
            never_used=[shown[id_] for id_ in unused],
            rarely_used=[(shown[id_], counts[id_]) for id_ in rarely_used],
        )


def renyi_efficiency(counts: Collection[int], vocab_size: int) -> float:
    """The Rényi entropy of the tokens, over that of a vocabulary that is used evenly.

    >>> round(renyi_efficiency([5, 5], 4), 6), round(renyi_efficiency([9, 1], 4), 3)
    (0.5, 0.125)
    """
    total = sum(counts)
    if total == 0 or vocab_size < 2:
        return 0.0
    power_sum = math.fsum((count / total) ** _RENYI_ORDER for count in counts)
    entropy = abs(math.log(power_sum) / (1 - _RENYI_ORDER))  # `abs` turns -0.0 into 0.0.
    return entropy / math.log(vocab_size)


def gini(costs: Sequence[float]) -> float:
    """The mean difference between two of the costs, over twice their mean.

    >>> gini([2.0, 2.0]), gini([1.0, 3.0])
    (0.0, 0.25)
    """
    differences = math.fsum(abs(one - other) for one in costs for other in costs)
    return differences / (2 * len(costs) * sum(costs)) if differences else 0.0
