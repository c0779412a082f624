"""Counting the words of a corpus."""

import os
from collections.abc import Sequence
from typing import Unpack

from tokenizers import Tokenizer

from ..corpus.counts import WordCounts
from ..corpus.counts_file import is_counts_file, save_counts
from ..corpus.gather import gather_words
from ..corpus.options import Counting, CountingKeywords
from ..errors import check_keywords, empty_corpus, options_from
from ..files import PathLike, check_output
from ..hf.pipeline import Pipeline
from ..learning.preset_choice import with_implied_preset
from ..learning.settings import resolve_settings
from ..read.blocks import Texts
from ..read.sources import Files
from ..read.texts import input_paths, open_corpus
from .shared.keywords import CountKeywords
from .shared.templates import open_template


def count_words(
    tokenizer: Tokenizer,
    files: Files | None = None,
    *,
    texts: Texts | None = None,
    length: int | None = None,
    **keywords: Unpack[CountingKeywords],
) -> WordCounts:
    """Count the words that the tokenizer's normalizer and pre-tokenizer make of a corpus.

    Args:
        files: Paths of files or folders, globs, or "-" for standard input.
        texts: In place of `files`: strings, or batches of strings.
        length: How many items `texts` has, for the progress bar.
        keywords: The options for reading and counting, which docs/corpora.md explains.
    """
    check_keywords("count_words", keywords, CountingKeywords)
    corpus = open_corpus(files, texts, keywords, length)
    counting = options_from(Counting, keywords)
    words = gather_words(Pipeline.from_tokenizer(tokenizer), corpus, counting)
    return WordCounts.of(words)


def count_to_file(
    files: Sequence[PathLike], output: PathLike, template_name: str | None, keywords: CountKeywords
) -> int:
    """Write a counts file for `train` with the same template or preset.

    Returns the number of distinct words.
    """

    def is_earlier_output(path: str) -> bool:
        return os.path.realpath(path) == os.path.realpath(output) and is_counts_file(path)

    named = open_template(template_name).template
    template, settings = resolve_settings(named, with_implied_preset(named, keywords))
    counting = options_from(Counting, keywords)
    corpus = open_corpus(files, None, settings, is_output=is_earlier_output)
    check_output(output, folder=False, inputs=[*input_paths(corpus), *template.folder.sources])

    words = gather_words(template.pipeline, corpus, counting)
    if not words:
        raise empty_corpus()
    save_counts(words, output)
    return len(words)
