"""How well some tokenizers suit each source of a corpus. docs/commands.md defines the figures."""

import math
import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from ..errors import InputError, check_keywords, empty_corpus
from ..files import PathLike, write_file
from ..read.blocks import Texts
from ..read.options import ReadingKeywords
from ..read.sources import Files, separate_entries
from ..read.texts import Corpus, open_corpus, read_texts
from ..redaction import without_credentials
from ..reports.evaluation import RARE_USES, Evaluation, Figures, Report, evaluation_page
from .shared.opening import AnyTokenizer
from .shared.pages import check_page_path
from .shared.unreachable import unreachable_ids
from .shared.usage import OpenedTokenizer, Usage

_RENYI_ORDER = 2.5
_RARE_SHARE = 1e-6  # A piece is hardly seen if it has less than this share of the tokens.
_LONGEST_TEXT_TO_SPLIT = 1 << 20


def evaluate(
    tokenizers: AnyTokenizer | Iterable[AnyTokenizer],
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    relative_to: PathLike | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Evaluation:
    """Measure tokenizers of any kind on each source, and name their suspect pieces.

    Args:
        tokenizers: Paths, Hub names or objects, or just one of those.
        files: The sources: each a file, a folder or a glob.
        texts: In place of `files`: one source of strings, or of batches of strings.
        relative_to: One of `files`, if all are translations of it. The others are compared with it.
        reading: As for `count_words`.
    """
    check_keywords("evaluate", reading, ReadingKeywords)
    sources = separate_entries(files)
    reference = find_reference(sources, relative_to)
    corpora = [open_corpus(source, texts, reading) for source in sources]
    meters = [
        _Meter(OpenedTokenizer(tokenizer, f"tokenizer {number}"))
        for number, tokenizer in enumerate(_as_list(tokenizers), 1)
    ]
    if not meters:
        raise InputError("There is no tokenizer to evaluate. Name at least one.")

    for source, corpus in zip(sources, corpora, strict=True):
        name = "texts" if source is None else without_credentials(str(source))
        _measure_source(name, corpus, meters)
    return Evaluation([meter.report(reference) for meter in meters])


def find_reference(sources: Sequence[Files | None], relative_to: PathLike | None) -> int | None:
    """The index of the source that `relative_to` names."""
    if relative_to is None:
        return None
    paths = [os.path.abspath(str(source)) for source in sources]
    if os.path.abspath(relative_to) not in paths:
        raise InputError(
            f"--relative-to names {without_credentials(str(relative_to))}, which is none of the "
            "sources to evaluate. Give it as one of them too."
        )
    return paths.index(os.path.abspath(relative_to))


def evaluate_with_page(
    tokenizers: Sequence[str],
    files: Files,
    relative_to: str | None,
    page: PathLike | None,
    reading: ReadingKeywords,
) -> Evaluation:
    """What the command does: `evaluate`, and write the HTML `page` if one is named."""
    if page:
        check_page_path(page, tokenizers, files)
    result = evaluate(tokenizers, files, relative_to=relative_to, **reading)
    if page:
        write_file(page, evaluation_page(result).encode())
    return result


def _as_list(tokenizers: AnyTokenizer | Iterable[AnyTokenizer]) -> list[AnyTokenizer]:
    # A string can be iterated, and so can some tokenizer objects, but each is one tokenizer.
    is_single = isinstance(tokenizers, str) or hasattr(tokenizers, "get_vocab")
    if is_single or not isinstance(tokenizers, Iterable):
        return [tokenizers]
    return list(tokenizers)


@dataclass
class _SourceSize:
    texts: int = 0
    bytes: int = 0
    words: int = 0


class _Meter:
    """Measures one tokenizer on one source after the other."""

    def __init__(self, subject: OpenedTokenizer) -> None:
        self._subject = subject
        self._all_sources = Usage(subject)
        self._figures: list[Figures] = []
        self._this_source = Usage(subject, checks_decoding=True)

    def add(self, texts: list[str]) -> None:
        self._this_source.add(texts)

    def end_source(self, name: str, size: _SourceSize) -> None:
        usage = self._this_source
        tokens = usage.by_id.total()
        vocab_size = len(self._subject.tokens)
        figures = Figures(
            name=name,
            texts=size.texts,
            bytes=size.bytes,
            words=size.words,
            tokens=tokens,
            bytes_per_token=size.bytes / max(tokens, 1),
            tokens_per_word=tokens / max(size.words, 1),
            unknown_rate=usage.unknown_rate(),
            byte_fallback_rate=usage.byte_fallback_rate(),
            lossy_share=usage.lossy_texts / size.texts,
            vocabulary_used=len(usage.by_id) / max(vocab_size, 1),
            renyi_efficiency=renyi_efficiency(usage.by_id.values(), vocab_size),
            phrase_rate=usage.phrase_rate(),
        )
        self._figures.append(figures)
        self._all_sources.by_id += usage.by_id
        self._this_source = Usage(self._subject, checks_decoding=True)

    def report(self, reference: int | None) -> Report:
        """If the sources are parallel texts, `reference` is the index of one of them."""
        sources = self._figures
        if reference is None:
            costs = [source.tokens / source.bytes for source in sources]
        else:
            costs = [source.tokens / max(sources[reference].tokens, 1) for source in sources]
            sources = [
                replace(source, relative_tokens=cost)
                for source, cost in zip(sources, costs, strict=True)
            ]

        shown = self._subject.shown
        tokens = self._subject.tokens
        counts = self._all_sources.by_id
        learned = [id_ for id_ in sorted(tokens) if tokens[id_] not in self._subject.reserved]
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
            phrases=self._all_sources.phrases(),
            gini=gini(costs),
            never_used=[shown[id_] for id_ in unused],
            rarely_used=[(shown[id_], counts[id_]) for id_ in rarely_used],
        )


def _measure_source(name: str, corpus: Corpus, meters: list[_Meter]) -> None:
    """One pass over the source serves all tokenizers, so the source may be a pipe."""
    size = _SourceSize()
    for batch in read_texts(corpus):
        size.texts += len(batch)
        size.bytes += len("".join(batch).encode())
        size.words += sum(map(_count_words, batch))
        for meter in meters:
            meter.add(batch)
    if size.bytes == 0:
        raise empty_corpus(name)
    for meter in meters:
        meter.end_source(name, size)


def _count_words(text: str) -> int:
    if len(text) <= _LONGEST_TEXT_TO_SPLIT:
        return len(text.split())
    return sum(1 for _ in re.finditer(r"\S+", text))  # This is slower, and holds no list.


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
