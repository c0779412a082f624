"""The ranks file of tiktoken, and the *settings file* that we keep beside it.

A ranks file has one line for each piece: its bytes in base64, a space, and its rank. It says
nothing of the pattern or the special tokens. So `NAME.json` has those, beside the ranks in `NAME`.
"""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, check_text
from ...files import PathLike, read_utf8
from ...hf.description import to_json
from ...hf.location import read_json
from ...outputs import formats, signature
from ...outputs.file import FileOutput
from .originals import Original, check_original
from .ranks import Ranks

SUFFIX = ".tiktoken"
SETTINGS_FORMAT = 2  # Format 1 lacks "rank_count" and "original".

_MOST_RANK = (1 << 24) - 1  # Up to here, float32 scores keep all ranks apart.
_MOST_FREE_IDS = 4  # Published encodings leave one id free after their ranks.


class Stored(NamedTuple):
    """What a ranks file and its settings file hold. The second may be missing, or lack any key."""

    pieces: dict[bytes, int]
    idle_ids: set[int]  # They belong to the vocabulary, and no text gives them.
    pattern: str | None
    special_tokens: dict[str, int]
    original: Original | None


def is_ranks_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX or formats.RANKS.matches(path)


def settings_path(ranks_path: PathLike) -> Path:
    return Path(f"{ranks_path}.json")


def ranks_output(path: PathLike) -> FileOutput:
    return FileOutput({settings_path(path): formats.RANKS_SETTINGS, path: formats.RANKS})


def write_ranks(output: FileOutput, ranks: Ranks, original: Original) -> None:
    """Write the settings file and the ranks file of a `ranks_output`, or neither."""
    by_rank = sorted(ranks.pieces.items(), key=lambda entry: entry[1])
    lines = [b"%s %d\n" % (base64.b64encode(piece), rank) for piece, rank in by_rank]
    settings = {
        "format": SETTINGS_FORMAT,
        "pat_str": ranks.pattern,
        "special_tokens": ranks.special_tokens,
        "rank_count": len(ranks.pieces),
        "original": original,
        signature.JSON_KEY: signature.BLANK,
    }
    output.write(to_json(settings), b"".join(lines))


def read_stored(path: Path, usual_special_tokens: dict[str, int]) -> Stored:
    """`usual_special_tokens` hold if there is no settings file."""
    pieces = _read_pieces(path)
    has_settings = settings_path(path).exists()
    settings = _read_settings(settings_path(path)) if has_settings else {}
    special_tokens = settings.get("special_tokens", {}) if has_settings else usual_special_tokens
    original = settings.get("original")

    idle_ids = set(original["unranked_pieces"].values()) if original else set()
    if b"" in pieces:  # Whisper's file ends with an empty piece.
        idle_ids.add(pieces.pop(b""))
    stored = Stored(pieces, idle_ids, settings.get("pat_str"), special_tokens, original)
    _check_is_whole(path, stored, settings)
    return stored


def _read_pieces(path: Path) -> dict[bytes, int]:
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
        data = b"" if piece == "=" else base64.b64decode(piece, validate=True)
        parsed = data, int(rank)
    except ValueError:
        parsed = b"", -1
    if not 0 <= parsed[1] <= _MOST_RANK:
        raise InputError(
            f"{place} is {line[:40]!r}, and not a piece in base64 with a rank up to "
            f"{_MOST_RANK:,}. Name a ranks file of tiktoken, or fetch it again."
        )
    return parsed


def _read_settings(path: Path) -> dict[str, Any]:
    content = read_json(path)
    if content.get("format", SETTINGS_FORMAT) not in range(1, SETTINGS_FORMAT + 1):
        raise InputError(f"{path} is in no format that this release reads. Upgrade hf-unigram-fix.")
    pattern = content.get("pat_str")
    special_tokens = content.get("special_tokens", {})
    if not isinstance(pattern, str | None) or not _are_special_tokens(special_tokens):
        raise InputError(
            f'In {path}, "pat_str" must be a string, and "special_tokens" must give each token an '
            'id of its own, as in {"<|end|>": 50256}. Mend the file.'
        )
    check_text(str(path), [pattern, *special_tokens])
    if "original" in content:
        check_original(content["original"], str(path))
    return content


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


def _check_is_whole(path: Path, stored: Stored, settings: Mapping[str, Any]) -> None:
    """Refuse ranks with a gap that no special token fills, and ranks of ours that are cut off."""
    used = {*stored.pieces.values(), *stored.special_tokens.values(), *stored.idle_ids}
    gap = next((id_ for id_ in range(max(stored.pieces.values())) if id_ not in used), None)
    if gap is not None:
        raise InputError(
            f"{path} has a gap: no piece has the rank {gap}. If a special token has that id, name "
            f'it under "special_tokens" in {settings_path(path).name}. If not, fetch it again.'
        )

    # Format 1 has no count. There, only many free ids after the last rank show a cut.
    last_rank = max(stored.pieces.values())
    next_id = min((id_ for id_ in used if id_ > last_rank), default=last_rank)
    ends_early = settings.get("format") == 1 and next_id - last_rank > _MOST_FREE_IDS
    if ends_early or settings.get("rank_count", len(stored.pieces)) != len(stored.pieces):
        raise InputError(
            f"{path} has {len(stored.pieces):,} ranks, and {settings_path(path).name} was written "
            "for another number. If it is cut off, copy or export it again."
        )
