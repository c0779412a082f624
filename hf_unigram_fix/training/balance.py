"""Training a vocabulary that is fair to every language, by trying weights for the sources."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..corpus.mixing import Mixing, source_bytes
from ..corpus.shelf import Shelf
from ..errors import InputError, warn, warnings_held
from ..hf.config import BALANCE_FORMAT, BALANCE_KEY
from ..hf.folder import Folder
from ..interop.counting.texts import TokenCounter
from ..interop.opened import OpenedTokenizer
from ..kernels.arrays import Floats
from ..kernels.workers import Workers
from ..progress import progress_bar
from ..read.blocks import iterator_blocks
from ..read.options import LINE
from ..reports.training import Balance, LanguageCost, Trained
from . import driver
from .plan import Plan
from .sources import Sources
from .translations import read_translations
from .weight_search import WeightSearch

_DIGITS = 4  # A weight is rounded before it is tried, so that the printed one repeats the run.
_BAR = "{desc}: round {n} [{elapsed}]"


class _Round(NamedTuple):
    tokenizer: Folder
    result: Trained
    weights: list[float]
    tokens: list[int]  # Of each translation.
    warnings: list[str]


@contextmanager
def balancing(plan: Plan, sources: Sources) -> Iterator[Callable[[int], tuple[Folder, Trained]]]:
    """Read the corpus once. Yields a function that trains a balanced tokenizer of some size."""
    translations = read_translations(sources.languages, plan.settings.text_unit or LINE)
    with ExitStack() as stack:
        counted = driver.count_apart(plan, sources, stack)
        budget = plan.counting.sample_bytes
        counted = counted._replace(words=Shelf(counted.words, budget, stack))
        if counted.runs is not None:
            counted = counted._replace(runs=Shelf(counted.runs, budget, stack))
        yield _Balancer(plan, sources, counted, translations).train


class _Balancer:
    def __init__(
        self,
        plan: Plan,
        sources: Sources,
        counted: driver.CountedApart,
        translations: list[list[str]],
    ) -> None:
        self._plan = plan
        self._languages = sources.languages
        self._names = sources.mixing.names
        self._counted = counted
        self._translations = translations
        self._contents = np.array([len("".join(texts).encode()) for texts in translations])
        entries = zip(self._names, counted.words, strict=True)
        self._sizes = np.array(
            [source_bytes(name, words, plan.spelling) for name, words in entries]
        )
        self._given_weights = sources.mixing.factors(self._sizes)

    def train(self, vocab_size: int) -> tuple[Folder, Trained]:
        search = WeightSearch(len(self._languages))
        show_progress = self._plan.counting.show_progress
        with progress_bar(show_progress, "Balancing", None, bar_format=_BAR) as advance:
            while not search.is_over:
                latest = self._try(self._weights(search.boosts), vocab_size)
                if search.record(np.array(latest.tokens)):
                    best = latest
                advance(1)

        for message in best.warnings:
            warn(message)
        stay_dear = search.stay_dear(np.array(best.tokens))
        costs = [
            LanguageCost(
                name=language.name,
                weights=[best.weights[source] for source in language.sources],
                tokens=best.tokens[number],
                relative_tokens=best.tokens[number] / min(best.tokens),
                is_stuck=bool(stay_dear[number]),
            )
            for number, language in enumerate(self._languages)
        ]
        _warn_of_stuck(costs)
        record = {BALANCE_KEY: {"format": BALANCE_FORMAT, "weights": best.weights}}
        tokenizer = replace(best.tokenizer, config=best.tokenizer.config | record)
        return tokenizer, replace(best.result, balance=Balance(best.weights, costs, search.rounds))

    def _weights(self, boosts: Floats) -> list[float]:
        """The languages divide among them the share of the text that their sources had."""
        weights = self._given_weights.copy()
        weighted_sizes = weights * self._sizes
        had = np.array([weighted_sizes[language.sources].sum() for language in self._languages])
        get = self._contents * np.exp(boosts)
        get *= had.sum() / get.sum()
        for language, factor in zip(self._languages, get / had, strict=True):
            weights[language.sources] *= factor
        return [float(f"{weight:.{_DIGITS}g}") for weight in weights / weights.max()]

    def _try(self, weights: list[float], vocab_size: int) -> _Round:
        quiet = replace(self._plan, counting=replace(self._plan.counting, show_progress=False))
        with warnings_held() as held:  # Only the best round's are given.
            counts = driver.mix(quiet, self._counted, Mixing(weights, names=self._names))
            tokenizer = driver.train(quiet.with_size(vocab_size), counts)
        result = Trained(len(tokenizer.description["model"]["vocab"]), tuple(counts.shares))
        return _Round(tokenizer, result, weights, self._count_tokens(tokenizer), held)

    def _count_tokens(self, tokenizer: Folder) -> list[int]:
        counter = TokenCounter(OpenedTokenizer(tokenizer))
        totals = []
        with Workers(1) as workers:
            for language, texts in zip(self._languages, self._translations, strict=True):
                counter.add(iterator_blocks(texts, lambda done: None))
                totals.append(int(counter.finish(workers).uses.sum()))
                if not totals[-1]:
                    raise InputError(
                        f"{language.translation_name} has no words. Give it some text."
                    )
        return totals


def _warn_of_stuck(costs: Sequence[LanguageCost]) -> None:
    for cost in costs:
        if cost.is_stuck:
            warn(
                f"{cost.name} cannot come level, and takes {cost.relative_tokens:.2f} times the "
                "tokens of the cheapest language. More weight would only cost the others. Give it "
                "more text, and check that its translation says no more than the others."
            )
