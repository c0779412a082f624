"""Fetching a file from a web server. `requests` speaks HTTP, and retries what fails in passing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import requests
import urllib3
from requests.adapters import HTTPAdapter

from .files import RemoteFault, wrong_size

Headers = Mapping[str, str]

BLOCK_BYTES = 4 << 20  # One request fetches this much of a file that is served in ranges.
IDLE_SECONDS = 60.0  # A download may take any time, but a server may be silent only this long.


class _Retry(urllib3.Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        """A server may ask for a wait of hours, or in a form that the standard does not have."""
        if re.fullmatch(r"\s*\d*\.\d+\s*", retry_after):
            return min(float(retry_after), IDLE_SECONDS)
        try:
            return min(super().parse_retry_after(retry_after), IDLE_SECONDS)
        except urllib3.exceptions.InvalidHeader:
            return 0  # The usual wait holds.


RETRIES = _Retry(
    total=4,
    connect=2,
    read=2,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
)
_PROBE_BYTES = 512
_HAS_THE_FILE = (200, 203, 206)  # Other successes, such as "Accepted", come without it.
_READABLE_ENCODINGS = ("", "identity", "gzip", "x-gzip", "zstd")  # Reading goes by the content.
_CONTENT_RANGE = re.compile(r"bytes (?P<start>\d+)-\d+/(?P<size>\d+)?")


class WebClient:
    """A connection pool that sends the same headers with each request. One thread may use it."""

    def __init__(self, headers: Headers) -> None:
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=RETRIES))
        # Sizes and ranges must count the stored bytes, so the server must not compress them.
        self._session.headers.update({**headers, "Accept-Encoding": "identity"})

    def close(self) -> None:
        self._session.close()

    def request(
        self, url: str, method: str = "GET", byte_range: range | None = None
    ) -> requests.Response:
        """The answer, whatever its status. Its body is not fetched yet."""
        headers = {}
        if byte_range is not None:
            headers["Range"] = f"bytes={byte_range.start}-{byte_range.stop - 1}"
        return self._session.request(
            method, url, headers=headers, auth=self._login(url), stream=True, timeout=IDLE_SECONDS
        )

    def _login(self, url: str) -> Any:
        """What `requests` takes as `auth`. Without one, it would let `~/.netrc` override ours."""
        user, password = requests.utils.get_auth_from_url(url)
        if user or password:
            return user, password
        if "Authorization" in self._session.headers:
            return lambda request: request
        return None


def check_status(response: requests.Response) -> None:
    """Raise unless the request succeeded."""
    if response.status_code in _HAS_THE_FILE:
        encoding = response.headers.get("Content-Encoding", "identity")
        if encoding.lower() not in _READABLE_ENCODINGS:
            raise RemoteFault(f"The server packs it as {encoding}, unasked. Download it first")
        return
    answer = f"the server answers {response.status_code} {response.reason}"
    explanation = response.headers.get("X-Error-Message")  # The Hub says here why it refuses.
    if explanation:
        answer += f": {explanation}"
    if response.status_code == requests.codes.not_found:
        raise FileNotFoundError(answer)
    raise ConnectionError(answer)


class Probe(NamedTuple):
    """What a request for the first bytes of a file shows."""

    url: str  # After any redirects.
    headers: Headers
    first_bytes: bytes
    size: int | None
    serves_ranges: bool


def probe(client: WebClient, url: str) -> Probe:
    with client.request(url, byte_range=range(_PROBE_BYTES)) as response:
        if response.status_code == requests.codes.range_not_satisfiable:  # The file is empty.
            return Probe(response.url, {}, first_bytes=b"", size=0, serves_ranges=False)
        check_status(response)
        serves_ranges = response.status_code == requests.codes.partial_content
        return Probe(
            url=response.url,
            headers=response.headers,
            first_bytes=response.raw.read(_PROBE_BYTES),
            size=_size_in_range_header(response) if serves_ranges else _content_length(response),
            serves_ranges=serves_ranges,
        )


class Announcement(NamedTuple):
    """What a HEAD request shows. Many servers refuse that request, or give no size."""

    url: str  # After any redirects.
    size: int | None = None
    content_type: str = ""


def ask_head(client: WebClient, url: str) -> Announcement:
    with client.request(url, "HEAD") as response:
        if not response.ok:
            return Announcement(url)
        size = _content_length(response) or None  # Some servers answer 0 for any file.
        return Announcement(response.url, size, response.headers.get("Content-Type", ""))


def _content_length(response: requests.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def _size_in_range_header(response: requests.Response) -> int | None:
    match = _CONTENT_RANGE.match(response.headers.get("Content-Range", ""))
    return int(match["size"]) if match and match["size"] else None


def open_web_file(
    url: str, headers: Headers, size: int | None, seekable: bool, etag: str | None
) -> object:
    """The opener of a `RemoteFile`. `etag` names the version of the file that was found."""
    if seekable and size:
        return _FileInRanges(WebClient(headers), url, size, etag)
    return _WholeFile(WebClient(headers), url)


class _WholeFile:
    """A file that comes in one answer."""

    def __init__(self, client: WebClient, url: str) -> None:
        self._client = client
        self._response = client.request(url)
        check_status(self._response)

    def read(self, count: int) -> bytes:
        """`count` bytes, unless the file ends before."""
        if count < 0:
            return bytes(self._response.raw.read())
        data = b""
        # A short read says nothing yet. It is the next that raises if the answer broke off.
        while len(data) < count and (more := self._response.raw.read(count - len(data))):
            data += more
        return data

    def close(self) -> None:
        self._response.close()
        self._client.close()


class _FileInRanges:
    """A file that is fetched a block at a time, from any place on."""

    def __init__(self, client: WebClient, url: str, size: int, etag: str | None) -> None:
        self._client = client
        self._url = url
        self._size = size
        self._etag = etag
        self._position = 0
        self._block = b""
        self._block_start = 0

    def seek(self, position: int) -> None:
        self._position = position

    def read(self, count: int) -> bytes:
        stop = self._size if count < 0 else min(self._position + count, self._size)
        parts = []
        while self._position < stop:
            if not 0 <= self._position - self._block_start < len(self._block):
                self._block = self._fetch_block(self._position)
                self._block_start = self._position
            part = self._block[self._position - self._block_start : stop - self._block_start]
            parts.append(part)
            self._position += len(part)
        return b"".join(parts)

    def close(self) -> None:
        self._client.close()

    def _fetch_block(self, start: int) -> bytes:
        """At least one byte from `start` on. An answer that breaks off is asked for again."""
        retries = RETRIES
        while True:
            try:
                return self._request_block(start)
            except (urllib3.exceptions.ProtocolError, urllib3.exceptions.TimeoutError) as error:
                retries = retries.increment("GET", error=error)  # It raises when none are left.
                retries.sleep()

    def _request_block(self, start: int) -> bytes:
        # Each block asks for one more byte. At the end, that shows a file that has grown.
        wanted = range(start, min(start + BLOCK_BYTES, self._size) + 1)
        with self._client.request(self._url, byte_range=wanted) as response:
            if response.status_code == requests.codes.range_not_satisfiable:
                raise wrong_size(self._size, f"it has no more than {start:,}")
            check_status(response)
            self._check_range(response, start)
            block: bytes = response.raw.read(len(wanted))

        if start + len(block) > self._size:
            raise wrong_size(self._size, "it has more")
        if not block:
            raise wrong_size(self._size, f"it ends after {start:,}")
        return block

    def _check_range(self, response: requests.Response, start: int) -> None:
        served_start = start if response.status_code == requests.codes.partial_content else 0
        match = _CONTENT_RANGE.match(response.headers.get("Content-Range", ""))
        if match:
            served_start = int(match["start"])
        if served_start != start:
            raise RemoteFault(
                "The server sent another part of it than was asked for. Download it first"
            )
        served_size = _size_in_range_header(response)
        if served_size not in (None, self._size):
            raise wrong_size(self._size, f"it now has {served_size:,}")
        if self._etag and response.headers.get("ETag", self._etag) != self._etag:
            raise RemoteFault(
                "It was replaced while it was read, as its ETag shows. Try again, or download it "
                "first"
            )
