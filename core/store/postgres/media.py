"""Attachments in the database. Each process mirrors them in its data/media, since all code takes paths."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from contextvars import Context
from pathlib import Path

from core.base.files import write_atomically
from core.base.logs import log
from core.store.database import StoreError
from core.store.media import MediaFolder
from core.store.postgres.cluster import Cluster
from core.store.postgres.connection import Connection
from core.store.postgres.database import PostgresDatabase

TOPIC = "media"
OVERLAP_SECONDS = 60
"""Rows are not committed in the order of their times, so each look goes back this far."""
REMEMBERED_DAYS = 90
"""For how long a process that was down can learn that a file has been removed."""

_NOW = "extract(epoch FROM clock_timestamp())::float8"
_TOUCH = f"UPDATE media SET changed = {_NOW} WHERE key = ? AND name IS NOT NULL"
_ADD = f"""INSERT INTO media VALUES (%s, %s, coalesce(%s, {_NOW}), %b) ON CONFLICT (key) DO UPDATE
           SET name = excluded.name, changed = excluded.changed, content = excluded.content"""
_REMOVE = f"UPDATE media SET name = NULL, content = NULL, changed = {_NOW} WHERE name IS NOT NULL AND"
_OLD_OR_TOO_MANY = f"""{_REMOVE} (?2 > 0 AND changed < {_NOW} - ?2 * 86400 OR key IN (
    SELECT key FROM (SELECT key, sum(length(content)) OVER newest AS bytes, row_number() OVER newest AS place
                     FROM media WHERE name IS NOT NULL WINDOW newest AS (ORDER BY changed DESC, key)) AS sums
    WHERE bytes > ?1 AND place > 1))"""
_FORGET = f"DELETE FROM media WHERE name IS NULL AND changed < {_NOW} - {REMEMBERED_DAYS} * 86400"


class Mirror:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[str, float] = {}

    def update(self, db: Connection) -> int:
        """Apply what has changed since the last time. Returns how many bytes it has fetched."""
        since = max(self._seen.values(), default=0) - OVERLAP_SECONDS
        rows = db.execute("SELECT key, name, changed FROM media WHERE changed > ?", (since,)).fetchall()
        news = [row for row in rows if self._seen.get(row[0]) != row[2]]
        if removed := {key for key, name, _ in news if name is None}:
            for path in self._folder.glob("*"):
                if _key(path.name) in removed:
                    path.unlink(missing_ok=True)
        fetched = 0
        for _, name, changed in (row for row in news if row[1]):
            path = self._folder / Path(name).name
            if not path.exists() and (content := download(db, name)) is not None:
                write_atomically(path, content)
                fetched += len(content)
            with suppress(FileNotFoundError):
                os.utime(path, (changed, changed))
        self._seen = {key: changed for key, _, changed in rows}
        return fetched


class SharedMedia(MediaFolder):
    """Files travel on the readers' connections, so that no commit waits behind a large one."""

    def __init__(self, home: Path, database: PostgresDatabase, cluster: Cluster) -> None:
        super().__init__(home)
        self._database = database
        self._mirror = Mirror(self.folder)
        self._changing = asyncio.Lock()
        self._has_news = asyncio.Event()
        cluster.listen(TOPIC, lambda _: self._has_news.set())
        cluster.on_regained.append(self._has_news.set)

    @asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        await self.catch_up()
        task = asyncio.Task(self._follow(), context=Context())
        try:
            yield
        finally:
            task.cancel()

    async def catch_up(self) -> None:
        async with self._changing:
            try:
                fetched = await self._database.read_long(self._mirror.update)
            except OSError as error:
                log.error("attachments cannot be fetched into data/media", error=str(error))
            else:
                self._bytes = self._bytes and self._bytes + fetched

    async def remove(self, paths: Iterable[str]) -> None:
        await super().remove(paths := list(paths))
        if keys := [(_key(Path(path).name),) for path in paths if (self._home / path).parent == self.folder]:
            await self._database.change(
                (f"{_REMOVE} key = ?", keys), self._database.notification(TOPIC, None)
            )

    async def sweep(self, max_bytes: float, max_days: float) -> None:
        sweeping = (_OLD_OR_TOO_MANY, [(max_bytes, max_days)]), (_FORGET, [()])
        await self._database.change(*sweeping, self._database.notification(TOPIC, None))
        await super().sweep(max_bytes, max_days)

    async def _save(self, data: bytes, name: str | None, mime: str | None, sid: str) -> Path:
        def share(db: Connection) -> None:
            if not db.execute(_TOUCH, (_key(path.name),)).rowcount:
                upload(db, path.name, data)
            db.executemany(*self._database.notification(TOPIC, None))
            db.send()

        await self._database.change()  # While the database is away, this waits as any write does.
        async with self._changing:
            path = await super()._save(data, name, mime, sid)
            await self._database.read_long(share)
        return path

    async def _follow(self) -> None:
        while await self._has_news.wait():
            self._has_news.clear()
            with suppress(StoreError):  # The next session's start brings it here again.
                await self.catch_up()


def upload(db: Connection, name: str, content: bytes, changed: float | None = None) -> None:
    db.driver.execute(_ADD, (_key(name), name, changed, content))


def download(db: Connection, name: str) -> bytes | None:
    found = db.driver.execute(
        "SELECT content FROM media WHERE key = %s", (_key(name),), binary=True
    ).fetchone()
    return found[0] if found else None


def _key(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
