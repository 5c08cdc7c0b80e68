"""Messages as JSON values. The store holds this form, so a change to it needs a migration."""

from __future__ import annotations

from typing import Any

from core.chat.actions import Occurrence
from core.chat.chain import MessageChain
from core.chat.elements import (
    At,
    BaseMessageElement,
    Buttons,
    Emoji,
    Forward,
    Json,
    Notice,
    Piece,
    Poke,
    Reply,
    Text,
    Verbatim,
)
from core.chat.media import File, Image, Media, Record, Sticker, Video
from core.chat.message import Group, Message, Session, User

_MEDIA = ("file", "file_type", "name", "size", "mime", "origin", "path")
_FIELDS: dict[type[BaseMessageElement], tuple[str, ...]] = {
    Text: ("text",),
    Notice: ("text",),
    At: ("pid", "nickname"),
    Reply: ("message_id", "message_content", "sender_id", "sender_name"),
    Buttons: ("labels",),
    Forward: ("message_id", "merge", "authors"),
    Emoji: ("emoji_id", "emoji_desc"),
    Json: ("data",),
    Poke: ("pid",),
    Image: (*_MEDIA, "caption"),
    Sticker: (*_MEDIA, "caption", "sticker_id"),
    Record: (*_MEDIA, "transcript"),
    File: _MEDIA,
    Video: _MEDIA,
}
_KINDS = {kind.type.value: kind for kind in _FIELDS}


def encode_chain(chain: MessageChain) -> list[dict[str, Any]]:
    return [_encode_element(element) for element in chain]


def decode_chain(data: list[dict[str, Any]]) -> MessageChain:
    return MessageChain([_decode_element(item) for item in data])


def encode_message(message: Message) -> dict[str, Any]:
    sender, group = message.sender, message.group
    return {
        "message_id": message.message_id,
        "self_id": message.self_id,
        "chain": encode_chain(message.chain),
        "timestamp": message.timestamp,
        "sender": [sender.user_id, sender.nickname, sender.extra, sender.is_bot],
        "group": group and [group.group_id, group.group_name, group.extra],
        "title": message.session and message.session.session_title,
        "is_notice": message.is_notice,
        "is_mentioned": message.is_mentioned,
        "raw_message": message.raw_message,
        "extra": message.extra,
        "occurrence": message.occurrence and vars(message.occurrence),
    }


def decode_message(data: dict[str, Any], sid: str) -> Message:
    fields = dict(data)
    session = Session.parse(sid)
    session.session_title = fields.pop("title")
    fields["chain"] = decode_chain(data["chain"])
    fields["sender"] = User(*data["sender"])
    fields["group"] = data["group"] and Group(*data["group"])
    fields["occurrence"] = data.get("occurrence") and Occurrence(**data["occurrence"])
    return Message(session=session, **fields)


def _encode_element(element: BaseMessageElement) -> dict[str, Any]:
    if type(element) is Text:
        return {"type": "text", "text": element.repr}
    if isinstance(element, Verbatim):
        return {"type": "text", "text": element.repr, "verbatim": True}
    if isinstance(element, Piece):
        piece = {"type": "text", "text": element.text, "markup": element.markup, "mentions": element.mentions}
        return {**piece, "buttons": element.buttons} if element.buttons else piece
    kind = next((kind for kind in _FIELDS if isinstance(element, kind)), None)
    if kind is None:  # A plugin's own kind of element: its text is all that can be kept.
        return {"type": "text", "text": getattr(element, "repr", str(element))}
    data = {"type": kind.type.value} | {name: getattr(element, name) for name in _FIELDS[kind]}
    if isinstance(element, Media) and element.path and element.file_type in ("base64", "data_url"):
        data |= {"file": element.path, "file_type": "path"}
    elif isinstance(element, Reply):
        data["chain"] = (element.chain and encode_chain(element.chain)) or None
    elif isinstance(element, Forward):
        data["chains"] = [encode_chain(chain) for chain in element.chains]
    return data


def _decode_element(data: dict[str, Any]) -> BaseMessageElement:
    if "markup" in data:
        return Piece(data["text"], data["markup"], data["mentions"], data.get("buttons"))
    if "verbatim" in data:
        return Verbatim(data["text"])
    kind = _KINDS[data["type"]]
    element = kind.__new__(kind)  # The constructors would refuse a file that has since been removed.
    vars(element).update({name: data.get(name) for name in _FIELDS[kind]})
    if isinstance(element, Media):
        element.origin = tuple(data["origin"]) if data.get("origin") else None
    elif isinstance(element, Reply):
        element.chain = decode_chain(data["chain"]) if data.get("chain") else None
    elif isinstance(element, Forward):
        element.chains = [decode_chain(chain) for chain in data["chains"]]
    return element
