"""Getting the chat prompt of transformers out of llama.cpp.

The two differ in two ways. transformers gives a template the token of every role, and llama.cpp
only a start and an end token, which it always has. And transformers adds no token to a prompt,
where llama.cpp adds those that it puts around any text, unless the prompt has them already.
"""

import json
from dataclasses import replace

from ...hf.chat_templates import sample_prompts
from ...hf.config import ROLES, chat_templates
from ...hf.folder import Folder
from .vocabulary import Vocabulary


def with_chat_templates(vocabulary: Vocabulary, folder: Folder) -> Vocabulary:
    """The vocabulary with the folder's templates. Each first sets what llama.cpp would miss."""
    templates = {
        name: _prelude(template, vocabulary, folder) + template
        for name, template in chat_templates(folder.config).items()
    }
    return replace(vocabulary, chat_templates=templates)


def _prelude(template: str, vocabulary: Vocabulary, folder: Folder) -> str:
    """Both programs drop the line end after a tag."""
    ours = dict.fromkeys(ROLES, "") | folder.roles()
    theirs = _variables(vocabulary)
    return "".join(
        f"{{% set {name} = {json.dumps(token, ensure_ascii=False)} %}}\n"
        for name, token in ours.items()
        if name in template and token != theirs.get(name, "")
    )


def _variables(vocabulary: Vocabulary) -> dict[str, str]:
    """The tokens that llama.cpp gives a template."""
    return {
        f"{role}_token": vocabulary.tokens[id_]
        for role, id_ in vocabulary.role_ids.items()
        if role in ("bos", "eos")
    }


def _prompts_in_transformers(folder: Folder) -> list[str]:
    template = chat_templates(folder.config).get("default")
    return sample_prompts(template, folder.roles()) if template else []


def _prompts_in_llama_cpp(vocabulary: Vocabulary) -> list[str]:
    """They are written out with the tokens that llama.cpp adds."""
    variables = _variables(vocabulary)
    before, after = (
        "".join(vocabulary.tokens[id_] for id_ in ids) for ids in vocabulary.ids_around_text()
    )
    return [
        before + prompt.removeprefix(before).removesuffix(after) + after
        for prompt in sample_prompts(vocabulary.chat_templates.get("default", ""), variables)
    ]


def may_add_to_chats(vocabulary: Vocabulary, folder: Folder) -> tuple[bool, bool]:
    """Whether llama.cpp may add a start token, and an end token, and still get the chat prompts.

    If the tokenizer has no chat template, the file's own counts.
    """
    template = (vocabulary.chat_templates | chat_templates(folder.config)).get("default")
    prompts = sample_prompts(template, folder.roles()) if template else []
    start_token = folder.roles().get("bos_token", "")
    return all(prompt.startswith(start_token) for prompt in prompts), not prompts


def adding_nothing_to_chats(vocabulary: Vocabulary, folder: Folder) -> Vocabulary:
    may_add_bos, may_add_eos = may_add_to_chats(vocabulary, folder)
    return replace(
        vocabulary,
        add_bos=vocabulary.add_bos and may_add_bos,
        add_eos=vocabulary.add_eos and may_add_eos,
    )


def wrong_chat_template(vocabulary: Vocabulary, folder: Folder) -> str | None:
    template = chat_templates(folder.config).get("default")
    if template is None:
        return None
    theirs = vocabulary.chat_templates.get("default", "")
    prelude = _prelude(template, vocabulary, folder)
    if theirs.removeprefix(prelude).strip() != template.strip():
        return "tokenizer.chat_template is not the tokenizer's chat template."

    # Only a model chats. A file without weights adds what the tokenizer adds to a plain text.
    if not vocabulary.has_weights:
        vocabulary = adding_nothing_to_chats(vocabulary, folder)
    prompts = zip(_prompts_in_transformers(folder), _prompts_in_llama_cpp(vocabulary), strict=False)
    for expected, actual in prompts:
        if expected != actual:
            return (
                f"llama.cpp makes the chat prompt {actual!r:.150}, and transformers "
                f"{expected!r:.150}. `export` mends that."
            )
    return None
