"""A room's timeline as messages, and as reports of edits, deletions, reactions, arrivals and departures."""

import unicodedata
from dataclasses import dataclass

from adapters.matrix.encryption import Encryption
from adapters.matrix.homeserver import Homeserver, v3
from adapters.matrix.incoming import message_in, read_chain, read_message, relation_of, thread_of
from adapters.matrix.rooms import Room
from core.adapter import Json
from core.adapter.incoming import as_event, look_up
from core.adapter.recent import Recent
from core.chat import Message, Occurrence, Reply

MESSAGE_TYPES = ["m.room.message", "m.sticker"]
EVENT_TYPES = [*MESSAGE_TYPES, "m.reaction", "m.room.redaction"]
LOOK_UP_TIMEOUT = 5


@dataclass(frozen=True, slots=True)
class _Seen:
    """What is needed of an event later on. A redaction removes it from the homeserver."""

    kind: str
    """"message", "edit", "reaction" or "other"."""
    sender: str
    thread: str | None = None
    target: str = ""
    emoji: str = ""


class Events:
    def __init__(self, adapter: str, server: Homeserver, encryption: Encryption) -> None:
        self._adapter = adapter
        self._server = server
        self._encryption = encryption
        self._seen = Recent[tuple[str, str], _Seen]()

    def apply(self, event: Json, room: Room) -> Message | None:
        """Apply an event to the room, and report a member who has come or gone by it."""
        user = event.get("state_key", "")
        if event["type"] != "m.room.member" or user == room.own_id:
            room.apply(event)
            return None
        was_in, before = user in room.joined, message_in(room, event, user, None, self._adapter)
        room.apply(event)
        if was_in == (user in room.joined):
            return None
        report = before if was_in else message_in(room, event, user, None, self._adapter)
        occurrence = Occurrence("member_left" if was_in else "member_joined", event["event_id"])
        return as_event(report, occurrence, "") if report.group else None

    async def read(self, event: Json, room: Room) -> Message | None:
        if event["type"] == "m.room.redaction":
            return await self._redaction(event, room)
        if event["type"] not in EVENT_TYPES:
            return None
        seen = self._seen[room.id, event["event_id"]] = _summary(event)
        if seen.sender == room.own_id:
            return None
        match seen.kind:
            case "message":
                return await self._message(event, room)
            case "edit":
                return await self._edit(event, seen, room)
            case "reaction":
                return await self._reaction(event, seen, room, removed=False)
        return None

    async def _message(self, event: Json, room: Room) -> Message | None:
        if not (message := read_message(event, room, self._adapter)):
            return None
        reply = message.chain[0] if message.chain else None
        if isinstance(reply, Reply) and (quoted := await self._fetch(room, reply.message_id)):
            reply.chain = read_chain(quoted, self._adapter, room)
            reply.message_content = reply.chain.plain_text
            reply.sender_id, reply.sender_name = quoted["sender"], room.members.get(quoted["sender"])
            message.is_mentioned = message.is_mentioned or quoted["sender"] == room.own_id
        return message

    async def _edit(self, event: Json, edit: _Seen, room: Room) -> Message | None:
        original, content = await self._recall(room, edit.target), event["content"].get("m.new_content")
        # A homeserver passes on anyone's edit of anyone's message, and leaves this check to clients.
        if (original.kind, original.sender) != ("message", edit.sender) or not isinstance(content, dict):
            return None
        report = message_in(room, event, edit.sender, original.thread, self._adapter)
        report.chain = read_chain(event | {"content": content}, self._adapter, room)
        report.sender.is_bot = content.get("msgtype") == "m.notice"
        return as_event(report, Occurrence("message_edited", event["event_id"]), edit.target)

    async def _reaction(self, event: Json, reaction: _Seen, room: Room, *, removed: bool) -> Message:
        thread = (await self._recall(room, reaction.target)).thread
        report = message_in(room, event, reaction.sender, thread, self._adapter)
        occurrence = Occurrence("reaction", event["event_id"], reaction.emoji, removed)
        return as_event(report, occurrence, reaction.target)

    async def _redaction(self, event: Json, room: Room) -> Message | None:
        # Room version 11 moved it into the content. Before that, the content's is unchecked.
        target = str(event.get("redacts") or event["content"].get("redacts"))
        gone = await self._recall(room, target)
        if gone.sender == room.own_id and (gone.kind == "reaction" or event["sender"] == room.own_id):
            return None
        if gone.kind == "reaction":
            return await self._reaction(event, gone, room, removed=True)
        if gone.kind != "message":
            return None
        report = message_in(room, event, gone.sender, gone.thread, self._adapter)
        return as_event(report, Occurrence("message_deleted", event["event_id"]), target)

    async def _recall(self, room: Room, event_id: str) -> _Seen:
        if seen := self._seen.get((room.id, event_id)):
            return seen
        event = await self._fetch(room, event_id)
        if not event:
            return _Seen("other", "")
        seen = self._seen[room.id, event_id] = _summary(event)
        return seen

    async def _fetch(self, room: Room, event_id: str) -> Json | None:
        call = self._server.request("GET", v3("rooms", room.id, "event", event_id))
        if not (event := await look_up(call, LOOK_UP_TIMEOUT)):
            return None
        # Even without its key, an event says who sent it, and in which thread.
        return await self._encryption.open(room, event) or event | {"type": "m.room.message"}


def _summary(event: Json) -> _Seen:
    sender = event["sender"]
    match event["type"], relation_of(event):
        case "m.reaction", {"rel_type": "m.annotation", "event_id": str(target), "key": str(key)}:
            return _Seen("reaction", sender, target=target, emoji=_plain_emoji(key))
        case kind, _ if kind not in MESSAGE_TYPES:
            return _Seen("other", sender)
        case _, {"rel_type": "m.replace"} as relation:
            return _Seen("edit", sender, target=str(relation.get("event_id")))
    return _Seen("message", sender, thread_of(event))


def _plain_emoji(key: str) -> str:
    """Element adds a variation selector even to an emoji that needs none."""
    return key[0] if key[1:] == "\ufe0f" and unicodedata.east_asian_width(key[0]) == "W" else key
