"""Removing what is older than the owner wants kept."""

import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from core.base.fastjson import loads
from core.base.logs import log
from core.chat import Media
from core.chat.codec import decode_chain
from core.config.root import Retention
from core.store.database import Database
from core.store.media import DIGEST_LENGTH
from core.store.outbox import note_refusal
from core.store.transcript import ROUTED_BODY, TURN_ID

ROWS_AT_ONCE = 200
"""Small steps, so that no turn waits long behind a large deletion."""

_IS_OVER = """(outcome IS NOT NULL
               OR NOT EXISTS (SELECT 1 FROM inbox WHERE state <> 'closed' AND turn_id = turns.id))"""
_WITH_MEDIA = """SELECT messages FROM turns WHERE messages LIKE '%media%'
                 UNION ALL SELECT body FROM journal WHERE body LIKE '%media%'
                 UNION ALL SELECT body FROM inbox WHERE body LIKE '%media%'
                 UNION ALL SELECT body FROM transcript WHERE body LIKE '%media%'
                 UNION ALL SELECT body FROM outbox"""
_KEEP_ROUTING = f"""UPDATE transcript SET turn_id = {TURN_ID}, body = {ROUTED_BODY}
                    WHERE id = ? AND is_own = 0"""
_UNSENT = "SELECT DISTINCT turn_id FROM outbox WHERE created < ?"
_REFUSED = '"kind":"error","name":"send"'
# All that stays of a trace: that the answer never arrived. The platform's reason may quote the answer.
_REFUSED_ALONE = f'[{{{_REFUSED},"at":0,"ms":0,"error":"The reason is no longer kept."}}]'
_OLD_WITH_MEDIA = "SELECT body FROM transcript WHERE time < ? AND body LIKE '%media%'"


async def expire(database: Database, retention: Retention, now: float) -> set[str]:
    """Returns the paths of the attachments that only the expired part of the transcript held."""

    def cutoff(*days: float) -> float:
        return now - min(filter(None, days)) * 86400 if any(days) else 0

    async def change(action: str, table: str, condition: str, before: float, *first: str) -> int:
        found = await database.scan(f"SELECT id FROM {table} WHERE {condition}", before) if before else []
        for start in range(0, len(found), ROWS_AT_ONCE):
            rows = [(before, number) for (number,) in found[start : start + ROWS_AT_ONCE]]
            steps = [(sql, found[start : start + ROWS_AT_ONCE]) for sql in first]
            await database.change(*steps, (f"{action} WHERE {condition} AND id = ?", rows))
        return len(found)

    def note_unsent(db: Any) -> None:
        for (turn_id,) in db.execute(_UNSENT, (cutoff(retention.outbox),)).fetchall():
            note_refusal(db, turn_id, "It waited for longer than outbox under [retention].")

    # The inbox, the traces and the transcript hold what users wrote, so they never outlast the history.
    history, traces = cutoff(retention.history), cutoff(retention.traces, retention.history)
    transcript = cutoff(retention.transcript, retention.history)
    old = await database.scan(_OLD_WITH_MEDIA, transcript) if transcript else []
    await change("DELETE FROM inbox", "inbox", "state = 'closed' AND received < ?", traces, _KEEP_ROUTING)
    await database.write(note_unsent)
    for table, condition, before in (
        ("inbox", "state = 'set_aside' AND received < ?", history),
        ("transcript", "time < ?", transcript),
        ("audit", "time < ?", cutoff(retention.audit)),
        ("turns", f"started < ? AND {_IS_OVER}", history),
        # Turns that left the history, by /reset, go with their traces.
        ("turns", "kept = 0 AND outcome IS NOT NULL AND started < ?", traces),
        ("outbox", "created < ?", cutoff(retention.outbox)),
    ):
        if (removed := await change(f"DELETE FROM {table}", table, condition, before)) and table == "outbox":
            log.warning("messages that could not be delivered in time are given up", count=removed)
    traced = f"trace <> '{_REFUSED_ALONE}' AND outcome IS NOT NULL AND started < ?"
    rest = f"CASE WHEN trace LIKE '%{_REFUSED}%' THEN '{_REFUSED_ALONE}' END"
    await change(f"UPDATE turns SET trace = {rest}", "turns", traced, traces)
    await database.change(("DELETE FROM requests WHERE time < ?", [(traces,)]))
    return await unused(database, attachments_in(body for (body,) in old))


def attachments_in(bodies: Iterable[str]) -> set[str]:
    chains = (decode_chain(loads(body)["chain"]) for body in bodies)
    return {media.path for chain in chains for media in chain.find_all(Media) if media.path}


async def unused(database: Database, paths: set[str]) -> set[str]:
    """Those that no row holds. A file is named by its content, so one serves all who have sent the same."""
    digest = re.compile(f"[0-9a-f]{{{DIGEST_LENGTH}}}")

    def digests(db: Any) -> set[str]:
        return {found for (text,) in db.execute(_WITH_MEDIA) for found in digest.findall(text)}

    in_use = await database.read_long(digests) if paths else set()
    return {path for path in paths if PurePath(path).name[:DIGEST_LENGTH] not in in_use}
