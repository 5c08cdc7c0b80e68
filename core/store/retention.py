"""Removing what is older than the owner wants kept."""

from core.base.logs import log
from core.config.root import Retention
from core.store.database import Database

ROWS_AT_ONCE = 2000
"""Small steps, so that no turn waits long behind a large deletion."""

_IS_OVER = """(outcome NOT NULL
               OR NOT EXISTS (SELECT 1 FROM inbox WHERE state <> 'closed' AND turn_id = turns.id))"""
_FORGOTTEN = """DELETE FROM turns WHERE outcome NOT NULL
                AND id IN (SELECT id FROM turns INDEXED BY turns_by_chat WHERE kept = 0 AND id < ?)"""
_DROP_TRACES = "UPDATE turns SET trace = NULL WHERE id > ? AND id <= ? AND outcome NOT NULL"
_OLD_TURNS = "SELECT max(id) FROM (SELECT id FROM turns WHERE id > ? AND id < ? ORDER BY id LIMIT ?)"
_NEWEST_WITHOUT_TRACE = """SELECT coalesce(max(id), 0) FROM turns
                           WHERE id < ? AND trace IS NULL AND outcome <> 'added'"""


async def expire(database: Database, retention: Retention, now: float) -> None:
    def before(days: float) -> int:
        return int((now - days * 86400) * 1e6) if days else 0

    # Inbox rows hold what users wrote, so they never outlast the history.
    history, traces = before(retention.history), max(before(retention.traces), before(retention.history))
    for table, condition, limit in (
        ("inbox", "state = 'closed'", traces),
        ("audit", "1", before(retention.audit)),
        ("inbox", "state = 'set_aside'", history),
        ("turns", _IS_OVER, history),
        ("outbox", "true", before(retention.outbox)),
    ):
        sql = f"DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE id < ? AND {condition} LIMIT ?)"
        while removed := await _change(database, sql, limit, ROWS_AT_ONCE):
            if table == "outbox":
                log.warning("messages that could not be delivered in time are given up", count=removed)
    await _change(database, "DELETE FROM requests WHERE turn_id < ?", traces)
    # Turns that left the history, by /reset, go with their traces.
    await _change(database, _FORGOTTEN, traces)
    start = await database.read(lambda db: db.execute(_NEWEST_WITHOUT_TRACE, (traces,)).fetchone()[0])
    while end := await _last_of_next_rows(database, start, traces):
        await _change(database, _DROP_TRACES, start, end)
        start = end


async def _last_of_next_rows(database: Database, start: int, limit: int) -> int | None:
    values = (start, limit, ROWS_AT_ONCE)
    row: tuple[int | None] = await database.read(lambda db: db.execute(_OLD_TURNS, values).fetchone())
    return row[0]


async def _change(database: Database, sql: str, *parameters: int) -> int:
    return await database.write(lambda db: db.execute(sql, parameters).rowcount)
