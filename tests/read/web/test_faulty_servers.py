"""Whatever a server does, the counts are those of the whole corpus, or there is an error."""

import io
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from hf_unigram_fix import InputError
from hf_unigram_fix.read.remote import web

from ...servers import NoSizes, Ranges, WholeFiles, serving
from ...support import ROOT, count, python
from .support import TEXT, answer, hub, use_as_hub, with_paths

LOGIN_PAGE = "<!DOCTYPE html><html><form>Log in</form></html>"


def announcing(size, base):
    class Handler(base):
        def do_HEAD(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % size)

    return Handler


@pytest.mark.parametrize("base", [Ranges, WholeFiles, NoSizes])
@pytest.mark.parametrize("size", [TEXT.index(b"\n", 9000) + 1, len(TEXT) - 1, len(TEXT) + 1, 10**5])
def test_the_bytes_must_add_up_to_the_announced_size(folder, base, size):
    with (
        serving(folder, announcing(size, base)) as url,
        pytest.raises(InputError, match=f"a.txt cannot be read.*announced as {size:,} bytes"),
    ):
        count(f"{url}/corpus/a.txt")


@pytest.mark.parametrize(("status", "cause"), [(416, "announced as"), (200, "another part")])
def test_a_later_range_that_is_not_served_is_an_error(folder, status, cause):
    def respond(handler):
        if not handler.headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            answer(handler, status, TEXT)
            return True

    with serving(folder, with_paths(respond)) as url, pytest.raises(InputError, match=cause):
        count(f"{url}/corpus/a.txt")


@pytest.mark.parametrize("fault", [(503, None), (429, None), (206, 999)])
def test_a_passing_error_is_retried(folder, fault):
    status, promised_length = fault
    failed = set()

    def respond(handler):
        wanted = handler.headers.get("Range", "")
        is_probe = wanted in ("", "bytes=0-511")
        if (handler.path, wanted) not in failed and not (promised_length and is_probe):
            failed.add((handler.path, wanted))
            answer(handler, status, Content_Length=promised_length or 0)
            return True

    with serving(folder, with_paths(respond)) as url:
        assert count(f"{url}/corpus") == count(folder / "corpus")
    assert len(failed) > 3


def test_only_idleness_times_out(folder, monkeypatch):
    monkeypatch.setattr(web, "IDLE_SECONDS", 0.5)

    class Trickles(WholeFiles):
        pause = 0.03

        def copyfile(self, source, target):
            while part := source.read(1000):
                target.write(part)
                time.sleep(self.pause)

    with serving(folder, Trickles) as url:
        assert count(f"{url}/corpus/a.txt") == count(folder / "corpus" / "a.txt")
        Trickles.pause = 2
        with pytest.raises(InputError, match="timed out"):
            count(f"{url}/corpus/a.txt")


def test_a_subfolder_that_cannot_be_listed_is_an_error(folder):
    def respond(handler):
        if handler.path == "/corpus/inner/":
            answer(handler, 503)
            return True

    with serving(folder, with_paths(respond)) as url:
        with pytest.raises(InputError, match=r"corpus/inner/ cannot be read.*503"):
            count(f"{url}/corpus/")
        assert count(f"{url}/corpus/*.txt") == count(folder / "corpus" / "a.txt")


@pytest.mark.parametrize("place", ["corpus", "corpus/inner"])
def test_an_index_page_is_not_taken_for_a_listing(folder, place):
    (folder / place / "index.html").write_text('<html><a href="a.txt">Welcome</a></html>')
    with serving(folder, WholeFiles) as url, pytest.raises(InputError, match=r"index\.html"):
        count(f"{url}/corpus")


@pytest.mark.parametrize("form", ["./{}", "{}#top", "{path}{}", "http://{host}{path}{}"])
def test_links_are_followed_as_a_browser_would(folder, form):
    class Handler(Ranges):
        def list_directory(self, path):
            names = [entry.name + "/" * entry.is_dir() for entry in Path(path).iterdir()]
            links = [form.format(name, path=self.path, host=self.headers["Host"]) for name in names]
            links += [*names, "#", ".", "./", "../", "/", "?C=M;O=A", "mailto:"]
            answer(self, 200, Content_Length=None, Content_Type="text/html")
            return io.BytesIO("".join(f"<A HREF='{link}'>x</A>" for link in links).encode())

    with serving(folder, Handler) as url:
        assert count(f"{url}/corpus") == count(folder / "corpus")


