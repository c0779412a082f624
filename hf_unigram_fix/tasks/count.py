"""Counting the words of a corpus."""

from typing import Unpack

from tokenizers import Tokenizer

from ..corpus.counts import WordCounts
from ..corpus.counts_file import save_counts
from ..corpus.gather import gather_words
from ..corpus.options import CorpusKeywords, Counting, CountingKeywords
from ..corpus.text_units import has_pipeline_of_a_language_model
from ..errors import empty_corpus
from ..files import PathLike
from ..hf.pipeline import Pipeline
from ..keywords import split_keywords
from ..outputs import formats
from ..outputs.file import FileOutput
from ..read.blocks import Texts
from ..read.options import FILE, Reading, ReadingKeywords
from ..read.sources import Files
from ..read.texts import input_paths, open_corpus, with_default_unit
from ..settings import FolderKeywords, PipelineKeywords
from ..training.plan import choose_settings
from ..training.template import open_template


class CountKeywords(PipelineKeywords, CorpusKeywords):
    """All that the command `count` takes."""


def count_words(
    tokenizer: Tokenizer,
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    length: int | None = None,
    **keywords: Unpack[CorpusKeywords],
) -> WordCounts:
    """Count the words that the tokenizer's normalizer and pre-tokenizer make of a corpus.

    Args:
        files: Paths of files or folders, globs, or "-" for standard input.
        texts: In place of `files`: strings, or batches of strings.
        length: How many items `texts` has, for the progress bar.
        keywords: The options for reading and counting, which docs/corpora.md explains.
    """
    reading, counting = split_keywords("count_words", keywords, ReadingKeywords, CountingKeywords)
    corpus = open_corpus(files, texts, Reading(**reading), length)
    pipeline = Pipeline.from_tokenizer(tokenizer)
    if has_pipeline_of_a_language_model(pipeline):  # Any other goes by lines, as a trainer does.
        corpus = with_default_unit(corpus, FILE)
    return WordCounts.of(gather_words(pipeline, corpus, Counting(**counting)))


def count_to_file(
    files: Files, output: PathLike, template: str | None, **keywords: Unpack[CountKeywords]
) -> int:
    """Write a counts file for `train` with the same template or preset.

    Returns the number of distinct words.
    """
    given, reading, counting = split_keywords(
        "count", keywords, FolderKeywords, ReadingKeywords, CountingKeywords
    )
    counts_file = FileOutput({output: formats.COUNTS})
    untrained, settings = choose_settings(given, original=open_template(template))
    corpus = open_corpus(files, None, Reading(**reading), is_output=counts_file.is_earlier_result)
    counts_file.protect(input_paths(corpus))

    corpus = with_default_unit(corpus, settings.text_unit)
    words = gather_words(untrained.pipeline, corpus, Counting(**counting))
    if not words:
        raise empty_corpus()
    save_counts(words, output, given.get("text_unit"))
    return len(words)
