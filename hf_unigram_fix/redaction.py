"""Keeping the credentials in a URL out of messages, reports and saved files."""

import re

# A login ends at the last "@" before the path. A password may also hold a slash, if it is no port.
_LOGIN = re.compile(r"(?<=://)([^/]*@|[^/:@]*:(?!\d*/)[^@]*@)")
_WEB_QUERY = re.compile(r"(https?://[^?]*)\?.*", re.IGNORECASE | re.DOTALL)
# Outside the web, "?" is also a wildcard. So only a query with a named value counts there.
# In the path of a local file, it is a part of the name.
_OTHER_QUERY = re.compile(r"(?<!file)(://[^?]*)\?.*=.*", re.DOTALL)
_QUERY_IN_MESSAGE = re.compile(r"\?[^\s'\")]+")


def without_credentials(name: str) -> str:
    """A path or a URL, without the URL's login and without its query, which often holds a token.

    >>> without_credentials("http://me:my secret@host/a.txt?token=my secret")
    'http://host/a.txt'
    >>> without_credentials("hf://datasets/owner/name@main/part-?.txt")
    'hf://datasets/owner/name@main/part-?.txt'
    """
    name = _LOGIN.sub("", name)
    name = _WEB_QUERY.sub(r"\1", name)
    return _OTHER_QUERY.sub(r"\1", name)


def message_without_credentials(message: str) -> str:
    """The same for a library's message, which may also quote a path and query without the host.

    >>> message_without_credentials("No answer for /a.txt?token=secret (http://me:secret@host)")
    'No answer for /a.txt (http://host)'
    """
    return _QUERY_IN_MESSAGE.sub("", _LOGIN.sub("", message))
