"""Column types and SQL expressions that each database spells in its own way."""

import json
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    FromClause,
    Integer,
    SQLColumnExpression,
    TypeDecorator,
    bindparam,
    cast,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType

Id = BigInteger().with_variant(Integer, "sqlite")
"""As a primary key in SQLite it is the row id, which admits only 64-bit integers."""


class UtcTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so its times are in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and _in_utc(value)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and _in_utc(value)


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


class _IdList(TypeDecorator[Any]):
    impl = NullType  # sent with no type, PostgreSQL reads it as a constant array that it can plan with
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        listed = json.dumps(np.asarray(value, np.int64).tolist())
        return listed if dialect.name == "sqlite" else f"{{{listed[1:-1]}}}"

    def literal_processor(self, dialect: Dialect) -> Any:
        return lambda value: f"'{self.process_bind_param(value, dialect)}'"


class _Among(FunctionElement[bool]):
    inherit_cache = True


def among(column: SQLColumnExpression[Any], ids: Any) -> ColumnElement[bool]:
    """`column IN ids`, with the ids as one parameter, so that there may be any number of them."""
    return _Among(column, bindparam(None, ids, _IdList())).as_comparison(1, 2)


@compiles(_Among, "sqlite")
def _among_json(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} IN (SELECT value FROM json_each({ids})))"


@compiles(_Among)
def _among_array(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} = ANY (CAST({ids} AS bigint[])))"


class _Pairs(FunctionElement[Any]):
    inherit_cache = True


def given_ratings(movies: Any, ratings: Any) -> FromClause:
    """A table `mine` of `movie_id` and `rating`, from one parameter."""
    given = json.dumps(dict(zip(movies.tolist(), ratings.tolist(), strict=True)))
    pairs = _Pairs(given).table_valued("key", "value", name="given")
    columns = cast(pairs.c.key, BigInteger).label("movie_id"), cast(pairs.c.value, Double).label("rating")
    return select(*columns).cte("mine").prefix_with("MATERIALIZED")


@compiles(_Pairs)
def _pairs(element: _Pairs, compiler: SQLCompiler, **options: Any) -> str:
    given = compiler.process(element.clauses, **options)
    return f"json_each({given})" if compiler.dialect.name == "sqlite" else f"json_each_text(CAST({given} AS json))"


class Epoch(FunctionElement[float]):
    """A time as seconds since 1970."""

    type = Double()
    inherit_cache = True


@compiles(Epoch, "sqlite")
def _epoch_sqlite(element: Epoch, compiler: SQLCompiler, **options: Any) -> str:
    time = compiler.process(element.clauses, **options)
    from_text = f"round((julianday({time}) - 2440587.5) * 86400000) / 1000"
    return f"(CASE typeof({time}) WHEN 'text' THEN {from_text} ELSE {time} END)"  # apps also write numbers


@compiles(Epoch)
def _epoch(element: Epoch, compiler: SQLCompiler, **options: Any) -> str:
    return f"date_part('epoch', {compiler.process(element.clauses, **options)})"


class Now(FunctionElement[datetime]):
    """The database's time, which is the one that its triggers and views go by."""

    type = UtcTime()
    inherit_cache = True


@compiles(Now)
def _now(element: Now, compiler: SQLCompiler, **options: Any) -> str:
    return "strftime('%Y-%m-%d %H:%M:%f', 'now')" if compiler.dialect.name == "sqlite" else "statement_timestamp()"
