"""The use of models and the audit log. Both gather in memory, so that no turn pays for writing them."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextvars import Context
from functools import partial
from sqlite3 import Connection

from core.base.fastjson import as_text, loads
from core.plugin.records import Account, AuditEntry, Spending
from core.store.database import Database

GATHER_SECONDS = 2.0
"""The most that a crash loses."""

_ADD = """INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (day, kind, name) DO UPDATE SET
          calls = calls + excluded.calls, input_tokens = input_tokens + excluded.input_tokens,
          output_tokens = output_tokens + excluded.output_tokens, cost = cost + excluded.cost"""
_SUMS = """SELECT kind, name, sum(calls), sum(input_tokens), sum(output_tokens), sum(cost)
           FROM usage WHERE day >= ? GROUP BY kind, name"""


class Ledger:
    def __init__(self, database: Database, new_id: Callable[[], int]) -> None:
        self._database = database
        self._new_id = new_id
        self._spent: dict[str, dict[Account, Spending]] = defaultdict(partial(defaultdict, Spending))
        self._audited: list[tuple[int, AuditEntry]] = []
        self._timer: asyncio.TimerHandle | None = None

    def unsaved(self, day: str) -> dict[Account, Spending]:
        """What the caller adds to any account in this is soon added to that account's day."""
        self._flush_soon()
        return self._spent[day]

    async def spent_since(self, day: str) -> dict[Account, Spending]:
        await self.flushed()
        rows = await self._database.read(lambda db: db.execute(_SUMS, (day,)).fetchall())
        return {(kind, name): Spending(*sums) for kind, name, *sums in rows}

    def audit(self, entry: AuditEntry) -> None:
        self._flush_soon()
        self._audited.append((self._new_id(), entry))

    async def read(self, sid: str | None = None, limit: int = 20) -> list[AuditEntry]:
        await self.flushed()
        sql = f"SELECT * FROM audit {'WHERE sid = ?2' if sid else ''} ORDER BY id DESC LIMIT ?1"
        values = (limit, sid) if sid else (limit,)
        rows = await self._database.read(lambda db: db.execute(sql, values).fetchall())
        return [
            AuditEntry(chat, loads(users), action, outcome, detail, number / 1e6)
            for number, chat, users, action, outcome, detail in reversed(rows)
        ]

    def flush(self) -> None:
        if self._timer is None:
            return
        self._timer.cancel()
        spent = [
            (day, *account, each.calls, each.input_tokens, each.output_tokens, each.cost)
            for day, accounts in self._spent.items()
            for account, each in accounts.items()
        ]
        audited = [
            (number, e.sid, as_text(e.users), e.action, e.outcome, e.detail) for number, e in self._audited
        ]
        self._spent.clear()
        self._audited, self._timer = [], None

        def commit(db: Connection) -> None:
            db.executemany(_ADD, spent)
            db.executemany("REPLACE INTO audit VALUES (?, ?, ?, ?, ?, ?)", audited)

        self._database.write_soon(commit)

    def _flush_soon(self) -> None:
        if self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(GATHER_SECONDS, self.flush, context=Context())

    async def flushed(self) -> None:
        self.flush()
        await self._database.caught_up()
