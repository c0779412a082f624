"""The ranks file of tiktoken, and the *settings file* that we keep beside it.

A ranks file has one line for each piece: its bytes in base64, a space, and its rank. It says
nothing of the pattern or the special tokens. So `NAME.json` has those, beside the ranks in `NAME`.
"""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, check_text
from ...files import PathLike, read_utf8, write_files
from ...hf.description import to_json
from ...hf.location import read_json
from .ranks import Ranks

SUFFIX = ".tiktoken"
SETTINGS_FORMAT = 1

_START_OF_RANKS = re.compile(rb"(\xef\xbb\xbf)?\s*([A-Za-z0-9+/]+=*[ \t]+\d+\s+){2}")
_HEAD_BYTES = 1000
_MOST_RANK = (1 << 24) - 1  # Up to here, float32 scores keep all ranks apart.


class Settings(NamedTuple):
    pattern: str | None
    special_tokens: dict[str, int]


def is_ranks_file(path: Path) -> bool:
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    return path.suffix.lower() == SUFFIX or _START_OF_RANKS.match(head) is not None


def settings_path(ranks_path: PathLike) -> Path:
    return Path(f"{ranks_path}.json")


def write_ranks(path: PathLike, ranks: Ranks) -> None:
    """Write the ranks file and its settings file, or neither."""
    by_rank = sorted(ranks.pieces.items(), key=lambda entry: entry[1])
    lines = [b"%s %d\n" % (base64.b64encode(piece), rank) for piece, rank in by_rank]
    settings = {
        "format": SETTINGS_FORMAT,
        "pat_str": ranks.pattern,
        "special_tokens": ranks.special_tokens,
    }
    write_files({Path(path): b"".join(lines), settings_path(path): to_json(settings)})


def read_pieces(path: Path) -> dict[bytes, int]:
    """The rank of each piece. Raises InputError unless tiktoken could encode any text with them."""
    pieces: dict[bytes, int] = {}
    seen_ranks = set()
    for number, line in enumerate(read_utf8(path).splitlines(), start=1):
        if not line.strip():
            continue
        piece, rank = _parse_line(line, place=f"Line {number:,} of {path}")
        if piece in pieces or rank in seen_ranks:
            raise InputError(
                f"Line {number:,} of {path} repeats a piece or a rank. Fetch the file again."
            )
        pieces[piece] = rank
        seen_ranks.add(rank)

    missing = [byte for byte in range(256) if bytes([byte]) not in pieces]
    if missing:
        raise InputError(
            f"{path} lacks {len(missing)} of the 256 single bytes, such as 0x{missing[0]:02X}, and "
            "tiktoken needs them all. If the file is cut off, fetch it again."
        )
    return pieces


def _parse_line(line: str, place: str) -> tuple[bytes, int]:
    try:
        piece, rank = line.split()
        parsed = base64.b64decode(piece, validate=True), int(rank)
    except ValueError:
        parsed = b"", 0
    if not parsed[0] or not 0 <= parsed[1] <= _MOST_RANK:
        raise InputError(
            f"{place} is {line[:40]!r}, and not a piece in base64 with a rank up to "
            f"{_MOST_RANK:,}. Name a ranks file of tiktoken, or fetch it again."
        )
    return parsed


def read_settings(path: Path) -> Settings:
    """The content of a settings file. One that a user has written may leave out any key."""
    content = read_json(path)
    if content.get("format", SETTINGS_FORMAT) != SETTINGS_FORMAT:
        raise InputError(f"{path} is not in format {SETTINGS_FORMAT}. Upgrade hf-unigram-fix.")
    pattern = content.get("pat_str")
    special_tokens = content.get("special_tokens", {})
    if not isinstance(pattern, str | None) or not _are_special_tokens(special_tokens):
        raise InputError(
            f'In {path}, "pat_str" must be a string, and "special_tokens" must give each token an '
            'id of its own, as in {"<|end|>": 50256}. Mend the file.'
        )
    check_text(str(path), [pattern, *special_tokens])
    return Settings(pattern, special_tokens)


def _are_special_tokens(value: Any) -> bool:
    if not isinstance(value, dict) or "" in value:
        return False
    are_ids = all(type(id_) is int and 0 <= id_ <= _MOST_RANK for id_ in value.values())
    return are_ids and len(set(value.values())) == len(value)


def check_no_clash(
    path: Path, pieces: Mapping[bytes, int], special_tokens: Mapping[str, int]
) -> None:
    """Refuse an id with two meanings."""
    piece_of_rank = {rank: piece for piece, rank in pieces.items()}
    for token, id_ in special_tokens.items():
        if piece_of_rank.get(id_, token.encode()) != token.encode():
            raise InputError(
                f"The special token {token!r} has the id {id_}, which {path} gives to a piece. "
                "Check that the two files belong together."
            )


def check_no_gap(
    path: Path, pieces: Mapping[bytes, int], special_tokens: Mapping[str, int]
) -> None:
    """Refuse ranks with a gap that no special token fills."""
    used = {*pieces.values(), *special_tokens.values()}
    gap = next((id_ for id_ in range(max(pieces.values())) if id_ not in used), None)
    if gap is not None:
        raise InputError(
            f"{path} has a gap: no piece has the rank {gap}. If a special token has that id, name "
            f'it under "special_tokens" in {settings_path(path).name}. If not, fetch it again.'
        )
