"""The settings in a model's configs that hold token ids, or the size of the vocabulary."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from ..matching import END_ROLE, Matches
from .skeleton import NewAttribute, refusal

_SIZE_SETTING = re.compile(r"(?!type_)(\w+_)?vocab_size(_\w+)?")
# These hold token ids, whatever their value.
_ID_SETTING = re.compile(
    r".*_token_(ids?|index)|(bos|eos|pad|unk|mask)_index|force_words_ids|(lang|task)_to_id"
)
# These do if their value is the id of an added token, as with "im_start_id". The lookahead leaves
# out the settings that number other things, and whose small values are often such ids by chance.
_POSSIBLE_ID_SETTING = re.compile(
    r"(?!.*(layer|expert|label|lang_id|per_token)).*_(ids?|idx|index|token)"
)
# These list tokens, or sequences of tokens, that must not be generated.
_BAN_SETTINGS = ("suppress_tokens", "begin_suppress_tokens", "bad_words_ids")
_OPTIONAL_ROLES = ("bos_token", "pad_token")  # A model runs without an id for these.


class IdMove(NamedTuple):
    """What becomes of the ids of the old tokenizer."""

    rows: int  # The model has so many ids. Those beyond its tokenizer's count as tokens that go.
    new_ids: dict[int, int]  # The new id of each old token that stays, by its old id.
    added_ids: set[int]  # The old ids of the added tokens.
    # By role, such as "eos_token": the id of its token in each vocabulary.
    old_roles: dict[str, int]
    new_roles: dict[str, int]
    # The new tokens that start as the old end token, and are not the new one.
    false_ends: list[int]
    # Those, and all other new tokens that would take half the probability of the right one.
    suppressed: list[int]

    @classmethod
    def of(cls, matches: Matches, rows: int, added_ids: set[int]) -> Self:
        """A tokenizer may have tokens beyond the model's `rows`, which are no part of the move."""
        new_ids = {old_id: new_id for old_id, new_id in matches.new_ids.items() if old_id < rows}
        old_end = matches.old_roles.get(END_ROLE)
        new_end = matches.new_roles.get(END_ROLE)
        false_ends = [
            new_id
            for new_id, old_id in sorted(matches.same.items())
            if old_id == old_end and new_end not in (new_id, None)
        ]
        suppressed = sorted({*false_ends, *matches.duplicates})
        roles = (matches.old_roles, matches.new_roles)
        return cls(rows, new_ids, added_ids, *roles, false_ends, suppressed)

    def apply(self, value: Any) -> Any:
        """A copy with the new id in place of each old one. A token that goes raises KeyError."""
        if isinstance(value, list | tuple):
            return type(value)(self.apply(member) for member in value)
        if isinstance(value, dict):
            return {key: self.apply(member) for key, member in value.items()}
        is_token_id = type(value) is int and 0 <= value < self.rows
        return self.new_ids[value] if is_token_id else value

    def keeps(self, value: Any) -> bool:
        return all(id_ in self.new_ids for id_ in integers_in(value))


def integers_in(value: Any) -> list[int]:
    """The integers in a setting, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [integer for member in value for integer in integers_in(member)]
    return [value] if type(value) is int else []


def configs_of(model: Any) -> list[Any]:
    """Every config that the model or a part of it reads, each once. A part may hold a copy."""
    configs: dict[int, Any] = {}
    for module in model.modules():
        for name in ("config", "generation_config"):
            config = vars(module).get(name)
            if hasattr(config, "to_dict"):
                configs |= {id(nested): nested for nested in with_nested(config)}
    return list(configs.values())


def with_nested(config: Any) -> Iterator[Any]:
    yield config
    for name in getattr(config, "sub_configs", {}):
        nested = getattr(config, name, None)
        if hasattr(nested, "to_dict"):
            yield from with_nested(nested)


def plan_sizes(configs: list[Any], rows: int, new_size: int) -> list[NewAttribute]:
    """The settings that give a vocabulary's size as `rows`, each with the new size."""
    return [
        NewAttribute(config, name, new_size)
        for config in configs
        for name, value in vars(config).items()
        if _SIZE_SETTING.fullmatch(name) and value == rows
    ]


def plan_ids(model: Any, configs: list[Any], move: IdMove) -> list[NewAttribute]:
    """The settings that hold token ids, each with its new value. Nothing is changed yet."""
    settings = []
    for config in configs:
        if _has_other_vocabulary(config, move.rows):
            continue
        for name, value in vars(config).items():
            if not _holds_ids(name, value, move):
                continue
            try:
                if name == f"{END_ROLE}_id":
                    moved = _moved_end_ids(value, move, takes_list=hasattr(config, "do_sample"))
                else:
                    moved = _moved_setting(name, value, move)
            except KeyError:
                raise refusal(model, f"the new tokenizer lacks the token of its {name}") from None
            settings.append(NewAttribute(config, name, moved))
    return settings


def _has_other_vocabulary(config: Any, rows: int) -> bool:
    """Whether the config is that of a part with tokens of its own, such as an audio codec."""
    is_a_part = not getattr(config, "sub_configs", None)
    return is_a_part and vars(config).get("vocab_size") not in (None, rows)


def _holds_ids(name: str, value: Any, move: IdMove) -> bool:
    if name == "suppress_tokens" and move.suppressed:
        return True
    if name in (*_BAN_SETTINGS, "forced_decoder_ids", "sequence_bias"):
        return bool(value)
    ids = integers_in(value)
    if not ids:
        return False
    if _ID_SETTING.fullmatch(name):
        return True
    return bool(_POSSIBLE_ID_SETTING.fullmatch(name)) and move.added_ids.issuperset(ids)


def _moved_setting(name: str, value: Any, move: IdMove) -> Any:
    # A token that goes needs neither a ban nor a bias.
    if name in _BAN_SETTINGS:
        bans = [move.apply(ban) for ban in value or () if move.keeps(ban)]
        return bans + (move.suppressed if name == "suppress_tokens" else []) or None
    if name == "sequence_bias":
        entries = value.items() if isinstance(value, dict) else value
        kept = [[move.apply(ids), bias] for ids, bias in entries if move.keeps(ids)]
        return type(value)(kept) or None
    if name == "forced_decoder_ids":
        return [[position, move.apply(id_)] for position, id_ in value]

    role = name.removesuffix("_id")
    if role in move.old_roles and value == move.old_roles[role]:
        if role in move.new_roles:
            return move.new_roles[role]
        if role in _OPTIONAL_ROLES and not move.keeps(value):
            return None
    return move.apply(value)


def _moved_end_ids(value: int | list[int], move: IdMove, takes_list: bool) -> int | list[int]:
    """The ids at which the model stops. If the tokenizer has a new end token, that is first."""
    new_end = move.new_roles.get(END_ROLE)
    old_ids = [id_ for id_ in integers_in(value) if 0 <= id_ < move.rows]
    lost = [id_ for id_ in old_ids if id_ not in move.new_ids]
    has_same_end = move.new_ids.get(move.old_roles.get(END_ROLE, -1)) == new_end
    if new_end is None or not move.added_ids.issuperset(lost) or (has_same_end and not lost):
        moved: int | list[int] = move.apply(value)
        return moved

    kept = [move.new_ids[id_] for id_ in old_ids if id_ not in lost]
    others = [id_ for id_ in kept if id_ != new_end and id_ not in move.false_ends]
    if isinstance(value, list) or (others and takes_list):
        return [new_end, *others]
    return new_end
