"""What would change between two tokenizers, measured on a corpus."""

import heapq
import zlib
from collections.abc import Iterable
from operator import itemgetter
from typing import Unpack

from ..errors import empty_corpus
from ..files import PathLike
from ..interop.counting.texts import TokenCounter
from ..interop.opened import OpenedTokenizer
from ..interop.opener import AnyTokenizer, open_tokenizer
from ..keywords import split_keywords
from ..measuring.usage import Usage, count_tokens
from ..outputs.file import report_output
from ..read.blocks import Texts
from ..read.options import Reading, ReadingKeywords
from ..read.sources import Files
from ..read.texts import Corpus, input_paths, open_corpus
from ..reports.comparison import Comparison, Sample, Side, comparison_page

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
    html: PathLike | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Comparison:
    """Compare any two tokenizers on `files` or `texts`. `reading` is as for `count_words`.

    `html` is a page to write, with coloured tokens.
    """
    (given,) = split_keywords("compare", reading, ReadingKeywords)
    page = report_output(html)
    corpus = open_corpus(files, texts, Reading(**given), is_output=page.is_earlier_result)
    page.protect(input_paths(corpus))
    result = _compare_on(corpus, a, b)
    if html:
        page.write(comparison_page(result).encode())
    return result


def _compare_on(corpus: Corpus, a: AnyTokenizer, b: AnyTokenizer) -> Comparison:
    subjects = [open_tokenizer(a, label="A"), open_tokenizer(b, label="B")]
    (counts_a, excerpts), (counts_b, _) = count_tokens(corpus, list(map(TokenCounter, subjects)))
    if not (counts_a.bytes and counts_b.bytes):
        raise empty_corpus()
    usage_a, usage_b = Usage(subjects[0], counts_a.uses), Usage(subjects[1], counts_b.uses)
    lines = (line for text in excerpts.texts() for line in text.split("\n") if line.strip())
    candidates = _draw_candidates(line[:_LONGEST_SAMPLE].rstrip() for line in lines)

    tokens_a = set(usage_a.subject.shown.values())
    tokens_b = set(usage_b.subject.shown.values())
    shared = len(tokens_a & tokens_b)
    return Comparison(
        texts=counts_a.texts,
        bytes=counts_a.bytes,
        shared=shared,
        overlap=shared / max(len(tokens_a | tokens_b), 1),
        a=_side(usage_a, counts_a.bytes, tokens_b),
        b=_side(usage_b, counts_b.bytes, tokens_a),
        samples=_samples(candidates, usage_a.subject, usage_b.subject),
    )


def _draw_candidates(texts: Iterable[str]) -> list[str]:
    """Draw texts by their checksum, so that their order does not matter. Short ones come last."""

    def rank(text: str) -> tuple[bool, int, str]:
        return len(text) < _SHORT_SAMPLE, zlib.crc32(text.encode()), text

    return heapq.nsmallest(_SAMPLE_CANDIDATES, set(texts), key=rank)


def _samples(candidates: list[str], a: OpenedTokenizer, b: OpenedTokenizer) -> list[Sample]:
    samples = [Sample(text, _pieces(a, text), _pieces(b, text)) for text in candidates]
    samples.sort(key=lambda sample: sample.a == sample.b)  # Those that differ come first.
    return samples[:_SAMPLES]


def _pieces(tokenizer: OpenedTokenizer, text: str) -> list[str]:
    (ids,) = tokenizer.encode([text])
    return [tokenizer.shown[id_] for id_ in ids]


def _side(usage: Usage, text_bytes: int, tokens_of_other: set[str]) -> Side:
    subject = usage.subject
    counts = usage.by_token()
    exclusive = [token for token in counts if token not in tokens_of_other]
    used_exclusive = [(token, counts[token]) for token in exclusive if counts[token] > 0]
    unused = [token for token in counts if counts[token] == 0 and token not in usage.reserved]
    return Side(
        name=subject.name,
        vocab_size=len(subject.tokens),
        tokens=counts.total(),
        tokens_per_byte=counts.total() / text_bytes,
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
