"""How well some tokenizers suit each source of a corpus."""

import os
from collections.abc import Iterable, Sequence
from typing import Unpack

from ..errors import InputError
from ..files import PathLike
from ..interop.counting.texts import TokenCounter
from ..interop.opener import AnyTokenizer, open_tokenizer
from ..keywords import split_keywords
from ..measuring.figures import Meter
from ..measuring.usage import count_tokens
from ..outputs.file import report_output
from ..read.blocks import Texts
from ..read.options import Reading, ReadingKeywords
from ..read.sources import Files, IsOutput, listed, separate_entries
from ..read.texts import named_paths, open_corpus
from ..redaction import without_credentials
from ..released_names import moved_names
from ..reports.evaluation import Evaluation, evaluation_page


def evaluate(
    tokenizers: AnyTokenizer | Iterable[AnyTokenizer],
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    relative_to: PathLike | None = None,
    html: PathLike | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Evaluation:
    """Measure tokenizers of any kind on each source, and name their suspect pieces.

    Args:
        tokenizers: Paths, Hub names or objects, or just one of those.
        files: The sources: each a file, a folder or a glob.
        texts: In place of `files`: one source of strings, or of batches of strings.
        relative_to: One of `files`, if all are translations of it. The others are compared with it.
        html: A page to write, with a chart.
        reading: As for `count_words`.
    """
    (given,) = split_keywords("evaluate", reading, ReadingKeywords)
    page = report_output(html)
    files = None if files is None else listed(files)
    page.protect(named_paths(files or []))
    result = evaluate_sources(
        tokenizers, files, texts, relative_to, Reading(**given), page.is_earlier_result
    )
    if html:
        page.write(evaluation_page(result).encode())
    return result


def evaluate_sources(
    tokenizers: AnyTokenizer | Iterable[AnyTokenizer],
    files: Files | None,
    texts: Texts | None,
    relative_to: PathLike | None,
    reading: Reading,
    is_output: IsOutput,
) -> Evaluation:
    """`evaluate`, for sources among which the command's own outputs may lie."""
    sources = separate_entries(files)
    reference = find_reference(sources, relative_to)
    corpora = [open_corpus(source, texts, reading, is_output=is_output) for source in sources]
    subjects = [
        open_tokenizer(tokenizer, label=f"tokenizer {number}")
        for number, tokenizer in enumerate(_as_list(tokenizers), 1)
    ]
    if not subjects:
        raise InputError("There is no tokenizer to evaluate. Name at least one.")

    counters = list(map(TokenCounter, subjects))
    meters = list(map(Meter, subjects))
    for source, corpus in zip(sources, corpora, strict=True):
        name = "texts" if source is None else without_credentials(str(source))
        for meter, counted in zip(meters, count_tokens(corpus, counters), strict=True):
            meter.add_source(name, counted)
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


def _as_list(tokenizers: AnyTokenizer | Iterable[AnyTokenizer]) -> list[AnyTokenizer]:
    # A string can be iterated, and so can some tokenizer objects, but each is one tokenizer.
    is_single = isinstance(tokenizers, str) or hasattr(tokenizers, "get_vocab")
    if is_single or not isinstance(tokenizers, Iterable):
        return [tokenizers]
    return list(tokenizers)


__getattr__ = moved_names(__name__)
