"""How well some tokenizers suit each source of a corpus."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Unpack

from ..errors import InputError, check_keywords, empty_corpus
from ..read.blocks import Texts
from ..read.options import ReadingKeywords
from ..read.sources import Files, as_given
from ..read.texts import Corpus, open_corpus, read_texts
from .load import AnyTokenizer
from .shared.suspects import unreachable
from .shared.usage import Subject, Usage

RENYI_ORDER = 2.5
RARE = 1e-6  # A piece is hardly seen if it has less than this share of the tokens.


@dataclass(frozen=True)
class Figures:
    """One tokenizer on one source. Rates and shares run from 0 to 1."""

    name: str
    texts: int
    bytes: int
    words: int  # Between whitespace.
    tokens: int
    bytes_per_token: float
    tokens_per_word: float
    unknown_rate: float  # Of the tokens.
    byte_fallback_rate: float
    lossy_share: float  # Of the texts: those that do not decode to themselves.
    vocabulary_used: float
    renyi_efficiency: float  # 1 if all tokens were used equally often.


@dataclass(frozen=True)
class Report:
    """One tokenizer. Special tokens and byte pieces are never among its suspect pieces."""

    name: str
    vocab_size: int
    sources: list[Figures]
    unreachable: list[str]
    hardly_seen: list[tuple[str, int]]  # With their counts over all sources, the rarest first.


@dataclass(frozen=True)
class Evaluation:
    tokenizers: list[Report]


def renyi_efficiency(counts: Iterable[int], vocab_size: int) -> float:
    """The Rényi entropy of the tokens, over that of a vocabulary that is used evenly.

    >>> round(renyi_efficiency([5, 5], 4), 6), round(renyi_efficiency([9, 1], 4), 3)
    (0.5, 0.125)
    """
    total = sum(counts := list(counts))
    if not total or vocab_size < 2:
        return 0.0
    power = math.fsum((count / total) ** RENYI_ORDER for count in counts)
    return abs(math.log(power) / (1 - RENYI_ORDER)) / math.log(vocab_size)


def _measure(name: str, corpus: Corpus, usages: list[Usage]) -> list[Figures]:
    """One pass over a source serves all tokenizers, so it may be a pipe."""
    texts = size = words = 0
    lossy = [0] * len(usages)
    for batch in read_texts(corpus):
        texts, size = texts + len(batch), size + len("".join(batch).encode())
        words += sum(len(text.split()) for text in batch)
        for number, usage in enumerate(usages):
            decoded = usage.subject.decode(usage.add(batch))
            lossy[number] += sum(one != other for one, other in zip(batch, decoded, strict=True))
    if not size:
        raise empty_corpus(name)
    found = []
    for usage, changed in zip(usages, lossy, strict=True):
        tokens, vocab_size = usage.by_id.total(), len(usage.subject.names)
        ratios = size / max(tokens, 1), tokens / max(words, 1)
        shares = *usage.rates(), changed / texts, len(usage.by_id) / max(vocab_size, 1)
        efficiency = renyi_efficiency(usage.by_id.values(), vocab_size)
        found.append(Figures(name, texts, size, words, tokens, *ratios, *shares, efficiency))
    return found


def _report(total: Usage, sources: list[Figures]) -> Report:
    subject, least = total.subject, RARE * total.by_id.total()
    pieces = [id_ for id_, name in sorted(subject.names.items()) if name not in subject.reserved]
    lost = unreachable(subject, [id_ for id_ in pieces if not total.by_id[id_]])
    rare = sorted({id_ for id_ in pieces if total.by_id[id_] < least} - set(lost))
    hardly_seen = [
        (subject.names[id_], total.by_id[id_]) for id_ in sorted(rare, key=total.by_id.__getitem__)
    ]
    return Report(
        subject.name, len(subject.names), sources, [subject.names[id_] for id_ in lost], hardly_seen
    )


def evaluate(
    tokenizers: AnyTokenizer | Iterable[AnyTokenizer],
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Evaluation:
    """Measure tokenizers of any kind on each source, and name their suspect pieces.

    Args:
        tokenizers: Paths, Hub names or objects, or just one of those.
        files: The sources: each a file, a folder or a glob.
        texts: In place of `files`: one source of strings, or of batches of strings.
        reading: As for `count_words`.
    """
    check_keywords("evaluate", reading, ReadingKeywords)
    sources = as_given(files)
    corpora = [open_corpus(source, texts, reading) for source in sources]
    is_one = (
        isinstance(tokenizers, str)
        or hasattr(tokenizers, "get_vocab")
        or not isinstance(tokenizers, Iterable)
    )
    given = [tokenizers] if is_one else list(tokenizers)
    if not given:
        raise InputError("There is no tokenizer to evaluate. Name at least one.")
    totals = [Usage(Subject(one, f"tokenizer {number}")) for number, one in enumerate(given, 1)]
    by_source = []
    for source, corpus in zip(sources, corpora, strict=True):
        usages = [Usage(total.subject) for total in totals]
        by_source.append(_measure("texts" if source is None else str(source), corpus, usages))
        for total, usage in zip(totals, usages, strict=True):
            total.by_id += usage.by_id
    by_tokenizer = map(list, zip(*by_source, strict=True))
    return Evaluation(list(map(_report, totals, by_tokenizer)))
