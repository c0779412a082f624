"""A Hub that fails, played by a server of our own on the loopback address."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

from ..support import python, write_model

COMMIT = "c" * 40
LISTING = "additional_chat_templates"
# For each case, the result of converting with that cache, or None for our error.
SCRIPT = """
import json, pathlib, sys, tempfile, time, urllib.request
time.sleep = lambda seconds: None  # The client waits between its tries.
from huggingface_hub import constants
import hf_unigram_fix as huf
from hf_unigram_fix.interop.sentencepiece import convert
convert.transformers_major = lambda: None
for cache, fault, options in json.loads(sys.argv[2]):
    urllib.request.urlopen(f"{constants.ENDPOINT}/fault/{fault}").read()
    constants.HF_HUB_CACHE = f"{sys.argv[1]}/{cache}"
    output = pathlib.Path(tempfile.mkdtemp(dir=sys.argv[1]))
    try:
        huf.convert("some/model", output, **options)
        print(json.dumps({path.name: path.read_text("utf-8") for path in output.rglob("*.*")}))
    except huf.InputError as error:
        assert "did not serve" in str(error) and not list(output.iterdir()), error
        print("null")
"""


class Hub(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def do_GET(self):
        path, server = unquote(urlsplit(self.path).path), self.server
        if path.startswith("/fault/"):
            server.fault = path.split("/", 3)[2:]
            return self.answer(200)
        server.requests.append((path, self.headers["Authorization"]))
        status, failing = server.fault
        if status == "lost":  # The Hub knows the file, and its storage does not.
            if self.command == "GET" and path.endswith(failing):
                return self.answer(404)
        elif status != "none" and path.endswith(failing):
            return None if status == "silence" else self.answer(int(status))
        name = path.split("/", 7 if "/tree/" in path else 5)[-1].removeprefix("sub/")
        inside = [one for one in server.files if one.startswith(f"{name}/")]
        if "/tree/" in path and inside:
            entries = [{"type": "file", "path": one, "size": 1, "oid": "0"} for one in inside]
            return self.answer(200, json.dumps(entries).encode())
        if "/resolve/" in path and name in server.files:
            tag = hashlib.sha1(body := server.files[name]).hexdigest()
            return self.answer(200, body, X_Repo_Commit=COMMIT, ETag=f'"{tag}"')
        return self.answer(404, X_Repo_Commit=COMMIT, X_Error_Code="EntryNotFound")

    do_HEAD = do_GET


@pytest.fixture
def hub(tmp_path):
    model = write_model(tmp_path / "m.model", {"▁": -9, "a": -9, "aa": -1})
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        server.files = {
            "tokenizer.model": model.read_bytes(),
            "spiece.model": write_model(tmp_path / "other.model", {"b": -1}).read_bytes(),
            "tokenizer_config.json": b'{"add_eos_token": true}',
            "special_tokens_map.json": b'{"eos_token": "<end>"}',
            "added_tokens.json": b'{"<tool>": 6, "<end>": 7}',
            "chat_template.jinja": b"a",
            f"{LISTING}/tools.jinja": b"b",
        }

        def convert(cases):
            env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
            env |= {
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
                "HF_HOME": str(tmp_path),
            }
            result = python("-c", SCRIPT, tmp_path, json.dumps(cases), env=env)
            assert result.returncode == 0, result.stderr[-2000:]
            return list(map(json.loads, result.stdout.splitlines()))

        server.convert = convert
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.slow
def test_each_file_failing_in_turn_is_an_error_unless_the_cache_knows(hub):
    (right,) = hub.convert([["warm", "none/", {}]])
    assert (right["tools.jinja"], json.loads(right["tokenizer_config.json"])["eos_token"]) == (
        "b",
        "<end>",
    )
    asked = sorted({path.rsplit("/", 1)[1] for path, _ in hub.requests if "some/model/" in path})
    assert {LISTING, "tokenizer.json", "added_tokens.json"} < set(asked)
    faults = [f"{status}/{name}" for name in asked for status in ("429", "503", "silence")]
    cold = [[f"cold-{number}", fault, {}] for number, fault in enumerate(faults)]
    assert hub.convert(cold) == [None] * len(cold)
    outages = [["warm", f"{status}/", {}] for status in ("429", "503", "silence")]
    assert hub.convert(outages) == [right] * 3


@pytest.mark.slow
def test_a_file_that_the_hub_lists_and_cannot_serve_is_an_error(hub):
    names = ("tokenizer.model", "tokenizer_config.json", "added_tokens.json", "tools.jinja")
    assert hub.convert([[name, f"lost/{name}", {}] for name in names]) == [None] * len(names)


@pytest.mark.slow
def test_revision_subfolder_and_token_reach_every_request(hub):
    (result,) = hub.convert([["a", "none/", {"revision": "v2", "subfolder": "sub", "token": "t"}]])
    assert result["tools.jinja"] == "b"
    requests = [request for request in hub.requests if "some/model/" in request[0]]
    assert all("/v2/sub/" in path and token == "Bearer t" for path, token in requests)


def test_a_broken_link_is_no_absent_file(run, tmp_path):
    write_model(tmp_path / "tokenizer.model", {"a": -1})
    (tmp_path / "tokenizer_config.json").symlink_to(tmp_path / "gone")
    result = run("convert", tmp_path, "-o", tmp_path / "out")
    assert (result.status, "tokenizer_config.json" in result.err) == (2, True)
