"""The history for callers that cannot await, on any thread: reads block, and writes are queued."""

from __future__ import annotations

import asyncio
import sqlite3
import threading
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any

from core.base.fastjson import dumps, loads
from core.chat import Session
from core.llm.message import Messages
from core.store.inbox import COLUMNS, decode_entry
from core.store.store import Store
from core.store.turns import LATEST

_CHATS = "SELECT sid, max(id) FROM turns WHERE kept = 1 AND (?1 IS NULL OR sid = ?1) GROUP BY sid ORDER BY 2"
_A_MESSAGE = f"SELECT {COLUMNS} FROM inbox WHERE sid = ? AND turn_id IS NOT NULL LIMIT 1"


class BlockingHistory:
    """A read sees the writes that were made through this object, although they are not yet committed."""

    def __init__(self, store: Store, loop: asyncio.AbstractEventLoop, spawn: Callable[[Any], object]) -> None:
        self._store = store
        self._loop = loop
        self._spawn = spawn
        self._lock = threading.RLock()
        self._unsaved: dict[str, list[bytes]] = {}

    def read(self, sid: str, turns: int) -> list[Messages]:
        return [loads(turn) for turn in self._latest(sid, turns)]

    def replace(self, sid: str, turns: list[Messages]) -> None:
        frozen = [dumps(turn) for turn in turns]
        self._queue(sid, frozen, lambda: self._store.turns.replace(sid, list(map(loads, frozen))))

    def append(self, sid: str, turn: Messages, window: int) -> None:
        """`window` is the most turns that a read may ask for before this is committed."""
        frozen = dumps(turn)
        with self._lock:
            after = [*self._latest(sid, window), frozen]
            self._queue(sid, after, lambda: self._store.turns.append(sid, loads(frozen)))

    def sessions(self, only: str | None = None) -> list[Session]:
        """The chats that have a history, with their titles and the times of their last turns."""
        with closing(self._connect()) as db:
            found = {sid: _session(db, sid, last) for sid, last in db.execute(_CHATS, (only,)).fetchall()}
        with self._lock:
            for sid, turns in self._unsaved.items():
                if not turns:
                    found.pop(sid, None)
                elif only in (None, sid):
                    found.setdefault(sid, Session.parse(sid))
        return list(found.values())

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(f"{self._store.database.path.as_uri()}?mode=ro", uri=True, timeout=2)

    def _latest(self, sid: str, turns: int) -> list[bytes]:
        with self._lock:
            if sid in self._unsaved:
                return self._unsaved[sid][-turns:] if turns else []
            with closing(self._connect()) as db:
                return [row[0] for row in db.execute(LATEST, (sid, turns)).fetchall()[::-1]]

    def _queue(self, sid: str, after: list[bytes], write: Callable[[], Awaitable[None]]) -> None:
        async def save() -> None:
            self._store.turns.cache.forget(sid)  # A turn that starts now then reads behind this write.
            try:
                await write()
            finally:
                with self._lock:
                    if self._unsaved.get(sid) is after:
                        del self._unsaved[sid]

        with self._lock:
            self._unsaved[sid] = after
            self._loop.call_soon_threadsafe(lambda: self._spawn(save()))


def _session(db: sqlite3.Connection, sid: str, last_turn: int) -> Session:
    session = Session.parse(sid)
    session.timestamp = last_turn // 10**6
    if row := db.execute(_A_MESSAGE, (sid,)).fetchone():
        message = decode_entry(*row).message
        session.session_title = message.group.group_name if message.group else message.sender.nickname
    return session
