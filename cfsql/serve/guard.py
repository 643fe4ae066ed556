"""Who may ask: the check of the host name and the token, and the headers that keep other sites out."""

import re
from base64 import b64decode
from collections.abc import Iterable
from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cfsql.errors import InputError

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MIN_TOKEN_LENGTH = 16
_PROXY_HEADERS = {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"}
_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def check_token(token: str | None) -> None:
    """Refuse a token that is easy to guess, or that a header cannot carry."""
    if token is not None and not (len(token) >= MIN_TOKEN_LENGTH and re.fullmatch("[!-~]+", token)):
        raise InputError(
            f"the token needs at least {MIN_TOKEN_LENGTH} ASCII characters, and no spaces: "
            "make one with openssl rand -hex 16"
        )


class Guard:
    """ASGI middleware that lets in only requests for one of our own host names, with the token if there is one.

    Checking the name keeps out a site that has pointed its own name at this address (DNS rebinding).
    """

    def __init__(self, app: ASGIApp, token: str | None, hosts: Iterable[str]) -> None:
        self._app = app
        self._token = token
        self._hosts = {*LOOPBACK_NAMES, *map(_without_port, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY_HEADERS)
            await send(message)

        respond = self._refusal(scope) or self._app
        await respond(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = _without_port(headers.get("host", ""))
        own_address, _ = scope.get("server") or (None, None)
        if host not in self._hosts and host != own_address:
            detail = f"this server does not answer to the name {host!r}: add it with --allow-host, or to hosts="
            return JSONResponse({"detail": detail}, 400)

        if self._token and not compare_digest(_offered_token(headers), self._token.encode()):
            detail = "give the token as 'Authorization: Bearer TOKEN' or, in a browser, as the password"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": 'Basic realm="cfsql"'})
        return None


def refusing_proxies(app: ASGIApp) -> ASGIApp:
    """Wrap a server that has no token, so that a proxy in front does not open it to other machines."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        respond = app
        if scope["type"] == "http" and _PROXY_HEADERS.intersection(Headers(scope=scope)):
            respond = JSONResponse({"detail": "behind a proxy this server needs a token: set CFSQL_TOKEN"}, 401)
        await respond(scope, receive, send)

    return guarded


def _without_port(host: str) -> str:
    """Return the bare name or address in "Shop.example:8000", "[::1]:8000" or "::1"."""
    match = re.fullmatch(r"\[(.+)\](?::\d+)?|([^:]+):\d+", host)
    name = (match[1] or match[2]) if match else host
    return name.lower()


def _offered_token(headers: Headers) -> bytes:
    """Programs send a bearer token. Browsers ask for a password and send that, so the token is never in a URL."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    match scheme.lower():
        case "bearer":
            return credentials.strip().encode()
        case "basic":
            try:
                return b64decode(credentials).partition(b":")[2]
            except ValueError:
                return b""
    return b""
