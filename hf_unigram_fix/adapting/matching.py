"""Which tokens of an old vocabulary each token of a new one comes from.

Ordinary tokens are matched by the bytes that they stand for, whatever their spelling. Special
tokens are matched by their text, and then by their role.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..conventions import BYTE_PIECES
from ..hf.affixes import Affixes, PiecesAsText
from ..hf.byte_level import in_byte_alphabet
from ..hf.description import token_ids
from ..hf.single_steps import step_runner
from ..interop.opened import UNKNOWN_TO_AN_ADAPTER, OpenedTokenizer

END_ROLE = "eos_token"
# A tokenizer that lacks the first role may have the second in its place.
_LIKE_ROLES = {
    "eos_token": "sep_token",
    "sep_token": "eos_token",
    "bos_token": "cls_token",
    "cls_token": "bos_token",
}
_BYTE_OF_PIECE = {piece: bytes([byte]) for byte, piece in enumerate(BYTE_PIECES)}
_EDGE = "0"  # No normalizer changes it, or joins it with a combining mark.


class Matches(NamedTuple):
    same: dict[int, int]  # By new id: the old id of the same token. Several may have one.
    spelled: dict[int, list[int]]  # For each other new id: the old ids that spell it, if any do.
    new_ids: dict[int, int]  # By old id: the one new id that takes its place.
    duplicates: list[int]  # New pieces that text never gives, as "<0x41>" where there is "A".
    # By role, such as "eos_token": the id of its token in each vocabulary.
    old_roles: dict[str, int]
    new_roles: dict[str, int]

    def origins(self, new_id: int) -> list[int]:
        return [self.same[new_id]] if new_id in self.same else self.spelled.get(new_id, [])


def match_tokens(old: OpenedTokenizer, new: OpenedTokenizer) -> Matches:
    old_roles, new_roles = role_ids(old), role_ids(new)
    ids_in_new = token_ids(new.description)
    for role, old_id in old_roles.items():
        # Where no config names a role, a token that is still there keeps it.
        kept_id = ids_in_new.get(old.tokens[old_id])
        if kept_id is not None and not new.folder.config.get(role):
            new_roles[role] = kept_id
    same = _match_added_tokens(old, new, old_roles, new_roles)

    old_ids = token_ids(old.description)
    old_bytes, new_bytes = _bytes_by_id(old), _bytes_by_id(new)
    id_of_bytes = {data: id_ for id_, data in reversed(old_bytes.items())}
    for new_id, data in new_bytes.items():
        # Two old tokens can have the same bytes, as "A" and "<0x41>" do.
        namesake = old_ids.get(new.tokens[new_id])
        if namesake is not None and old_bytes[namesake] == data:
            same.setdefault(new_id, namesake)
    for new_id, data in new_bytes.items():
        if data in id_of_bytes:
            same.setdefault(new_id, id_of_bytes[data])

    others = {new_id: data for new_id, data in new_bytes.items() if new_id not in same}
    spelled = dict(zip(others, _spell(old, id_of_bytes, list(others.values())), strict=True))
    new_ids = {old_id: new_id for new_id, old_id in reversed(same.items())}  # The first match wins.
    duplicates = _duplicates(new, new_bytes, same)
    return Matches(same, spelled, new_ids, duplicates, old_roles, new_roles)


def _duplicates(
    new: OpenedTokenizer, new_bytes: Mapping[int, bytes], same: Mapping[int, int]
) -> list[int]:
    """The pieces that have the bytes and the old token of another, which text gives instead."""
    added = {token["id"] for token in new.description["added_tokens"]}
    given: dict[tuple[bytes, int], int] = {}
    for new_id, data in new_bytes.items():
        if new_id in same:
            given.setdefault((data, same[new_id]), new_id)
    return sorted(same.keys() - given.values() - added)


def role_ids(tokenizer: OpenedTokenizer) -> dict[str, int]:
    """The id of the token that has each role, or the role that is most like it."""
    ids = token_ids(tokenizer.description)
    roles = tokenizer.folder.roles()
    stand_ins = {role: roles[like] for role, like in _LIKE_ROLES.items() if like in roles}
    return {role: ids[token] for role, token in (stand_ins | roles).items()}


def _match_added_tokens(
    old: OpenedTokenizer,
    new: OpenedTokenizer,
    old_roles: Mapping[str, int],
    new_roles: Mapping[str, int],
) -> dict[int, int]:
    """The old id of each added token that has one, by its new id, and the surest match first."""
    old_added, new_added = (
        {token["content"]: token["id"] for token in tokenizer.description["added_tokens"]}
        for tokenizer in (old, new)
    )
    same = {new_id: old_added[text] for text, new_id in new_added.items() if text in old_added}
    for role in sorted(old_roles.keys() & new_roles.keys(), key=lambda one: (one != END_ROLE, one)):
        same.setdefault(new_roles[role], old_roles[role])

    if len(old_added) == len(new_added):  # Then a token in the place of another is that, renamed.
        matched = set(same.values())
        for old_id, new_id in zip(
            sorted(old_added.values()), sorted(new_added.values()), strict=True
        ):
            if old_id not in matched:
                same.setdefault(new_id, old_id)
    return same


def _bytes_by_id(tokenizer: OpenedTokenizer) -> dict[int, bytes]:
    """What each token stands for. Of two with the same bytes, the one that text gives is first."""
    spelling = tokenizer.spelling
    as_text = PiecesAsText(tokenizer.description)
    prefix = Affixes.of(tokenizer.description["model"]).prefix
    added = {token["id"] for token in tokenizer.description["added_tokens"]}
    byte_pieces = _BYTE_OF_PIECE if tokenizer.has_byte_fallback else {}

    usual, seldom = {}, {}
    for id_, token in sorted(tokenizer.tokens.items()):
        if token in byte_pieces:
            seldom[id_] = byte_pieces[token]
        elif id_ in added:
            usual[id_] = spelling.to_bytes(spelling.in_a_word(token))
        elif prefix and token.startswith(prefix):  # BERT has "##,", and always gives ",".
            seldom[id_] = as_text.bytes_of(token)
        else:
            usual[id_] = as_text.bytes_of(token)
    return usual | seldom


def _spell(
    old: OpenedTokenizer, id_of_bytes: Mapping[bytes, int], tokens: Sequence[bytes]
) -> list[list[int]]:
    """The old ids that spell each of the `tokens`. What the old tokenizer lacks is left out."""
    texts = _normalized(old, [token.decode(errors="ignore") for token in tokens])
    stray_bytes = [_stray_bytes(token) for token in tokens]
    words = [old.spelling.to_piece(text) for text in texts]
    if old.spelling.is_byte_level:  # Its pieces may hold a part of a character.
        words = [
            in_byte_alphabet(token) if stray else word
            for token, stray, word in zip(tokens, stray_bytes, words, strict=True)
        ]
        stray_bytes = [[] for _ in tokens]

    if old.has_plain_pieces:
        encodings = old.encode_words(words) if words else []
    else:
        encodings = [_longest_first(old.spelling.to_bytes(word), id_of_bytes) for word in words]

    return [
        [id_ for id_ in ids if id_ not in (old.unknown_id, UNKNOWN_TO_AN_ADAPTER)]
        + [id_of_bytes[byte] for byte in stray if byte in id_of_bytes]
        for ids, stray in zip(encodings, stray_bytes, strict=True)
    ]


def _normalized(old: OpenedTokenizer, texts: Sequence[str]) -> list[str]:
    """As the old normalizer writes each text in the middle of another, say in lower case."""
    normalize = step_runner(normalizer=old.description["normalizer"] if old.is_standard else None)
    between_edges = normalize([_EDGE + text + _EDGE for text in texts])
    return [text.partition(_EDGE)[2].rpartition(_EDGE)[0] for text in between_edges]


def _stray_bytes(token: bytes) -> list[bytes]:
    r"""The bytes that belong to no whole character.

    >>> _stray_bytes("né".encode()[:-1])
    [b'\xc3']
    """
    text = token.decode(errors="surrogateescape")
    return [one.encode(errors="surrogateescape") for one in text if "\udc80" <= one <= "\udcff"]


def _longest_first(data: bytes, id_of_bytes: Mapping[bytes, int]) -> list[int]:
    """Take the longest token that matches, as WordPiece does. Skip a byte where none does.

    >>> _longest_first(b" plays ,", {b" p": 1, b" play": 2, b"s": 3, b",": 4})
    [2, 3, 4]
    """
    ids = []
    while data:
        stop = next((stop for stop in range(len(data), 0, -1) if data[:stop] in id_of_bytes), None)
        if stop is not None:
            ids.append(id_of_bytes[data[:stop]])
        data = data[stop or 1 :]
    return ids
