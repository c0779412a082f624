"""What one text of a plain file is, for a given tokenizer: the whole file, or a line of it.

Where only spaces end a word, a word of a whole file goes on past the end of its line. So a file
without spaces is one word, and in any file most words that hold a line end occur only once. Such
words can be cut into their lines.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ..hf.description import Description, steps
from ..hf.folder import Folder
from ..hf.pipeline import LLM_NAME, PLAIN_NAME, Pipeline
from ..hf.word_readers import word_reader
from ..kernels.arrays import Ints, Packed
from ..read.options import FILE, LINE, SENTENCE
from ..settings import Settings
from .bounds import SECTION_BYTES
from .limits import Limits
from .tally import Tally

WordFinder = Callable[[list[str]], Iterable[str]]  # From some texts to their words.


def text_unit_of(folder: Folder, words_of: WordFinder | None = None) -> str:
    """The unit that the tokenizer was trained in. An adapter must come with its `words_of`."""
    recorded = Settings.recorded_in(folder.config).text_unit
    return recorded or usual_text_unit(folder.description, words_of)


def usual_text_unit(description: Description, words_of: WordFinder | None = None) -> str:
    """The unit that holds where a folder records none.

    A tokenizer that keeps line ends is for running text. One that drops them is for sentences.
    """
    pipeline = Pipeline.from_description(description)
    if pipeline.name == PLAIN_NAME:
        return LINE
    words = (words_of or word_reader(pipeline).count)(["a\nb"])
    return FILE if pipeline.spelling.to_piece("\n") in "".join(words) else SENTENCE


def has_pipeline_of_a_language_model(pipeline: Pipeline) -> bool:
    """Whether it is that of the preset `llm` or `byte-level`, which read whole files."""
    step_types = [step["type"] for step in steps(pipeline.description, "pre_tokenizer")]
    return pipeline.name == LLM_NAME or step_types == ["Split", "ByteLevel"]


def longest_uncut_word(limits: Limits) -> int:
    """In bytes. Limits on rare words would take away most line ends, so then all words are cut."""
    return 0 if limits.need_whole_words else SECTION_BYTES


def cut_into_lines(words: Packed, longest_uncut: int) -> tuple[Packed, Ints]:
    r"""The parts of the words, and how many each word has. Blank and indented lines stay joined.

    >>> from ..kernels.arrays import pack_strings
    >>> parts, parts_per_word = cut_into_lines(pack_strings(["x\ny", "a\n\n\tb\nc"]), 3)
    >>> parts.strings(), parts_per_word.tolist()
    (['x\ny', 'a\n\n\tb\n', 'c'], [1, 2])
    """
    is_long = np.diff(words.offsets) > longest_uncut
    if not is_long.any():
        return words, np.ones(words.size, np.int64)
    first = words.offsets[0]
    data = words.data[first : words.offsets[-1]]
    line_starts = first + 1 + np.flatnonzero((data[:-1] == ord("\n")) & (data[1:] > ord(" ")))
    word_of_line = np.searchsorted(words.offsets, line_starts, side="right") - 1
    offsets = np.union1d(words.offsets, line_starts[is_long[word_of_line]])
    return Packed(words.data, offsets), np.diff(np.searchsorted(offsets, words.offsets))


def in_lines(tally: Tally) -> Tally:
    """The tally with all its words cut."""
    return tally.count_parts(*cut_into_lines(tally.words, longest_uncut=0)).with_losses_of(tally)
