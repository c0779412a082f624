"""Translates the steps of a pipeline into the edits of a shortcut.

To give another step of `tokenizers` a shortcut, add it here, and say in `cuts.py` where it allows
a cut.
"""

from collections.abc import Callable, Sequence

from ..errors import NoShortcut
from ..hf.byte_level import GPT2_WORDS, in_byte_alphabet
from ..hf.description import SPACE_MARK, Description, Step, sequence, steps
from ..hf.lossless import is_typed_token_guard, typed_token_guard
from ..hf.marks import LEADING_SPACES, collapse_charsmap_steps, trailing_spaces
from ..hf.regexes import escape
from ..hf.single_steps import step_runner
from .context import (
    charsmap_ties,
    folds_to_several,
    has_unstable_category,
    joins_right,
    normalizes_by_context,
    unicode_ties,
)
from .edits import DeclineTies, DeclineTokens, Edit, Replace, Respell, Rewrite, Split
from .matching import Matcher
from .neighbours import TieFinder, Ties
from .rewriting import CharacterStep, Rewriter

# The normalizers that treat each character on its own, save those that `context.py` names.
CHARACTER_NORMALIZERS = {
    "NFC",
    "NFD",
    "NFKC",
    "NFKD",
    "Lowercase",
    "StripAccents",
    "Nmt",
    "BertNormalizer",
}
_LOOKING_AT_MARKS = {"NFC", "NFD", "NFKC", "NFKD", "BertNormalizer"}  # Some of those.
# The pre-tokenizers that class characters by Unicode tables of their own.
_WITH_OWN_TABLES = ("Whitespace", "BertPreTokenizer", "Punctuation", "Digits")

_WHITESPACE = r"\s+"
_PUNCTUATION = r"[\p{P}$+<=>^`|~]"  # `tokenizers` counts the symbols of ASCII as punctuation.
_BYTE_PIECE_START = "<0x"


def compile_edits(description: Description) -> list[Edit]:
    """The edits that give the words of this pipeline. A step that has none raises `NoShortcut`.

    >>> from ..hf.lossless import LLM
    >>> [type(edit).__name__ for edit in compile_edits(LLM | {"added_tokens": []})]
    ['DeclineTokens', 'Rewrite', 'Split']
    """
    if "piece_normalizer" in description:
        raise NoShortcut
    normalizers = steps(description, "normalizer")
    pre_tokenizers = steps(description, "pre_tokenizer")
    compiler = _Compiler(description["added_tokens"])
    compiler.add_normalizers(normalizers)
    compiler.add_pre_tokenizers(pre_tokenizers, follow_a_normalizer=bool(normalizers))
    return compiler.edits


def step_regex(step: Step) -> str:
    """The pattern of a Split or Replace step, as a regular expression."""
    pattern = step["pattern"]
    if "Regex" in pattern:
        return str(pattern["Regex"])
    return escape(pattern["String"])


def is_space_prefix(step: Step) -> bool:
    """Whether this normalizer puts a space, or its mark, before each text."""
    return step["type"] == "Prepend" and step["prepend"] in (" ", SPACE_MARK)


def _spell_as_bytes(texts: Sequence[str]) -> list[str]:
    return [in_byte_alphabet(text.encode()) for text in texts]


