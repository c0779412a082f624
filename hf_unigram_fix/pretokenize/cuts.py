"""Where a text can be cut without changing its words, so that equal chunks need one run only.

A cut goes before a space. It is safe if every normalizer works on the two sides as it does on the
whole, if the pre-tokenizer cuts there anyway, and if no added token reaches across. Each step
that is known to behave so says which bytes may precede the cut. Any other step allows no cut.
"""

import base64

from ..hf.description import SPACE_MARK, Description, Step, split, steps
from ..hf.lossless import MARK_SPACES, PREPEND
from ..hf.marks import LEADING_SPACES, trailing_marks, without_marks
from ..hf.splits import BEFORE_SPACES
from ..spm.charsmap import Charsmap
from .automaton import NoShortcut
from .context import GRAPHEME_PREPEND
from .matching import ASCII, Matcher
from .shortcut import BY_CHARACTER, pattern_of

_ANY = frozenset(range(0xF8))
# Printable ASCII, which no known normalizer drops or turns into whitespace.
_ASCII = frozenset(range(0x21, 0x7F))
# The bytes that end no whitespace character.
_SOLID = _ASCII | frozenset(range(0x8B, 0xC0)) - {0x9F, 0xA0, 0xA8, 0xA9, 0xAF}
_NONE: frozenset[int] = frozenset()

_DROP_WHITESPACE = {"Whitespace", "WhitespaceSplit", "BertPreTokenizer"}
_SQUEEZES = {(" {2,}", " "), (" +", " "), (r"\s+", " ")}
# The bytes that end neither a space nor its mark.
_NO_SPACE = _ANY - {0x20, SPACE_MARK.encode()[-1]}


def _keeps_ascii_and_spaces(step: Step) -> bool:
    charsmap = Charsmap(base64.b64decode(step["precompiled_charsmap"] or ""))
    replacements = (charsmap.get(chr(byte)) for byte in _ASCII)
    return not any(map(charsmap.has_key_starting, " " + GRAPHEME_PREPEND)) and all(
        text is None or (text and set(text.encode()) <= _ASCII) for text in replacements
    )


def _through_normalizers(members: list[Step]) -> tuple[frozenset[int], str]:
    """The bytes after which a cut is safe for these normalizers, and what they make of a space.

    Behind another step, only printable ASCII is sure to be there still, and to be no whitespace.
    """
    after, space = _ANY, " "
    for position, step in enumerate(members):
        kind, pattern, content = step["type"], step.get("pattern", {}), step.get("content")
        literal = pattern.get("String")
        if kind == "Prepend" and step["prepend"] in (" ", SPACE_MARK):
            after &= _ASCII if position else _ANY  # Prepend skips a chunk that became empty.
        elif step == trailing_marks():
            after &= _ASCII
        elif space != " ":
            return _NONE, space
        elif kind in BY_CHARACTER or (kind == "Precompiled" and _keeps_ascii_and_spaces(step)):
            pass
        elif (
            kind == "Strip"
            or step == LEADING_SPACES
            or (pattern.get("Regex"), content) in _SQUEEZES
        ):
            after &= _ASCII if position else _SOLID
        elif literal == " " and content == SPACE_MARK:
            space = SPACE_MARK
        elif not (literal and " " not in literal and content and set(content.encode()) <= _ASCII):
            return _NONE, space
    return after, space


def _through_pattern(pattern: str, space: str, normalized: bool) -> frozenset[int]:
    try:
        matcher = Matcher(pattern)
    except NoShortcut:
        return _NONE
    *sets, right = matcher.sets_of([*ASCII, space])
    safe = {one for one in set(sets) if matcher.pattern.always_cuts(one, right)}
    after = frozenset(byte for byte in _ASCII if sets[byte] in safe)
    # A normalizer may turn one of these bytes into another.
    return _NONE if normalized and after != _ASCII else after


def _through_pre_tokenizers(members: list[Step], space: str, normalized: bool) -> frozenset[int]:
    # These cut inside a chunk only, or at its edge, so the step after them decides.
    while members and (
        members[0]["type"] == "Digits"
        or (members[0]["type"] == "Punctuation" and "Merged" not in members[0].get("behavior", ""))
    ):
        members = members[1:]
    if not members:
        return _NONE
    first, kind = members[0], members[0]["type"]
    if any(
        step.get("prepend_scheme") == "first" or step["type"] == "Custom" for step in members[1:]
    ):
        return _NONE
    if kind == "Metaspace" and first["split"] and space in (" ", first["replacement"]):
        return _ANY
    if (kind in _DROP_WHITESPACE and space == " ") or first == split(
        space, "MergedWithNext", "String"
    ):
        return _ANY
    if first == BEFORE_SPACES and space == SPACE_MARK:
        return _ASCII if normalized else _NO_SPACE
    if kind == "ByteLevel" and first.get("use_regex", True) and space == " ":
        return _ASCII if normalized else _SOLID  # Its pattern looks at whole runs of whitespace.
    if kind == "Split" and first["behavior"] in ("Isolated", "Removed"):
        return _through_pattern(pattern_of(first), space, normalized)
    return _NONE


def _around_added_tokens(tokens: list[Step], normalizers: list[Step]) -> frozenset[int]:
    after = _ANY
    looks_at_edges = any(
        step["type"] in ("Prepend", "Strip") or step in (LEADING_SPACES, trailing_marks())
        for step in normalizers
    )
    for token in tokens:
        content = token["content"]
        changes = token["normalized"] and normalizers
        if not content or content != "".join(content.split()) or SPACE_MARK in content[1:]:
            return _NONE
        if changes and (token["rstrip"] or looks_at_edges or not set(content.encode()) <= _ASCII):
            return _NONE
        if token["lstrip"] or token["rstrip"]:
            after &= _ASCII if changes else _SOLID
        if token["rstrip"] or looks_at_edges:
            after -= {content.encode()[-1]}
    return after


def find_cuts(description: Description) -> frozenset[int]:
    """The bytes after which a space begins a chunk."""
    if "piece_normalizer" in description:
        return _NONE
    normalizers = without_marks(steps(description, "normalizer"))
    normalized = normalizers not in ([], [MARK_SPACES], [PREPEND, MARK_SPACES])
    after, space = _through_normalizers(normalizers)
    after &= _through_pre_tokenizers(steps(description, "pre_tokenizer"), space, normalized)
    return after & _around_added_tokens(description["added_tokens"], normalizers)
