"""Throwaway PostgreSQL and PgBouncer servers on loopback, started from the binaries on this machine."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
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
        self.folder = Path(tempfile.mkdtemp(prefix="cfsql-pg-"))
        self.port = free_port()
        self.url = f"postgresql://cfsql:{self.password}@127.0.0.1:{self.port}/postgres"
        self._account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    def __enter__(self):
        secret = self.folder / "password"
        secret.write_text(self.password)
        secret.chmod(0o644)
        options = ["-U", "cfsql", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
        self._run("initdb", f"--pwfile={secret}", *options)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "start", "-w", "-o", options, "-l", self.folder / "log")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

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
        options = {"cwd": self.folder, "stderr": subprocess.PIPE, "text": True, **self._account}
        with subprocess.Popen([program, "pooler.ini"], **options) as process:
            try:
                assert any("process up" in line for line in process.stderr), "PgBouncer did not start"
                yield self.url.replace(f":{self.port}/", f":{port}/")
            finally:
                process.kill()

    def _run(self, program, *arguments):
        command = [self._binaries / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._account)
        assert done.returncode == 0, done.stdout + done.stderr
