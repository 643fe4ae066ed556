"""The triggers and views of this release, and the indexes that they need. They are SQL files in migrations/current.

A blank line separates statements. One that holds choices, as in {users|movies}, stands once for each position in them.
One that opens with "-- Only sqlite" or "-- Only postgresql" is for that database. $name is a phrase from this module.
"""

import re

from sqlalchemy import column

from cfsql.db import events, times
from cfsql.db.migrate import MIGRATIONS
from cfsql.db.sha256 import hashed_id
from cfsql.db.transaction import Transaction
from cfsql.db.types import Epoch, Now
from cfsql.keys import MAX_KEY_LENGTH
from cfsql.method import constants
from cfsql.method.settings import Settings

LISTS_INDEX = "cfsql_lists_by_movie"
"""SQLite's alone. A large refresh sets it aside, so it never counts as missing."""

_CHOICES = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_BAR = re.compile(r"(?<!\|)\|(?!\|)")
"""It separates choices. A double bar is SQL."""
_PHRASE = re.compile(r"\$([A-Za-z_]+)")
_CREATED = re.compile(
    r"^CREATE (?:OR REPLACE |UNIQUE )?(?P<kind>TRIGGER|VIEW|INDEX|FUNCTION) (?:IF NOT EXISTS )?(?P<name>\w+)",
    re.MULTILINE,
)
_LATEST = f"""ORDER BY rated_at DESC NULLS LAST, rating DESC, movie_id DESC LIMIT coalesce(
    (SELECT CAST(value AS integer) FROM cfsql_settings WHERE name = 'max_history'), {Settings.max_history})"""
_LISTABLE = """(SELECT NOT hidden FROM movies WHERE id = s.movie_id) AND NOT EXISTS (SELECT 1 FROM dismissals
    WHERE user_id = s.user_id AND movie_id = s.movie_id AND (until IS NULL OR until > {now}))"""
_HASHED_ID = hashed_id("NEW.key")
_ROW_POLICIES = {
    "sqlite": {"visible_ratings": "ratings", "sees_user": "TRUE"},
    "postgresql": {
        "visible_ratings": """(SELECT u.id AS user_id, r.* FROM users u, LATERAL (
            SELECT movie_id, rating, rated_at FROM ratings WHERE user_id = u.id
            AND (NOT (SELECT row_security_active('ratings'::regclass)) OR cfsql_sees_rating(user_id, movie_id))
            OFFSET 0) r)""",
        "sees_user": "(NOT (SELECT row_security_active('users'::regclass)) OR cfsql_sees_user(id))",
    },
}
"""The phrases by which PostgreSQL's views keep to the row policies of whoever reads them.

OFFSET 0 keeps a reader's own conditions from running on hidden rows. So would `security_barrier`, but then a join on
`user_id` would read every user's rows.
"""
_OPEN_TO_ALL = """
    SELECT proname FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
    WHERE nspname = current_schema() AND prosecdef AND has_function_privilege('public', p.oid, 'EXECUTE')
"""
_VIEW_OPTIONS = """
    SELECT unnest(reloptions) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = current_schema() AND relname = '{}'
"""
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


def names(db: Transaction, *kinds: str) -> list[str]:
    """Return the names of this release's objects of these kinds, such as "VIEW", in the order of their creation."""
    created = (_CREATED.search(statement) for statement in _statements(db))
    return [found["name"] for found in created if found and found["kind"] in kinds]


def missing(db: Transaction) -> list[str]:
    """Return the names of the triggers, views, indexes and functions that are gone or switched off."""
    present = {*db.sql(_PRESENT[db.dialect]), LISTS_INDEX}
    return [name for name in names(db, "TRIGGER", "VIEW", "INDEX", "FUNCTION") if name not in present]


def exposed(db: Transaction) -> list[str]:
    """Return the functions that run with their owner's rights and are open to all, as after `pg_restore --no-acl`."""
    if db.dialect != "postgresql":
        return []
    return sorted(set(db.sql(_OPEN_TO_ALL)) & set(names(db, "FUNCTION")))


def install(db: Transaction) -> None:
    """Create all the definitions, in place of any that exist. On PostgreSQL a view keeps its grants and options."""
    if db.dialect == "sqlite":
        times.refuse_unreadable_times(db)
    db.drop_triggers()
    for statement in _statements(db):
        created = _CREATED.search(statement)
        if created and created["kind"] == "VIEW":
            _replace_view(db, created["name"], statement)
        else:
            db.sql(statement)


def _replace_view(db: Transaction, name: str, statement: str) -> None:
    if db.dialect == "sqlite":
        db.sql(f"DROP VIEW IF EXISTS {name}")
        db.sql(statement)
        return
    options = db.sql(_VIEW_OPTIONS.format(name))
    db.sql(statement.replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1))
    if options:
        db.sql(f"ALTER VIEW {name} SET ({', '.join(options)})")


def _phrases(db: Transaction) -> dict[str, object]:
    """Return what each $name in the SQL files stands for on this database."""
    return (
        vars(constants)
        | events.PHRASES
        | _ROW_POLICIES[db.dialect]
        | {
            "latest": _LATEST,
            "listable": _LISTABLE.format(now=Now().compile(db.connection)),
            "seconds": Epoch(column("rated_at")).compile(db.connection),
            "read_time": times.READ_TIME,
            "read_date": times.READ_DATE,
            "hashed_id": _HASHED_ID,
            "max_key_length": MAX_KEY_LENGTH,
        }
    )


def _statements(db: Transaction) -> list[str]:
    """Return the statements in an order that can run: the views use the functions, and the key views have triggers."""
    phrases = _phrases(db)
    statements = []
    triggers = (f"{topic}.{db.dialect}" for topic in ("events", "groups", "texts"))
    for name in (db.dialect, "events", *triggers, "views", "keys"):
        script = (MIGRATIONS / "current" / f"{name}.sql").read_text("utf-8")
        script = _PHRASE.sub(lambda found: str(phrases[found[1]]), script)
        for text in script.split("\n\n"):
            if not re.match(f"-- Only (?!{db.dialect})", text):
                statements += _spelled_out(text)
    return statements


def _spelled_out(text: str) -> list[str]:
    """Return the statement once for each position in its choices, or as it is if it has none."""
    first = _CHOICES.search(text)
    if first is None:
        return [text]
    return [_with_choice(text, position) for position in range(len(_BAR.split(first[1])))]


def _with_choice(text: str, position: int) -> str:
    return _CHOICES.sub(lambda choices: _BAR.split(choices[1])[position], text)
