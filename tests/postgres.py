"""A PostgreSQL server of our own, on loopback. The benchmarks use it too."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PASSWORD = "p@ss:w/rd 1"
USER = "postgres" if os.geteuid() == 0 else None  # It will not run as root.


def pooler():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


def programs():
    """The folder of the server's programs, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@dataclass
class Server:
    port: int
    control: Callable[[str], None] | None = None
    """Takes "start", "stop" or "restart"."""
    database: str = "postgres"
    user: str = "postgres"

    @property
    def properties(self):
        """Those of a jvm:PostgresLoader, but for its table."""
        where = f'jvm:host "127.0.0.1" ; jvm:port {self.port} ; jvm:database "{self.database}"'
        return f'{where} ; jvm:username "{self.user}" ; jvm:password "{PASSWORD}"'

    @property
    def settings(self):
        """Those of libpq."""
        where = {"host": "127.0.0.1", "port": self.port, "dbname": self.database}
        return where | {"user": self.user, "password": PASSWORD, "client_encoding": "UTF8", "options": "-cTimeZone=UTC"}

    def sql(self, query):
        """What psql prints."""
        command = [programs() / "psql", "-XAtq", "-vON_ERROR_STOP=1", "-h127.0.0.1", f"-p{self.port}", "-Upostgres"]
        environment = os.environ | {"PGPASSWORD": PASSWORD, "PGTZ": "UTC", "PGCLIENTENCODING": "UTF8"}
        return subprocess.run(
            command, input=query, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout.strip()


@contextmanager
def running(*settings):
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as probe:

        def run(program, *arguments):
            command = [programs() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=USER, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        if USER:
            shutil.chown(folder, USER)
        run("initdb", "-Upostgres", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-locale", "--no-sync")
        options = [f"port={port}", "listen_addresses=127.0.0.1", f"unix_socket_directories={folder}", *settings]

        def control(action):
            run("pg_ctl", action, "--wait", "-mfast", "-llog", "-o", " ".join(f"-c {option}" for option in options))

        control("start")
        try:
            yield Server(port, control)
        finally:
            run("pg_ctl", "stop", "--wait", "-m", "immediate")


@contextmanager
def pooled(server):
    """pgbouncer in transaction mode, with one session for all of its clients."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "users").write_text(f'"postgres" "{PASSWORD}"')
        Path(folder, "ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\npool_mode = transaction\n"
            "default_pool_size = 1\nignore_startup_parameters = options\n"
        )
        if USER:
            shutil.chown(folder, USER)
        with subprocess.Popen([pooler(), "ini"], user=USER, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("listening on" in line for line in process.stderr)
                yield Server(port)
            finally:
                process.kill()
