"""Fitting a tokenizer that was made elsewhere to what a model expects of its own."""

from dataclasses import replace

from ..errors import warn
from ..hf.config import chat_templates
from ..hf.description import Description, token_ids
from ..hf.folder import Folder
from ..hf.references import rename_tokens, tokens_around_text, with_model
from ..interop.opened import OpenedTokenizer
from .matching import role_ids

# These say what the model can take, whatever its vocabulary.
_SETTINGS_OF_THE_MODEL = ("model_max_length", "model_input_names", "padding_side")
# The settings in which the fitted tokenizer is meant to differ from the one that was given.
FITTED_SETTINGS = (*_SETTINGS_OF_THE_MODEL, "chat_template", "add_bos", "add_eos")


def fitted_to_model(new: OpenedTokenizer, old: OpenedTokenizer) -> Folder:
    """The new tokenizer with its own ids, and with the old one's ways of feeding the model."""
    new.require_standard("given to a model here")
    config = new.folder.config | {key: old.folder.config.get(key) for key in _SETTINGS_OF_THE_MODEL}
    if old.folder.config.get("chat_template") and not config.get("chat_template"):
        config["chat_template"] = _old_chat_template(new, old)
    description = _with_tokens_around_text(new, old)
    return replace(new.folder, description=description, config=config, read_from=())


def _old_chat_template(new: OpenedTokenizer, old: OpenedTokenizer) -> object:
    """None if it writes a token that the new tokenizer lacks."""
    templates = "".join(chat_templates(old.folder.config).values())
    added = [token["content"] for token in old.description["added_tokens"] if token["special"]]
    new_ids = token_ids(new.description)
    lost = [token for token in added if token in templates and token not in new_ids]
    if not lost:
        return old.folder.config["chat_template"]
    warn(
        f"The result has no chat template, since the model's own needs {lost[0]!r}. To keep it, "
        "give the new tokenizer that template and its tokens (train --template MODEL)."
    )
    return None


def _with_tokens_around_text(new: OpenedTokenizer, old: OpenedTokenizer) -> Description:
    """A model that always had a start or end token gets the new token of that role.

    One that had no end token gets none, since it would take each prompt for a finished text.
    """
    before, after = tokens_around_text(old.description)
    new_before, new_after = tokens_around_text(new.description)
    if (new_before or not before) and bool(new_after) == bool(after):
        return new.description
    if not before and not after:
        return new.description | {"post_processor": None}

    new_roles = role_ids(new)
    new_names = {
        old.tokens[id_]: new.tokens[new_roles[role]]
        for role, id_ in reversed(role_ids(old).items())
        if role in new_roles
    }
    new_ids = token_ids(new.description)
    for token in (*before, *after):
        if token not in new_names and token not in new_ids:
            warn(
                f"The model got {token!r} with each text, and the new tokenizer has no token of "
                "that role. Give it one, or fine-tune the model to do without."
            )
            return new.description
    renamed = rename_tokens(old.description, lambda token: new_names.get(token, token))
    description = new.description | {"post_processor": renamed["post_processor"]}
    return with_model(description, description["model"], description["added_tokens"])
