"""Running the app under uvicorn, on an address that is safe for it."""

import socket
from collections.abc import Sequence
from ipaddress import ip_address

from cfsql.errors import InputError, require
from cfsql.recommender import Recommender
from cfsql.serve.app import create_app
from cfsql.serve.guard import refusing_proxies

_MAX_REQUEST_BYTES = 256_000
"""Room for the longest `only` and `exclude`, with UUIDs for keys."""


class Server:
    """It listens from the moment that it is made, and answers once it is run. Port 0 picks a free port."""

    def __init__(
        self, recommender: Recommender, host: str, port: int, token: str | None, other_names: Sequence[str] = ()
    ) -> None:
        uvicorn = require("uvicorn", "serve")
        family, address = _resolve(host)
        self.is_public = bool(other_names) or not ip_address(address).is_loopback
        if self.is_public and token is None:
            raise InputError(
                "other machines could read every user's history: "
                "set CFSQL_TOKEN to a secret, such as the output of openssl rand -hex 16"
            )

        names = [host, *other_names]
        if self.is_public:
            names.append(socket.gethostname())
        app = create_app(recommender, token=token, hosts=names)
        config = uvicorn.Config(
            app if token else refusing_proxies(app),
            access_log=False,  # it would keep users' keys after they are forgotten
            log_level="warning",
            http="h11",
            h11_max_incomplete_event_size=_MAX_REQUEST_BYTES,
            ws="none",
        )
        self._uvicorn = uvicorn.Server(config)
        self._socket = _listen(family, address, port)

        shown = f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}/"

    def run(self) -> None:
        """Answer requests until a signal comes or `stop` is called."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        """Make `run` return once the open requests are answered."""
        self._uvicorn.should_exit = True


def _resolve(host: str) -> tuple[socket.AddressFamily, str]:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
    except socket.gaierror, UnicodeError:
        raise InputError(f"--host takes a name or address of this machine, without a port, not {host!r}") from None
    return family, str(address[0])


def _listen(family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen: {error.strerror}: choose another --port or --host") from None
    # Connections inherit this. Without it, the body of each answer waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
