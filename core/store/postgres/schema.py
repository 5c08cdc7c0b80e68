"""The database's format. It has the same numbers as SQLite's, and each file here is named for its own."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import psycopg

from core.store.database import Operation, Result, StoreError
from core.store.postgres.address import Address
from core.store.postgres.connection import Connection
from core.store.words import WORDS_FORMAT, reindex

MIGRATIONS = Path(__file__).with_name("migrations")
OLDEST_SERVER = 14
# The first numbers of advisory locks that have two. A lease has one long number, which never meets these.
FORMAT_LOCK = 0x526F6F00
SLOT_LOCKS = FORMAT_LOCK + 1

_LONGEST_PAUSE = "SET idle_in_transaction_session_timeout = '30s'"
"""So that a process which freezes here does not keep the others from starting."""
_END_SESSIONS = f"""SELECT pg_terminate_backend(pid, 2000) FROM pg_locks WHERE locktype = 'advisory'
                    AND classid = {SLOT_LOCKS} AND objsubid = 2
                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


def newest_format() -> int:
    return max(_scripts())


def prepare(address: Address, before_migration: Callable[[int], object] | None) -> None:
    """Make the tables, or bring them to the newest format. Processes that start at once take turns.

    `before_migration` gets the number of an old format. Without it, nothing is changed.
    """

    def migrate(db: Connection) -> None:
        db.execute(_LONGEST_PAUSE)
        db.execute("SELECT pg_advisory_xact_lock(?, 0)", (FORMAT_LOCK,))
        if (found := _format_of(db, address)) == newest_format():
            return
        if not before_migration:
            state = f"has the old format {found}" if found else "holds nothing of Roost's"
            raise StoreError(f"{address} {state}. Check the URL, or start the bot once.")
        if found:
            before_migration(found)
        # Processes that are running know only the old format. `check_format` keeps them from coming back.
        db.execute(_END_SESSIONS).fetchall()
        for number, script in sorted(_scripts().items()):
            if number > found:
                db.driver.execute(script.read_bytes())
        if found < WORDS_FORMAT:
            reindex(db)
        db.execute("UPDATE roost_format SET number = ?", (newest_format(),))

    _run(address, migrate)


def check_format(db: Connection, address: Address) -> None:
    """For a session that has its slot. Raises StoreError if a newer Roost has changed the tables."""
    db.execute("SELECT pg_advisory_xact_lock_shared(?, 0)", (FORMAT_LOCK,)).fetchall()  # It may be doing so.
    _format_of(db, address)


def describe(address: Address) -> str:
    found = _run(address, lambda db: _format_of(db, address))
    return f"{address} answers, and has {f'format {found}' if found else 'no tables yet'}."


def _run(address: Address, operation: Operation[Result]) -> Result:
    with closing(Connection(address)) as db:
        info = db.driver.info
        if info.server_version < OLDEST_SERVER * 10_000:
            raise StoreError(f"{address} needs PostgreSQL {OLDEST_SERVER} or later. Upgrade the server.")
        if info.parameter_status("server_encoding") != "UTF8":
            raise StoreError(f"{address} is not in UTF-8. Make one with `createdb -E UTF8 -T template0`.")
        try:
            return db.transaction([operation])[0]
        except psycopg.Error as error:
            advice = "Nothing was changed. Give Roost a database of its own, whose owner is the URL's user."
            raise StoreError(f"{address.explain(error)} {advice}") from None


def _format_of(db: Connection, address: Address) -> int:
    # A query of the catalog, since a lookup by name may not yet know what the last process has made.
    made = "SELECT 1 FROM pg_tables WHERE tablename = 'roost_format' AND schemaname = current_schema()"
    if not db.execute(made).fetchone():
        return 0
    found: int = db.execute("SELECT number FROM roost_format").fetchone()[0]
    if found > newest_format():
        raise StoreError(
            f"{address} has format {found}, written by a newer Roost; this one knows up to"
            f" {newest_format()}. Nothing was changed. Upgrade Roost."
        )
    return found


def _scripts() -> dict[int, Path]:
    return {int(path.name[:4]): path for path in MIGRATIONS.glob("*.sql")}
