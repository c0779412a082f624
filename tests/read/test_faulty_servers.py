"""Whatever a server does, the counts are those of the whole corpus, or there is an error."""

import io
import json
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

import pytest

from hf_unigram_fix import InputError, count_words, evaluate
from hf_unigram_fix.corpus import gather
from hf_unigram_fix.read import ranges
from hf_unigram_fix.read.remote import web
from hf_unigram_fix.sentencepiece import SentencePieceTrainer

from ..servers import NoSizes, Ranges, WholeFiles, serving
from ..support import ROOT, make, prose, python

TEXT = ("\n".join(prose()[:600]) + "\n").encode()
LOGIN_PAGE = "<!DOCTYPE html><html><form>Log in</form></html>"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(gather, "_RANGE_BYTES", 7000)
    monkeypatch.setattr(ranges, "MIN_COSTLY_RANGE_BYTES", 7000)
    monkeypatch.setattr(web, "BLOCK_BYTES", 7000)
    monkeypatch.setattr(web, "RETRIES", web.RETRIES.new(backoff_factor=0))
    (tmp_path / "corpus" / "inner").mkdir(parents=True)
    (tmp_path / "corpus" / "a.txt").write_bytes(TEXT)
    (tmp_path / "corpus" / "inner" / "b c.txt").write_text("from the subfolder\n")
    return tmp_path


def count(files):
    return count_words(make(), files)


def answer(handler, status, body=b"", **headers):
    handler.send_response(status)
    for name, value in ({"Content_Length": len(body)} | headers).items():
        if value is not None:
            handler.send_header(name.replace("_", "-"), str(value))
    handler.end_headers()
    if handler.command == "GET":
        handler.wfile.write(body)


def announcing(size, base):
    class Handler(base):
        def do_HEAD(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % size)

    return Handler


def with_paths(respond, base=Ranges):
    """A server that is `base`, except where `respond` has answered and returns True."""

    class Handler(base):
        def do_GET(self):
            if not respond(self):
                super().do_GET()

        def do_HEAD(self):
            if not respond(self):
                super().do_HEAD()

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


def hub(gated=False):
    """A mirror of the Hub with the dataset o/x, which ignores `Range`."""
    files = {"a.txt": TEXT * 200, ".gitattributes": b"hidden\n"}

    class Handler(WholeFiles):
        def do_GET(self):
            entries = [
                {"type": "file", "path": name, "size": len(data), "oid": "0"}
                for name, data in files.items()
            ]
            if "/resolve/" not in self.path:
                is_listing = "/tree/" in self.path or self.command == "POST"
                content = entries if is_listing else {"id": "o/x"}
                answer(self, 200, json.dumps(content).encode())
            elif gated:
                answer(self, 401, X_Error_Message="Access to dataset o/x is restricted.")
            else:
                answer(self, 200, files[Path(self.path).name])

    return Handler


def count_on_hub(url, output, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", url)  # The Hub's client reads it when it is imported.
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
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


def with_secrets(url, path):
    return url.replace("//", "//me:SEC@RET@") + f"{path}?token=SECRET"


def needs_login(handler):
    if handler.headers.get("Authorization") != "Basic bWU6U0VDQFJFVA==":
        answer(handler, 401)
        return True


@pytest.mark.compiled
def test_credentials_are_used_and_never_saved_or_shown(folder, run):
    with serving(folder, with_paths(needs_login, WholeFiles)) as url:
        secret_url = with_secrets(url, "/corpus/a.txt")
        assert count(with_secrets(url, "/corpus")) == count(folder / "corpus")
        SentencePieceTrainer.train(input=secret_url, model_prefix=folder / "m", vocab_size=300)
        output = folder / "trained"
        result = run("train", secret_url, "-o", output, "--vocab-size", 500, "--weights", 2)
        evaluation = evaluate(output, secret_url)
    model = (folder / "m.model").read_bytes()
    assert f"{url}/corpus/a.txt".encode() in model
    assert result.status == 0
    assert "SEC" not in f"{model}{result}{evaluation}"


@pytest.mark.parametrize("path", ["/missing.txt", "/corpus/*.csv", "/bad.jsonl", "/hangs-up"])
def test_no_error_holds_a_credential(folder, path):
    (folder / "bad.jsonl").write_text("{ broken")
    with (
        serving(folder, with_paths(lambda handler: "hangs-up" in handler.path, WholeFiles)) as url,
        pytest.raises((InputError, FileNotFoundError)) as caught,
    ):
        count(with_secrets(url, path))
    assert "SEC" not in "".join(traceback.format_exception(caught.value))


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


def test_the_login_in_a_url_wins_over_netrc(folder, monkeypatch):
    (folder / "netrc").write_text("machine 127.0.0.1 login other password wrong")
    monkeypatch.setenv("NETRC", str(folder / "netrc"))
    with serving(folder, with_paths(needs_login, WholeFiles)) as url:
        assert count(with_secrets(url, "/corpus/a.txt")) == count(folder / "corpus" / "a.txt")


def test_the_rest_of_a_query_with_a_comma_is_not_shown():
    with pytest.raises(InputError, match="%2C") as caught:
        SentencePieceTrainer.train(input="http://127.0.0.1/a?b=c,d&token=SECRET", model_prefix="m")
    assert "SECRET" not in str(caught.value)
