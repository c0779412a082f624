"""The files and folders of a web server, whose *listing* of a folder is a page of links."""

import re
from collections import defaultdict
from email.message import Message
from functools import partial
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urldefrag, urljoin, urlsplit

import fsspec.config

from ...redaction import without_credentials
from .files import RemoteFault, RemoteFile, explain_errors
from .web import (
    Announcement,
    Headers,
    Probe,
    WebClient,
    ask_head,
    check_status,
    open_web_file,
    probe,
)

_MOST_PAGES = 10_000
_TO_OTHER_PAGES = {"next", "prev", "previous", "first", "last"}  # As the "rel" of a link.
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
_INDEX_PAGES = ("index.html", "index.htm")
# A corpus may begin with a tag too, such as "<doc id=1>", so only those of HTML count.
_BEGINS_LIKE_A_PAGE = re.compile(
    rb"(?i)(\xef\xbb\xbf)?(\s*<([!?]|(html|head|body|meta|title|script|form|div|h1|p|a)\b)|\s{512})"
)
_TITLE_OR_FORM = re.compile(rb"(?i)<(title|form|h1)\b")
_TITLE_OF_LISTING = re.compile(rb"(?i)<title>\s*(index of|directory listing)")


class _Page(NamedTuple):
    """One page of a listing. Its URLs are absolute."""

    url: str  # After any redirects.
    content: bytes
    links: list[str]
    next_url: str | None


class WebServer:
    """A `listing.Place`, whose paths are URLs."""

    def __init__(self) -> None:
        self._headers = _configured_headers()
        self._client = WebClient(self._headers)
        self._announcements: dict[str, Announcement] = {}

    def close(self) -> None:
        self._client.close()

    def split_glob(self, url: str) -> tuple[str, str]:
        parts = urlsplit(url)
        before_wildcard, wildcard, _ = parts.path.partition("*")
        if not wildcard:
            return url, ""
        folder, _, _ = before_wildcard.rpartition("/")
        pattern = unquote(parts.path.removeprefix(folder))
        return parts._replace(path=f"{folder}/").geturl(), pattern

    def is_folder(self, url: str) -> bool:
        """A server shows a folder as a page, at its address with a slash at the end."""
        announced = self._announcement(url)
        may_be_page = _is_html(announced.content_type or "html")
        return may_be_page and _path_of(announced.url).endswith("/")

    def children(self, url: str) -> list[tuple[str, str]]:
        with explain_errors(url):
            page = self._fetch_page(url)
            folder = _folder_url(url, page.url)
            if not _TITLE_OF_LISTING.search(page.content):
                self._refuse_other_page(url, folder, page)

            links = list(page.links)
            page_urls = [page.url]
            while page.next_url and page.next_url != page.url:  # The last may link to itself.
                next_url = _with_login_of(folder, page.next_url)
                if _host_of(page.next_url) != _host_of(folder) or page.next_url in page_urls:
                    raise RemoteFault(
                        "Its listing goes on at another server, or in a circle. Name the files one "
                        "by one"
                    )
                if len(page_urls) == _MOST_PAGES:
                    raise RemoteFault(
                        f"Its listing has over {_MOST_PAGES:,} pages. Download it first"
                    )
                page_urls.append(page.next_url)
                page = self._fetch_page(next_url)
                if _path_of(page.url) != _path_of(next_url):
                    raise _leads_elsewhere(page.url)
                links += page.links

        page_paths = set(map(_path_of, page_urls))
        return _links_into(folder, [link for link in links if _path_of(link) not in page_paths])

    def _fetch_page(self, url: str) -> _Page:
        with self._client.request(url) as response:
            check_status(response)
            if not _is_html(response.headers.get("Content-Type", "html")):
                raise RemoteFault("It ends in a slash, but is no listing. Download it first")
            finder = _LinkFinder(response.url, response.links.get("next", {}).get("url"))
            finder.feed(response.content.decode(errors="replace"))
            return _Page(response.url, response.content, finder.links, finder.next_url)

    def files(self, urls: list[str]) -> list[RemoteFile]:
        return [self._file(url) for url in urls]

    def _announcement(self, url: str) -> Announcement:
        if url not in self._announcements:
            with explain_errors(url):
                self._announcements[url] = ask_head(self._client, url)
        return self._announcements[url]

    def _file(self, url: str) -> RemoteFile:
        announced = self._announcement(url)
        with explain_errors(url):
            found = probe(self._client, url)
            content_type = found.headers.get("Content-Type", announced.content_type)
            _refuse_page_in_place_of_file(url, content_type, found)
        size = announced.size or found.size
        seekable = found.serves_ranges and bool(size)
        return RemoteFile(
            name=without_credentials(url),
            size=size,
            seekable=seekable,
            opener=partial(
                open_web_file, url, self._headers, size, seekable, found.headers.get("ETag")
            ),
            served_name=_served_name(found),
        )

    def _refuse_other_page(self, url: str, folder: str, page: _Page) -> None:
        """Refuse a login page, and a folder's index page, which need not link every file."""
        if _path_of(folder).rstrip("/") != _path_of(url).rstrip("/"):
            raise _leads_elsewhere(folder)
        if _TITLE_OR_FORM.search(page.content) and not _links_into(folder, page.links):
            raise RemoteFault(
                "The server shows a web page (HTML) without links to files, such as one to log in "
                "or an index.html. Check the address and your credentials"
            )
        for name in _INDEX_PAGES:
            with self._client.request(urljoin(folder, name)) as response:
                if response.ok and response.content == page.content:
                    raise RemoteFault(
                        f"The server shows the folder's {name}, and no list of its files. Name "
                        "the files one by one"
                    )


