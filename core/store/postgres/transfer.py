"""Every row and attachment, from PostgreSQL to a file of SQLite's or back, then read again and compared."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import psycopg

from core.store.database import StoreError
from core.store.postgres import schema
from core.store.postgres.address import Address
from core.store.postgres.connection import Connection
from core.store.postgres.media import Mirror, download, upload
from core.store.postgres.session import SLOTS
from core.store.sqlite.file import opened
from core.store.sqlite.schema import migrate, prepare

ROWS_AT_ONCE = 500
_PARENTS = ("turns", "passages")
"""Other tables refer to these."""
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'passage_words_*'"
_NEXT_ID = "SELECT setval(pg_get_serial_sequence('{0}', 'id'), coalesce(max(id), 0) + 1, false) FROM {0}"

Pages = Iterator[list[Any]]


@contextmanager
def connected(address: Address, *, alone: bool = False, may_create: bool = False) -> Iterator[Connection]:
    """With `alone`, no bot may be running, and none can start until the context ends. Raises StoreError."""
    schema.prepare(address, (lambda _: None) if may_create else None)
    with closing(Connection(address)) as db:
        try:
            if alone:
                db.execute("SELECT pg_advisory_lock(?, 0)", (schema.FORMAT_LOCK,))
                sql = "SELECT bool_and(pg_try_advisory_lock(?, slot)) FROM generate_series(0, ?) AS slot"
                if not db.execute(sql, (schema.SLOT_LOCKS, SLOTS - 1)).fetchone()[0]:
                    raise StoreError(f"{address} is in use. Stop every process of its bot first.")
            yield db
        except psycopg.Error as error:
            raise StoreError(f"{address.explain(error)} It was left as it was.") from None


def is_empty(db: Connection) -> bool:
    return not any(db.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone() for table in _with_content())


def to_file(db: Connection, path: Path, media: Path) -> int:
    """Write a new database as of one moment, and add the attachments to `media`. Counts the rows."""
    prepare(path, lambda _: None)
    with opened(path) as file:
        db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        file.execute("BEGIN")
        count = _copy(
            _columns(file), partial(_server_pages, db), file.executemany, partial(_file_pages, file)
        )
        file.execute("COMMIT")
        file.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    Mirror(media).update(db)
    db.execute("COMMIT").fetchall()
    return count


def from_file(db: Connection, path: Path, media: Path) -> int:
    """Replace all that the server has, in one transaction. Returns the count of rows."""

    def insert(sql: str, rows: list[Any]) -> None:
        db.executemany(sql, rows)
        db.send()

    def replace_all(file: sqlite3.Connection, db: Connection) -> int:
        db.execute(f"TRUNCATE {', '.join(_with_content())}").fetchall()
        count = _copy(_columns(file), partial(_file_pages, file), insert, partial(_server_pages, db))
        for each in filter(Path.is_file, media.glob("[!.]*")):
            upload(db, each.name, content := each.read_bytes(), each.stat().st_mtime)
            if download(db, each.name) != content:
                raise StoreError(f"The copy of {each} differs from it, so nothing was changed.")
        for table in ("journal", "passages"):
            db.execute(_NEXT_ID.format(table))
        db.execute(f"ANALYZE {', '.join(_with_content())}")
        return count

    with opened(path) as file:
        file.execute("BEGIN")
        return db.transaction([partial(replace_all, file)])[0]


def _copy(
    tables: dict[str, list[str]],
    read: Callable[[str], Pages],
    insert: Callable[[str, list[Any]], object],
    read_back: Callable[[str], Pages],
) -> int:
    count = 0
    for table, columns in tables.items():
        names, marks, expected = ", ".join(columns), ", ".join("?" * len(columns)), 0
        for rows in read(select := f"SELECT {names} FROM {table}"):
            insert(f"INSERT INTO {table} ({names}) VALUES ({marks})", rows)
            expected += _checksum(rows)
            count += len(rows)
        if sum(map(_checksum, read_back(select))) != expected:
            raise StoreError(f'The copy of the table "{table}" differs from it, so nothing was changed.')
    return count


def _checksum(rows: list[Any]) -> int:
    """A sum, so that the order of the rows does not matter."""
    return sum(int.from_bytes(hashlib.sha256(repr(row).encode()).digest()) for row in rows)


def _columns(file: sqlite3.Connection) -> dict[str, list[str]]:
    tables = sorted((name for (name,) in file.execute(_TABLES)), key=lambda name: name not in _PARENTS)
    columns = {name: [row[1] for row in file.execute(f"PRAGMA table_info({name})")] for name in tables}
    columns["passage_words"].append("rowid")
    return columns


@cache
def _with_content() -> list[str]:
    """Roost's tables alone, since the database may hold somebody else's too."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as empty:
        migrate(empty, 0)
        return [*_columns(empty), "media"]


def _file_pages(file: sqlite3.Connection, sql: str) -> Pages:
    cursor = file.execute(sql)
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        yield rows


def _server_pages(db: Connection, sql: str) -> Pages:
    db.execute(f"DECLARE pages CURSOR FOR {sql}")
    while rows := db.execute(f"FETCH {ROWS_AT_ONCE} FROM pages").fetchall():
        yield rows
    db.execute("CLOSE pages").fetchall()
