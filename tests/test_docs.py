"""The manual's examples run, and its generated parts are current."""

import re
import runpy
import shlex
import shutil
from dataclasses import fields
from functools import partial

import click
import psycopg
import pytest
from support import ROOT, SAMPLE, refresh_with_similar, run

from cfsql import Recommender, Settings
from cfsql.cli import app

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
NEEDS_MORE = re.compile(r"postgresql:|--watch|--cluster|--schema|^serve|import (?!data/)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


def statements(block):
    return [statement for statement in block.split(";\n") if statement.strip()]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(SAMPLE.parent, tmp_path / "data")
    monkeypatch.chdir(tmp_path)


def test_the_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    assert PAGES["cli.md"].read_text("utf-8").split() == reference.split(), "run make reference"


def test_every_setting_and_method_is_described():
    for setting in fields(Settings):
        default = str(setting.default).lower().removesuffix(".0")
        assert re.search(
            rf"\| `{setting.name.replace('_', '-')}` \| `?{default}`? \|", PAGES["method.md"].read_text("utf-8")
        )
    for name in (name for name in vars(Recommender) if not name.startswith("_")):
        assert f"`{name}(" in PAGES["python.md"].read_text("utf-8")


def test_links_lead_somewhere():
    for path in PAGES.values():
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", path.read_text("utf-8")):
            assert (path.parent / target).exists()


@pytest.mark.parametrize("page", ["README.md", "tutorial.md"])
def test_the_output_shown_is_real(page):
    def without_timings(text):
        return re.sub(r" in [\d.]+ s\b", "", text)

    with_real_output = runpy.run_path(str(ROOT / "docs/make_examples.py"))["with_real_output"]
    shown = PAGES[page].read_text("utf-8")
    emptied = re.sub(r"(^\$ cfsql .*\n|^```text\n)(?:(?!\$ |```).*\n)*", r"\1", shown, flags=re.M)
    assert emptied != shown
    assert without_timings(with_real_output(emptied)) == without_timings(shown), "run make examples"


def test_the_tutorial_shows_no_empty_answer_and_only_the_intended_error():
    assert all(blocks("tutorial.md", "text"))
    assert "".join(blocks("tutorial.md", "console")).count("Error:") == 1


@pytest.mark.parametrize("page", pages_with("sh"))
@pytest.mark.usefixtures("every_job_compiled")  # for `tune`
def test_commands(page, checkout):
    """Those that need the reader's own files or servers are only parsed."""
    run("import", SAMPLE)
    lines = "".join(blocks(page, "sh")).replace("\\\n", "")
    for command in re.findall(r"^(?:.*\| )?cfsql (.*)", lines, re.M):
        name, *arguments = shlex.split(command, comments=True)
        if NEEDS_MORE.search(command) or "CFSQL_SCHEMA" in lines:
            assert app.commands[name].make_context(name, arguments, click.Context(app))
        else:
            assert run(name, *arguments).exit_code == 0, command


def test_python(checkout, capsys):
    for block in blocks("python.md", "python"):
        exec(block, {})
    assert capsys.readouterr().out.startswith("1 ")


@pytest.mark.parametrize("page", ["README.md", "method.md", "tables.md", "events.md"])
def test_sql(page, sample):
    sample.prepare(refresh_with_similar)
    for block in (block for block in blocks(page, "sql") if not block.startswith("-- PostgreSQL")):
        for statement in statements(block):
            assert sample.sql(statement) != [], statement


def test_the_grants_suffice(own_server):
    reading, writing, grants, _ = blocks("tables.md", "sql")
    with psycopg.connect(own_server.url, autocommit=True) as client, Recommender(own_server.url, schema="cfsql") as api:
        api.import_data(SAMPLE)
        api.refresh(similar=True)
        client.execute(f"{grants} SET ROLE cfsql_writer; SET search_path = cfsql; {writing}")
        assert (len(api.recommend("ada")), api.status().hidden, len(api.popular(tag="organic"))) == (20, 1, 1)
        client.execute("SET ROLE cfsql_reader")
        assert all(client.execute(statement).fetchall() for statement in statements(reading))
        for revealing in ("ratings", "repeat_recommendations", "cfsql_interests"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                client.execute(f"SELECT * FROM {revealing}")


def test_the_views_keep_to_a_row_policy(own_server):
    def users_in(view):
        return client.execute(f"SELECT DISTINCT user_id FROM {view}").fetchall()

    *_, grants, policy = blocks("tables.md", "sql")
    with psycopg.connect(own_server.url, autocommit=True) as client, Recommender(own_server.url, schema="cfsql") as api:
        api.import_data(SAMPLE)
        api.refresh()
        client.execute(f"{grants} {policy} SET ROLE cfsql_repeat_reader; SET search_path = cfsql")
        views = ["recommendation_details", "live_recommendations", "repeat_recommendations"]
        assert list(map(users_in, views)) == [[], [], []]
        client.execute("SET app.user_key = '7'")
        assert list(map(users_in, views)) == [[(7,)], [(7,)], [(7,)]]
        assert client.execute("SELECT count(*) FROM live_recommendations_by_key WHERE user_key = '8'").fetchone() == (
            0,
        )

        client.execute("RESET ROLE; ALTER TABLE ratings DISABLE ROW LEVEL SECURITY")
        client.execute(policy.replace("cfsql.ratings", "cfsql.recommendations"))
        client.execute("SET ROLE cfsql_reader")
        assert users_in("recommendation_details") == [(7,)]
        client.execute("RESET ROLE; ALTER TABLE users ENABLE ROW LEVEL SECURITY; SET ROLE cfsql_reader")
        assert client.execute("SELECT * FROM user_keys").fetchall() == []


def test_the_shop_recipe(own_server):
    (recipe,) = (block.replace("\\\n", "") for block in blocks("operating.md", "sh") if "CFSQL_SCHEMA" in block)
    with psycopg.connect(own_server.url, autocommit=True) as shop:
        shop.execute("""
            CREATE TABLE users AS SELECT n, lpad(n::text, 32, '0')::uuid AS id FROM generate_series(1, 9) n;
            CREATE TABLE products AS SELECT n, gen_random_uuid() AS id, '茶' || n AS name, n != 4 AS in_stock
                FROM users;
            CREATE TABLE orders AS SELECT u.id AS user_id, p.id AS product_id, now() AS created_at
                FROM users u JOIN products p ON p.n BETWEEN u.n AND u.n + 1;
            DELETE FROM products WHERE n = 9
        """)
        shop.execute("INSERT INTO products VALUES (10, gen_random_uuid(), 'unsold', TRUE)")
        cfsql = partial(run, "--db", own_server.url, "--schema", "cfsql")
        stock_sync, reading = blocks("operating.md", "sql")

        def sync():
            for command in re.findall(r"^cfsql (.*)", recipe.replace("$CFSQL_DB", own_server.url), re.M):
                if command == "refresh":
                    shop.execute(stock_sync)
                assert cfsql(*shlex.split(command)).exit_code == 0
            return [name for _, name in shop.execute(reading)]

        names = sync()
        assert (names[0], sorted(names)) == ("茶3", [f"茶{n}" for n in (3, 5, 6, 7, 8)])
        assert "unsold" in cfsql("search", "unsold").stdout
        assert cfsql("hide", "茶5").exit_code == 0
        shop.execute("UPDATE products SET in_stock = TRUE")
        assert sorted(sync()) == [f"茶{n}" for n in (3, 4, 6, 7, 8)]
