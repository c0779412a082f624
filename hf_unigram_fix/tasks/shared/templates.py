"""Opening the tokenizer that a user names as the template."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ...errors import InputError
from ...learning.template import Template, as_template

if TYPE_CHECKING:
    from .original import Original


class OpenedTemplate(NamedTuple):
    """Both are None if the user has named no template."""

    template: Template | None = None
    original: Original | None = None


def open_template(tokenizer: object) -> OpenedTemplate:
    """`tokenizer` is a path, a Hub name, an object, or None."""
    if tokenizer is None:
        return OpenedTemplate()
    # The bridge is slow to import, and a run without a template does not need it.
    from ...bridge.adapter import is_adapter
    from .original import open_original

    original = open_original(tokenizer)
    if is_adapter(original.as_saved):
        raise InputError("The template is an adapter. Run `convert --standard` on its model first.")
    return OpenedTemplate(as_template(original.folder, original.as_saved), original)
