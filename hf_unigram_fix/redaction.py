"""Keeping the credentials in a URL out of messages, reports and saved files."""

import re

_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_WEB_QUERY = re.compile(r"(?i)(https?://[^?]*)\?\S+")
# Outside the web, "?" is also a wildcard. So only a query with a named value counts there.
_OTHER_QUERY = re.compile(r"(://[^?\s]*)\?\S*=\S*")


def without_credentials(text: str) -> str:
    """The text without the login and the query of each URL in it. A query often holds a token.

    >>> without_credentials("http://me:secret@host/a.txt?token=secret")
    'http://host/a.txt'
    >>> without_credentials("hf://datasets/owner/name@main/part-?.txt")
    'hf://datasets/owner/name@main/part-?.txt'
    """
    text = _LOGIN.sub("", text)
    text = _WEB_QUERY.sub(r"\1", text)
    return _OTHER_QUERY.sub(r"\1", text)
