"""Decides where a text can be cut into chunks without changing its words.

A cut goes before a space. It is safe if every normalizer treats the two sides as it treats the
whole, if the pre-tokenizer cuts there anyway, and if no added token reaches across.

Whether that holds can depend on what precedes the space. So the answer is a set of *safe bytes*:
those that may stand right before a cut. Each step that is known here narrows that set, and any
other step leaves it empty.
"""

import base64
from itertools import dropwhile

from ..errors import NoShortcut
from ..hf.description import SPACE_MARK, Description, Step, replace, split, steps
from ..hf.lossless import MARK_SPACES, PREPEND
from ..hf.marks import LEADING_SPACES, SQUEEZE_SPACES, collapse_charsmap_steps, trailing_spaces
from ..hf.splits import BEFORE_SPACES
from ..spm.charsmap import Charsmap
from .automaton import Pattern
from .compiler import CHARACTER_NORMALIZERS, is_space_prefix, step_regex
from .context import GRAPHEME_PREPEND
from .matching import ASCII, find_memberships

ByteSet = frozenset[int]

_NO_BYTE: ByteSet = frozenset()
_ANY_BYTE = frozenset(range(0xF8))  # All that UTF-8 can hold, and so not the START_BYTE.
# Printable ASCII without the space. No known normalizer drops it or turns it into whitespace.
_PRINTABLE = frozenset(range(0x21, 0x7F))
# The bytes that end a character beyond ASCII, and those of them that can end whitespace.
_CONTINUATION_BYTES = frozenset(range(0x80, 0xC0))
_WHITESPACE_ENDINGS = frozenset([*range(0x80, 0x8B), 0x9F, 0xA0, 0xA8, 0xA9, 0xAF])
_ENDS_NO_WHITESPACE = _PRINTABLE | (_CONTINUATION_BYTES - _WHITESPACE_ENDINGS)
_ENDS_NO_SPACE_OR_MARK = _ANY_BYTE - {ord(" "), SPACE_MARK.encode()[-1]}

# The normalizers that turn a run of spaces into one. A converted model has the first.
_SQUEEZING_STEPS = (SQUEEZE_SPACES, replace(" +", " ", "Regex"), replace(r"\s+", " ", "Regex"))
# The lists of normalizers that are known to change nothing but spaces.
_ONLY_MARKING_SPACES: tuple[list[Step], ...] = ([], [MARK_SPACES], [PREPEND, MARK_SPACES])
_DROPPING_WHITESPACE = {"Whitespace", "WhitespaceSplit", "BertPreTokenizer"}


def find_cuts(description: Description) -> ByteSet:
    """The safe bytes of a pipeline: a space after one of them begins a chunk.

    The preset `llm` keeps a run of spaces in one word, so it allows no cut inside the run:

    >>> from ..hf.lossless import LLM
    >>> safe_bytes = find_cuts(LLM | {"added_tokens": []})
    >>> ord("a") in safe_bytes, ord(" ") in safe_bytes
    (True, False)
    """
    if "piece_normalizer" in description:
        return _NO_BYTE
    normalizers = collapse_charsmap_steps(steps(description, "normalizer"))
    pre_tokenizers = steps(description, "pre_tokenizer")
    bytes_may_change = normalizers not in _ONLY_MARKING_SPACES

    safe_bytes, space = _safe_for_normalizers(normalizers)
    safe_bytes &= _safe_for_pre_tokenizers(pre_tokenizers, space, bytes_may_change)
    safe_bytes &= _safe_for_added_tokens(description["added_tokens"], normalizers)
    return safe_bytes


def _safe_for_normalizers(normalizers: list[Step]) -> tuple[ByteSet, str]:
    """The safe bytes for these normalizers, and the character that they make of a space."""
    safe_bytes = _ANY_BYTE
    space = " "
    for position, step in enumerate(normalizers):
        # After another step, only printable ASCII is sure to be there still, and no whitespace.
        sees_raw_text = position == 0
        if is_space_prefix(step):
            if not sees_raw_text:
                safe_bytes &= _PRINTABLE  # Prepend skips a chunk that has become empty.
        elif step == trailing_spaces():
            safe_bytes &= _PRINTABLE
        elif space != " ":
            return _NO_BYTE, space  # The cases below hold only while a space is still a space.
        elif step["type"] == "Strip" or step == LEADING_SPACES or step in _SQUEEZING_STEPS:
            safe_bytes &= _ENDS_NO_WHITESPACE if sees_raw_text else _PRINTABLE
        elif step == MARK_SPACES:
            space = SPACE_MARK
        elif not _allows_any_cut(step):
            return _NO_BYTE, space
    return safe_bytes, space


def _allows_any_cut(normalizer: Step) -> bool:
    """Whether this step keeps spaces, never looks across one, and leaves ASCII printable."""
    if normalizer["type"] in CHARACTER_NORMALIZERS:
        return True
    if normalizer["type"] == "Precompiled":
        return _charsmap_allows_any_cut(normalizer)
    literal = normalizer.get("pattern", {}).get("String")  # Of a Replace.
    if not literal or " " in literal:
        return False
    return _is_printable(normalizer.get("content", ""))


