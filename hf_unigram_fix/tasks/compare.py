"""What would change between two tokenizers, measured on a corpus."""

import heapq
import zlib
from collections.abc import Iterable
from operator import itemgetter
from typing import Unpack

from ..errors import check_keywords, empty_corpus
from ..files import PathLike, write_file
from ..read.blocks import Texts
from ..read.options import ReadingKeywords
from ..read.sources import Files
from ..read.texts import open_corpus, read_texts
from ..reports.comparison import Comparison, Sample, Side, comparison_page
from .shared.opening import AnyTokenizer
from .shared.pages import check_page_path
from .shared.usage import OpenedTokenizer, Usage

_PIECES_LISTED = 20
_SAMPLES = 6
_SAMPLE_CANDIDATES = 60  # Among these, the samples are those that the tokenizers cut differently.
_LONGEST_SAMPLE = 160  # Both lengths are in characters.
_SHORT_SAMPLE = 40


def compare(
    a: AnyTokenizer,
    b: AnyTokenizer,
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Comparison:
    """Compare any two tokenizers on `files` or `texts`. `reading` is as for `count_words`."""
    check_keywords("compare", reading, ReadingKeywords)
    corpus = open_corpus(files, texts, reading)
    usage_a = Usage(OpenedTokenizer(a, "A"))
    usage_b = Usage(OpenedTokenizer(b, "B"))

    text_count = 0
    byte_count = 0
    candidates: list[str] = []
    for batch in read_texts(corpus):
        usage_a.add(batch)
        usage_b.add(batch)
        text_count += len(batch)
        byte_count += len("".join(batch).encode())
        beginnings = [text[:_LONGEST_SAMPLE].rstrip() for text in batch]
        candidates = _draw_candidates(candidates + beginnings)
    if byte_count == 0:
        raise empty_corpus()

    tokens_a = set(usage_a.subject.shown.values())
    tokens_b = set(usage_b.subject.shown.values())
    shared = len(tokens_a & tokens_b)
    return Comparison(
        texts=text_count,
        bytes=byte_count,
        shared=shared,
        overlap=shared / max(len(tokens_a | tokens_b), 1),
        a=_side(usage_a, tokens_b, byte_count),
        b=_side(usage_b, tokens_a, byte_count),
        samples=_samples(candidates, usage_a.subject, usage_b.subject),
    )


def compare_with_page(
    a: str, b: str, files: Files, page: PathLike | None, reading: ReadingKeywords
) -> Comparison:
    """What the command does: `compare`, and write the HTML `page` if one is named."""
    if page:
        check_page_path(page, [a, b], files)
    result = compare(a, b, files, **reading)
    if page:
        write_file(page, comparison_page(result).encode())
    return result


def _draw_candidates(texts: Iterable[str]) -> list[str]:
    """Draw texts by their checksum, so that their order does not matter. Short ones come last."""

    def rank(text: str) -> tuple[bool, int, str]:
        return len(text) < _SHORT_SAMPLE, zlib.crc32(text.encode()), text

    return heapq.nsmallest(_SAMPLE_CANDIDATES, set(texts), key=rank)


def _samples(candidates: list[str], a: OpenedTokenizer, b: OpenedTokenizer) -> list[Sample]:
    samples = [Sample(text, a.tokenize(text), b.tokenize(text)) for text in candidates]
    samples.sort(key=lambda sample: sample.a == sample.b)  # Those that differ come first.
    return samples[:_SAMPLES]


def _side(usage: Usage, tokens_of_other: set[str], byte_count: int) -> Side:
    subject = usage.subject
    counts = usage.by_token()
    exclusive = [token for token in counts if token not in tokens_of_other]
    used_exclusive = [(token, counts[token]) for token in exclusive if counts[token] > 0]
    unused = [token for token in counts if counts[token] == 0 and token not in subject.reserved]
    return Side(
        name=subject.name,
        vocab_size=len(subject.tokens),
        tokens=counts.total(),
        tokens_per_byte=counts.total() / byte_count,
        unknown_rate=usage.unknown_rate(),
        byte_fallback_rate=usage.byte_fallback_rate(),
        exclusive=len(exclusive),
        most_used_exclusive=heapq.nlargest(_PIECES_LISTED, used_exclusive, key=itemgetter(1)),
        unused=len(unused),
        some_unused=unused[:_PIECES_LISTED],
        phrases=len(subject.phrase_ids),
        phrase_rate=usage.phrase_rate(),
        most_used_phrases=usage.phrases()[:_PIECES_LISTED],
    )
