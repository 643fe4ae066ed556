"""Each endpoint answers as its command does, changes nothing, and names what is wrong with a request."""

import json
import shlex
from contextlib import closing
from dataclasses import asdict

import psycopg
import pytest
from serving import client_of, documented
from support import SAMPLE, Place, on_sqlite, refresh

from cfsql import Recommender

COMMANDS = {
    "recommend?user=1": "recommend 1 --no-save",
    "recommend?user=2&n=3&offset=2&genre=Comedy&genre=Horror": "recommend 2 -n 3 --offset 2 --genre Comedy,Horror",
    "recommend?user=2&only=4&only=5&only=6&exclude=5": "recommend 2 --only 4,5,6 --exclude 5",
    "recommend?rated=5=5&rated=Blade+Runner=1": "recommend --rated 5=5 'Blade Runner=1'",
    "recommend?user=3&rated=5=5": "recommend 3 --rated 5=5",
    "recommend?user=3&again=true": "recommend 3 --again",
    "recommend?user=nobody&or_trending=true": "recommend nobody --or-trending",
    "recommend?user=1&varied=true": "recommend 1 --varied",
    "similar?movie=5&varied=true": "similar 5 --varied",
    "popular?varied=true": "popular --varied",
    "similar?movie=5": "similar 5",
    "similar?movie=5&movie=4&n=4&offset=1&genre=Action": "similar 5 4 -n 4 --offset 1 --genre Action",
    "similar?movie=777&or_trending=true": "similar 777 --or-trending",
    "together?movie=5&movie=4&offset=1&or_trending=true": "together 5 4 --offset 1 --or-trending",
    "popular": "popular",
    "popular?tag=short&years=1980..1999": "popular --tag short --years 1980..1999",
    "popular?trending=true&genre=Drama&n=5": "popular --trending --genre Drama -n 5",
    "search?text=the+e&n=4": "search the e -n 4",
    "explain?user=1&movie=5": "explain 1 5",
    "explain?rated=4=5&movie=5": "explain 5 --rated 4=5",
    "neighbors?user=1&n=7": "neighbors 1 -n 7",
    "status": "status",
}
METHODS = {
    "history?user=1&n=3&offset=1": lambda api: api.history(1, 3, offset=1),
    "movie?movie=5": lambda api: api.movie(5),
    "find_users?prefix=1&n=4": lambda api: api.find_users("1", 4),
    "find_movies?prefix=2": lambda api: api.find_movies("2"),
    "facets": lambda api: api.facets(),
    "activity": lambda api: api.activity(),
    "blend": lambda api: api.blend(),
    "scale": lambda api: api.scale(),
}
PENDING = "INSERT INTO ratings (user_id, movie_id, rating) VALUES (9999, 1, 5), (9999, 2, 4)"
TAGGING = "INSERT INTO movie_tags (movie_id, tag) SELECT id, 'short' FROM movies WHERE length(title) < 18"


def tag_short_titles(place):
    place.sql(TAGGING)


@pytest.fixture
def sample(sample):
    return sample.prepare(tag_short_titles)


def ask_everything(recommender):
    client = client_of(recommender)
    answers = {request: client.get(f"/api/{request}").raise_for_status().json() for request in COMMANDS | METHODS}
    assert all(answers.values())
    return answers


def as_json(result):
    def plain(value):
        return value.isoformat() if hasattr(value, "isoformat") else asdict(value)

    return json.loads(json.dumps(result, default=plain))


def test_answers_equal_the_commands_and_change_nothing(sample):
    sample.prepare(refresh)
    before = sample.contents()
    answers = ask_everything(sample.api)
    assert sample.contents() == before

    for request, command in COMMANDS.items():
        assert answers[request] == sample.json(*shlex.split(command)), request
    for request, method in METHODS.items():
        assert answers[request] == as_json(method(sample.api)), request


def test_every_endpoint_is_described_and_tested():
    with Recommender(":memory:") as recommender:
        paths = client_of(recommender).get("/api/openapi.json").json()["paths"]
    assert set(paths) == {f"/api/{request.partition('?')[0]}" for request in COMMANDS | METHODS}
    assert all(list(methods) == ["get"] for methods in paths.values())
    assert {"user", "rated", "genre"} <= {each["name"] for each in paths["/api/recommend"]["get"]["parameters"]}


