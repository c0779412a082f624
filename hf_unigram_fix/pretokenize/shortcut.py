"""A pipeline as compiled edits, which give the words that `tokenizers` would give.

What a step does to a character is asked of `tokenizers` when that character first occurs. A chunk
in which that may not be all goes to the real pipeline: one with an added token, or with a character
that `context.py` names. So do all chunks if a step is not known here.
"""

import threading

import numpy as np

from ..hf.byte_level import GPT2_WORDS, in_byte_alphabet
from ..hf.description import SPACE_MARK, Description, Step, sequence, steps
from ..hf.lossless import guard_of, is_guard
from ..hf.marks import LEADING_SPACES, trailing_marks, without_marks
from ..hf.patterns import escape
from ..hf.single_steps import step_runner
from ..kernels.arrays import Counted, Ints, Packed, code_points, pack
from ..kernels.strings import take
from ..read.joining import START_BYTE
from .automaton import NoShortcut
from .context import doubts_of_rules, folds_to_several, is_unsettled, joins_or_varies
from .edits import Batch, Edit, FindTokens, Replace, Rewrite, Split
from .matching import ASCII, Matcher
from .rewriting import CharacterStep, Rewriter

_PUNCTUATION = r"[\p{P}$+<=>^`|~]"
BY_CHARACTER = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "BertNormalizer"}


def pattern_of(step: Step) -> str:
    pattern = step["pattern"]
    return str(pattern["Regex"]) if "Regex" in pattern else escape(pattern["String"])


class _Compiler:
    """The edits for a pipeline. Steps by character join the `Rewrite` before them."""

    def __init__(self, description: Description) -> None:
        if "piece_normalizer" in description:
            raise NoShortcut
        written, members = steps(description, "normalizer"), steps(description, "pre_tokenizer")
        tokens, normalizers = description["added_tokens"], without_marks(written)
        contents = [token["content"] for token in tokens]
        self.edits: list[Edit] = [FindTokens(contents), Rewrite(Rewriter())]
        for step in normalizers:
            self._normalizer(step, longest_match=normalizers != written)
        if written and (changing := [token["content"] for token in tokens if token["normalized"]]):
            self.edits.append(
                FindTokens(step_runner(normalizer=sequence("normalizer", written))(changing))
            )
        for number, step in enumerate(members):
            if step.get("prepend_scheme") == "first" and (number or written):
                raise NoShortcut  # It looks at offsets into the raw text.
            if is_guard(step) and step == guard_of(tokens):  # It cuts only inside these.
                self.edits.append(FindTokens(["<0x", *contents]))
            else:
                self._pre_tokenizer(step)

    def _by_character(self, step: CharacterStep) -> None:
        if not isinstance(last := self.edits[-1], Rewrite):
            self.edits.append(last := Rewrite(Rewriter()))
        last.rewriter.steps.append(step)

    def _prefix(self, rewrite: Rewrite) -> None:
        last = self.edits[-1]
        if isinstance(last, Rewrite) and not (last.rewriter.steps or last.rewriter.prefix):
            self.edits.pop()  # It only drops the byte before a text, as every `Rewrite` does.
        self.edits.append(rewrite)

    def _matcher(self, pattern: str) -> Matcher:
        if "(?i" in pattern:
            self._by_character(CharacterStep(doubts=folds_to_several))
        return Matcher(pattern)

    def _replace_text(self, old: str, new: str) -> None:
        self._by_character(
            CharacterStep(
                lambda texts: [text.replace(old, new) for text in texts],
                lambda text: text[0] in old[1:],
            )
        )

    def _normalizer(self, step: Step, longest_match: bool) -> None:
        kind = step["type"]
        if kind in BY_CHARACTER:
            self._by_character(CharacterStep(step_runner(normalizer=step), joins_or_varies))
        elif kind == "Precompiled":
            self._by_character(
                CharacterStep(step_runner(normalizer=step), doubts_of_rules(step, longest_match))
            )
        elif kind == "Prepend" and step["prepend"] in (" ", SPACE_MARK):
            self._prefix(Rewrite(Rewriter(step["prepend"]), "first"))
        elif kind == "Strip":
            self.edits += [Replace(Matcher(r"\s+"), "", "start")] * step["strip_left"]
            self.edits += [Replace(Matcher(r"\s+"), "", "end")] * step["strip_right"]
        elif step == LEADING_SPACES:
            self.edits.append(Replace(Matcher(" +"), "", "start"))
        elif step == trailing_marks():
            self.edits.append(Replace(Matcher(f"{SPACE_MARK}+"), "", "end"))
        elif kind == "Replace" and step["pattern"].get("String"):
            self._replace_text(step["pattern"]["String"], step["content"])
        elif kind == "Replace":
            matcher = self._matcher(pattern_of(step))
            self.edits.append(Replace(matcher, step["content"]))
        else:
            raise NoShortcut

    def _split(self, pattern: str, behaviour: str = "Isolated", invert: bool = False) -> None:
        matcher = self._matcher(pattern)
        self.edits.append(Split(matcher, behaviour, invert))

    def _pre_tokenizer(self, step: Step) -> None:
        kind = step["type"]
        if kind in ("Whitespace", "BertPreTokenizer", "Punctuation", "Digits"):
            self._by_character(CharacterStep(doubts=is_unsettled))
        if kind == "Split":
            self._split(pattern_of(step), step["behavior"], step["invert"])
        elif kind == "Metaspace":
            mark = step["replacement"]
            if step["prepend_scheme"] != "never":
                self._prefix(Rewrite(Rewriter(" ", unless=" " + mark), step["prepend_scheme"]))
            self._replace_text(" ", mark)
            if step["split"]:
                self._split(f"{escape(mark)}[^{escape(mark)}]*")
        elif kind == "ByteLevel":
            if step["add_prefix_space"]:
                self._prefix(Rewrite(Rewriter(" ", unless=" "), "always"))
            if step.get("use_regex", True):
                self._split(GPT2_WORDS)
            self._by_character(
                CharacterStep(lambda texts: list(map(in_byte_alphabet, map(str.encode, texts))))
            )
        elif kind == "Whitespace":
            self._split(r"\w+|[^\w\s]+", "Removed", invert=True)
        elif kind == "WhitespaceSplit":
            self._split(r"\s+", "Removed")
        elif kind == "BertPreTokenizer":
            self._split(r"\s+", "Removed")
            self._split(_PUNCTUATION)
        elif kind == "Punctuation":
            self._split(_PUNCTUATION, step.get("behavior", "Isolated"))
        elif kind == "Digits":
            self._split("[0-9]" if step["individual_digits"] else "[0-9]+")
        else:
            raise NoShortcut


