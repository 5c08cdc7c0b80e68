"""The parts of a message."""

from __future__ import annotations

import json
from typing import Any

from core import chat
from core.formats.astrbot.api.attachments import File, Image, Record, Video
from core.formats.astrbot.api.base_component import BaseMessageComponent, ComponentType

__all__ = [
    "RPS",
    "At",
    "AtAll",
    "BaseMessageComponent",
    "ComponentType",
    "Contact",
    "Dice",
    "Face",
    "File",
    "Forward",
    "Image",
    "Json",
    "Location",
    "Music",
    "Node",
    "Nodes",
    "Plain",
    "Poke",
    "Record",
    "Reply",
    "Shake",
    "Share",
    "Unknown",
    "Video",
]


def _number(value: Any) -> Any:
    """AstrBot's models make an int of an id that is all digits."""
    return int(value) if isinstance(value, str) and value.isdecimal() else value


class Plain(BaseMessageComponent):
    _defaults = {"text": ""}
    text: str

    def __init__(self, text: Any, convert: bool = True, **_: Any) -> None:
        super().__init__(text=str(text))

    def toDict(self) -> dict[str, Any]:
        return {"type": "text", "data": {"text": self.text}}


class At(BaseMessageComponent):
    _defaults = {"qq": "", "name": ""}
    qq: int | str
    name: str

    def __init__(self, qq: int | str = "all", **fields: Any) -> None:
        super().__init__(qq=_number(qq), **fields)

    def toDict(self) -> dict[str, Any]:
        return {"type": "at", "data": {"qq": str(self.qq)}}


class AtAll(At):
    pass


class Face(BaseMessageComponent):
    _defaults = {"id": 0}
    id: int

    def __init__(self, id: int | str, **_: Any) -> None:
        super().__init__(id=_number(id))


class Reply(BaseMessageComponent):
    _defaults = {
        "id": "",
        "chain": [],
        "sender_id": 0,
        "sender_nickname": "",
        "time": 0,
        "message_str": "",
        "text": "",
        "qq": 0,
        "seq": 0,
    }
    id: str
    chain: list[BaseMessageComponent]
    sender_id: int | str
    sender_nickname: str
    message_str: str

    def __init__(self, id: int | str, sender_id: int | str = 0, **fields: Any) -> None:
        super().__init__(id=str(id), sender_id=_number(sender_id), **fields)

    def toDict(self) -> dict[str, Any]:
        return {"type": "reply", "data": {"id": self.id}}


class Poke(BaseMessageComponent):
    _defaults = {"id": 0, "qq": 0}
    id: int | str
    qq: int | str

    def __init__(self, poke_type: Any = None, id: int | str = 0, qq: int | str = 0, **_: Any) -> None:
        super().__init__(id=_number(id), qq=_number(qq))

    def target_id(self) -> str | None:
        return str(self.id or self.qq or "") or None


class Forward(BaseMessageComponent):
    _defaults = {"id": ""}
    id: str


class Node(BaseMessageComponent):
    _defaults = {"id": 0, "name": "", "uin": "0", "content": [], "seq": "", "time": 0}
    name: str
    uin: str
    content: list[BaseMessageComponent]

    def __init__(self, content: Any = (), uin: int | str = "0", **fields: Any) -> None:
        parts = [content] if isinstance(content, BaseMessageComponent | str) else content
        content = [Plain(part) if isinstance(part, str) else part for part in parts]
        super().__init__(content=content, uin=str(uin), **fields)

    def toDict(self) -> dict[str, Any]:
        return self._segment([part.toDict() for part in self.content])

    async def to_dict(self) -> dict[str, Any]:
        return self._segment([await segment_of(part) for part in self.content])

    def _segment(self, content: list[dict[str, Any]]) -> dict[str, Any]:
        return {"type": "node", "data": {"user_id": str(self.uin), "nickname": self.name, "content": content}}


class Nodes(BaseMessageComponent):
    _defaults = {"nodes": []}
    nodes: list[Node]

    def __init__(self, nodes: list[Node], **_: Any) -> None:
        super().__init__(nodes=nodes)

    def toDict(self) -> dict[str, Any]:
        return {"messages": [node.toDict() for node in self.nodes]}

    async def to_dict(self) -> dict[str, Any]:
        return {"messages": [await node.to_dict() for node in self.nodes]}


async def segment_of(part: BaseMessageComponent) -> dict[str, Any]:
    """With the content of a picture or a recording inside, since the OneBot side may see no file of ours."""
    if isinstance(part, Image | Record):
        return {"type": part.type.lower(), "data": {"file": f"base64://{await part.convert_to_base64()}"}}
    return await part.to_dict()


class Json(BaseMessageComponent):
    _defaults = {"data": None}
    data: Any

    def __init__(self, data: Any, **_: Any) -> None:
        super().__init__(data=json.loads(data) if isinstance(data, str) else data)


class Unknown(BaseMessageComponent):
    _defaults = {"text": ""}
    _element: chat.BaseMessageElement | None = None
    """What it stands for, if it came from Roost."""
    text: str


class Share(BaseMessageComponent):
    _defaults = dict.fromkeys(("url", "title", "content", "image"), "")


class Music(BaseMessageComponent):
    _defaults = {"id": 0, **dict.fromkeys(("_type", "url", "audio", "title", "content", "image"), "")}


class Location(BaseMessageComponent):
    _defaults = {"lat": 0, "lon": 0, "title": "", "content": ""}


class Contact(BaseMessageComponent):
    _defaults = {"_type": "", "id": 0}


class Dice(BaseMessageComponent):
    pass


class RPS(BaseMessageComponent):
    pass


class Shake(BaseMessageComponent):
    pass
