"""The *signature*, by which we know a result of ours that nobody has changed.

It is a short text with a digest. One file of a result holds it, in a field that other programs
ignore, and the digest covers all files of that result. A file is first made with `BLANK` there.
"""

import hashlib
import re
from collections.abc import Iterable

_START = b"hf-unigram-fix 2 "  # The number is the version of this format.
_DIGEST_LENGTH = 16
_SIGNATURE = re.compile(_START + b"[0-9a-f]{%d}" % _DIGEST_LENGTH)

BLANK = _START.decode() + "0" * _DIGEST_LENGTH
JSON_KEY = "written_by"
GGUF_KEY = "general.written_by"
# It follows a SentencePiece model. That schema leaves the field with the number 200 to others.
PROTOBUF_FIELD = b"\xc2\x0c" + bytes([len(BLANK)]) + BLANK.encode()


def signed(content: bytes, others: Iterable[bytes] = ()) -> bytes:
    """The content with a signature in place of its last `BLANK`. It covers the `others` too.

    >>> page = signed(f"<!-- {BLANK} -->".encode(), [b"other"])
    >>> is_signed(page, [b"other"]), is_signed(page, [b"edited"]), is_signed(page + b"\\n")
    (True, False, False)
    """
    before, _, after = content.rpartition(BLANK.encode())
    return before + _signature([before, after, *others]) + after


def is_signed(content: bytes, others: Iterable[bytes] = ()) -> bool:
    found = _SIGNATURE.match(content, content.rfind(_START))
    if found is None:
        return False
    return found[0] == _signature([content[: found.start()], content[found.end() :], *others])


def _signature(parts: Iterable[bytes]) -> bytes:
    digests = b"".join(hashlib.sha256(part).digest() for part in parts)
    return _START + hashlib.sha256(digests).hexdigest()[:_DIGEST_LENGTH].encode()
