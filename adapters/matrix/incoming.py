"""A room's event as a Roost message."""

import re
from urllib.parse import unquote

from adapters.matrix.rooms import Room
from core.adapter import Json
from core.chat import (
    File,
    Group,
    Image,
    Media,
    Message,
    MessageChain,
    Record,
    Reply,
    Session,
    User,
    Video,
)

_MEDIA: dict[str, type[Media]] = {"m.image": Image, "m.audio": Record, "m.video": Video, "m.file": File}
_REPLY_FALLBACK = re.compile(r"(?:>(?: .*)?(?:\n|$))+\n?")


def read_message(event: Json, room: Room, adapter: str) -> Message | None:
    """None for what has been redacted. A `Reply` holds only its id so far."""
    content, relation = event["content"], relation_of(event)
    if "body" not in content:
        return None
    chain = read_chain(event, adapter, room)
    # In a thread, a client marks each message as a reply to the last one, for clients that know no threads.
    if (quoted := _quoted_id(content)) and not relation.get("is_falling_back"):
        chain[:0] = [Reply(quoted)]
    message = message_in(room, event, event["sender"], thread_of(event), adapter)
    message.chain, message.is_mentioned = chain, bool(room.partner) or _mentions_bot(content, room)
    message.sender.is_bot = content.get("msgtype") == "m.notice"
    return message


def message_in(room: Room, event: Json, user_id: str, thread: str | None, adapter: str) -> Message:
    """An empty message from this user, in the room's chat or in that of one of its threads."""
    partner = room.partner
    title = room.members.get(partner) if partner else room.name or room.alias or None
    chat = (partner or room.id) + (f"/{thread}" if thread else "")
    return Message(
        event["event_id"],
        room.own_id,
        MessageChain(),
        event["origin_server_ts"] // 1000,
        User(user_id, room.members.get(user_id), {} if partner else {"role": room.power.role(user_id)}),
        Session(adapter, "dm" if partner else "gm", chat, title),
        None if partner else Group(room.id, title),
        raw_message=event,
    )


def relation_of(event: Json) -> Json:
    return _table(event["content"], "m.relates_to")


def thread_of(event: Json) -> str | None:
    relation = relation_of(event)
    root = str(relation.get("event_id"))
    return root if relation.get("rel_type") == "m.thread" and root.startswith("$") else None


def read_chain(event: Json, adapter: str, room: Room) -> MessageChain:
    content, chain = event["content"], MessageChain()
    text = _text(content)
    kind = "m.image" if event["type"] == "m.sticker" else str(content.get("msgtype"))
    media = None
    if kind in _MEDIA and (url := _media_ref(content)):
        name, info = str(content.get("filename") or text), _table(content, "info")
        size, mime = info.get("size"), info.get("mimetype")
        media = _MEDIA[kind].on_platform(
            adapter,
            url,
            name=name,
            size=size if isinstance(size, int) else None,
            mime=mime if isinstance(mime, str) else None,
        )
        text = "" if text == name else text  # The body is a caption only where it is not the file's name.
    elif kind == "m.emote":
        text = f"* {room.members.get(event['sender'], event['sender'])} {text}"
    if address := _address(text, room, is_certain=_is_tagged(content, room)):
        chain.at(room.own_id, room.members.get(room.own_id))
        text = text[address.end() :]
    if text:
        chain.text(text)
    return chain.append(media) if media else chain


def _media_ref(content: Json) -> str | None:
    """An encrypted file's address is followed by what decrypts it."""
    match content:
        case {
            "file": {
                "url": str(url),
                "key": {"k": str(key)},
                "iv": str(iv),
                "hashes": {"sha256": str(hashed)},
            }
        }:
            return f"{url} {key} {iv} {hashed}"
        case {"url": str(url)}:
            return url
    return None


def _text(content: Json) -> str:
    body = str(content.get("body", ""))
    fallback = _quoted_id(content) and _REPLY_FALLBACK.match(body)
    return body[fallback.end() :] if fallback else body


def _mentions_bot(content: Json, room: Room) -> bool:
    return _is_tagged(content, room) or _address(_text(content), room, is_certain=False) is not None


def _is_tagged(content: Json, room: Room) -> bool:
    if isinstance(users := _table(content, "m.mentions").get("user_ids"), list) and room.own_id in users:
        return True
    # Older clients link to the user, and people type the id.
    markup = str(content.get("formatted_body", "")).rpartition("</mx-reply>")[2]
    return bool(re.search(rf"{re.escape(room.own_id)}(?![.:-]?\w)", f"{_text(content)} {unquote(markup)}"))


def _address(text: str, room: Room, *, is_certain: bool) -> re.Match[str] | None:
    """The bot's name at the start. Without a tag or an @, it takes a colon or comma to be an address."""
    names = {
        room.own_id[1:],
        room.own_id[1:].partition(":")[0],
        room.members.get(room.own_id, "").lstrip("@"),
    }
    name = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
    punctuation = r"(?:[:,](?=\s|$)|[：，])"
    loose = rf"{'@?' if is_certain else '@'}(?:{name})(?:{punctuation}|\s|$)"
    return re.match(rf"\s*(?:{loose}|(?:{name}){punctuation})\s*", text, re.I)


def _quoted_id(content: Json) -> str | None:
    quoted = _table(_table(content, "m.relates_to"), "m.in_reply_to").get("event_id")
    return quoted if isinstance(quoted, str) else None


def _table(content: Json, key: str) -> Json:
    """A homeserver passes on whatever a sender put in an event."""
    value = content.get(key)
    return value if isinstance(value, dict) else {}
