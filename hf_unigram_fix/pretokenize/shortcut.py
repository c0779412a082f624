"""Turns chunks into words with compiled edits, and sets aside those that need the real pipeline.

A chunk is declined if it may hold an added token, or holds a character that `context.py` names. All
chunks are declined if the pipeline has a step that `compiler.py` does not know.
"""

import threading

import numpy as np

from ..errors import NoShortcut
from ..hf.description import Description
from ..kernels.arrays import CODE_POINT_COUNT, Counted, Flags, Ids, Ints, Packed, code_points, pack
from ..kernels.hashing import TOP_BITS
from ..kernels.intrinsics import index, load8
from ..kernels.jit import kernel
from ..kernels.strings import code_point_at, repeat
from ..read.joining import START_BYTE
from .compiler import compile_edits
from .edits import Batch, Respell, Split
from .matching import ASCII


@kernel
def _find_unlearned(chunks: Packed, is_learned: Flags, points: Ids) -> int:
    """Write each character that is not learned to `points`, and return their number."""
    count = 0
    at = chunks.offsets[0]
    stop = chunks.offsets[len(chunks.offsets) - 1]
    while at < stop:
        if load8(chunks.data, at) & TOP_BITS == 0:
            at += 8  # ASCII was learned at the start.
        elif chunks.data[index(at)] == START_BYTE:
            at += 1
        else:
            point, length = code_point_at(chunks.data, at)
            if not is_learned[index(point)]:
                points[index(count)] = point
                count += 1
            at += length
    return count


def _words_of(batch: Batch, counts: Ints) -> Counted:
    """The parts that are words, each with the count of its chunk."""
    offsets = batch.parts.offsets
    is_word = offsets[1:] != offsets[:-1]
    if batch.declined.any():
        is_word &= np.repeat(~batch.declined, np.diff(batch.firsts))
    batch.keep_parts(is_word)
    return batch.parts, repeat(counts, batch.firsts)


class Shortcut:
    """Turns chunks into words with the edits of one pipeline. Several threads can use it at once.

    >>> from ..hf.lossless import LLM
    >>> shortcut = Shortcut(LLM | {"added_tokens": [{"content": "<s>", "normalized": False}]})
    >>> (words, _), is_declined = shortcut.split(pack([b"  a b", b" <s>"]), np.ones(2, int))
    >>> words.strings(), is_declined.tolist()
    (['▁▁a', '▁b'], [False, True])
    """

    def __init__(self, description: Description) -> None:
        self._learning_lock = threading.Lock()
        self._is_learned = np.zeros(CODE_POINT_COUNT, np.bool_)  # Per code point.
        try:
            self._edits = compile_edits(description)
        except NoShortcut:
            self._edits = []  # Without edits, every chunk is declined.
        self._last_edit: Respell | None = None
        match self._edits:
            case [*earlier, Split() as split, Respell() as last_edit]:
                self._edits = [*earlier, split]
                self._last_edit = last_edit
        self._learn(ASCII)

    def split(self, chunks: Packed, counts: Ints) -> tuple[Counted, Flags]:
        """The words of the chunks that took the shortcut, and which chunks were declined."""
        self._learn_new_characters(chunks)
        edits = self._edits  # Read once, because another thread may give up the shortcut.
        if not edits:
            no_words = (pack([]), counts[:0])
            return no_words, np.ones(chunks.size, np.bool_)

        batch = Batch(
            parts=chunks,
            firsts=np.arange(chunks.size + 1),
            begins_text=chunks.data[chunks.offsets[:-1]] == START_BYTE,
            declined=np.zeros(chunks.size, np.bool_),
        )
        for edit in edits:
            edit.apply(batch)
        return _words_of(batch, counts), batch.declined

    @property
    def respells(self) -> bool:
        """Whether the words of `split` still need `respell`."""
        return self._last_edit is not None

    def respell(self, words: Packed) -> Packed:
        """The final words. Equal ones may be added up before, which saves most of this work."""
        if self._last_edit is None:
            return words
        respelled, _ = self._last_edit.rewriter.rewrite(words, np.zeros(words.size, np.bool_))
        return respelled

    def give_up(self) -> None:
        """Decline every chunk from now on."""
        self._edits = []

    def _learn_new_characters(self, chunks: Packed) -> None:
        points = np.empty(chunks.offsets[-1] - chunks.offsets[0], np.int32)
        count = _find_unlearned(chunks, self._is_learned, points)
        if count:
            self._learn([chr(point) for point in set(points[:count].tolist())])

    def _learn(self, characters: list[str]) -> None:
        """Prepare each edit for what the edits before it make of these characters."""
        with self._learning_lock:
            try:
                incoming = characters
                for edit in self._edits:
                    incoming = sorted(edit.learn(incoming))
                if self._last_edit is not None:
                    self._last_edit.learn(incoming)
            except NoShortcut:  # With these characters, the table of a pattern grows too large.
                self.give_up()
            self._is_learned[code_points("".join(characters))] = True
