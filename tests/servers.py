"""Servers on loopback for a test to talk to."""

import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

DIGEST_CHALLENGE = {"WWW-Authenticate": 'Digest realm="store", nonce="n", qop="auth"'}


@contextmanager
def web_server(answer):
    """Yields the URL and the list of requests so far, each with its `body`.

    `answer(request, number)` gives the body, or (status, headers, body), or None to hang up.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(self)
            if (reply := answer(self, len(requests))) is not None:
                status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
                with suppress(ConnectionError):
                    self.send_response_only(status)
                    usual = {"Date": self.date_time_string(), "Content-Length": len(body)}
                    for name, value in (usual | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    if self.command != "HEAD":
                        self.wfile.write(body)

        do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def in_turn(*answers):
    """An `answer` that gives these one after another, and then the last for ever."""
    return lambda _, number: answers[min(number, len(answers)) - 1]


def has_digest(request, user, password):
    """Whether it meets DIGEST_CHALLENGE."""

    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    said = parse_keqv_list(parse_http_list(request.headers.get("Authorization", "").removeprefix("Digest ")))
    once = [said.get(name, "") for name in ("nonce", "nc", "cnonce", "qop")]
    return said.get("response") == md5(md5(user, "store", password), *once, md5(request.command, request.path))
