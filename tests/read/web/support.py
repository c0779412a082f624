"""The text that these tests serve, and the parts that their servers are made of."""

from ...servers import Ranges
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
