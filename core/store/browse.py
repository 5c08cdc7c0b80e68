"""Looking through what a bot has kept, for the command line and the dashboard. No turn waits for a search.

Lists come newest first, and the last id of one page is the `before` of the next. A `search` looks,
in any case, at texts, at senders' ids and nicknames, and at chats' ids and titles.
"""

from datetime import datetime
from itertools import pairwise
from typing import Any

from core.base.fastjson import as_text, loads
from core.base.text import fix_surrogates
from core.store import inbox, turns
from core.store.database import Database
from core.store.records import LARGEST_ID, PAGE, ChatSummary, CloseReason, Day, InboxEntry, TurnRecord
from core.store.transcript import ROUTED_BODY, TURN_ID

_CHATS = """
    SELECT page.*, coalesce((SELECT started FROM turns WHERE id = last_id),
                            (SELECT time FROM transcript WHERE id = last_id)),
           (SELECT json_extract(body, '$.title') FROM transcript
            WHERE sid = page.sid AND is_own = 0 ORDER BY id DESC LIMIT 1)
    FROM (SELECT sid, sum(count), max(id) AS last_id
          FROM (SELECT sid, count(*) AS count, max(id) AS id FROM turns GROUP BY sid
                UNION ALL SELECT sid, 0, max(id) FROM transcript GROUP BY sid) AS counts
          GROUP BY sid HAVING max(id) < ? ORDER BY last_id DESC LIMIT ?) AS page
    ORDER BY last_id DESC"""
# The tests with ?5 and ?4 are quick but take JSON's own words for text. Those with ?3 are exact.
_NAMES = """(json_extract(body, '$.sender[0]') GLOB ?3 OR json_extract(body, '$.sender[1]') GLOB ?3
             OR json_extract(body, '$.title') GLOB ?3)"""
_MESSAGE_HOLDS = f"""(sid GLOB ?3 OR body LIKE ?5 AND body GLOB ?4 AND ({_NAMES} OR EXISTS
    (SELECT 1 FROM json_each(body, '$.chain') WHERE json_extract(value, '$.text') GLOB ?3)))"""
_TURN_HOLDS = f"""(sid GLOB ?3 OR messages LIKE ?5 AND messages GLOB ?4 AND EXISTS
    (SELECT 1 FROM json_each(messages) WHERE json_extract(value, '$.content') GLOB ?3)
    OR id IN (SELECT {TURN_ID} FROM transcript
              WHERE is_own = 0 AND body LIKE ?5 AND body GLOB ?4 AND {_NAMES}))"""
# Only the inbox knows whether a wake word addressed a message, and what was refused.
_LINES = f"""
    SELECT * FROM (
        SELECT id, time, sid, {ROUTED_BODY},
               coalesce(state, CASE is_own WHEN 1 THEN 'sent' ELSE 'expired' END), 0,
               {TURN_ID}, trace, 0, reason
        FROM transcript LEFT JOIN (SELECT id, state, trace, reason FROM inbox) AS fates USING (id)
        WHERE {{0}} ORDER BY id DESC LIMIT ?6
    ) AS seen
    UNION ALL {inbox.SELECT} WHERE reason IS NOT NULL AND message_id GLOB '*{inbox.REFUSED}' AND {{0}}
    UNION ALL SELECT id, created, sid, body, 'unsent', 0, turn_id, NULL, 0, NULL
    FROM outbox WHERE json_extract(body, '$.action') IS NULL AND {{0}}
    ORDER BY 1 DESC LIMIT ?6"""
_TURKISH_I = set("iIİı")
_UNSENT = {"message_id": "", "self_id": "", "timestamp": 0, "sender": [""], "group": None, "title": None}
_DAY = """SELECT coalesce(sum(turns), 0), coalesce(sum(failed), 0), sum(ms) / sum(turns) FROM
          (SELECT turns, failed, ms FROM counted_turns WHERE started >= ?1 AND started < ?2
           UNION ALL SELECT turns, failed, ms FROM removed_turns WHERE started >= ?1 AND started < ?2)
          AS kinds"""
_USAGE = "SELECT input_tokens, output_tokens, cost, cached_tokens FROM usage WHERE day = ? AND kind = 'total'"


