"""The text that a chat template writes around the messages, whose tokens a chat model relies on."""

import re
from collections.abc import Mapping
from typing import Any

from ...hf.config import chat_templates

_ROLES = ("system", "user", "assistant", "tool")
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TAG = re.compile(rf"(\{{[{{%](?:{_STRING}|[^'\"])*?[%}}]\}})", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}


def chat_template_texts(config: Mapping[str, Any], loaded: Any) -> list[str]:
    """Texts that hold the words of the config's chat templates.

    Prompts that `loaded` renders have them in their real context. The templates' own strings also
    cover the branches that those prompts do not take, and serve where transformers is missing.
    """
    templates = list(chat_templates(config).values())
    if not templates:
        return []
    texts = [text for template in templates for text in literal_texts(template)]
    for role in _ROLES:
        texts += [role, f"{role}\n", f"\n{role}", f" {role}"]
    if loaded is not None:
        texts += render_sample_chats(loaded)
    return list(dict.fromkeys(texts))


def literal_texts(template: str) -> list[str]:
    r"""The text of a Jinja template outside its tags, and the strings inside them.

    >>> literal_texts("{% if x %}Hello {{ name + '!\\n' }}{% endif %}")
    ['Hello ', '!\n']
    """
    texts: list[str] = []
    for place, part in enumerate(_TAG.split(_COMMENT.sub("", template))):
        is_tag = place % 2 == 1
        if is_tag:
            texts += map(_string_value, re.findall(_STRING, part, re.DOTALL))
        else:
            texts.append(part)
    return [text for text in texts if text]


def _string_value(quoted: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), quoted[1:-1])


def render_sample_chats(tokenizer: Any) -> list[str]:
    """The prompts that a tokenizer of transformers makes of a few short chats."""
    if not tokenizer.chat_template:
        return []
    prompts = []
    for roles in (["user"], ["user", "assistant", "user"], ["system", "user"], _ROLES):
        messages = [{"role": role, "content": "a"} for role in roles]
        try:
            prompts.append(
                tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
            )
        except Exception:  # A chat template is a program, and may refuse a role with any error.
            continue
    return prompts
