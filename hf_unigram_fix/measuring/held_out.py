"""Keeping text out of a corpus, so that a result is measured on text that it has not seen."""

import math
import os
import random
import re
from collections.abc import Iterator

from ..errors import warn
from ..read.sources import Files, IsOutput, no_output
from ..read.texts import Corpus, TextCorpus, named_paths, read_texts
from ..redaction import without_credentials

# A *passage* has at most so many characters. It ends before a line that is not indented, or else
# before a space, or else anywhere.
_LONGEST = 1000
_PASSAGE = re.compile(
    rf".{{1,{_LONGEST}}}(?:\Z|(?<=\n)(?=\S))|.{{1,{_LONGEST}}}(?= )|.{{1,{_LONGEST}}}", re.DOTALL
)
_MOST_PASSAGES = 200
_MOST_SHARE = 0.05


def held_out_test(files: Files | None, held_out: Files, held_out_paths: list[str]) -> IsOutput:
    """A function that tells the held-out files, which a folder or a glob of `files` leaves out.

    What the user has named for both purposes serves both.
    """
    paths = set(map(os.path.realpath, held_out_paths))
    named_held_out = set(map(os.path.realpath, named_paths(held_out)))
    for name in named_paths(files) if files else ():
        if os.path.realpath(name) in paths | named_held_out:
            warn(
                f"{without_credentials(name)} is both trained on and held out, so the figures will "
                "look better than they are. Keep the held-out text out of the corpus."
            )
            if not os.path.isfile(name):  # A file that is named outright is never left out.
                return no_output
    return lambda path: os.path.realpath(path) in paths


def passages_of(text: str) -> list[str]:
    return [text] if len(text) <= _LONGEST else _PASSAGE.findall(text)


class SetAside:
    """Draws passages from all parts of a corpus, in the one pass in which the rest is read."""

    def __init__(self, corpus: Corpus) -> None:
        self.passages: list[str] = []  # In a random order, once `rest` has been read to its end.
        self.rest = TextCorpus(self._other_passages(corpus), length=None)

    def _other_passages(self, corpus: Corpus) -> Iterator[list[str]]:
        generator = random.Random(0)
        drawn: list[str] = []
        seen = 0
        for texts in read_texts(corpus):
            others = []
            for passage in (passage for text in texts for passage in passages_of(text)):
                seen += 1
                if len(drawn) < _MOST_PASSAGES:
                    drawn.append(passage)
                elif (place := int(generator.random() * seen)) < _MOST_PASSAGES:
                    others.append(drawn[place])
                    drawn[place] = passage
                else:
                    others.append(passage)
            yield others

        generator.shuffle(drawn)
        count = min(math.ceil(_MOST_SHARE * seen), seen - 1)
        self.passages = drawn[:count]
        yield drawn[count:]