def _charsmap_allows_any_cut(step: Step) -> bool:
    charsmap = Charsmap(base64.b64decode(step["precompiled_charsmap"] or ""))
    # A grapheme that holds a space begins with one of these characters.
    if any(charsmap.has_key_starting(character) for character in " " + GRAPHEME_PREPEND):
        return False
    for byte in _PRINTABLE:
        replacement = charsmap.get(chr(byte))
        if replacement is not None and not _is_printable(replacement):
            return False
    return True


def _is_printable(text: str) -> bool:
    """Whether `text` is one or more characters of printable ASCII, without a space."""
    return bool(text) and set(text.encode()) <= _PRINTABLE


def _safe_for_pre_tokenizers(
    pre_tokenizers: list[Step], space: str, bytes_may_change: bool
) -> ByteSet:
    """The bytes after which the pre-tokenizers cut before a space anyway.

    `space` is what the normalizers make of a space. With `bytes_may_change`, they may also have
    turned the byte before the space into another.
    """
    remaining = list(dropwhile(_leaves_spaces_to_the_next_step, pre_tokenizers))
    if not remaining:
        return _NO_BYTE
    deciding_step, *later_steps = remaining
    for step in later_steps:
        # Such a step may depend on where in the whole text a word stands.
        if step.get("prepend_scheme") == "first" or step["type"] == "Custom":
            return _NO_BYTE
    return _safe_for_pre_tokenizer(deciding_step, space, bytes_may_change)


def _leaves_spaces_to_the_next_step(step: Step) -> bool:
    """Whether this step neither cuts at spaces nor looks across them, so the next one decides."""
    if step["type"] == "Punctuation":
        return "Merged" not in step.get("behavior", "")
    return bool(step["type"] == "Digits")


def _safe_for_pre_tokenizer(step: Step, space: str, bytes_may_change: bool) -> ByteSet:
    step_type = step["type"]
    if step_type == "Metaspace" and step["split"] and space in (" ", step["replacement"]):
        return _ANY_BYTE
    if step_type in _DROPPING_WHITESPACE and space == " ":
        return _ANY_BYTE
    if step == split(space, "MergedWithNext", "String"):
        return _ANY_BYTE

    # The next two look at a whole run of spaces or of whitespace, so no cut may fall inside one.
    if step == BEFORE_SPACES and space == SPACE_MARK:
        return _PRINTABLE if bytes_may_change else _ENDS_NO_SPACE_OR_MARK
    if step_type == "ByteLevel" and step.get("use_regex", True) and space == " ":
        return _PRINTABLE if bytes_may_change else _ENDS_NO_WHITESPACE

    if step_type == "Split" and step["behavior"] in ("Isolated", "Removed"):
        safe_bytes = _safe_for_regex(step_regex(step), space)
        if bytes_may_change and safe_bytes != _PRINTABLE:
            return _NO_BYTE  # A normalizer may turn a safe byte into an unsafe one.
        return safe_bytes
    return _NO_BYTE


def _safe_for_regex(regex: str, space: str) -> ByteSet:
    """The printable bytes between which and `space` a Split with this pattern always cuts."""
    try:
        pattern = Pattern(regex)
    except NoShortcut:
        return _NO_BYTE
    *ascii_memberships, space_membership = find_memberships(pattern, [*ASCII, space])
    safe_memberships = set()
    for membership in set(ascii_memberships):
        if pattern.always_cuts(membership, space_membership):
            safe_memberships.add(membership)
    return frozenset(byte for byte in _PRINTABLE if ascii_memberships[byte] in safe_memberships)


def _safe_for_added_tokens(tokens: list[Step], normalizers: list[Step]) -> ByteSet:
    """The bytes after which a cut changes neither where added tokens match, nor what they strip.

    The text after an added token is normalized as a text of its own. So if a normalizer treats
    the edges of a text specially, no cut may follow a token.
    """
    edges_matter = any(_looks_at_edges(step) for step in normalizers)
    safe_bytes = _ANY_BYTE
    for token in tokens:
        content = token["content"]
        matches_normalized_text = token["normalized"] and bool(normalizers)
        if not content or _may_span_a_space(content):
            return _NO_BYTE
        if matches_normalized_text and (
            token["rstrip"] or edges_matter or not _is_printable(content)
        ):
            return _NO_BYTE
        if token["lstrip"] or token["rstrip"]:  # The token takes a whole run of whitespace.
            safe_bytes &= _PRINTABLE if matches_normalized_text else _ENDS_NO_WHITESPACE
        if token["rstrip"] or edges_matter:
            last_byte = content.encode()[-1]
            safe_bytes -= {last_byte}
    return safe_bytes


def _looks_at_edges(normalizer: Step) -> bool:
    if normalizer["type"] in ("Prepend", "Strip"):
        return True
    return normalizer in (LEADING_SPACES, trailing_spaces())


def _may_span_a_space(token: str) -> bool:
    """A space mark at the very start of the token does no harm, because a cut goes before it."""
    has_whitespace = any(character.isspace() for character in token)
    return has_whitespace or SPACE_MARK in token[1:]
