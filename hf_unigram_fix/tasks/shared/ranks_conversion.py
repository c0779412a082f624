"""From a ranks file of tiktoken to a tokenizer folder with the same ids."""

import warnings
from dataclasses import replace
from pathlib import Path

from ...errors import InputError, check_type
from ...hf.config import training_settings_entry
from ...hf.description import Description, frame_processor, token_ids
from ...hf.folder import Folder
from ...learning.patterns import PATTERNS, name_of, regex_of
from ...reports.conversion import Conversion
from ...runtimes.tiktoken import files
from ...runtimes.tiktoken.convert import to_description, with_spare_ids_named
from ...runtimes.tiktoken.ranks import NAME, Ranks
from .runtime_audit import audit_ranks


def convert_ranks(
    path: Path, pattern: str | None, add_bos: bool | None, add_eos: bool | None
) -> tuple[Folder, Conversion]:
    """The folder, and its test against the real tiktoken. `pattern` wins over the file's."""
    stored = _read_ranks(path, pattern)
    ranks = with_spare_ids_named(stored)
    description = to_description(ranks)
    tested = audit_ranks(description, ranks)
    if tested.obstacles:
        remedy = ""
        if name_of(ranks.pattern) is None:
            remedy = (
                " The two libraries read some patterns differently, such as {1,3}+ and $. Give "
                f"--pattern with one of {', '.join(PATTERNS)}."
            )
        raise InputError(
            f"A tokenizer.json would differ from tiktoken for {path}, so nothing was written. "
            f"{tested.obstacles[0]}{remedy}"
        )

    pattern_name = name_of(ranks.pattern)
    config = training_settings_entry({"pattern": pattern_name} if pattern_name else {})
    folder = Folder(description, config, sources=(path,))
    framed = _with_frame(folder, {"bos": bool(add_bos), "eos": bool(add_eos)})
    merge_count = len(description["model"]["merges"])
    result = Conversion(
        form="merges",
        exact=True,
        proof=f"{merge_count:,} merges give tiktoken's result on all strings",
        obstacles=[],
        counter_example=None,
        audit=tested,
        notes=_notes(path, stored, ranks),
        runtime=NAME,
    )
    return replace(folder, description=framed), result


def _read_ranks(path: Path, pattern: str | None) -> Ranks:
    check_type("pattern", pattern, str | None, "a string")
    pieces = files.read_pieces(path)
    settings_path = files.settings_path(path)
    settings = files.read_settings(settings_path) if settings_path.exists() else None
    special_tokens = settings.special_tokens if settings else {}
    files.check_no_clash(path, pieces, special_tokens)
    files.check_no_gap(path, pieces, special_tokens)

    stored_pattern = settings.pattern if settings else None
    chosen = pattern if pattern is not None else stored_pattern
    if chosen is None:
        raise InputError(
            f"{path} holds tiktoken ranks, which do not say how words are cut. Give --pattern with "
            f"a regular expression, or one of {', '.join(PATTERNS)}."
        )
    if stored_pattern is not None and regex_of(chosen) != regex_of(stored_pattern):
        warnings.warn(f"--pattern takes the place of the one in {settings_path}.", stacklevel=4)
    return Ranks(pieces, regex_of(chosen), special_tokens)


def _with_frame(folder: Folder, is_wanted: dict[str, bool]) -> Description:
    """tiktoken adds no token to a text, so there is a frame only where one is asked for."""
    description = folder.description
    if not any(is_wanted.values()):
        return description
    roles = folder.roles()
    sides = []
    for role, wanted in is_wanted.items():
        if wanted and f"{role}_token" not in roles:
            raise InputError(
                f"--add-{role} needs a special token with a usual name for that role, and there is "
                "none. Add it to the special tokens, or drop the flag."
            )
        sides.append([roles[f"{role}_token"]] if wanted else [])
    before, after = sides
    return description | {"post_processor": frame_processor(before, after, token_ids(description))}


def _notes(path: Path, stored: Ranks, ranks: Ranks) -> list[str]:
    if not stored.special_tokens:
        return [
            f"Ranks have no special tokens. To add some, write {files.settings_path(path).name} "
            'beside the ranks, as in {"special_tokens": {"<|endoftext|>": '
            f"{len(stored.pieces)}}}}}, and convert again."
        ]
    spare_count = len(ranks.special_tokens) - len(stored.special_tokens)
    if spare_count:
        return [f"{spare_count:,} ids had no token, and are now special tokens like <|unused_N|>."]
    return []
