"""One cache of compiled SQL for all engines.

Each test has an engine of its own, and a short one would spend much of its time on compiling the usual statements.
"""

from sqlalchemy import Engine, event


class _Statements(dict):
    """SQLAlchemy's keys begin with the dialect, of which each engine has its own instance. Here its class counts."""

    def get(self, key):
        return super().get((type(key[0]), key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((type(key[0]), key[1:]), compiled)


def share_statements():
    """Make every engine of this process use one cache from now on."""
    statements = _Statements()

    @event.listens_for(Engine, "engine_connect")
    def use_them(connection):
        connection.execution_options(compiled_cache=statements)