class Shortcut:
    """Turns chunks into words with the edits of one pipeline. Threads can share it.

    >>> from ..hf.lossless import LLM
    >>> from ..kernels.arrays import pack
    >>> shortcut = Shortcut(LLM | {"added_tokens": [{"content": "<s>", "normalized": False}]})
    >>> (words, _), (others, _) = shortcut.split(pack([b"  a b", b" <s>"]), np.ones(2, int))
    >>> words.strings(), others.strings()
    (['▁▁a', '▁b'], [' <s>'])
    """

    def __init__(self, description: Description) -> None:
        self._lock, self._known = threading.Lock(), np.zeros(0x110000, np.bool_)
        try:
            self.edits = _Compiler(description).edits
        except NoShortcut:
            self.edits = []
        self._learn(ASCII)

    def _learn(self, characters: list[str]) -> None:
        with self._lock:
            try:
                found = characters
                for edit in self.edits:
                    found = sorted(edit.learn(found))
            except NoShortcut:
                self.edits = []
            self._known[code_points("".join(characters))] = True

    def split(self, chunks: Packed, counts: Ints) -> tuple[Counted, Counted]:
        """The words of the chunks that need no pipeline, and the chunks that do."""
        data = chunks.data[chunks.offsets[0] : chunks.offsets[-1]]
        beyond_ascii = data[(data >= 0x80) & (data != START_BYTE)]
        points = code_points(beyond_ascii.tobytes().decode())
        if len(new := points[~self._known[points]]):
            self._learn(list(map(chr, set(new.tolist()))))
        if not (edits := self.edits):
            return (pack([]), counts[:0]), (chunks, counts)
        opening = chunks.data[chunks.offsets[:-1]] == START_BYTE
        batch = Batch(chunks, np.arange(chunks.size), opening, np.zeros(chunks.size, np.bool_))
        for edit in edits:
            edit.apply(batch)
        batch.keep((np.diff(batch.parts.offsets) > 0) & ~batch.doubtful[batch.owners])
        others = np.flatnonzero(batch.doubtful)
        return (batch.parts, counts[batch.owners]), (take(chunks, others), counts[others])
