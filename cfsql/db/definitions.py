"""The triggers and views of this release, and the indexes that they need. They are SQL files in migrations/current.

A blank line separates statements. One that holds choices, as in {users|movies}, stands once for each position in them.
"""

import re
from pathlib import Path
from string import Template

from sqlalchemy import Connection, column

from cfsql.db.types import Epoch, Now
from cfsql.method import constants
from cfsql.method.settings import Settings

_PACKAGE = Path(__file__).parents[1]
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"
"""A wheel holds them inside the package, and a checkout beside it."""

LISTS_INDEX = "cfsql_lists_by_movie"
"""SQLite's alone. A large refresh sets it aside, so it never counts as missing."""

_CHOICES = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_CREATED = re.compile(r"^CREATE (?:OR REPLACE )?(TRIGGER|VIEW|INDEX|FUNCTION) (?:IF NOT EXISTS )?(\w+)", re.MULTILINE)
_LATEST = f"""ORDER BY rated_at DESC NULLS LAST, rating DESC, movie_id DESC LIMIT coalesce(
    (SELECT CAST(value AS integer) FROM cfsql_settings WHERE name = 'max_history'), {Settings.max_history})"""
_LISTABLE = """(SELECT NOT hidden FROM movies WHERE id = s.movie_id) AND NOT EXISTS (SELECT 1 FROM dismissals
    WHERE user_id = s.user_id AND movie_id = s.movie_id AND (until IS NULL OR until > {now}))"""
_PRESENT = {
    "sqlite": "SELECT name FROM sqlite_master",
    # A function that still looks into the schema under an earlier name counts as missing.
    "postgresql": """
        WITH here AS (SELECT oid, 'search_path=' || quote_ident(nspname) || ', pg_temp' AS path
                      FROM pg_namespace WHERE nspname = current_schema())
        SELECT relname FROM pg_class JOIN here ON here.oid = relnamespace
        UNION ALL SELECT proname FROM pg_proc JOIN here ON here.oid = pronamespace WHERE path = ANY (proconfig)
        UNION ALL SELECT tgname FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN here ON here.oid = relnamespace
            WHERE tgenabled IN ('O', 'A')
    """,
}
_DROP_TRIGGERS = {
    "sqlite": "SELECT 'DROP TRIGGER ' || name FROM sqlite_master WHERE type = 'trigger' AND name = '{}'",
    "postgresql": """
        SELECT 'DROP TRIGGER ' || tgname || ' ON ' || tgrelid::regclass
        FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname = current_schema() AND tgname = '{}'
    """,
}


def names(connection: Connection, *kinds: str) -> list[str]:
    created = (_CREATED.search(statement) for statement in _statements(connection))
    return [found[2] for found in created if found and found[1] in kinds]


def missing(connection: Connection) -> list[str]:
    """The names of those that are gone or switched off."""
    present = {*_run(connection, _PRESENT[connection.dialect.name]), LISTS_INDEX}
    return [name for name in names(connection, "TRIGGER", "VIEW", "INDEX", "FUNCTION") if name not in present]


def install(connection: Connection) -> None:
    """Create them all, in place of any that exist. On PostgreSQL a view keeps its grants."""
    drop_triggers(connection, names(connection, "TRIGGER"))
    for statement in _statements(connection):
        if (created := _CREATED.search(statement)) and created[1] == "VIEW":
            if connection.dialect.name == "sqlite":
                _run(connection, f"DROP VIEW IF EXISTS {created[2]}")
            else:
                statement = statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1)
        _run(connection, statement)


def drop_triggers(connection: Connection, triggers: list[str]) -> None:
    for name in triggers:
        for statement in _run(connection, _DROP_TRIGGERS[connection.dialect.name].format(name)):
            _run(connection, statement)


def _statements(connection: Connection) -> list[str]:
    dialect = connection.dialect.name
    triggers, views = ((MIGRATIONS / "current" / f"{name}.sql").read_text("utf-8") for name in (dialect, "views"))
    now, seconds = (str(part.compile(connection)) for part in (Now(), Epoch(column("rated_at"))))
    phrases = {"latest": _LATEST, "listable": _LISTABLE.format(now=now), "seconds": seconds}
    views = Template(views).substitute(vars(constants), **phrases)
    ours = (text for text in views.split("\n\n") if not re.match(f"-- Only (?!{dialect})", text))
    return [*(each for text in triggers.split("\n\n") for each in _spelled_out(text)), *ours]


def _spelled_out(text: str) -> list[str]:
    parts = _CHOICES.split(text)  # the choices are at the odd places
    return [
        "".join(part.split("|")[choice] if place % 2 else part for place, part in enumerate(parts))
        for choice in range(len(parts[1].split("|")) if parts[1:] else 1)
    ]


def _run(connection: Connection, sql: str) -> list[str]:
    result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
    return list(result.scalars()) if result.returns_rows else []
