"""Satori's events as Roost's messages."""

from adapters.satori import markup
from adapters.satori.api import Api
from adapters.satori.places import Places
from core.adapter import Json
from core.adapter.incoming import as_event, look_up, take_mention
from core.chat import Group, Member, Message, MessageChain, Occurrence, Reply, Session, User
from core.chat.actions import EventKind

LOOK_UP_TIMEOUT = 3
_EVENTS: dict[str, EventKind] = {
    "message-updated": "message_edited",
    "message-deleted": "message_deleted",
    "reaction-added": "reaction",
    "reaction-removed": "reaction",
    "guild-member-added": "member_joined",
    "guild-member-removed": "member_left",
    "interaction/button": "button",
}


def member_of(member: Json, user: Json) -> Member:
    name = member.get("nick") or user.get("nick") or user.get("name")
    return Member(str(user["id"]), name, is_bot=bool(user.get("is_bot")))


class Incoming:
    def __init__(self, adapter: str, api: Api, places: Places) -> None:
        self._adapter = adapter
        self._api = api
        self._places = places

    async def read(self, event: Json) -> Message | None:
        kind, self_id = event["type"], self._api.login[1]
        if kind != "message-created" and kind not in _EVENTS:
            return None
        raw, member = event.get("message") or {}, event.get("member") or {}
        user = event.get("user") or member.get("user") or event.get("operator")
        if not user or str(user["id"]) == self_id:
            return None
        author = member_of(member, user)
        group_id = await self._places.group_of(event, author.user_id)
        title = (event.get("channel") or {}).get("name") or (event.get("guild") or {}).get("name")
        message = Message(
            str(raw.get("id", "")),
            self_id,
            MessageChain(),
            int(event["timestamp"]) // 1000,
            User(author.user_id, author.nickname, is_bot=author.is_bot),
            Session(self._adapter, "gm" if group_id else "dm", group_id or author.user_id, title),
            Group(group_id, title) if group_id else None,
            raw_message=event,
        )
        if referrer := event.get("referrer"):
            message.extra = {"reply_handle": referrer}
        if kind in ("message-created", "message-updated"):
            message.chain = markup.read(raw.get("content") or "", self._adapter)
            message.is_mentioned = take_mention(message.chain, self_id, keep=True) or not group_id
        if kind == "message-created":
            await self._quote(message, event)
            return message
        value = (event.get("button") or event.get("emoji") or {}).get("id", "")
        event_id = f"{event['timestamp']} {event.get('sn', event.get('id'))}"
        return as_event(message, Occurrence(_EVENTS[kind], event_id, value, kind == "reaction-removed"))

    async def _quote(self, message: Message, event: Json) -> None:
        """Koishi gives the quoted message beside the content. Others may give no more than its id."""
        quoted = event["message"].get("quote") or {}
        reply = next((element for element in message.chain if isinstance(element, Reply)), None)
        if reply is None and not quoted.get("id"):
            return
        if reply is None:
            message.chain[:0] = [reply := Reply(str(quoted["id"]))]
        if not (reply.sender_id or quoted.get("user")):
            where = {"channel_id": event["channel"]["id"], "message_id": reply.message_id}
            quoted = await look_up(self._api.ask("message.get", **where), LOOK_UP_TIMEOUT) or quoted
        if quoted.get("user"):
            author = member_of(quoted.get("member") or {}, quoted["user"])
            reply.sender_id, reply.sender_name = author.user_id, author.nickname
        reply.chain = reply.chain or markup.read(quoted.get("content") or "", self._adapter) or None
        message.is_mentioned = message.is_mentioned or reply.sender_id == message.self_id
