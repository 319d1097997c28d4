import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from project import require
from rdf import stores


class Listener(ThreadingHTTPServer):
    """Keeps each request, and gives it to `answer` for a status, headers and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda request: (204, {}, b"")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        if answer := self.server.answer(self):
            status, headers, body = answer
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def listener():
    with Listener() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def oxigraph_server():
    require(stores.OXIGRAPH.exists(), "the package oxigraph")
    with stores.running_oxigraph() as server:
        yield server


@pytest.fixture
def oxigraph(oxigraph_server):
    """An empty store."""
    oxigraph_server.ask("DELETE", "/store")
    return oxigraph_server


@pytest.fixture(scope="session")
def virtuoso():
    require(shutil.which("virtuoso-t"), "Virtuoso's server program")
    with stores.running_virtuoso() as server:
        yield server
