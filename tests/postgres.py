"""The real PostgreSQL: the machine's own programs or else Debian's, run on loopback."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.adapters.fake import free_port
from tests.adapters.servers import START_TIMEOUT, installed, unpack, with_libraries

PROGRAM = "usr/lib/postgresql/*/bin/initdb"
SETTINGS = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"]


class Postgres:
    """Its user "roost" needs no password, and any other does."""

    def __init__(self, folder):
        self.port = free_port()
        self._folder, self._numbers, self._process = folder, itertools.count(), None
        self._options = {"cwd": folder}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
            self._options |= {"user": "nobody", "extra_groups": []}
        if not (initdb := shutil.which("initdb") or max(Path("/").glob(PROGRAM), default=None)):
            root = installed("postgresql", lambda to: unpack(to, "^postgresql-[0-9]+$", with_needs=True))
            if "user" in self._options:  # That user cannot read root's cache.
                root = shutil.copytree(root, folder / "programs", symlinks=True)
            initdb, self._options["env"] = max(root.glob(PROGRAM)), with_libraries(root)
        self._programs = Path(initdb).resolve().parent
        command = [
            initdb,
            "-D",
            "data",
            "-U",
            "roost",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "--no-sync",
        ]
        made = subprocess.run(command, capture_output=True, text=True, **self._options)
        assert made.returncode == 0, made.stderr
        rules = "host all roost 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (folder / "data/pg_hba.conf").write_text(rules)

    def url(self, database):
        return f"postgresql://roost@127.0.0.1:{self.port}/{database}"

    def run(self, sql, database="postgres"):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, template="ready"):
        """Its URL. It has Roost's tables, unless the template is "template0"."""
        name = f"test{next(self._numbers)}"
        self.run(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def drop(self, url):
        self.run(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def start(self):
        import psycopg

        log = self._folder / "server.log"
        command = [self._programs / "postgres", "-D", "data", "-p", str(self.port)]
        with log.open("a") as output:
            self._process = subprocess.Popen(
                [*command, *(f"--{each}" for each in SETTINGS)], stdout=output, stderr=output, **self._options
            )
        deadline = time.monotonic() + START_TIMEOUT
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(psycopg.OperationalError):
                return self.run("SELECT 1")
            time.sleep(0.02)
        raise AssertionError(f"PostgreSQL did not start:\n{log.read_text()[-2000:]}")

    def stop(self, how=signal.SIGINT):
        """SIGQUIT ends it as a crash would."""
        self._process.send_signal(how)
        self._process.wait()


@contextmanager
def postgres():
    from core.store.postgres.address import Address
    from core.store.postgres.schema import prepare

    with tempfile.TemporaryDirectory(prefix="roost-postgres-") as folder:
        server = Postgres(Path(folder))
        try:
            server.start()
            server.run("CREATE DATABASE ready")
            prepare(Address(server.url("ready")), lambda old: None)
            yield server
        finally:
            server.stop(signal.SIGQUIT)
