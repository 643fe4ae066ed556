"""Throwaway PostgreSQL and PgBouncer servers on loopback, started from the binaries on this machine."""

import atexit
import hashlib
import hmac
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from base64 import b64encode
from contextlib import contextmanager
from functools import cache
from pathlib import Path


def postgres_binaries():
    """The folder of the `initdb` on the path, else of Debian's newest, else None."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in installed), key=lambda path: float(path.parent.name), default=None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class PostgresServer:
    password = "correct-horse"

    def __init__(self, binaries):
        self._binaries = binaries
        self.folder = _new_folder()
        self.port = free_port()
        self.url = f"postgresql://cfsql:{self.password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        _run(self.folder, "cp", "-pR", _new_cluster(self._binaries), "data")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off -c full_page_writes=off -c autovacuum=off"
        self._control("start", "-o", options, "-l", self.folder / "log")

    def stop(self, mode="fast"):
        self._control("stop", "-m", mode)

    @contextmanager
    def pooled(self, program):
        """The URL of a PgBouncer in transaction mode, which hands its two sessions out in turn."""
        port = free_port()
        (self.folder / "users").write_text(f'"cfsql" "{self.password}"')
        (self.folder / "pooler.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\nlog_connections = 0\nlog_disconnections = 0\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        options = {"cwd": self.folder, "stderr": subprocess.PIPE, "text": True, **_account()}
        with subprocess.Popen([program, "pooler.ini"], **options) as process:
            try:
                assert any("process up" in line for line in process.stderr), "PgBouncer did not start"
                yield self.url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

    def _control(self, *arguments):
        _run(self.folder, self._binaries / "pg_ctl", "-D", self.folder / "data", "-w", *arguments)


@cache
def _new_cluster(binaries):
    """Return a data folder as `initdb` makes it, which takes far longer than copying one."""
    folder = _new_folder()
    atexit.register(shutil.rmtree, folder)
    secret = folder / "password"
    secret.write_text(PostgresServer.password)
    secret.chmod(0o644)
    options = ["-U", "cfsql", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
    _run(folder, binaries / "initdb", "-D", "data", f"--pwfile={secret}", *options)
    # The initdb of PostgreSQL 13 would cut the verifier short.
    statement = f"ALTER ROLE cfsql PASSWORD '{_quick_verifier(PostgresServer.password)}'\n"
    _run(folder, binaries / "postgres", "--single", "-F", "-D", "data", "postgres", input=statement)
    return folder / "data"


def _quick_verifier(password):
    """Return the password as PostgreSQL stores it (RFC 5803), but hashed once. Each login would hash it 4,096 times."""
    salt = b"salt"
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    return "SCRAM-SHA-256$1:{}${}:{}".format(*(b64encode(part).decode() for part in (salt, stored_key, server_key)))


def _account():
    """Return Popen's options for the account that runs the servers. PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _new_folder():
    folder = Path(tempfile.mkdtemp(prefix="cfsql-pg-"))
    if account := _account():
        os.chown(folder, account["user"], account["group"])
    return folder


def _run(folder, *command, input=None):
    done = subprocess.run(command, cwd=folder, input=input, capture_output=True, text=True, **_account())
    assert done.returncode == 0, done.stdout + done.stderr
