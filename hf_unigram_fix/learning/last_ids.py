"""Keeping the added tokens last in a grown vocabulary, for the models that depend on it.

Growing appends the new pieces, so that every old token keeps its id. But Whisper takes each id
after `<|notimestamps|>` for a time, and only the ids before its end token for text.
"""

from ..hf.description import Description, token_names
from ..hf.models import with_ids_in_order
from ..hf.references import with_model
from .jobs import Resized

_ENDS_THE_TEXT_IDS = "<|notimestamps|>"


def with_final_ids(resized: Resized, old: Description) -> tuple[Description, dict[int, int]]:
    """The final tokenizer, and the new id of each old token that stays, by its old id."""
    description, kept_ids = resized
    added = {token["content"] for token in old["added_tokens"]}
    if _ENDS_THE_TEXT_IDS not in added:
        return description, {old_id: new_id for new_id, old_id in enumerate(kept_ids)}

    token_at = token_names(description)
    first_new = len(kept_ids)
    first_of_last = first_new
    while first_of_last > 0 and token_at[first_of_last - 1] in added:
        first_of_last -= 1
    order = [
        *range(first_of_last),
        *range(first_new, len(token_at)),
        *range(first_of_last, first_new),
    ]

    model = with_ids_in_order(description["model"], order)
    old_to_new = {kept_ids[id_]: new_id for new_id, id_ in enumerate(order) if id_ < first_new}
    return with_model(description, model, description["added_tokens"]), old_to_new
