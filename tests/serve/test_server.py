"""Who may ask, how the command starts and stops, and the app inside another."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import httpx2
import pytest
from serving import TOKEN, client_of, documented, serving
from starlette.testclient import TestClient
from support import SAMPLE, assert_fails, on_sqlite, run

from cfsql import Recommender


@pytest.fixture(autouse=True)
def _apart_from_the_users_token(monkeypatch):
    monkeypatch.delenv("CFSQL_TOKEN", raising=False)


@pytest.fixture
def recommender():
    with Recommender(":memory:") as made:
        made.rate("ann", "tea", 5)
        yield made


def test_it_answers_only_to_its_own_names(recommender):
    client = client_of(recommender, hosts=["Shop.example:8000"])
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000", "shop.example", "SHOP.example:443"):
        assert client.get("/api/popular", headers={"Host": host}).status_code == 200, host
    for host in ("other.example", "localhost.other.example", "localhost:80@other.example", ""):
        for path in ("/", "/api/popular"):
            assert client.get(path, headers={"Host": host}).status_code == 400, host


def test_other_sites_get_no_leave_to_read(recommender):
    client = client_of(recommender)
    asking = {"Origin": "http://other.example", "Access-Control-Request-Method": "GET"}
    for method, path in ("GET", "/"), ("GET", "/api/popular"), ("OPTIONS", "/api/popular"):
        headers = client.request(method, path, headers=asking).headers
        assert not [name for name in headers if name.startswith("access-control")]
        assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert client.post("/api/popular").status_code == 405


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/popular", "/api/openapi.json"])
def test_every_request_must_carry_the_token(recommender, path):
    client = client_of(recommender, TOKEN)
    assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.get(path, auth=("anyone", TOKEN)).status_code == 200

    assert client.get(path).status_code == 401
    assert client.get(path, params={"token": TOKEN}).status_code == 401
    assert client.get(path, auth=(TOKEN, "")).status_code == 401
    for wrong in (b"Bearer", f"Bearer {TOKEN[:-1]}".encode(), b"Bearer \xe9", b"Basic \xe9", b"Basic a"):
        assert client.get(path, headers={"Authorization": wrong}).status_code == 401


def test_it_refuses_to_start_unsafely(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert_fails(run("serve", "--host", "0.0.0.0"), "CFSQL_TOKEN")
    assert_fails(run("serve", "--allow-host", "shop.example"), "CFSQL_TOKEN")
    assert_fails(run("serve", env={"CFSQL_TOKEN": "secret"}), "at least 16")


def test_a_proxy_gets_in_only_with_a_token(recommender):
    forwarded = {"X-Forwarded-For": "192.0.2.1", "Authorization": f"Bearer {TOKEN}"}
    for token, status in (None, 401), (TOKEN, 200):
        with serving(recommender, token) as url:
            answer = httpx2.get(f"{url}api/history?user=ann", headers=forwarded, trust_env=False, timeout=60)
        assert answer.status_code == status


def test_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_fails(run("serve", "--db", ":memory:", "--port", taken.getsockname()[1]), "--port")


@on_sqlite
def test_the_command_serves_until_it_is_stopped_and_logs_no_secret(sample, monkeypatch):
    monkeypatch.setenv("CFSQL_TOKEN", TOKEN)
    with sample.start("serve", "--port", 0) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
            answer = httpx2.get(f"{url}api/recommend?user=123", auth=("", TOKEN), trust_env=False, timeout=60)
        finally:
            process.send_signal(signal.SIGTERM)
        printed = process.stderr.read() + process.stdout.read()
    assert answer.json() == sample.json("recommend", 123, "--no-save")
    assert process.returncode == 0
    assert printed.endswith("Stopped.\n")
    assert TOKEN not in printed
    assert "123" not in printed


@on_sqlite
def test_more_clients_than_turns_are_all_answered(sample):
    """A failed request must give its turn back too."""
    users = ["nobody", "1"] * 12
    with serving(sample.api) as url, httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        with ThreadPoolExecutor(len(users)) as threads:
            answers = threads.map(lambda user: client.get("/api/recommend", params={"user": user}), users)
        assert [answer.status_code for answer in answers] == [404, 200] * 12


def test_the_longest_filter_may_arrive_in_pieces(recommender):
    excluded = "".join(f"&exclude={UUID(int=number)}" for number in range(1000))
    with serving(recommender) as url, socket.create_connection(("127.0.0.1", httpx2.URL(url).port), 60) as client:
        client.sendall(f"GET /api/recommend?user=ann{excluded} HTTP/1.1\r\n".encode())
        httpx2.get(url, trust_env=False, timeout=60)  # by now the server has read the first piece
        client.sendall(b"Host: localhost\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 200")


def test_the_documented_mounting(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CFSQL_TOKEN", TOKEN)
    example = {}
    exec(documented("python"), example)
    with example["recommender"] as recommender:
        recommender.import_data(SAMPLE)
        client = TestClient(example["app"], "http://shop.example.com", headers={"Authorization": f"Bearer {TOKEN}"})
        assert len(client.get("/recs/api/recommend?user=1").json()) == 20
        assert 'src="main.js"' in client.get("/recs").text
        assert client.get("/recs/main.js").status_code == 200
