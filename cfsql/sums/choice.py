"""Choosing the engine for a job, and cutting the job into batches."""

from typing import Literal, get_args

from sqlalchemy import Connection, func, select

from cfsql.errors import InputError
from cfsql.method.arrays import Ints
from cfsql.models import UserStats
from cfsql.store.statistics import read_scale

EngineName = Literal["auto", "sql", "memory"]
ENGINES: tuple[EngineName, ...] = get_args(EngineName)


def check_engine(name: str) -> None:
    if name not in ENGINES:
        raise InputError(f"the engine must be one of {', '.join(ENGINES)}, not {name!r}")


def choose_engine(connection: Connection, name: EngineName, targets: int) -> EngineName:
    """For "auto", the one that should be faster. The constants are measured seconds."""
    if name != "auto":
        return name
    scale = read_scale(connection)
    users = connection.execute(select(func.count()).select_from(UserStats)).scalar_one()
    by_sql = targets * (0.01 + 2.5e-7 * scale.pairs / max(users, 1))
    return "sql" if by_sql < 0.1 + 2e-7 * scale.count else "memory"


def batches(ids: Ints, engine: EngineName) -> list[Ints]:
    """Each is computed by one worker, and committed at once."""
    size = 25 if engine == "sql" else 128 if len(ids) < 4096 else 256
    return [ids[start : start + size] for start in range(0, len(ids), size)]
