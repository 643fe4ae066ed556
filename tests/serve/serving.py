"""What the tests of the server share."""

import re
from contextlib import contextmanager
from threading import Thread

from starlette.testclient import TestClient
from support import ROOT

from cfsql.serve import create_app
from cfsql.serve.server import Server

TOKEN = "0123456789abcdef"


def client_of(recommender, token=None, hosts=()):
    """A client that calls the app in this process."""
    return TestClient(create_app(recommender, token=token, hosts=hosts), base_url="http://localhost")


@contextmanager
def serving(recommender, token=None):
    """Run a real server on a free port of the loopback address, and give its URL."""
    server = Server(recommender, "127.0.0.1", 0, token)
    thread = Thread(target=server.run)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


def documented(language):
    """The manual's one example in this language."""
    (block,) = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs/serving.md").read_text("utf-8"), re.M | re.S)
    return block
