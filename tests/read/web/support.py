"""The text that these tests serve, and the parts that their servers are made of."""

import json
from pathlib import Path

from ...servers import Ranges, WholeFiles
from ...support import prose

TEXT = ("\n".join(prose()[:600]) + "\n").encode()


def answer(handler, status, body=b"", **headers):
    handler.send_response(status)
    for name, value in ({"Content_Length": len(body)} | headers).items():
        if value is not None:
            handler.send_header(name.replace("_", "-"), str(value))
    handler.end_headers()
    if handler.command == "GET":
        handler.wfile.write(body)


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


def hub(text=TEXT * 200, gated=False):
    """A mirror of the Hub with the dataset o/x, which ignores `Range`."""
    files = {"a.txt": text, ".gitattributes": b"hidden\n"}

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


def use_as_hub(url, monkeypatch):
    """For the processes that the test starts."""
    monkeypatch.setenv("HF_ENDPOINT", url)  # The Hub's client reads it when it is imported.
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
