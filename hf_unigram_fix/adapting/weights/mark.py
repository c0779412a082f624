"""The mark that `resize_model` leaves in a model's config: which vocabulary the model has now.

Sizes alone cannot show that, since two vocabularies may have the same.
"""

import hashlib
import json
from typing import Any

from ...interop.opened import OpenedTokenizer

_FORMAT = 1
_DIGEST_LENGTH = 16


def mark_of(tokenizer: OpenedTokenizer) -> dict[str, Any]:
    tokens = json.dumps(sorted(tokenizer.tokens.items())).encode()
    return {"format": _FORMAT, "sha256": hashlib.sha256(tokens).hexdigest()[:_DIGEST_LENGTH]}
