"""Which strings may be pieces, as SentencePiece's `IsValidSentencePiece` decides it.

Every part of a valid piece is valid too. So one number for each place in a word says all: its
*length limit*, the length of the longest valid piece that ends there. Where that is 1, no piece
crosses from the character before, and the word can be cut. The kernels are in `length_limits.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..conventions import BOUNDARY, UNKNOWN_MARK
from ..hf.description import steps
from ..hf.pipeline import Pipeline
from ..hf.splits import BEFORE_SPACES
from ..kernels.arrays import (
    CODE_POINT_COUNT,
    Bytes,
    Counted,
    Flags,
    Ids,
    Ints,
    Packed,
    code_points,
    offsets_of,
)
from ..kernels.search import Finder
from ..kernels.strings import repeat
from ..settings import Settings
from .length_limits import (
    ALONE,
    FIRST_SCRIPT,
    INHERITS,
    JOINS_ANY,
    SPACE,
    CompiledRules,
    build_cut_table,
    cut_words,
    find_length_limits,
)
from .scripts import is_in_scripts, script_codes, script_numbers
from .tally import Tally

_DIGITS = "0123456789０１２３４５６７８９"
# These have a meaning to the trainer, so no piece of two or more characters may hold one.
_RESERVED_CHARACTERS = "\0" + BOUNDARY + UNKNOWN_MARK


@dataclass(frozen=True)
class PieceRules:
    """What a piece of two or more characters must obey. It is false if it allows every piece.

    The first six fields are SentencePiece's flags of the same names.
    """

    split_by_unicode_script: bool = False  # A piece keeps to one script.
    split_digits: bool = False  # A digit stands alone.
    split_by_number: bool = True  # If not, a digit goes with any script.
    split_by_whitespace: bool = False  # A space may only begin a piece.
    allow_whitespace_only_pieces: bool = True  # A run of spaces may be a piece all the same.
    treat_whitespace_as_suffix: bool = False  # A space may only end a piece, and not begin it.
    open_edges: bool = True  # If not, `forbids_edge` applies.
    spaces: str = "▁ "  # What the pipeline makes of a space.
    only_scripts: tuple[str, ...] = ()  # If any: the codes of the scripts that may be in pieces.
    # Characters that stand for parts of others, and pass for Latin letters.
    partial_letters: str = ""
    # Only BPE over bytes follows the last two rules, and no cut expresses them.
    whole_characters: bool = False  # A piece is whole characters, or the first bytes of one.
    split_clauses: bool = False  # A piece has few characters of the scripts without spaces.

    @classmethod
    def of(cls, settings: Settings, pipeline: Pipeline) -> "PieceRules":
        """The rules that the settings ask for, in the spelling of the pipeline's words."""
        split_by_whitespace = settings.split_by_whitespace
        if split_by_whitespace is None:
            # As in SentencePiece, the rule for spaces comes with any other rule. It also comes with
            # the pre-tokenizer that keeps a run of spaces in one word.
            keeps_runs = BEFORE_SPACES in steps(pipeline.description, "pre_tokenizer")
            split_by_whitespace = (
                settings.split_by_unicode_script or settings.split_digits or keeps_runs
            )

        spelling = pipeline.spelling
        rules = cls(
            split_by_unicode_script=settings.split_by_unicode_script,
            split_digits=settings.split_digits,
            split_by_number=settings.split_by_number is not False,
            split_by_whitespace=split_by_whitespace,
            allow_whitespace_only_pieces=settings.allow_whitespace_only_pieces is not False,
            treat_whitespace_as_suffix=bool(settings.treat_whitespace_as_suffix),
            spaces=spelling.spaces,
            partial_letters=spelling.partial_letters,
            whole_characters=settings.whole_characters and spelling.is_byte_level,
            split_clauses=settings.split_clauses and spelling.is_byte_level,
        )
        scripts = settings.only_script
        if not scripts:
            return rules
        return replace(
            rules,
            only_scripts=script_codes([scripts] if isinstance(scripts, str) else scripts),
            split_by_whitespace=True,
            allow_whitespace_only_pieces=False,  # A run of spaces belongs to no script.
        )

    def __bool__(self) -> bool:
        return self.split_by_unicode_script or self.split_digits or self.split_by_whitespace

    def forbids_edge(self, piece: str) -> bool:
        """Whether `piece` is invalid because it has a space at the wrong edge.

        That edge is its end, or its start if spaces are suffixes. A part of a valid piece can
        break this one rule, so no length limit expresses it.

        >>> rules = PieceRules(open_edges=False)
        >>> rules.forbids_edge("of▁"), rules.forbids_edge("of▁the")
        (True, False)
        """
        edge = piece[0] if self.treat_whitespace_as_suffix else piece[-1]
        if self.open_edges or len(piece) == 1 or edge not in self.spaces:
            return False
        is_run_of_spaces = not piece.strip(self.spaces)
        return not (is_run_of_spaces and self.allow_whitespace_only_pieces)

    def admits(self, points: Ids) -> Flags:
        """Per character: whether it is of `only_scripts`, or may stand beside those that are."""
        return _admitted_characters(self)[points]

    def length_limits(self, points: Ids, offsets: Ints, shared: Ids) -> Ids:
        """The length limit at each node of a flat trie.

        Word `i` begins with the first `shared[i]` characters of the word before it, and goes on
        with the code points `points[offsets[i]:offsets[i + 1]]`, which are its nodes. For a plain
        list of words, `shared` is all zeros.

        >>> rules = PieceRules(
        ...     split_by_unicode_script=True, split_digits=True, split_by_whitespace=True
        ... )
        >>> one_word = (code_points("▁▁if(42"), np.array([0, 7]), np.zeros(1, np.int32))
        >>> rules.length_limits(*one_word).tolist()
        [1, 2, 2, 3, 1, 1, 1]
        """
        return find_length_limits(_compile(self), points, offsets, shared)

    def cut(self, tally: Tally) -> Tally:
        """The tally of the words, cut wherever no piece may cross."""
        if not self:
            return tally
        parts, parts_per_word = self.cut_into_parts(tally.words)
        if parts.size == len(tally):
            return tally
        return tally.count_parts(parts, parts_per_word)

    def cut_into_parts(
        self, words: Packed, stays_whole: Flags | None = None
    ) -> tuple[Packed, Ints]:
        """The parts between the cuts, and how many each word has.

        >>> from ..kernels.arrays import pack_strings
        >>> rules = PieceRules(split_digits=True)
        >>> parts, parts_per_word = rules.cut_into_parts(pack_strings(["▁mp3s", "▁a"]))
        >>> parts.strings(), parts_per_word.tolist()
        (['▁mp', '3', 's', '▁a'], [3, 1])
        """
        if stays_whole is None:
            stays_whole = np.zeros(words.size, np.bool_)
        return cut_words(_compile(self).classes, _cut_table(self), words, stays_whole)


