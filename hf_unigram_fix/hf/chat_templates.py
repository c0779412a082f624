"""Chat templates: reading one, and finding the tokens and the text that it writes."""

import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError
from ..files import PathLike, read_utf8
from .config import chat_templates
from .location import read_json
from .regexes import longest_of

_JINJA_TAG = re.compile(r"\{[{%]")
# The usual forms of chat tokens.
_MARKER = re.compile(r"<\|\w+\|>|<｜[\w▁]+｜>|<\w+_of_turn>|\[/?INST\]")
_GENERATION_TAG = re.compile(r"\{%-?\s*(end)?generation\s*-?%\}")  # transformers' own addition.
_ANSWER = "The answer of the assistant"
_ANY_END_TOKEN = "<the end token>"
_USUAL_VARIABLES = {"add_generation_prompt": False, "bos_token": "", "eos_token": _ANY_END_TOKEN}

_ROLES = ("system", "user", "assistant", "tool")
_SAMPLE_CHATS = (["user"], ["user", "assistant", "user"], ["system", "user"], _ROLES)
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TAG = re.compile(rf"(\{{[{{%](?:{_STRING}|[^'\"])*?[%}}]\}})", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}


def read_chat_template(source: PathLike) -> str:
    """`source` is the chat template itself, a Jinja file, or the config of a tokenizer."""
    if _JINJA_TAG.search(os.fspath(source)):
        return os.fspath(source)
    path = Path(source)
    text = read_json(path).get("chat_template") if path.suffix == ".json" else read_utf8(path)
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{source} has no single template. Name a Jinja file.")
    return text


def markers_in(chat_template: str) -> list[str]:
    """The strings of the form of a special token that a template has or writes, in their order.

    >>> markers_in("{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}")
    ['<|end|>', '<|user|>', '<|assistant|>', '<|system|>', '<|tool|>']
    """
    texts = [chat_template]
    for roles in _SAMPLE_CHATS:
        with suppress(InputError):  # A template may refuse a role.
            texts.append(_render(chat_template, roles))
    return list(dict.fromkeys(_MARKER.findall("\n".join(texts))))


def end_of_turn(chat_template: str, special_tokens: Collection[str]) -> str | None:
    """The first special token after the assistant's words, at which generation must stop.

    None if there is none, or if the template writes whatever the end token is.

    >>> end_of_turn("{% for m in messages %}<b>{{ m.content }}<e>{% endfor %}", ["<b>", "<e>"])
    '<e>'
    """
    any_token = re.compile(longest_of([*special_tokens, _ANY_END_TOKEN]))
    # Some templates end a turn only by beginning the next.
    for roles in (["user", "assistant"], ["user", "assistant", "user"]):
        _, _, after_answer = _render(chat_template, roles).partition(_ANSWER)
        found = any_token.search(after_answer)
        if found:
            return None if found[0] == _ANY_END_TOKEN else found[0]
    return None


def sample_prompts(chat_template: str, tokens: Mapping[str, str]) -> list[str]:
    """The prompts for a few short chats. `tokens` has the variables, such as "bos_token"."""
    prompts = []
    for roles in _SAMPLE_CHATS:
        with suppress(InputError):  # A template may refuse a role.
            prompts.append(_render(chat_template, roles, {**tokens, "add_generation_prompt": True}))
    return prompts


def _render(
    chat_template: str, roles: Sequence[str], variables: Mapping[str, Any] = _USUAL_VARIABLES
) -> str:
    """A chat with a message of each role, as transformers would write it."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def raise_exception(message: str) -> NoReturn:
        raise ValueError(message)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    messages = [
        {"role": role, "content": _ANSWER if role == "assistant" else "A question"}
        for role in roles
    ]
    try:
        return environment.from_string(_GENERATION_TAG.sub("", chat_template)).render(
            messages=messages,
            tools=None,
            raise_exception=raise_exception,
            strftime_now=time.strftime,
            **variables,
        )
    except Exception as error:  # A chat template is a program, and can raise anything.
        raise InputError(
            f"The chat template fails on a short chat ({error!s:.100}), so it does not show which "
            "token ends a turn. Mend it, or name that token (eos_token=, --eos-token)."
        ) from error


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
    for roles in _SAMPLE_CHATS:
        messages = [{"role": role, "content": "a"} for role in roles]
        try:
            prompts.append(
                tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
            )
        except Exception:  # A chat template is a program, and may refuse a role with any error.
            continue
    return prompts