@pytest.mark.parametrize("refreshed", [False, True])
def test_pending_changes_count_and_stay_pending(sample, refreshed):
    if refreshed:
        sample.prepare(refresh)
    sample.sql(PENDING)
    before = sample.contents()

    ask_everything(sample.api)
    answer = client_of(sample.api).get("/api/recommend?user=9999").json()
    assert sample.contents() == before
    assert len(answer) == 20
    assert answer == sample.json("recommend", 9999, "--no-save")


def test_the_documented_role_and_an_outage(own_server):
    with psycopg.connect(own_server.url, autocommit=True) as admin, Recommender(own_server.url, schema="cfsql") as api:
        api.import_data(SAMPLE)
        api.refresh()
        admin.execute("CREATE TABLE cfsql.invoices (id integer)")
        admin.execute(documented("sql"))
        may_read = admin.execute("SELECT has_table_privilege('cfsql_server', 'cfsql.invoices', 'SELECT')")
        assert may_read.fetchone() == (False,)
        admin.execute(f"CREATE ROLE web LOGIN PASSWORD '{own_server.password}' IN ROLE cfsql_server")
        admin.execute(f"SET search_path = cfsql; {TAGGING}; {PENDING}")
        expected = ask_everything(api)

    with Recommender(own_server.url.replace("//cfsql", "//web"), schema="cfsql") as reader:
        answers = ask_everything(reader)
        answers["status"][0]["database"] = expected["status"][0]["database"]
        assert answers == expected

        client = client_of(reader)
        own_server.stop()
        outage = client.get("/api/popular")
        own_server.start()
        assert outage.status_code == 503
        assert "Retry-After" in outage.headers
        assert own_server.password not in outage.text
        assert client.get("/api/popular").json() == expected["popular"]


def test_a_missing_database_is_not_created_and_may_come_later(tmp_path):
    with closing(Place(tmp_path)) as place:
        client = client_of(place.api)
        missing = client.get("/api/popular")
        assert missing.status_code == 503
        assert "cfsql import" in missing.json()["detail"]
        assert list(tmp_path.iterdir()) == []

        place.run("import", SAMPLE)
        assert len(client.get("/api/popular").json()) == 20


def test_bad_requests_name_their_cause(sample):
    client = client_of(sample.api)
    refusals = {
        "recommend?user=nobody": (404, "no user nobody"),
        "history?user=nobody": (404, "no user nobody"),
        "similar?movie=777": (404, "no movie 777"),
        "recommend?rated=777=5": (404, "no movie 777"),
        "popular?genre=Polka": (404, "Polka"),
        "popular?genre=%00": (404, "genre"),
        "popular?years=recent": (400, "years"),
        "recommend": (400, "give a user"),
        "recommend?rated=5": (400, "rated: "),
        "recommend?rated=5=nan": (400, "rated: "),
        "similar?movie=the": (400, "titles match"),
        "find_users?prefix=%00": (400, "not text"),
        "recommend?user=": (422, "user: "),
        "recommend?user=%00": (422, "user: "),
        "recommend?user=1&n=many": (422, "n: "),
        "recommend?user=1&n=1001": (422, "n: "),
        "recommend?user=1&offset=9001": (422, "offset: "),
        "recommend?user=1&genres=Comedy": (422, "genres: there is no such argument"),
        "recommend?user=1&save=true": (422, "save: "),
        "recommend?" + "rated=5=5&" * 201: (422, "rated: "),
        "similar?" + "movie=5&" * 201: (422, "movie: "),
        "similar": (422, "movie: "),
    }
    for request, (status, cause) in refusals.items():
        response = client.get(f"/api/{request}")
        assert response.status_code == status, request
        assert cause in response.json()["detail"], request


@on_sqlite
def test_requests_at_the_limits_are_answered(sample):
    client = client_of(sample.api)
    assert client.get("/api/recommend?user=1&n=1000&offset=9000").json() == []
    assert client.get("/api/recommend?" + "rated=5=5&" * 200).json()
