"""Following the homeserver's stream of events."""

import asyncio
import os
import time
from collections.abc import Awaitable
from dataclasses import dataclass

from adapters.matrix.encryption import Encryption
from adapters.matrix.events import EVENT_TYPES, Events
from adapters.matrix.homeserver import Homeserver, v3
from adapters.matrix.incoming import message_in, thread_of
from adapters.matrix.rooms import STATE_TYPES, Room
from core.adapter import (
    AdapterHost,
    Json,
    RateLimitedError,
    RefusedError,
    UnavailableError,
    fastjson,
    log,
)
from core.adapter.recent import Recent
from core.chat import Message

POLL_SECONDS = 30
FIRST_SYNC_TIMEOUT = 300
PAGE = 100
MAX_PAGES = 10
"""How far back a room is read after an outage."""
KEY_WAIT = 10
"""Seconds that an encrypted event waits for its key, which travels apart from it."""

_TIMELINE = {"types": [*EVENT_TYPES, "m.room.encrypted", *STATE_TYPES]}
_NOTHING = {"not_types": ["*"]}


@dataclass(frozen=True)
class _Locked:
    """An encrypted event that waits for its key."""

    room: Room
    event: Json
    deadline: float


class Sync:
    def __init__(self, adapter: str, server: Homeserver, host: AdapterHost, encryption: Encryption) -> None:
        self.rooms: dict[str, Room] = {}
        self._adapter = adapter
        self._server = server
        self._host = host
        self._since: str | None = None
        self._inviters = Recent[str, str]()
        """By room. A sync tells of an invitation once, and the owner may allow its sender later."""
        self._events = Events(adapter, server, encryption)
        self._encryption = encryption
        self._locked: dict[str, _Locked] = {}
        self._is_resuming = False
        """Whether the next batch is what has happened since the bot last ran."""

    async def step(self, own_id: str, *, wait: bool) -> None:
        """Take one batch. The homeserver gives it again unless all of its messages have been committed."""
        if not self._since and (saved := await self._host.state.get(f"sync {own_id}")):
            self._since, self._is_resuming = saved["since"], True
            self._inviters.update(saved["inviters"])
        batch = await self._next_batch(wait=wait)
        await self._encryption.take(batch)
        await self._unlock()
        rooms = batch.get("rooms", {})
        for room_id in rooms.get("leave", {}):
            self.rooms.pop(room_id, None)
            self._inviters.pop(room_id, None)
        invited = rooms.get("invite", {})
        to_claim = {room for room, update in invited.items() if self._note_invitation(room, update, own_id)}
        reading = [self._read_room(room, update, own_id) for room, update in rooms.get("join", {}).items()]
        joining = [
            self._accept(room)
            for room, user in self._inviters.items()
            if room in to_claim or self._host.allows(user, room)
        ]
        for outcome in await asyncio.gather(*reading, *joining, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        has_moved = batch["next_batch"] != self._since
        self._since, self._is_resuming = batch["next_batch"], False
        if has_moved and not self._locked:  # After a restart, what still waits for its key is fetched again.
            saved = {"since": self._since, "inviters": dict(self._inviters)}
            await self._host.state.set(f"sync {own_id}", saved)

    async def join(self, room: str) -> None:
        try:
            await self._server.request("POST", v3("join", room), {})
        except RateLimitedError:
            raise
        except (RefusedError, UnavailableError) as error:  # Its own server may be down for good.
            log.warning("a room could not be joined", adapter=self._adapter, room=room, reason=str(error))

    async def _next_batch(self, *, wait: bool) -> Json:
        waits = [locked.deadline - time.monotonic() for locked in self._locked.values()]
        seconds = max(0, min(waits, default=POLL_SECONDS)) if wait else 0
        query = {"filter": _filter(PAGE if self._since else 1), "timeout": str(int(seconds * 1000))}
        if self._since:
            query |= {"since": self._since, "full_state": str(self._is_resuming).lower()}
        timeout = POLL_SECONDS + 15 if self._since and not self._is_resuming else FIRST_SYNC_TIMEOUT
        try:
            return await self._server.request("GET", v3("sync"), query=query, timeout=timeout)
        except RefusedError as error:
            if not self._is_resuming:
                raise
            log.warning("what was said meanwhile cannot be had", adapter=self._adapter, reason=str(error))
        self._since, self._is_resuming = None, False
        return await self._next_batch(wait=wait)

    def _note_invitation(self, room_id: str, update: Json, own_id: str) -> bool:
        """Returns whether it is to a direct chat in which the first admin may send /claim."""
        for event in update["invite_state"]["events"]:
            if event.get("type") == "m.room.member" and event.get("state_key") == own_id:
                self._inviters[room_id] = sender = event["sender"]
                if (event.get("content") or {}).get("is_direct") and self._host.may_claim(sender):
                    return True
                if not self._host.allows(sender, room_id):
                    log.info("an invitation waits until allow names its sender", sender=sender, room=room_id)
        return False

    async def _accept(self, room_id: str) -> None:
        await self.join(room_id)
        del self._inviters[room_id]

    async def _read_room(self, room_id: str, update: Json, own_id: str) -> None:
        room = self.rooms.get(room_id) or Room(room_id, own_id)
        was_member = room_id in self.rooms or self._is_resuming
        state, timeline = update.get("state", {}).get("events", []), update.get("timeline", {})
        events = timeline.get("events", [])
        if was_member and self._since and timeline.get("limited") and "prev_batch" in timeline:
            events = await self._missed(room_id, timeline["prev_batch"], self._since) + events
        # What was said before the bot first started, or before it last joined the room, is history.
        is_member = was_member or any(map(room.is_arrival, state))
        arrivals = [index for index, event in enumerate(events) if room.is_arrival(event)]
        start = max(arrivals, default=0 if is_member else len(events)) if self._since else len(events)
        for event in [*state, *events[:start]]:
            room.apply(event)
        self.rooms[room_id] = room
        await self._hand_over(room, events[start:])

    async def _hand_over(self, room: Room, events: list[Json]) -> None:
        commits: list[Awaitable[None]] = []
        for event in events:
            try:
                message = await self._read(room, event)
            except Exception as error:  # Raising would fetch the same batch again for ever.
                log.warning("a Matrix event was not understood", room=room.id, error=repr(error))
                continue
            if message:
                commits.append(self._host.receive(message))
                if self._is_resuming:  # All at once, they would overflow the chat's queue.
                    await commits.pop()
        for commit in commits:
            await commit

    async def _read(self, room: Room, event: Json) -> Message | None:
        report = self._events.apply(event, room)
        if self._is_resuming:
            chat = message_in(room, event, event["sender"], thread_of(event), self._adapter)
            if chat.timestamp < self._host.answers_from(chat.session_on(self._adapter)):
                return None
        if report:
            return report
        if opened := await self._encryption.open(room, event):
            return await self._events.read(opened, room)
        if event["sender"] != room.own_id:
            deadline = time.monotonic() + KEY_WAIT * self._encryption.is_on
            self._locked.setdefault(event["event_id"], _Locked(room, event, deadline))
        return None

    async def _unlock(self) -> None:
        """Hand over the events whose keys have come since, and give up on those that have waited enough."""
        for event_id, locked in list(self._locked.items()):
            if opened := await self._encryption.open(locked.room, locked.event):
                await self._hand_over(locked.room, [opened])
            elif locked.deadline <= time.monotonic():
                await self._encryption.tell_unreadable(locked.room, locked.event)
            else:
                continue
            del self._locked[event_id]

    async def _missed(self, room_id: str, before: str, after: str) -> list[Json]:
        """What a sync left out because there was too much."""
        events: list[Json] = []
        query = {"dir": "b", "to": after, "limit": str(PAGE), "filter": fastjson.as_text(_TIMELINE)}
        for _ in range(MAX_PAGES):
            try:
                path = v3("rooms", room_id, "messages")
                page = await self._server.request("GET", path, query={**query, "from": before})
            except RefusedError:
                break
            events += page["chunk"]
            if not page["chunk"] or not (before := page.get("end", "")):
                break
        return events[::-1]


def _filter(limit: int) -> str:
    # Synapse answers a repeated request from a cache. After a quick restart that would be the last start's
    # first sync, and all that followed it would look new. A type that no event has makes each request differ.
    unique = f"roost.{os.urandom(8).hex()}"
    room = {
        "timeline": {**_TIMELINE, "limit": limit, "not_types": [unique]},
        "state": {"types": STATE_TYPES},
        "ephemeral": _NOTHING,
        "account_data": _NOTHING,
    }
    return fastjson.as_text({"room": room, "presence": _NOTHING, "account_data": _NOTHING})
