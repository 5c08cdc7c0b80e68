"""The database's format: the number of the last file in migrations/ that has been applied to it."""

import html
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from core.base.logs import log
from core.store.database import StoreError
from core.store.sqlite.file import COMPANIONS, explain, opened
from core.store.sqlite.space import allow_shrinking
from core.store.words import WORDS_FORMAT, reindex

MIGRATIONS = Path(__file__).with_name("migrations")


def prepare(path: Path, before_migration: Callable[[int], object]) -> None:
    """Make the database, or bring it to the newest format. `before_migration` gets the old one's number."""
    if not path.exists():
        _create(path)
    with opened(path) as connection:
        found = format_of(connection, path)
    if found < len(_scripts()):
        before_migration(found)  # With no connection open: closing any handle drops a process's file locks.
        with opened(path) as connection:
            migrate(connection, found)
    with opened(path) as connection:
        try:
            allow_shrinking(connection)
        except sqlite3.OperationalError as error:  # The next start tries again.
            log.warning("the database cannot give disk space back yet", error=explain(path, error))


def readable(path: Path, scratch: Path) -> Path:
    """The database, or if its format is old, an upgraded copy in `scratch`. It is left as it is."""
    with opened(path) as connection:
        if (found := format_of(connection, path)) == len(_scripts()):
            return path
        with closing(sqlite3.connect(scratch / path.name, isolation_level=None)) as copy:
            connection.backup(copy)
            migrate(copy, found)
    return scratch / path.name


def format_of(connection: sqlite3.Connection, name: Path | str) -> int:
    """Raises StoreError unless this version of Roost knows the format."""
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > (newest := len(_scripts())):
        raise StoreError(
            f"{name} has format {found}, written by a newer Roost; this one knows up to {newest}."
            " Nothing was changed. Upgrade Roost, or bring back an older backup with `roost restore`."
        )
    if found < 1:
        raise StoreError(f"{name} is not a database of Roost's. Move it away, and start again.")
    return found


def _scripts() -> list[Path]:
    return sorted(MIGRATIONS.glob("*.sql"))


def _create(path: Path) -> None:
    """It appears whole or not at all, so an empty file can only be damage."""
    draft = path.with_suffix(".new")
    path.parent.mkdir(parents=True, exist_ok=True)
    for leftover in (str(draft), *(f"{base}{suffix}" for base in (draft, path) for suffix in COMPANIONS)):
        Path(leftover).unlink(missing_ok=True)
    draft.touch(0o600)
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")  # A draft need reach the disk only once it is whole.
        allow_shrinking(connection)
        connection.execute("PRAGMA journal_mode = WAL")
        migrate(connection, 0)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Closing does it too, but hides a failure.
    draft.replace(path)


def migrate(connection: sqlite3.Connection, found: int) -> None:
    """In one transaction, so that a failure leaves a format that the earlier Roost still reads."""
    scripts = _scripts()
    connection.create_function("text_of_reply", 1, _text_of_reply)
    steps = "\n".join(script.read_text(encoding="utf-8") for script in scripts[found:])
    connection.executescript(f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version = {len(scripts)};")
    if found < WORDS_FORMAT:
        reindex(connection)
    connection.execute("COMMIT")


def _text_of_reply(reply: object) -> str:
    """For migration 4. Of a reply in `<msg>` tags, people saw the texts."""
    text = reply if isinstance(reply, str) else ""
    if "<msg" in text:
        parts = re.findall(r"<(?:msg|text)\b[^<>]*>([^<]*)", text)
        text = "\n".join(html.unescape(part.strip()) for part in parts if part.strip())
    return text.strip()
