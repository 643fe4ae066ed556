"""`serve`."""

import os

import click

from cfsql.cli.group import command
from cfsql.cli.output import note
from cfsql.cli.signals import until_signal
from cfsql.errors import DatabaseError
from cfsql.recommender import Recommender
lazy from cfsql.serve.server import Server


@command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65_535), default=8000, show_default=True, help="0 picks a free one.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another name by which clients reach this server.")
def serve(recommender: Recommender, host: str, port: int, allow_host: tuple[str, ...]) -> None:
    """Show the lists in a browser, and answer for them in JSON. It only reads.

    To let other machines in, set $CFSQL_TOKEN to a secret. Every request must then carry it.

    \b
      cfsql serve
      cfsql serve --host 0.0.0.0 --allow-host recs.example.com
    """
    token = os.getenv("CFSQL_TOKEN") or None
    server = Server(recommender, host, port, token, allow_host)
    with until_signal():
        note(f"Serving on {server.url} until Ctrl-C.")
        if token:
            note("A browser will ask for a name and a password: give any name, and the token.")
        if server.is_public:
            note("Plain HTTP shows the token to the network: outside a private one, put an HTTPS proxy in front.")
        try:
            recommender.settings()
        except DatabaseError as error:
            note(f"Waiting: {error}")
        server.run()
    note("Stopped.")
