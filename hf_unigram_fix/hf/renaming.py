"""Giving added tokens other names, wherever a tokenizer's files name them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .config import EXTRA_TOKENS, chat_templates, content_of, with_chat_templates_as_list
from .folder import Folder
from .references import rename_tokens
from .regexes import longest_of


def renamed_in_text(text: str, new_names: Mapping[str, str], others: Iterable[str] = ()) -> str:
    """The text with each old name replaced, except inside one of the `others`, which stay.

    >>> renamed_in_text("<a> <a>b", {"<a>": "<c>"}, others=["<a>b"])
    '<c> <a>b'
    """
    if not new_names:
        return text
    any_name = re.compile(longest_of([*new_names, *others]))
    return any_name.sub(lambda match: new_names.get(match[0], match[0]), text)


def with_new_names(folder: Folder, new_names: Mapping[str, str]) -> Folder:
    """A copy in which each token has its id, its roles and its places in the chat templates."""

    def rename(token: Any) -> Any:
        if isinstance(token, list):
            return [rename(member) for member in token]
        if isinstance(token, dict) and "content" not in token:  # Tokens by their roles.
            return {role: rename(member) for role, member in token.items()}
        name = content_of(token)
        return new_names.get(name, name)

    # A token that has a role only by its usual name must not lose it with that name.
    config = folder.config | {
        role: token for role, token in folder.roles().items() if token in new_names
    }
    for key, value in config.items():
        if key.endswith("_token") or key in EXTRA_TOKENS:
            config[key] = rename(value)

    if config.get("chat_template") and new_names:
        added = [token["content"] for token in folder.description["added_tokens"]]
        templates = {
            name: renamed_in_text(text, new_names, added)
            for name, text in chat_templates(config).items()
        }
        only_default = templates.keys() == {"default"}
        config["chat_template"] = templates["default"] if only_default else templates

    return replace(
        folder,
        description=rename_tokens(folder.description, rename),
        config=with_chat_templates_as_list(config),
        tokens_in_transformers={
            rename(name): token | {"content": rename(name)}
            for name, token in folder.tokens_in_transformers.items()
        },
    )