class _Compiler:
    """Collects the edits for a pipeline, step by step."""

    def __init__(self, added_tokens: list[Step]) -> None:
        self._added_tokens = added_tokens
        self._token_texts = [token["content"] for token in added_tokens]
        # Even a `Rewrite` without steps has a job: it drops the START_BYTE before a text.
        self.edits: list[Edit] = [DeclineTokens(self._token_texts), Rewrite(Rewriter())]

    def add_normalizers(self, normalizers: list[Step]) -> None:
        plain_normalizers = collapse_charsmap_steps(normalizers)
        had_charsmap_steps = plain_normalizers != normalizers
        for step in plain_normalizers:
            self._add_normalizer(step, longest_match=had_charsmap_steps)

        # `tokenizers` normalizes these added tokens, and looks for them in the normalized text.
        token_texts = [token["content"] for token in self._added_tokens if token["normalized"]]
        if normalizers and token_texts:
            normalize = step_runner(normalizer=sequence("normalizer", normalizers))
            self.edits.append(DeclineTokens(normalize(token_texts)))

    def add_pre_tokenizers(self, pre_tokenizers: list[Step], follow_a_normalizer: bool) -> None:
        for position, step in enumerate(pre_tokenizers):
            sees_raw_text = position == 0 and not follow_a_normalizer
            if step.get("prepend_scheme") == "first" and not sees_raw_text:
                raise NoShortcut  # The step looks at offsets into the raw text, which edits lose.
            if is_typed_token_guard(step) and step == typed_token_guard(self._added_tokens):
                # The guard cuts only inside a byte piece or an added token.
                self.edits.append(DeclineTokens([_BYTE_PIECE_START, *self._token_texts]))
            else:
                self._add_pre_tokenizer(step)

    def _add_normalizer(self, step: Step, longest_match: bool) -> None:
        step_type = step["type"]
        if step_type in _LOOKING_AT_MARKS:
            self._decline_ties(unicode_ties)
        if step_type in CHARACTER_NORMALIZERS:
            normalize = step_runner(normalizer=step)
            self._add_character_step(CharacterStep(normalize, declines=normalizes_by_context))
        elif step_type == "Precompiled":
            normalize = step_runner(normalizer=step)
            self._decline_ties(charsmap_ties(step, longest_match))
            self._add_character_step(CharacterStep(normalize, declines=joins_right))
        elif is_space_prefix(step):
            self._add_prefix(Rewrite(Rewriter(prefix=step["prepend"]), prepend_scheme="first"))
        elif step_type == "Strip":
            if step["strip_left"]:
                self.edits.append(Replace(Matcher(_WHITESPACE), content="", where="start"))
            if step["strip_right"]:
                self.edits.append(Replace(Matcher(_WHITESPACE), content="", where="end"))
        elif step == LEADING_SPACES:
            self.edits.append(Replace(Matcher(" +"), content="", where="start"))
        elif step == trailing_spaces():
            self.edits.append(Replace(Matcher(f"{SPACE_MARK}+"), content="", where="end"))
        elif step_type == "Replace" and step["pattern"].get("String"):
            self._add_literal_replace(step["pattern"]["String"], step["content"])
        elif step_type == "Replace":
            self._add_regex_replace(step_regex(step), step["content"])
        else:
            raise NoShortcut

    def _add_pre_tokenizer(self, step: Step) -> None:
        step_type = step["type"]
        if step_type in _WITH_OWN_TABLES:
            self._add_character_step(CharacterStep(declines=has_unstable_category))

        if step_type == "Split":
            self._add_split(step_regex(step), step["behavior"], step["invert"])
        elif step_type == "Metaspace":
            self._add_metaspace(step)
        elif step_type == "ByteLevel":
            self._add_byte_level(step)
        elif step_type == "Whitespace":
            self._add_split(r"\w+|[^\w\s]+", "Removed", invert=True)
        elif step_type == "WhitespaceSplit":
            self._add_split(_WHITESPACE, "Removed")
        elif step_type == "BertPreTokenizer":
            self._add_split(_WHITESPACE, "Removed")
            self._add_split(_PUNCTUATION)
        elif step_type == "Punctuation":
            self._add_split(_PUNCTUATION, step.get("behavior", "Isolated"))
        elif step_type == "Digits":
            self._add_split("[0-9]" if step["individual_digits"] else "[0-9]+")
        else:
            raise NoShortcut

    def _add_metaspace(self, step: Step) -> None:
        mark = step["replacement"]
        if step["prepend_scheme"] != "never":
            rewriter = Rewriter(prefix=" ", unless=" " + mark)
            self._add_prefix(Rewrite(rewriter, step["prepend_scheme"]))
        self._add_literal_replace(" ", mark)
        if step["split"]:
            self._add_split(f"{escape(mark)}[^{escape(mark)}]*")

    def _add_byte_level(self, step: Step) -> None:
        if step["add_prefix_space"]:
            self._add_prefix(Rewrite(Rewriter(prefix=" ", unless=" "), prepend_scheme="always"))
        if step.get("use_regex", True):
            self._add_split(GPT2_WORDS)
        rewriter = Rewriter()
        rewriter.steps.append(CharacterStep(_spell_as_bytes))
        self._drop_idle_rewrite()
        self.edits.append(Respell(rewriter))

    def _add_character_step(self, step: CharacterStep) -> None:
        """Add `step` to the last edit if that is a `Rewrite`, which saves a pass over the text."""
        rewrite = self.edits[-1]
        if not isinstance(rewrite, Rewrite) or isinstance(rewrite, Respell):
            rewrite = Rewrite(Rewriter())
            self.edits.append(rewrite)
        rewrite.rewriter.steps.append(step)

    def _add_prefix(self, rewrite: Rewrite) -> None:
        self._drop_idle_rewrite()
        self.edits.append(rewrite)

    def _decline_ties(self, ties_of: Callable[[str], Ties]) -> None:
        """A character step must follow."""
        self._drop_idle_rewrite()
        self.edits.append(DeclineTies(TieFinder(ties_of)))

    def _drop_idle_rewrite(self) -> None:
        """Drop a last `Rewrite` that would only drop the START_BYTE, as the next one does too."""
        last = self.edits[-1]
        if isinstance(last, Rewrite) and not last.rewriter.steps and not last.rewriter.prefix:
            self.edits.pop()

    def _add_literal_replace(self, old: str, new: str) -> None:
        """Replace within each character's text, and decline what could continue a longer match."""

        def replace_in(texts: Sequence[str]) -> list[str]:
            return [text.replace(old, new) for text in texts]

        def may_continue_a_match(text: str) -> bool:
            return text[0] in old[1:]

        self._add_character_step(CharacterStep(replace_in, declines=may_continue_a_match))

    def _add_regex_replace(self, regex: str, content: str) -> None:
        self._decline_case_folding(regex)
        self.edits.append(Replace(Matcher(regex), content))

    def _add_split(self, regex: str, behavior: str = "Isolated", invert: bool = False) -> None:
        self._decline_case_folding(regex)
        self.edits.append(Split(Matcher(regex), behavior, invert))

    def _decline_case_folding(self, regex: str) -> None:
        """If `regex` may ignore case, decline the characters that it could read as several."""
        if "(?i" in regex:
            self._add_character_step(CharacterStep(declines=folds_to_several))