class Browser:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def chats(self, *, before: int = LARGEST_ID, limit: int = PAGE) -> list[ChatSummary]:
        """The chats that have a turn or a message, each with its count of turns. Page by `last_id`."""
        return [ChatSummary(*row) for row in await self._database.scan(_CHATS, before, limit)]

    async def turns(
        self, sid: str | None = None, *, search: str = "", before: int = LARGEST_ID, limit: int = PAGE
    ) -> list[TurnRecord]:
        """A turn's `keep` says whether it is in the history."""
        in_chat = "sid = ?2 AND kept IN (0, 1)" if sid else "true"  # With `kept`, the index gives the order.
        sql = f"{turns.SELECT} WHERE id < ?1 AND {in_chat} AND {_TURN_HOLDS if search else 'true'}"
        values = (before, fix_surrogates(sid or ""), *_patterns(search), limit)
        return await self._database.scan(
            f"{sql} ORDER BY id DESC LIMIT ?6", *values, decode=turns.decode_turn
        )

    async def messages(
        self,
        sid: str | None = None,
        *,
        known_as: str = "",
        search: str = "",
        before: int = LARGEST_ID,
        limit: int = PAGE,
    ) -> list[InboxEntry]:
        """`known_as` is a message's id, either Roost's or the platform's."""
        conditions = ["id < ?1"]
        if sid:
            conditions.append("sid || '' = ?2")  # This declines an index that is not in the order of ids.
        if known_as:
            conditions.append(f"(CAST(id AS TEXT) = ?6 OR message_id IN (?6, ?6 || '{inbox.REFUSED}'))")
        if search:
            conditions.append(_MESSAGE_HOLDS)
        values = (before, fix_surrogates(sid or ""), *_patterns(search), fix_surrogates(known_as), limit)
        return await self._entries(" AND ".join(conditions), "?7", *values)

    async def lines(
        self, sid: str | None = None, *, search: str = "", before: int = LARGEST_ID, limit: int = PAGE
    ) -> list[InboxEntry]:
        """The transcript, with the messages that were refused and those that are yet to be sent.

        The `state` of the bot's own is "sent" or "unsent". That of one which has left the inbox is "expired".
        """
        condition = f"id < ?1 AND {'sid = ?2' if sid else 'true'} AND {_MESSAGE_HOLDS if search else 'true'}"
        values = (before, fix_surrogates(sid or ""), *_patterns(search), limit)
        return await self._database.scan(_LINES.format(condition), *values, decode=_decode_line)

    async def set_aside(self) -> list[InboxEntry]:
        """The messages that kept bringing the bot down, with those whose retry it has yet to take up."""
        return await self._entries("state <> 'closed' AND state IN ('set_aside', 'retry')", "?", LARGEST_ID)

    async def strangers(self) -> list[InboxEntry]:
        """The latest message of each chat that the allow list kept out."""
        latest = "id IN (SELECT max(id) FROM inbox WHERE reason = ? GROUP BY sid)"
        return await self._entries(latest, "?", CloseReason.NOT_ALLOWED, PAGE)

    async def activity(self, midnights: list[datetime]) -> list[Day]:
        """How much the bot did on each day between these moments, oldest first."""

        def day(db: Any, start: datetime, end: datetime) -> Day:
            name, counts = (
                str(start.date()),
                db.execute(_DAY, (start.timestamp(), end.timestamp())).fetchone(),
            )
            return Day(name, *counts, *(db.execute(_USAGE, (name,)).fetchone() or ()))

        return await self._database.read_long(lambda db: [day(db, *ends) for ends in pairwise(midnights)])

    async def _entries(self, condition: str, limit: str, *values: object) -> list[InboxEntry]:
        sql = f"{inbox.SELECT} WHERE {condition} ORDER BY id DESC LIMIT {limit}"
        return await self._database.scan(sql, *values, decode=inbox.decode_entry)


def _decode_line(row: tuple[Any, ...]) -> InboxEntry:
    if row[4] == "unsent":
        row = (*row[:3], as_text(_UNSENT | {"chain": loads(row[3])["chain"]}), *row[4:])
    return inbox.decode_entry(row)


def _patterns(search: str) -> list[str]:
    """GLOB's for the text itself and for the text inside JSON, then a looser and quicker one of LIKE's.

    LIKE ignores the case of ASCII letters alone, so in its pattern any other letter stands for them all.
    """
    text, in_json = fix_surrogates(search), as_text(search)[1:-1]
    loose = "".join(each if _like_finds(each) else "_" for each in in_json)
    return [*(f"*{''.join(map(_in_any_case, form))}*" for form in (text, in_json)), f"%{loose}%"]


def _like_finds(letter: str) -> bool:
    return (letter.isascii() or letter.lower() == letter.upper()) and letter not in _TURKISH_I


def _in_any_case(letter: str) -> str:
    cases = {case for case in (letter, letter.lower(), letter.upper(), letter.casefold()) if len(case) == 1}
    cases |= _TURKISH_I if letter in _TURKISH_I else set()
    return f"[{''.join(cases)}]" if len(cases) > 1 or letter in "*?[" else letter
