"""Where a text can be cut without changing its words, so that equal chunks need one run only.

A cut goes before a space. It is safe if every normalizer works on the two sides as it does on the
whole, if the pre-tokenizer cuts there anyway, and if no added token reaches across. Each step
that is known to behave so says which bytes may precede the cut. Any other step allows no cut.
"""

import base64
from typing import NamedTuple

from ..hf.description import SPACE_MARK, Description, Step, replace, split, steps
from ..hf.lossless import MARK_SPACES, PREPEND
from ..hf.marks import without_marks
from ..hf.splits import BEFORE_SPACES
from ..spm.charsmap import Charsmap

_ANY = frozenset(range(0xF8))
# Printable ASCII, which no known normalizer drops or turns into whitespace.
_ASCII = frozenset(range(0x21, 0x7F))
# The bytes that end no whitespace character.
_SOLID = _ASCII | frozenset(range(0x8B, 0xC0)) - {0x9F, 0xA0, 0xA8, 0xA9, 0xAF}
_NONE: frozenset[int] = frozenset()

_BY_CHARACTER = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "BertNormalizer"}
_DROP_WHITESPACE = {"Whitespace", "WhitespaceSplit", "BertPreTokenizer"}
_SQUEEZES = {(" {2,}", " "), (" +", " "), (r"\s+", " ")}
_LEADING_SPACES = replace(r"\A +", "", "Regex")
_TRAILING_MARKS = replace(f"(?<!{SPACE_MARK}){SPACE_MARK}+\\z", "", "Regex")
# The bytes that end neither a space nor its mark.
_NO_SPACE = _ANY - {0x20, SPACE_MARK.encode()[-1]}
# The characters that take the next one, even a space, into their grapheme.
_PREFIXED = (
    "\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2\u0d4e"
    "\U000110bd\U000110cd\U000111c2\U000111c3\U000113d1\U0001193f\U00011941\U00011a3a"
    "\U00011a84\U00011a85\U00011a86\U00011a87\U00011a88\U00011a89\U00011d46\U00011f02"
)


class Cuts(NamedTuple):
    after: frozenset[int]  # A space after one of these bytes starts a chunk.
    # For a bare Metaspace, a chunk is one word: `mark` in place of its space, or `first_mark`
    # before the first chunk of a text. Chunks that hold one of `exceptions` need the pipeline.
    mark: str | None = None
    first_mark: str = ""
    exceptions: tuple[str, ...] = ()
    runs: bool = False  # A chunk begins with a whole run of spaces, and each gets its mark.


def _keeps_ascii_and_spaces(step: Step) -> bool:
    charsmap = Charsmap(base64.b64decode(step["precompiled_charsmap"] or ""))
    replacements = (charsmap.get(chr(byte)) for byte in _ASCII)
    return not any(map(charsmap.has_key_starting, " " + _PREFIXED)) and all(
        text is None or (text and set(text.encode()) <= _ASCII) for text in replacements
    )


def _through_normalizers(members: list[Step]) -> tuple[frozenset[int], str]:
    """The bytes after which a cut is safe for these normalizers, and what they make of a space."""
    after, space = _ANY, " "
    for position, step in enumerate(members):
        kind, pattern, content = step["type"], step.get("pattern", {}), step.get("content")
        literal = pattern.get("String")
        if kind == "Prepend" and step["prepend"] in (" ", SPACE_MARK):
            after &= _ASCII if position else _ANY  # Prepend skips a chunk that became empty.
        elif step == _TRAILING_MARKS:
            after &= _ASCII
        elif space != " ":
            return _NONE, space
        elif kind in _BY_CHARACTER or (kind == "Precompiled" and _keeps_ascii_and_spaces(step)):
            pass
        elif (
            kind == "Strip"
            or step == _LEADING_SPACES
            or (pattern.get("Regex"), content) in _SQUEEZES
        ):
            after &= _ASCII if position else _SOLID
        elif literal == " " and content == SPACE_MARK:
            space = SPACE_MARK
        elif not (literal and " " not in literal and content and set(content.encode()) <= _ASCII):
            return _NONE, space
    return after, space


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
    return _NONE


def _around_added_tokens(tokens: list[Step], normalizers: list[Step]) -> frozenset[int]:
    after = _ANY
    looks_at_edges = any(
        step["type"] in ("Prepend", "Strip") or step in (_LEADING_SPACES, _TRAILING_MARKS)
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


def find_cuts(description: Description) -> Cuts:
    if "piece_normalizer" in description:
        return Cuts(_NONE)
    normalizers, members = (
        without_marks(steps(description, "normalizer")),
        steps(description, "pre_tokenizer"),
    )
    tokens, only_marks = (
        description["added_tokens"],
        normalizers in ([MARK_SPACES], [PREPEND, MARK_SPACES]),
    )
    after, space = _through_normalizers(normalizers)
    after &= _through_pre_tokenizers(members, space, bool(normalizers) and not only_marks)
    after &= _around_added_tokens(tokens, normalizers)
    if not after or len(members) > 1:
        return Cuts(after)
    first, contents = members[0], [token["content"] for token in tokens]
    if first == BEFORE_SPACES and only_marks:
        prefix = SPACE_MARK * (PREPEND in normalizers)
        return Cuts(after, SPACE_MARK, prefix, (SPACE_MARK, *contents), runs=True)
    mark = first["replacement"] if first["type"] == "Metaspace" else None
    if mark is None or (normalizers and (normalizers != [PREPEND] or mark != SPACE_MARK)):
        return Cuts(after)
    prefixed = normalizers or first["prepend_scheme"] != "never"
    return Cuts(after, mark, mark if prefixed else "", (mark, *contents))
