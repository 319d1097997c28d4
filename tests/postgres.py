"""A PostgreSQL server of our own, on loopback. The benchmarks use it too."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PASSWORD = "p@ss:w/rd 1"


def programs():
    """The folder of the server's programs, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@dataclass
class Server:
    port: int

    @property
    def properties(self):
        """Those of a jvm:PostgresLoader, but for its table."""
        where = f'jvm:host "127.0.0.1" ; jvm:port {self.port} ; jvm:database "postgres"'
        return f'{where} ; jvm:username "postgres" ; jvm:password "{PASSWORD}"'

    def sql(self, query):
        """What psql prints."""
        command = [programs() / "psql", "-XAtq", "-vON_ERROR_STOP=1", "-h127.0.0.1", f"-p{self.port}", "-Upostgres"]
        environment = os.environ | {"PGPASSWORD": PASSWORD, "PGTZ": "UTC", "PGCLIENTENCODING": "UTF8"}
        return subprocess.run(
            command, input=query, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout.strip()


@contextmanager
def running(*settings):
    user = "postgres" if os.geteuid() == 0 else None  # It will not run as root.
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as probe:

        def run(program, *arguments):
            command = [programs() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        run("initdb", "-Upostgres", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-locale", "--no-sync")
        options = [f"port={port}", "listen_addresses=127.0.0.1", f"unix_socket_directories={folder}", *settings]
        run("pg_ctl", "start", "--wait", "-l", "log", "-o", " ".join(f"-c {option}" for option in options))
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "stop", "--wait", "-m", "immediate")
