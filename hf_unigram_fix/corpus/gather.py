"""`count_words`: the front of this package."""

import warnings
from collections.abc import Sized
from typing import Any

from tokenizers import Tokenizer

from ..errors import check_count
from ..hf.pipeline import Pipeline
from ..progress import progress_bar
from ..read.blocks import Texts, iterator_blocks, warn_of_skipped
from ..read.sources import Files, Reading, find_sources
from .counts import WordCounts
from .limits import Limits
from .local import count_blocks, count_sources, ranges_of

_RANGE_BYTES = 2 << 20


def count_words(
    tokenizer: Tokenizer,
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    client: Any = None,
    min_count: int = 1,
    max_words: int | None = None,
    num_threads: int | None = None,
    show_progress: bool = False,
    **reading: Any,
) -> WordCounts:
    """Count the words that the tokenizer's normalizer and pre-tokenizer make of a corpus.

    Args:
        files: Paths of files or folders, globs, or "-" for standard input.
        texts: In place of `files`: strings, or batches of strings.
        client: A `dask.distributed.Client`. Without one, local threads do the work.
        min_count: Leave out words that occur less often.
        max_words: Keep only this many of the most frequent words.
        reading: `text_field`, `encoding`, `verbatim`, `skip_bad_records` and `file_format`.
    """
    return count_with(
        Pipeline.from_tokenizer(tokenizer),
        files,
        texts=texts,
        client=client,
        min_count=min_count,
        max_words=max_words,
        num_threads=num_threads,
        show_progress=show_progress,
        **reading,
    )


def count_with(
    pipeline: Pipeline,
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    length: int | None = None,
    client: Any = None,
    min_count: int = 1,
    max_words: int | None = None,
    num_threads: int | None = None,
    show_progress: bool = False,
    **options: Any,
) -> WordCounts:
    limits, reading = Limits(min_count, max_words), Reading(**options)
    if num_threads is not None:
        check_count("num_threads", num_threads)
    if client is not None:
        from . import cluster

    if files is not None and texts is None:
        sources = find_sources(files, reading.file_format)
        sizes = [source.size for source in sources]
        total = None if None in sizes else sum(filter(None, sizes))
        with progress_bar(
            show_progress, "Counting", total=total, unit="B", unit_scale=True
        ) as advance:
            if client is None:
                ranges = ranges_of(sources, reading, _RANGE_BYTES)
                result = count_sources(pipeline, ranges, reading, limits, num_threads, advance)
            else:
                result = cluster.count_sources_on(
                    client, pipeline, sources, reading, limits, advance
                )
        counts, skipped = result
        warn_of_skipped(skipped)
    elif texts is not None and files is None:
        total = length or (len(texts) if isinstance(texts, Sized) else None)
        with progress_bar(show_progress, "Counting", total=total, unit_scale=True) as advance:
            blocks = iterator_blocks(texts, advance)
            if client is None:
                counts = count_blocks(pipeline, [blocks], limits, num_threads)
            else:
                counts = cluster.count_blocks_on(client, pipeline, blocks, limits)
    else:
        raise TypeError("Give the corpus as either `files` or `texts`.")
    warn_of_left_out(counts)
    return counts


def warn_of_left_out(counts: WordCounts) -> None:
    if counts.left_out_bytes:
        warnings.warn(
            f"min_count and max_words kept {len(counts):,} words, and left out "
            f"{100 * counts.left_out:.3g}% of the text.",
            stacklevel=3,
        )