class EarlyCut:
    """Cuts words while they are counted, so that the many long ones are never held.

    A word that may hold one of the `reserved` tokens stays whole, because training has to cut
    those tokens out first.
    """

    def __init__(self, rules: PieceRules, reserved: Iterable[str]) -> None:
        self._rules = rules
        self._reserved = Finder(reserved)

    def leaves_whole(self, words: Packed) -> Flags:
        """Per word: whether the early cut passes it over."""
        return self._reserved.may_hold(words)

    def __call__(self, words: Packed, counts: Ints) -> Counted:
        parts, parts_per_word = self._rules.cut_into_parts(words, self.leaves_whole(words))
        return parts, repeat(counts, offsets_of(parts_per_word))

    def of_tally(self, tally: Tally) -> Tally:
        """The tally as it would be if it had been cut while it was counted."""
        stays_whole = self.leaves_whole(tally.words)
        parts, parts_per_word = self._rules.cut_into_parts(tally.words, stays_whole)
        return tally.count_parts(parts, parts_per_word).with_losses_of(tally)


@cache
def _compile(rules: PieceRules) -> CompiledRules:
    return CompiledRules(
        classes=_character_classes(rules),
        space_is_prefix=rules.split_by_whitespace and not rules.treat_whitespace_as_suffix,
        space_is_suffix=rules.split_by_whitespace and rules.treat_whitespace_as_suffix,
        allows_space_runs=rules.allow_whitespace_only_pieces,
    )


@cache
def _cut_table(rules: PieceRules) -> Flags:
    return build_cut_table(_compile(rules))


def _character_classes(rules: PieceRules) -> Bytes:
    """Per code point: its character class. Each step here overrides those before it."""
    if rules.split_by_unicode_script:
        classes = script_numbers(first=FIRST_SCRIPT, inherited=INHERITS)
    else:
        classes = np.full(CODE_POINT_COUNT, INHERITS, np.uint8)

    if rules.split_digits:
        classes[code_points(_DIGITS)] = ALONE
    elif not rules.split_by_number:
        classes[code_points(_DIGITS)] = JOINS_ANY

    latin = classes[ord("a")]
    classes[code_points(_RESERVED_CHARACTERS)] = ALONE
    classes[code_points(rules.partial_letters)] = latin
    classes[code_points(rules.spaces)] = SPACE
    classes[~_admitted_characters(rules)] = ALONE
    return classes


@cache
def _admitted_characters(rules: PieceRules) -> Flags:
    """Per code point: what `PieceRules.admits` says of it."""
    if not rules.only_scripts:
        return np.ones(CODE_POINT_COUNT, np.bool_)
    admitted = is_in_scripts(rules.only_scripts)
    admitted[code_points(rules.spaces)] = True
    return admitted
