"""Reading the tokens that a folder adds to its model.

A token is *numbered* if one of the folder's files gives it an id. The config may also only *name*
a token, as in `"pad_token": "[PAD]"`, which makes the token a special one. `placing.py` decides
which id each token gets in the end.
"""

from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..hf.config import EXTRA_TOKENS, ROLES, content_of
from ..hf.description import Step, added_token
from ..hf.location import Location

# The flags of an added token that a conversion keeps. "normalized" is not among them, because the
# dummy prefix would become part of a normalized token.
TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "special")
_T5_SENTINELS = 100  # Unless the config has `extra_ids`.


def read_added_tokens(
    source: Location, config: dict[str, Any], tokenizer_json: dict[str, Any], add_sentinels: bool
) -> list[Step]:
    """The folder's added tokens, by id. Those that are only named come last, with the id None.

    With `add_sentinels`, T5's sentinels count as named.
    """
    named = {}
    for entry in _named_entries(config, add_sentinels):
        content = content_of(entry)
        if isinstance(content, str) and content:
            named[content] = entry

    try:
        numbered = _read_numbered_tokens(source, config, tokenizer_json, named)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"The added tokens in {source.name} cannot be read ({error}). Mend them, or name the "
            "model's file."
        ) from error

    tokens = sorted(numbered.values(), key=lambda token: token["id"])
    for content, entry in named.items():
        if content not in numbered:
            tokens.append(_as_added_token(entry, id_=None, is_named=True))
    return tokens


def _named_entries(config: dict[str, Any], add_sentinels: bool) -> Iterator[Any]:
    """The config's entries that may name a token, in the order in which the tokens get new ids."""
    if add_sentinels:
        count = config.get("extra_ids")
        if count is None:
            count = _T5_SENTINELS
        for number in reversed(range(count)):  # They count down, so <extra_id_0> has the last id.
            yield f"<extra_id_{number}>"

    custom_roles = [key for key in config if key.endswith("_token") and key not in ROLES]
    for role in [*ROLES, *custom_roles]:
        yield config.get(role)

    for key in EXTRA_TOKENS:
        entries = config.get(key) or ()
        yield from entries.values() if isinstance(entries, dict) else entries


def _read_numbered_tokens(
    source: Location, config: dict[str, Any], tokenizer_json: dict[str, Any], named: dict[str, Any]
) -> dict[str, Step]:
    """The numbered tokens by their text. Of the three files that can list one, the last wins."""
    entries = [(id_, content) for content, id_ in source.read_json("added_tokens.json").items()]
    entries += [(entry["id"], entry) for entry in tokenizer_json.get("added_tokens") or ()]
    entries += (config.get("added_tokens_decoder") or {}).items()

    tokens = {}
    for id_, entry in entries:
        content = content_of(entry)
        if int(id_) < 0 or not isinstance(content, str) or not content:
            raise ValueError(f"{entry!a:.60} with the id {id_} is no token")
        is_named = content in named
        if isinstance(entry, str) and is_named:
            entry = named[content]  # A bare string has no flags, but the config may give some.
        tokens[content] = _as_added_token(entry, int(id_), is_named)
    return tokens


def _as_added_token(entry: Any, id_: int | None, is_named: bool) -> Step:
    """The added token for an entry, which is a bare string or a dict with flags."""
    given_flags = entry if isinstance(entry, dict) else {}
    flags = {flag: bool(given_flags.get(flag)) for flag in TOKEN_FLAGS}
    if is_named:
        flags["special"] = True
    return added_token(content_of(entry), id=id_, **flags)
