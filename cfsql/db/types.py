"""Column types and SQL expressions that each database spells in its own way."""

import json
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Date,
    DateTime,
    Dialect,
    Double,
    FromClause,
    Integer,
    Join,
    SQLColumnExpression,
    Text,
    TypeDecorator,
    bindparam,
    cast,
    select,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType

Id = BigInteger().with_variant(Integer, "sqlite")
"""As a primary key in SQLite it is the row id, which admits only 64-bit integers."""


class UtcTime(TypeDecorator[datetime]):
    """A time that is stored and read in UTC, because SQLite keeps no time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)

    process_result_value = process_bind_param


class _IdList(TypeDecorator[Any]):
    """Any number of ids as one parameter: a JSON array for SQLite, and an array's text for PostgreSQL."""

    impl = NullType  # sent with no type, PostgreSQL reads it as a constant array that it can plan with
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        listed = json.dumps(np.asarray(value, np.int64).tolist())
        return listed if dialect.name == "sqlite" else f"{{{listed[1:-1]}}}"

    def literal_processor(self, dialect: Dialect) -> Any:
        return lambda value: f"'{self.process_bind_param(value, dialect)}'"


class _Spelled(FunctionElement[Any]):
    """An SQL expression whose subclass has a template for each database, with {} for each of its arguments."""

    inherit_cache = True


@compiles(_Spelled)
def _spell(element: _Spelled, compiler: SQLCompiler, **options: Any) -> str:
    template: str = getattr(element, compiler.dialect.name)
    return template.format(*(compiler.process(clause, **options) for clause in element.clauses))


class Epoch(_Spelled):
    """A time as seconds since 1970. On SQLite, one that was written without the triggers may be such a number."""

    inherit_cache = True
    type = Double()
    sqlite = "iif(typeof({0}) = 'text', round((julianday({0}) - 2440587.5) * 86400000) / 1000, {0})"
    postgresql = "date_part('epoch', {})"


class EpochDays(_Spelled):
    """A time as days since 1970, with a fraction. SQLite gives this much faster than `Epoch`, which it must round."""

    inherit_cache = True
    type = Double()
    sqlite = "iif({0} >= '', julianday({0}) - 2440587.5, {0} / 86400.0)"  # all text sorts after all numbers
    postgresql = "(date_part('epoch', {}) / 86400)"


class UtcDay(_Spelled):
    """The day in UTC on which a time falls."""

    inherit_cache = True
    type = Date()
    sqlite = "date({})"
    postgresql = "CAST({} AT TIME ZONE 'UTC' AS date)"


class Now(_Spelled):
    """The database's time, which is the one that its triggers and views go by."""

    inherit_cache = True
    type = UtcTime()
    sqlite = "strftime('%Y-%m-%d %H:%M:%f', 'now')"
    postgresql = "statement_timestamp()"


class _Among(_Spelled):
    inherit_cache = True
    sqlite = "({} IN (SELECT value FROM json_each({})))"
    postgresql = "({} = ANY (CAST({} AS bigint[])))"


class _Pairs(_Spelled):
    inherit_cache = True
    sqlite = "json_each({})"
    postgresql = "json_each_text(CAST({} AS json))"


class JoinInOrder(Join):
    """An inner join in which SQLite looks up the right side for each row of the left, whatever it estimates."""

    inherit_cache = True


@compiles(JoinInOrder, "sqlite")
def _spell_cross_join(join: JoinInOrder, compiler: SQLCompiler, **options: Any) -> str:
    spelled: str = compiler.visit_join(join, **options)  # type: ignore[no-untyped-call]
    return spelled.replace(" JOIN ", " CROSS JOIN ", 1)


def among(column: SQLColumnExpression[Any], ids: Any) -> ColumnElement[bool]:
    """Return the condition `column IN ids`, where None stands for all ids.

    The ids are one parameter, so that there may be any number of them.
    """
    return true() if ids is None else _Among(column, bindparam(None, ids, _IdList())).as_comparison(1, 2)


def among_ids(column: SQLColumnExpression[Any]) -> ColumnElement[bool]:
    """Return `among` for a statement that is built once, and gets the parameter `ids` each time that it runs.

    Building a statement takes longer than running most of those behind one answer.
    """
    return _Among(column, bindparam("ids", type_=_IdList())).as_comparison(1, 2)


def given_ratings() -> FromClause:
    """Return a table `mine` of `movie_id` and `rating`, from a JSON object in the parameter `given`."""
    pairs = _Pairs(bindparam("given", type_=Text)).table_valued("key", "value", name="given")
    movie_id = cast(pairs.c.key, BigInteger).label("movie_id")
    rating = cast(pairs.c.value, Double).label("rating")
    return select(movie_id, rating).cte("mine").prefix_with("MATERIALIZED")
