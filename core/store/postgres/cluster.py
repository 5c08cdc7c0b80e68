"""What processes that share a database know of each other: leases, who is up, and notifications."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from core.base.fastjson import as_text, loads
from core.store.database import LAST_ID, Statement
from core.store.postgres.connection import uptime
from core.store.postgres.database import GIVE_UP_AFTER, PostgresDatabase
from core.store.postgres.schema import SLOT_LOCKS

MARGIN = 0.3
"""Of the time-out, for a call to a platform that begins just before the session might end."""

_DESCRIBE = """INSERT INTO processes VALUES (?1, pg_backend_pid(), ?2, ?3, ?4, ?5) ON CONFLICT (slot)
               DO UPDATE SET pid = excluded.pid, name = ?2, address = ?3, fingerprint = ?4, leases = ?5"""
_LIVE = f"""SELECT slot, name, address, fingerprint, leases FROM processes WHERE (slot, pid) IN
            (SELECT objid::bigint, pid FROM pg_locks WHERE locktype = 'advisory' AND classid = {SLOT_LOCKS}
             AND objsubid = 2 AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
            ORDER BY slot"""


@dataclass(frozen=True)
class Process:
    name: str
    address: str
    fingerprint: str
    leases: list[str]
    is_own: bool


class Cluster:
    def __init__(self, database: PostgresDatabase) -> None:
        self._database = database
        self.leases: set[str] = set()
        """Those that this process holds."""
        self.on_lost = database.on_lost
        """Add to it what must be called, at once, when the session and all of its leases are lost."""
        self.on_regained = database.on_regained
        """The same for the next session's start. Notifications from between the two were missed."""
        self._description: tuple[str, str, str] | None = None
        self._listeners: dict[str, list[Callable[[Any], object]]] = defaultdict(list)
        self._changing = asyncio.Lock()
        database.on_lost.append(self.leases.clear)
        database.on_regained.append(lambda: database.change_soon(self._described(self.leases)))
        database.on_notification.append(self._dispatch)

    def set_timeout(self, seconds: float) -> None:
        """For the sessions that begin from now on."""
        self._database.timeout = seconds

    @property
    def timeout(self) -> float:
        """After so many seconds of silence the server ends the session, which frees its leases."""
        return self._database.timeout

    @property
    def longest_silence(self) -> float:
        """After so many seconds of silence this process ends it."""
        return GIVE_UP_AFTER * self.timeout

    @property
    def silence(self) -> float:
        return uptime() - self._database.session.connection.last_answered

    @property
    def is_sure(self) -> bool:
        """Whether the server cannot yet have given this process's leases to another."""
        return not self._database.session.is_over and self.silence < self.timeout * (1 - MARGIN)

    def refuse_writes_until(self, ended: asyncio.Future[None]) -> None:
        """For `on_lost`: what work under the lost leases still writes must not reach the next session."""
        self._database.fence = ended

    async def join(self, name: str, address: str, fingerprint: str) -> None:
        """Appear in `processes`, in this session and in later ones."""
        self._description = (name, address, fingerprint)
        await self._database.change(self._described(self.leases))

    async def leave(self) -> None:
        self._description = None
        await self._database.change(("DELETE FROM processes WHERE slot = ?", [(self._database.ids.slot,)]))

    async def processes(self) -> list[Process]:
        return [
            Process(name, address, fingerprint, loads(leases), slot == self._database.ids.slot)
            for slot, name, address, fingerprint, leases in await self._database.rows(_LIVE)
        ]

    async def try_lease(self, name: str) -> bool:
        """False if another process holds it. Ids that are made afterwards follow the last holder's."""

        def take(db: Any) -> int | None:
            if not db.execute("SELECT pg_try_advisory_lock(?)", (_key(name),)).fetchone()[0]:
                return None
            db.executemany(*self._described(self.leases | {name}))
            return int(db.execute(LAST_ID).fetchone()[0])

        def taken(last_id: int | None) -> None:
            if last_id is not None:
                self.leases.add(name)
                self._database.ids.last = max(self._database.ids.last, last_id)

        async with self._changing:
            await self._database.write(take, taken)
        return name in self.leases

    async def release(self, name: str) -> None:
        def unlock(db: Any) -> None:
            # Locks are counted, and a transaction that is tried again takes its lock again.
            while db.execute("SELECT pg_advisory_unlock(?)", (_key(name),)).fetchone()[0]:
                pass

        async with self._changing:
            self.leases.discard(name)
            # A lock is freed at once and not at the commit, so the writes under it must be done first.
            await self._database.change(self._described(self.leases))
            await self._database.write(unlock)

    def notify(self, topic: str, payload: object = None) -> asyncio.Future[None]:
        """Tell the other processes. `payload` is JSON of under 8 KB. See also `Transaction.notify`."""
        return self._database.change(self._database.notification(topic, payload))

    def listen(self, topic: str, callback: Callable[[Any], object]) -> None:
        """It is called on the loop with each payload from another process, in the order of their commits."""
        self._listeners[topic].append(callback)

    def _dispatch(self, text: str) -> None:
        topic, payload = loads(text)
        for callback in self._listeners[topic]:
            callback(payload)

    def _described(self, leases: set[str]) -> Statement:
        slot, facts = self._database.ids.slot, self._description
        return _DESCRIBE, [(slot, *facts, as_text(sorted(leases)))] if facts else []


def _key(lease: str) -> int:
    return int.from_bytes(hashlib.sha256(lease.encode()).digest()[:8]) >> 1
