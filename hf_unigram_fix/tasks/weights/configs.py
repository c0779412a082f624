"""The settings in a model's configs that hold token ids, or the size of the vocabulary."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .refusal import refusal

_SIZE_SETTINGS = ("vocab_size", "decoder_vocab_size")
_ID_SETTING = re.compile(
    r".*_token_(ids?|index)|(bos|eos|pad|unk|mask)_index|force_words_ids|.*_to_id"
)
# These list tokens, or sequences of tokens, that must not be generated.
_BAN_SETTINGS = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids")
# These mix ids with other numbers.
_UNMOVABLE_SETTINGS = ("forced_decoder_ids", "sequence_bias")


class NewSetting(NamedTuple):
    config: Any
    name: str
    value: Any


def set_vocab_size(config: Any, old_size: int, new_size: int) -> None:
    """Change every size that is `old_size`, in the config and in those nested in it."""
    for nested in _with_nested(config):
        for name in _SIZE_SETTINGS:
            if getattr(nested, name, None) == old_size:
                setattr(nested, name, new_size)


def plan_id_settings(model: Any, old_size: int, new_ids: Mapping[int, int]) -> list[NewSetting]:
    """The new value of each setting that holds token ids. Nothing is changed yet.

    `new_ids` has the new id of each old token that stays, by its old id.
    """
    configs = list(_with_nested(model.config))
    if getattr(model, "generation_config", None):
        configs.append(model.generation_config)

    settings = []
    for config in configs:
        for name, value in vars(config).items():
            if name in _BAN_SETTINGS and value:
                # A token that goes needs no ban.
                bans = [ban for ban in value if _all_stay(ban, new_ids)]
                settings.append(NewSetting(config, name, _move(bans, old_size, new_ids) or None))
            elif name in _UNMOVABLE_SETTINGS and value:
                raise refusal(model, f"its {name} is not moved. Set it to None first")
            elif _ID_SETTING.fullmatch(name):
                try:
                    settings.append(NewSetting(config, name, _move(value, old_size, new_ids)))
                except KeyError:
                    problem = f"the new tokenizer lacks the token of its {name}"
                    raise refusal(model, problem) from None
    return settings


def _with_nested(config: Any) -> Iterator[Any]:
    yield config
    for name in getattr(config, "sub_configs", {}):
        nested = getattr(config, name, None)
        if nested is not None:
            yield from _with_nested(nested)


def _all_stay(ban: int | list[int], new_ids: Mapping[int, int]) -> bool:
    ids = ban if isinstance(ban, list) else [ban]
    return all(id_ in new_ids for id_ in ids)


def _move(value: Any, old_size: int, new_ids: Mapping[int, int]) -> Any:
    """A copy with the new id in place of each old one. A token that goes raises KeyError."""
    if isinstance(value, list | tuple):
        return [_move(member, old_size, new_ids) for member in value]
    if isinstance(value, dict):
        return {key: _move(member, old_size, new_ids) for key, member in value.items()}
    is_token_id = type(value) is int and 0 <= value < old_size
    return new_ids[value] if is_token_id else value
