"""Messages that came in, and what became of each."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field, replace
from sqlite3 import Connection
from typing import Any

from core.base.fastjson import dumps, loads
from core.chat import KiraIMMessage, MessageChain
from core.chat.codec import decode_message, encode_message
from core.store.database import Database

_COLUMNS = "id, sid, body, state, attempts, turn_id, trace"


@dataclass(eq=False, slots=True)
class InboxEntry:
    id: int
    sid: str
    message: KiraIMMessage
    state: str = "new"
    attempts: int = 1
    turn_id: int | None = None
    trace: list[dict[str, Any]] = field(default_factory=list)
    is_retry: bool = False

    @property
    def received(self) -> float:
        return self.id / 1e6


class Inbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def accept(self, entry: InboxEntry, key: str) -> asyncio.Future[bool]:
        """Commit a new entry. The result is False when the chat has had a message with this key."""
        row = (entry.id, entry.sid, key, dumps(encode_message(entry.message)))
        sql = """INSERT OR IGNORE INTO inbox (id, sid, message_id, state, body)
                 VALUES (?, ?, ?, 'new', CAST(? AS TEXT))"""
        return self._database.write(lambda db: db.execute(sql, row).rowcount == 1)

    def refuse(self, entry_id: int, sid: str, message: KiraIMMessage, reason: str) -> None:
        """Note, for `roost trace`, a message that was not taken in. Its content is not kept."""
        # Under a changed id, so that the same message can be taken when it is delivered again.
        bare = replace(message, chain=MessageChain(), raw_message=None, extra=None)
        row = (entry_id, sid, f"{message.message_id} (refused)", reason, dumps(encode_message(bare)))
        sql = """INSERT OR IGNORE INTO inbox (id, sid, message_id, state, reason, body)
                 VALUES (?, ?, ?, 'closed', ?, CAST(? AS TEXT))"""
        self._database.write_soon(lambda db: db.execute(sql, row))

    def route(self, entry: InboxEntry) -> None:
        """Keep what the handlers decided and changed, so that a restart does not ask them again."""
        row = (entry.state, dumps(encode_message(entry.message)), dumps(entry.trace), entry.id)
        sql = "UPDATE inbox SET state = ?, body = CAST(? AS TEXT), trace = CAST(? AS TEXT) WHERE id = ?"
        self._database.write_soon(lambda db: db.execute(sql, row))

    def close(self, entries: list[InboxEntry], reason: str) -> None:
        """End entries that get no turn. The next commit, or one within moments, holds it."""
        rows = [(reason, dumps(entry.trace), entry.id) for entry in entries]
        sql = "UPDATE inbox SET state = 'closed', reason = ?, trace = CAST(? AS TEXT) WHERE id = ?"
        self._database.write_soon(lambda db: db.executemany(sql, rows))

    async def count_attempt(self, entries: list[InboxEntry]) -> None:
        rows = [(entry.id,) for entry in entries]
        await self._database.write(
            lambda db: db.executemany("UPDATE inbox SET attempts = attempts + 1 WHERE id = ?", rows)
        )

    def forgive_attempts(self) -> None:
        """At an orderly stop: whatever is still open did not bring the bot down."""
        sql = "UPDATE inbox SET attempts = 0 WHERE state <> 'closed' AND state <> 'set_aside'"
        self._database.write_soon(lambda db: db.execute(sql))

    async def set_aside(self, entries: list[InboxEntry]) -> None:
        rows = [(entry.id,) for entry in entries]
        await self._database.write(
            lambda db: db.executemany("UPDATE inbox SET state = 'set_aside' WHERE id = ?", rows)
        )

    async def unfinished(self) -> list[InboxEntry]:
        return await self._database.read(lambda db: _open(db, "state NOT IN ('set_aside', 'retry')"))

    async def list_set_aside(self) -> list[InboxEntry]:
        return await self._database.read(lambda db: _open(db, "state = 'set_aside'"))

    async def ask_retry(self, entry_id: int) -> bool:
        """Mark a set-aside entry, with the others of its turn, for the bot to take up again."""
        sql = """UPDATE inbox SET state = 'retry', attempts = 0
                 WHERE state <> 'closed' AND state = 'set_aside'
                 AND (id = ?1 OR turn_id = (SELECT turn_id FROM inbox WHERE id = ?1))"""
        return await self._database.write(lambda db: db.execute(sql, (entry_id,)).rowcount > 0)

    async def take_retries(self, adapters: set[str]) -> list[InboxEntry]:
        found = await self._database.read(lambda db: _open(db, "state = 'retry'"))
        entries = [entry for entry in found if entry.sid.partition(":")[0] in adapters]
        for entry in entries:
            entry.state, entry.is_retry = "flush" if entry.turn_id else "new", True
        if rows := [(entry.state, entry.id) for entry in entries]:
            await self._database.write(
                lambda db: db.executemany("UPDATE inbox SET state = ? WHERE id = ?", rows)
            )
        return entries


def _open(db: Connection, condition: str) -> list[InboxEntry]:
    rows = db.execute(f"SELECT {_COLUMNS} FROM inbox WHERE state <> 'closed' AND {condition} ORDER BY id")
    return [
        InboxEntry(
            number, sid, decode_message(loads(body), sid), state, attempts, turn_id, loads(trace or "[]")
        )
        for number, sid, body, state, attempts, turn_id, trace in rows
    ]
