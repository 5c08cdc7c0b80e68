"""OneBot's segments as Roost's elements."""

import re
from typing import Any

from adapters.onebot.attachments import reference
from core.adapter import Json, fastjson
from core.chat import (
    At,
    BaseMessageElement,
    Emoji,
    File,
    Forward,
    Image,
    Media,
    MessageChain,
    Poke,
    Record,
    Reply,
    Sticker,
    Text,
    Video,
)
from core.chat import Json as Card
from core.chat.nesting import MAX_DEPTH, TOO_DEEP

_CQ_CODE = re.compile(r"\[CQ:([\w.-]+)((?:,[^,\[\]]*)*)\]")
_MEDIA: dict[str, type[Media]] = {
    "image": Image,
    "mface": Sticker,
    "record": Record,
    "video": Video,
    "file": File,
}


def read_chain(message: Any, adapter: str, group_id: str | None = None, depth: int = 0) -> MessageChain:
    """A message in any of its forms: an array of segments, one segment, or a string with CQ codes."""
    if isinstance(message, str):
        message = _parse_cq(message)
    elif isinstance(message, dict):
        message = [message]
    return MessageChain([_element(segment, adapter, group_id, depth) for segment in message or ()])


def read_forwarded(nodes: Any, adapter: str, depth: int = 0) -> list[MessageChain]:
    """The messages of a forward, each after its sender's name. They come as nodes or as whole events."""
    if depth >= MAX_DEPTH:
        return [MessageChain.of(TOO_DEEP)]
    chains = []
    for node in nodes if isinstance(nodes, list) else ():
        fields = node.get("data") or node
        name = (fields.get("sender") or fields).get("nickname")
        chain = read_chain(fields.get("message") or fields.get("content"), adapter, None, depth + 1)
        chains.append(MessageChain.of(f"{name}: ", chain) if name else chain)
    return chains


def read_media(kind: str, data: Json, adapter: str, group_id: str | None) -> Media:
    for source in (data.get("url"), data.get("file")):
        if isinstance(source, str) and source.startswith(("base64://", "data:")):
            # The host moves it to the media folder. As a reference, it would be stored in every row.
            media = Sticker(sticker=source) if kind == "mface" else _MEDIA[kind](source)
            media.name = data.get("name") or data.get("file_name")
            return media
    size = str(data.get("file_size") or data.get("size"))
    name = data.get("name") or data.get("file_name") or data.get("file")
    return _MEDIA[kind].on_platform(
        adapter,
        reference(kind, data, group_id),
        name=str(name) if name and kind in ("file", "video") else None,
        size=int(size) if size.isdecimal() else None,
    )


def _element(segment: Json, adapter: str, group_id: str | None, depth: int) -> BaseMessageElement:
    kind, data = segment.get("type"), segment.get("data") or {}
    match kind, data:
        case "text", {"text": text}:
            return Text(str(text))
        case "at", {"qq": user}:
            return At(user, str(data.get("name") or "").removeprefix("@") or None)
        case "reply", {"id": message_id}:
            return Reply(message_id)
        case "face", {"id": face, "raw": {"faceText": str(description)}}:
            return Emoji(face, description.removeprefix("/"))
        case "face", {"id": face}:
            return Emoji(face)
        case "forward", _:
            return Forward(read_forwarded(data.get("content"), adapter, depth), str(data.get("id", "")))
        case "poke", {"qq": user}:
            return Poke(user)
        case "json", {"data": card}:
            return Card(_parse_card(card))
    if kind in _MEDIA:
        return read_media(kind, data, adapter, group_id)
    return Card({**data, "type": kind})  # A share, a location, dice: the model can still read what it says.


def _parse_card(card: Any) -> Any:
    try:
        return fastjson.loads(card) if isinstance(card, str) else card
    except ValueError:
        return card


def _parse_cq(message: str) -> list[Json]:
    segments: list[Json] = []
    pieces = iter(_CQ_CODE.split(message))
    for text in pieces:
        if text:
            segments.append({"type": "text", "data": {"text": _unescape(text)}})
        if kind := next(pieces, None):
            pairs = (field.partition("=") for field in next(pieces).split(",")[1:])
            segments.append({"type": kind, "data": {key: _unescape(value) for key, _, value in pairs}})
    return segments


def _unescape(text: str) -> str:
    return text.replace("&#91;", "[").replace("&#93;", "]").replace("&#44;", ",").replace("&amp;", "&")