def _configured_headers() -> Headers:
    """The headers in fsspec's configuration, which is where every storage gets its settings."""
    settings = {**fsspec.config.conf.get("http", {}), **fsspec.config.conf.get("https", {})}
    return {**settings.get("client_kwargs", {}).get("headers", {}), **settings.get("headers", {})}


def _is_html(content_type: str) -> bool:
    return "html" in content_type.lower()


def _path_of(url: str) -> str:
    """Names that are not UTF-8 stay apart."""
    return unquote(urlsplit(url).path, errors="surrogateescape")


def _host_of(url: str) -> str:
    _, _, host = urlsplit(url).netloc.rpartition("@")
    return host.lower()


def _folder_url(asked_url: str, final_url: str) -> str:
    """The URL that the links of a listing are relative to. It keeps the login of `asked_url`."""
    parts = urlsplit(final_url)._replace(query="")
    if _host_of(asked_url) == _host_of(final_url):
        parts = parts._replace(netloc=urlsplit(asked_url).netloc)
    return parts.geturl()


def _with_login_of(folder: str, url: str) -> str:
    scheme, login_and_host, *_ = urlsplit(folder)
    return urlsplit(url)._replace(scheme=scheme, netloc=login_and_host).geturl()


class _LinkFinder(HTMLParser):
    """`next_link` is the one in the page's headers, if any."""

    def __init__(self, page_url: str, next_link: str | None) -> None:
        super().__init__()
        self._page_url = page_url
        self.links: list[str] = []
        self.next_url = self._absolute(next_link) if next_link else None

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        link = dict(attributes).get("href")
        relations = set((dict(attributes).get("rel") or "").lower().split())
        if link and "next" in relations:
            self.next_url = self._absolute(link)
        if link and tag == "a" and not relations & _TO_OTHER_PAGES:
            self.links.append(self._absolute(link))

    def _absolute(self, link: str) -> str:
        url, _ = urldefrag(urljoin(self._page_url, link))
        return url


def _links_into(folder: str, links: list[str]) -> list[tuple[str, str]]:
    """The path in the folder and the URL of each file and subfolder that a listing links to.

    Links that lead up or away are left out, and so are those that only sort the listing.
    """
    folder_path = _path_of(folder)
    urls: dict[str, dict[str, str]] = defaultdict(dict)  # By the name, and then by the query.
    for url in links:
        name = _path_of(url).removeprefix(folder_path).strip("/")
        if name and _host_of(url) == _host_of(folder) and _path_of(url).startswith(folder_path):
            urls[name][urlsplit(url).query] = _with_login_of(folder, url)

    return [
        (name, by_query[query])
        for name, by_query in urls.items()
        for query in _of_files(list(by_query))
    ]


def _of_files(queries: list[str]) -> list[str]:
    """Those of the queries of one name that are files, and not other views of the same file.

    >>> [_of_files(one) for one in (["id=1", "id=2"], ["download=1", "inline=1"], ["raw=1", ""])]
    [['id=1', 'id=2'], ['download=1'], ['']]
    """
    if "" in queries:
        return [""]
    keys = [parse_qs(query, keep_blank_values=True).keys() for query in queries]
    return [query for query, own in zip(queries, keys, strict=True) if own == keys[0]]


def _refuse_page_in_place_of_file(url: str, content_type: str, found: Probe) -> None:
    # Many servers call anything HTML, so the content must agree.
    if not _is_html(content_type) or not _BEGINS_LIKE_A_PAGE.match(found.first_bytes):
        return
    if _path_of(found.url) != _path_of(url):
        raise _leads_elsewhere(found.url)
    if not _path_of(url).lower().endswith(_PAGE_SUFFIXES):
        raise RemoteFault(
            "The server answers with a web page (HTML), such as one to log in. Give the address "
            "of the file itself, with any credentials that it needs"
        )


def _leads_elsewhere(final_url: str) -> RemoteFault:
    return RemoteFault(
        f"The server redirects to the web page (HTML) {without_credentials(final_url)}, which may "
        "be one to log in. Check the address and your credentials"
    )


def _served_name(found: Probe) -> str:
    """The name under which a browser would save the file, unless the address says plain text."""
    path = _path_of(found.url)
    if path.lower().endswith(".txt"):
        return path
    headers = Message()
    headers["Content-Disposition"] = found.headers.get("Content-Disposition", "")
    return headers.get_filename() or path
