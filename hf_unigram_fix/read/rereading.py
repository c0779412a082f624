"""Reading a corpus twice, even if it is a pipe or an iterator."""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack

from ..files import temporary_file
from .texts import Corpus, FileCorpus, TextCorpus, read_texts


def for_two_passes(corpus: Corpus, stack: ExitStack) -> tuple[Corpus, Corpus]:
    """The corpus for each pass. The first must be read to its end before the second begins.

    What can be read only once is copied to a temporary file, which `stack` deletes.
    """
    if _can_be_read_again(corpus):
        return corpus, corpus.for_second_pass() if isinstance(corpus, FileCorpus) else corpus
    file = stack.enter_context(temporary_file())

    def copying() -> Iterator[list[str]]:
        for batch in read_texts(corpus):
            pickle.dump(batch, file)
            yield batch

    def from_the_copy() -> Iterator[list[str]]:
        size = file.tell()
        file.seek(0)
        while file.tell() < size:
            yield pickle.load(file)

    return TextCorpus(copying(), length=None), TextCorpus(from_the_copy(), length=None)


def _can_be_read_again(corpus: Corpus) -> bool:
    if isinstance(corpus, FileCorpus):
        return all(source.size is not None for source in corpus.sources)
    # Any other iterable may give its texts only once, and so may a batch.
    texts = corpus.texts
    return isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
