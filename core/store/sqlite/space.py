"""Giving the pages that deleted rows have left back to the file system."""

from sqlite3 import Connection

from core.store.database import Database

PAGES_AT_ONCE = 256
"""A megabyte, so that no turn waits long behind it."""


def allow_shrinking(connection: Connection) -> None:
    """It rewrites a database that was made without this, so call it before the bot takes messages."""
    if not connection.execute("PRAGMA auto_vacuum").fetchone()[0]:
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("VACUUM")


async def shrink(database: Database) -> None:
    while await database.write(_free_pages):
        pass
    # The file is cut at a checkpoint. A passive one makes no writer wait.
    await database.read_long(lambda db: db.execute("PRAGMA wal_checkpoint").fetchall())


def _free_pages(db: Connection) -> int:
    """Returns how many."""
    before: int = db.execute("PRAGMA freelist_count").fetchone()[0]
    # One page for each call: Python's driver does not run a statement without columns to its end.
    for _ in range(min(before, PAGES_AT_ONCE)):
        db.execute("PRAGMA incremental_vacuum(1)").close()
    after: int = db.execute("PRAGMA freelist_count").fetchone()[0]
    return before - after
