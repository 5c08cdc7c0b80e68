"""Looking into a bot's database."""

import sqlite3
from contextlib import closing

from core.config.reading import store_url

DAY = 86400


def rows(path, sql, *values):
    """`path` is a home, on either database, or a file of SQLite's."""
    if path.is_dir() and (url := store_url(path)):
        from core.store.postgres.address import Address
        from core.store.postgres.connection import Connection

        with closing(Connection(Address(url))) as database:
            return database.execute(sql, values).fetchall()
    with (
        closing(sqlite3.connect(path / "data" / "roost.db" if path.is_dir() else path)) as database,
        database,
    ):
        return database.execute(sql, values).fetchall()


def query(path, sql, *values):
    """The first column of each row."""
    return [row[0] for row in rows(path, sql, *values)]


async def saved(bot):
    """Wait for the writes that nobody awaits."""
    await bot.settle()
    await bot.app.host.store.flush()
