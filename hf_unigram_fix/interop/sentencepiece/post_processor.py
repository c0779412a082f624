"""The post-processor of a converted model, which puts special tokens around a text.

Whether there are tokens before the text, and after it, is decided by the first of these that
says anything:

1. The caller's `add_bos` and `add_eos`.
2. `add_bos_token` and `add_eos_token` in the folder's config.
3. The folder's own post-processor: that of its `tokenizer.json`, or else that of its family.
4. The default, which is the bos token and no eos token.
"""

from collections.abc import Mapping

from ...errors import InputError
from ...hf.description import (
    Step,
    processor_that_adds,
    template_item,
    template_processor,
    token_ids,
)
from ...hf.folder import Folder
from ...hf.references import referenced_tokens, tokens_around_text, with_model
from .families import templates_of_family
from .published import Published

_ROLES_IN_TEMPLATES = ("bos", "eos", "cls", "sep")


def choose_post_processor(
    folder: Folder, published: Published, add_bos: bool | None, add_eos: bool | None
) -> Step:
    """The post-processor for `folder`, which is converted from `published`.

    The published post-processor stays whole, unless a flag contradicts it.
    """
    description = folder.description
    roles = folder.roles()
    ids = token_ids(description)
    own_processor = published.post_processor or _family_processor(published.family, roles, ids)
    with_own_processor = description | {"post_processor": own_processor}

    missing = [token for token in referenced_tokens(with_own_processor) if token not in ids]
    if missing:
        raise InputError(
            f"The post-processor of {published.source.name} adds {missing[0]!r}, which is no "
            "token of it. Mend the folder, or name the model's file."
        )
    if add_eos and "eos_token" not in roles:
        raise InputError("The model has no end-of-sentence piece. Convert it without add_eos.")

    own_before, own_after = tokens_around_text(with_own_processor)
    if add_bos is None:
        add_bos = published.config.get("add_bos_token")
    if add_bos is None and not own_processor:
        add_bos = True
    if add_eos is None:
        add_eos = published.config.get("add_eos_token")
    before = _tokens_on_one_side(add_bos, own_before, roles.get("bos_token"))
    after = _tokens_on_one_side(add_eos, own_after, roles.get("eos_token"))

    if own_processor and before == own_before and after == own_after:
        # The published ids may not be those of the converted tokens, so bind them anew.
        rebound = with_model(with_own_processor, description["model"], description["added_tokens"])
        return dict(rebound["post_processor"])
    return processor_that_adds(before, after, ids)


def _tokens_on_one_side(
    wanted: bool | None, own_tokens: list[str], role_token: str | None
) -> list[str]:
    """The tokens on one side of a text. `own_tokens` are those that the folder puts there."""
    if wanted is None:
        return own_tokens
    if not wanted:
        return []
    if own_tokens or role_token is None:
        return own_tokens
    return [role_token]


def _family_processor(family: str, roles: Mapping[str, str], ids: Mapping[str, int]) -> Step | None:
    """The post-processor that does what a family's class does.

    It is None if the family has no known templates, or if a role in them has no token.
    """
    templates = templates_of_family(family)
    if templates is None:
        return None
    role_tokens = {}
    for role in _ROLES_IN_TEMPLATES:
        if role in templates.single or role in templates.pair:
            role_tokens[role] = roles.get(f"{role}_token", "")
    if not all(role_tokens.values()):
        return None

    single = _parse_template(templates.single, role_tokens)
    pair = _parse_template(templates.pair, role_tokens)
    return template_processor(single, pair, {token: ids[token] for token in role_tokens.values()})


def _parse_template(template: str, role_tokens: Mapping[str, str]) -> list[Step]:
    """The items of a TemplateProcessing step, for a template in the notation of `Templates`.

    >>> _parse_template("A eos:1", {"eos": "</s>"})
    [{'Sequence': {'id': 'A', 'type_id': 0}}, {'SpecialToken': {'id': '</s>', 'type_id': 1}}]
    """
    items = []
    for item in template.split():
        name, _, digits = item.partition(":")
        type_id = int(digits) if digits else 0
        if name in role_tokens:
            items.append(template_item("SpecialToken", role_tokens[name], type_id))
        else:
            items.append(template_item("Sequence", name, type_id))
    return items
