"""From a ranks file of tiktoken to a tokenizer folder with the same ids."""

from dataclasses import replace
from pathlib import Path

from ...errors import InputError, check_type, warn
from ...hf.byte_level_bpe import check_pattern, untrained_byte_level
from ...hf.description import Description, added_token, processor_that_adds, token_ids
from ...hf.folder import Folder
from ...hf.patterns import PATTERNS, name_of, regex_of
from ...hf.references import tokens_around_text
from ...hf.spelling import ByteLetters
from ...reports.conversion import Conversion
from ...settings import config_entry
from ...spm.merge_list import plan_merges
from ..merge_proof import scored_model
from ..opened import OpenedTokenizer
from . import files
from .audit import audit_ranks
from .dialects import from_tiktoken
from .export import to_ranks
from .originals import restored
from .ranks import NAME, Ranks

_MOST_SPARE_IDS = 1 << 16


def convert_ranks(
    path: Path, pattern: str | None, add_bos: bool | None, add_eos: bool | None
) -> tuple[Folder, Conversion]:
    """The folder, and its test against the real tiktoken. `pattern` wins over the file's."""
    check_type("pattern", pattern, str | None, "a string")
    stored = files.read_stored(path, usual_special_tokens={})
    files.check_no_clash(path, stored.pieces, stored.special_tokens)
    regex = _choose_pattern(path, stored.pattern, pattern)
    ranks = _with_spare_ids_named(
        Ranks(stored.pieces, regex, stored.special_tokens), stored.idle_ids
    )
    description = _to_description(ranks)
    tested = audit_ranks(OpenedTokenizer(Folder(description)), ranks)
    if tested.obstacles:
        remedy = "" if name_of(regex) else f" Give --pattern with one of {', '.join(PATTERNS)}."
        raise InputError(
            f"A tokenizer.json would differ from tiktoken for {path}, so nothing was written. "
            f"{tested.obstacles[0]}{remedy}"
        )

    folder, notes = _folder_around(description, ranks, stored, path)
    if stored.original is None or notes:  # An original comes back with its tokens as they were.
        ByteLetters().check_added_tokens(ranks.special_tokens)
    description = _with_bos_and_eos(folder, add_bos, add_eos)
    merge_count = len(description["model"]["merges"])
    proof: str | None = f"{merge_count:,} merges give tiktoken's result on all strings"
    obstacles = []
    if stored.original is not None and stored.original["inexact_model"] and not notes:
        proof = None
        obstacles.append("this is the tokenizer that the ranks were exported from, with --inexact")
    result = Conversion(
        form="merges",
        exact=not obstacles,
        proof=proof,
        obstacles=obstacles,
        counter_example=None,
        audit=tested,
        notes=notes,
        runtime=NAME,
    )
    return replace(folder, description=description, read_from=(path,)), result


def _choose_pattern(path: Path, stored: str | None, given: str | None) -> str:
    chosen = given if given is not None else stored
    if chosen is None:
        raise InputError(
            f"{path} holds tiktoken ranks, which do not say how words are cut. Give --pattern with "
            f"a regular expression, or one of {', '.join(PATTERNS)}."
        )
    if stored is not None and regex_of(chosen) != regex_of(stored):
        warn(f"--pattern takes the place of the one in {files.settings_path(path)}.")
    return regex_of(chosen)


def _folder_around(
    description: Description, ranks: Ranks, stored: files.Stored, path: Path
) -> tuple[Folder, list[str]]:
    """The folder, and notes on it. Ranks that we exported give their original back."""
    notes = _notes(path, stored, ranks)
    if stored.original is not None:
        original = restored(stored.original, description, ranks)
        as_exported = to_ranks(OpenedTokenizer(original))
        if (as_exported.pattern, as_exported.special_tokens) == (
            ranks.pattern,
            stored.special_tokens,
        ):
            return original, []
        notes.append(
            "The pattern or the special tokens are not those that were exported, so the roles, the "
            "chat template and the other settings of that tokenizer are left out."
        )
    pattern_name = name_of(ranks.pattern)
    return Folder(
        description, config_entry({"pattern": pattern_name} if pattern_name else {})
    ), notes


def _with_bos_and_eos(folder: Folder, add_bos: bool | None, add_eos: bool | None) -> Description:
    """tiktoken adds no token to a text, so one is added only if a flag or an original says so."""
    description = folder.description
    if add_bos is None and add_eos is None:
        return description
    roles = folder.roles()
    sides = dict(zip(("bos", "eos"), tokens_around_text(description), strict=True))
    for role, wanted in {"bos": add_bos, "eos": add_eos}.items():
        if wanted and f"{role}_token" not in roles:
            raise InputError(
                f"--add-{role} needs a special token with a usual name for that role, and there is "
                "none. Add it to the special tokens, or drop the flag."
            )
        if wanted is not None:
            sides[role] = [roles[f"{role}_token"]] if wanted else []
    if not any(sides.values()):
        return description | {"post_processor": None}
    post_processor = processor_that_adds(sides["bos"], sides["eos"], token_ids(description))
    return description | {"post_processor": post_processor}


def _notes(path: Path, stored: files.Stored, ranks: Ranks) -> list[str]:
    if not stored.special_tokens:
        return [
            f"Ranks have no special tokens. To add some, write {files.settings_path(path).name} "
            'beside the ranks, as in {"special_tokens": {"<|endoftext|>": '
            f"{len(ranks.token_names())}}}}}, and convert again."
        ]
    spare_count = len(ranks.special_tokens) - len(stored.special_tokens)
    if spare_count:
        return [
            f"{spare_count:,} ids had no token, and are now special tokens like <|unused_N|>. If "
            "that is not as it should be, the file is cut off."
        ]
    return []


def _to_description(ranks: Ranks) -> Description:
    """The tokenizer, without a post-processor. Its merges are exact, as no ranks are equal."""
    regex = from_tiktoken(ranks.pattern)
    check_pattern(regex)
    untrained = untrained_byte_level(regex)

    names = ranks.token_names()
    last_rank = max(ranks.pieces.values())
    vocab = {names[id_]: id_ for id_ in range(last_rank + 1)}
    pieces = ranks.scores()
    for token, id_ in ranks.special_tokens.items():
        if token in pieces and vocab[token] != id_:
            raise InputError(
                f"The special token {token!r} is also a piece with another id, and a "
                "tokenizer.json cannot hold both. Rename the special token."
            )

    model = untrained["model"] | {
        "ignore_merges": True,  # tiktoken takes a word whole if it is a piece.
        "vocab": vocab,
        "merges": [list(merge) for merge in plan_merges(scored_model(pieces)).merges],
    }
    specials = sorted(ranks.special_tokens.items(), key=lambda entry: entry[1])
    added = [added_token(token, id=id_) for token, id_ in specials]
    return untrained | {"model": model, "added_tokens": added}


def _with_spare_ids_named(ranks: Ranks, idle_ids: set[int]) -> Ranks:
    """The ranks with a special token for each free id, since `tokenizers` leaves none out."""
    used = ranks.token_names()
    size = max(*used, *idle_ids) + 1
    spare_count = size - len(used)
    if spare_count > _MOST_SPARE_IDS:
        raise InputError(
            f"The special tokens leave {spare_count:,} ids free, and the limit is "
            f"{_MOST_SPARE_IDS:,}. Check their ids."
        )
    spare = {f"<|unused_{id_}|>": id_ for id_ in range(size) if id_ not in used}
    return replace(ranks, special_tokens=ranks.special_tokens | spare)
