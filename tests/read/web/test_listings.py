"""Every file of a listing is read once, and in one version."""

import pytest

from hf_unigram_fix import InputError
from hf_unigram_fix.read.remote import web

from ...servers import Ranges, serving
from ...support import count
from .support import TEXT, answer, with_paths

HTML = {"Content_Type": "text/html"}


def site(pages, **headers_by_path):
    """A server that has these bodies, by path and query. A body with a link is a page."""

    def respond(handler):
        body = pages.get(handler.path)
        if body is None:
            answer(handler, 404)
        else:
            headers = (HTML if "<a " in body else {}) | headers_by_path.get(handler.path, {})
            answer(handler, 200, body.encode(), **headers)
        return True

    return with_paths(respond)


def links(*targets):
    return "".join(f'<a href="{target}">x</a>' for target in targets)


@pytest.mark.parametrize("names", [("%D6%D0.txt", "%CE%C4.txt"), ("get?id=1", "get?id=2")])
def test_files_whose_names_look_alike_are_both_read(names, folder):
    pages = {"/d/": links(*names, names[0]), f"/d/{names[0]}": "one", f"/d/{names[1]}": "two"}
    with serving(folder, site(pages)) as url:
        assert count(f"{url}/d/") == {"▁one\n": 1, "▁two\n": 1}


def test_two_views_of_one_file_are_read_once(folder):
    views = ("a.txt?download=1", "a.txt?inline=1")
    pages = {"/d/": links(*views)} | {f"/d/{view}": "one" for view in views}
    with serving(folder, site(pages)) as url:
        assert count(f"{url}/d/") == {"▁one\n": 1}


def test_local_files_whose_names_differ_after_a_question_mark_are_both_read(tmp_path):
    (tmp_path / "p.php?id=1").write_text("one")
    (tmp_path / "p.php?id=2").write_text("two")
    assert count(tmp_path.as_uri()) == {"▁one\n": 1, "▁two\n": 1}


FILES = {"/d/a.txt": "one", "/d/b.txt": "two", "/d/c.txt": "three"}


@pytest.mark.parametrize(
    ("pages", "headers"),
    [
        (
            {
                "/d/": links("a.txt") + '<a rel="next" href="?page=2">x</a>',
                "/d/?page=2": links("b.txt", "a.txt") + '<link rel="next" href="3.html">',
                "/d/3.html": links("c.txt", "3.html") + '<a rel="prev" href="./?page=2">x</a>',
            },
            {},
        ),
        (
            {"/d/": links("a.txt"), "/d/?after=a": links("b.txt", "c.txt")},
            {"/d/": {"Link": '<?after=a>; rel="next"'}},
        ),
        ({"/d/": links("a.txt", "b.txt", "c.txt") + '<a rel="next" href="#">x</a>'}, {}),
    ],
)
def test_all_pages_of_a_listing_are_read(pages, headers, folder):
    with serving(folder, site(FILES | pages, **headers)) as url:
        assert count(f"{url}/d/") == {"▁one\n": 1, "▁two\n": 1, "▁three\n": 1}


@pytest.mark.parametrize(("target", "cause"), [("?back", "in a circle"), ("?gone", "404")])
def test_a_listing_whose_next_page_cannot_be_had_is_refused(target, cause, folder):
    pages = FILES | {"/d/": links("a.txt") + f'<a rel="next" href="{target}">x</a>'}
    pages["/d/?back"] = '<a rel="next" href="./">x</a>'
    with (
        serving(folder, site(pages)) as url,
        pytest.raises((InputError, FileNotFoundError), match=cause),
    ):
        count(f"{url}/d/")


@pytest.mark.parametrize("from_byte", [1, 9000])
def test_a_file_that_is_replaced_between_two_ranges_is_an_error(from_byte, folder, monkeypatch):
    monkeypatch.setattr(web, "BLOCK_BYTES", 3000)

    class Replaced(Ranges):
        def end_headers(self):
            start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")[0])
            self.send_header("ETag", '"new"' if start >= from_byte else '"old"')
            super().end_headers()

    assert len(TEXT) > 12_000
    with serving(folder, Replaced) as url, pytest.raises(InputError, match="was replaced"):
        count(f"{url}/corpus/a.txt")


@pytest.mark.parametrize("wait", ["0.05", "soon"])
def test_any_retry_after_is_taken(wait, folder):
    refusals = [503, 429]

    def respond(handler):
        if refusals:
            answer(handler, refusals.pop(), Retry_After=wait)
            return True

    with serving(folder, with_paths(respond)) as url:
        assert count(f"{url}/corpus/a.txt") == count(folder / "corpus" / "a.txt")
