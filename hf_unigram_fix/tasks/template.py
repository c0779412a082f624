"""The tokenizer whose pipeline and special tokens a new one takes."""

from collections.abc import Sequence

from ..errors import InputError
from ..hf import lossless
from ..hf.folder import Folder


def open_template(
    template: object, unk_token: str | None = None, specials: Sequence[str] = ()
) -> Folder:
    """Without a template, the default pipeline with these special tokens."""
    if template is None:
        return Folder(lossless.untrained(unk_token, specials))
    from ..bridge.adapter import KEY  # The bridge is slow to import, and most runs do not need it.
    from .load import open_folder

    folder = open_folder(template, standard=True)
    if KEY in folder.description:
        raise InputError("The template is an adapter. Run `convert --standard` on its model first.")
    return folder
