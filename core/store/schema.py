"""The database's format: the number of the last file in migrations/ that has been applied to it."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from core.base.errors import RoostError

MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(connection: sqlite3.Connection, path: Path, before: Callable[[int], object]) -> None:
    """Bring a database to the newest format. `before` is called with the old one's number first."""
    scripts = sorted(MIGRATIONS.glob("*.sql"))
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found > len(scripts):
        raise RoostError(
            f"{path} has format {found}, written by a newer Roost; this one knows up to {len(scripts)}."
            " Nothing was changed. Upgrade Roost, or bring back an older backup with `roost restore`."
        )
    if not found and connection.execute("SELECT 1 FROM sqlite_schema").fetchone():
        raise RoostError(f"{path} is not a database of Roost's. Move it away, and start again.")
    if 0 < found < len(scripts):
        before(found)
    for number, script in enumerate(scripts[found:], found + 1):
        steps = script.read_text(encoding="utf-8")
        connection.executescript(f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version = {number};\nCOMMIT;")
