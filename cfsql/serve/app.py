"""The ASGI app: the endpoints, the page, and the one place where errors become responses."""

from asyncio import Semaphore
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from cfsql.errors import DatabaseError, InputError, NotFoundError, UnavailableError
from cfsql.recommender import Recommender
from cfsql.serve.endpoints import router
from cfsql.serve.guard import Guard, check_token

_PAGE = Path(__file__).parent / "page"
_ANSWERS_AT_ONCE = 5
"""As many as the pool keeps connections for. More would add to the memory, and only wait for the interpreter."""


def create_app(recommender: Recommender, *, token: str | None, hosts: Iterable[str] = ()) -> FastAPI:
    """Return an ASGI app that serves the page and the JSON, and never writes to the database.

    Every request must carry the `token`. Pass None only where something else keeps strangers out.
    The app answers to localhost, to its own IP address, and to the names in `hosts`.
    """
    check_token(token)
    app = FastAPI(
        title="cfsql",
        version=version("cfsql"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's two viewers load their scripts from another host
        redoc_url=None,
    )
    app.state.recommender = recommender.read_only()
    app.state.turns = Semaphore(_ANSWERS_AT_ONCE)
    app.include_router(router)
    app.mount("/", StaticFiles(directory=_PAGE, html=True))
    app.add_middleware(Guard, token=token, hosts=[hosts] if isinstance(hosts, str) else list(hosts))
    app.exception_handler(RequestValidationError)(_bad_argument)
    app.exception_handler(InputError)(_bad_input)
    app.exception_handler(NotFoundError)(_not_found)
    app.exception_handler(DatabaseError)(_unusable_database)
    return app


async def _bad_argument(_: Request, error: RequestValidationError) -> JSONResponse:
    """Name the first argument that was refused. Its location is ("query", name), and then any place in a list."""
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        reason = "there is no such argument"
    return JSONResponse({"detail": f"{first['loc'][1]}: {reason}"}, 422)


async def _bad_input(_: Request, error: InputError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 400)


async def _not_found(_: Request, error: NotFoundError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 404)


async def _unusable_database(_: Request, error: DatabaseError) -> JSONResponse:
    """Only an outage has Retry-After. A database that is missing or out of date waits for someone to act."""
    headers = {"Retry-After": "5"} if isinstance(error, UnavailableError) else None
    return JSONResponse({"detail": str(error)}, 503, headers)