@contextmanager
def redirecting(folder, target):
    def respond(handler):
        if handler.path.startswith("/moved"):
            answer(handler, 302, Location=target)
            return True

    with serving(folder, with_paths(respond)) as url:
        yield url


@pytest.mark.parametrize("name", ["moved", "moved.txt", "moved.html", "moved/"])
@pytest.mark.parametrize("target", ["/login/", "/login/index.html"])
def test_a_login_page_is_no_corpus(folder, name, target):
    (folder / "login").mkdir()
    (folder / "login" / "index.html").write_text(LOGIN_PAGE)
    with redirecting(folder, target) as url, pytest.raises(InputError, match="web page"):
        count(f"{url}/{name}")


def test_a_page_that_is_asked_for_by_name_is_read(folder):
    (folder / "page.html").write_text(LOGIN_PAGE)
    with serving(folder, Ranges) as url:
        assert count(f"{url}/page.html") == count(folder / "page.html")


def test_a_redirect_can_show_the_format(folder):
    (folder / "table.csv").write_text("id,text\n1,a row\n")
    with redirecting(folder, "/table.csv") as url:
        assert count(f"{url}/moved") == count(folder / "table.csv")


@pytest.mark.compiled
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_ends_a_run_whose_downloads_stall(folder):
    stalled = threading.Semaphore(0)
    over = threading.Event()

    def respond(handler):
        if handler.command == "GET" and "Range" not in handler.headers:
            answer(handler, 200, Content_Length=len(TEXT))
            stalled.release()
            return over.wait(120)

    with serving(folder, with_paths(respond, WholeFiles)) as url:
        urls = [f"{url}/corpus/a.txt"] * 2
        # A shell starts a background job with Ctrl-C ignored, and its children inherit that.
        script = (
            "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
            "from hf_unigram_fix.cli import main; main()"
        )
        command = [sys.executable, "-c", script, "count", *urls, "--threads", "2"]
        process = subprocess.Popen([*command, "-o", folder / "out.tsv"], cwd=ROOT)
        try:
            assert stalled.acquire(timeout=100) and stalled.acquire(timeout=100)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()
            over.set()


def count_on_hub(url, output, monkeypatch):
    use_as_hub(url, monkeypatch)
    return python("-m", "hf_unigram_fix", "count", "hf://datasets/o/x/*", "-o", output)


@pytest.mark.compiled
def test_a_mirror_of_the_hub_that_ignores_ranges_gives_the_right_counts(folder, monkeypatch, run):
    with serving(folder, hub()) as url:
        assert count_on_hub(url, folder / "remote.tsv", monkeypatch).returncode == 0
    (folder / "all.txt").write_bytes(TEXT * 200)
    run("count", folder / "all.txt", "-o", folder / "local.tsv")
    assert (folder / "remote.tsv").read_bytes() == (folder / "local.tsv").read_bytes()


@pytest.mark.compiled
def test_a_gated_dataset_gets_the_hubs_explanation(folder, monkeypatch):
    with serving(folder, hub(gated=True)) as url:
        result = count_on_hub(url, folder / "remote.tsv", monkeypatch)
    assert "Access to dataset o/x is restricted" in result.stderr


def answering(path, status, body, **headers):
    def respond(handler):
        if handler.path == path:
            answer(handler, status, body, **headers)
            return True

    return with_paths(respond)


@pytest.mark.parametrize(
    ("path", "status", "body", "headers"),
    [
        ("/corpus/inner/", 200, b"<title>Sign in</title>", {"Content_Type": "text/html"}),
        ("/corpus/a.txt", 200, LOGIN_PAGE.encode(), {"Content_Type": "Text/HTML"}),
        ("/corpus/a.txt", 202, b"Please wait", {}),
        ("/corpus/a.txt", 200, b"x", {"Content_Encoding": "br"}),
    ],
)
def test_an_answer_that_is_not_the_file_is_no_corpus(folder, path, status, body, headers):
    with (
        serving(folder, answering(path, status, body, **headers)) as url,
        pytest.raises(InputError, match=f"{path} cannot be read"),
    ):
        count(f"{url}/corpus/")


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/download/1/", {"Content_Type": "text/plain"}),
        ("/wiki_00", {"Content_Type": "text/html"}),
        ("/a.txt", {"Content_Disposition": "inline; filename=response.json"}),
    ],
)
def test_a_file_that_is_served_oddly_is_still_read(folder, path, headers):
    with serving(folder, answering(path, 200, b"<doc>", **headers)) as url:
        assert count(url + path) == {"▁<doc>\n": 1}
