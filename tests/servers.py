"""A web server on this machine, for a folder of files."""

import io
import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class WholeFiles(SimpleHTTPRequestHandler):
    """Python's own server, which knows no ranges."""

    def log_message(self, *arguments):
        pass


class Ranges(WholeFiles):
    """Its listings also have a link that sorts them, as Apache's do."""

    def list_directory(self, path):
        names = ["?C=N", *(one.name + "/" * one.is_dir() for one in Path(path).iterdir())]
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        return io.BytesIO("".join(f'<a href="{name}">x</a>' for name in names).encode())

    def do_GET(self):
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return super().do_GET()
        data = Path(self.translate_path(self.path)).read_bytes()[
            int(wanted[1]) : int(wanted[2]) + 1
        ]
        self.send_response(206)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


class BreaksOff(WholeFiles):
    def copyfile(self, source, target):
        target.write(source.read(5000))


class NoSizes(WholeFiles):
    def send_header(self, name, value):
        if name != "Content-Length":
            super().send_header(name, value)


@contextmanager
def serving(folder, handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        server.handle_error = lambda *request: None  # A client may hang up early.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
