"""Opening the tokenizer that a user names as the template."""

from ...errors import InputError
from ...learning.template import Template, as_template


def open_template(tokenizer: object) -> Template | None:
    """`tokenizer` is a path, a Hub name or an object. None stands for no template."""
    if tokenizer is None:
        return None
    # The bridge is slow to import, and a run without a template does not need it.
    from ...bridge.adapter import is_adapter
    from .opening import open_folder

    folder = open_folder(tokenizer, standard=True)
    if is_adapter(folder.description):
        raise InputError("The template is an adapter. Run `convert --standard` on its model first.")
    return as_template(folder)
