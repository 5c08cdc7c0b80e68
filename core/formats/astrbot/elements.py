"""Between Roost's elements and AstrBot's components."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from core import chat
from core.formats.astrbot.api import components as parts
from core.formats.astrbot.api.attachments import Attachment
from core.formats.astrbot.api.components import BaseMessageComponent
from core.formats.astrbot.lacking import lacking

_ATTACHMENTS: dict[type[chat.Media], type[Attachment]] = {
    chat.Image: parts.Image,
    chat.Sticker: parts.Image,
    chat.Record: parts.Record,
    chat.Video: parts.Video,
    chat.File: parts.File,
}


def components_of(chain: Iterable[chat.BaseMessageElement]) -> list[BaseMessageComponent]:
    return [_component(element) for element in chain if not isinstance(element, chat.Notice)]


def _component(element: chat.BaseMessageElement) -> BaseMessageComponent:
    match element:
        case chat.Text():
            return parts.Plain(element.repr)
        case chat.At():
            return (parts.AtAll if element.pid == "all" else parts.At)(
                element.pid, name=element.nickname or ""
            )
        case chat.Reply():
            text = element.message_content or ""
            return parts.Reply(
                element.message_id,
                element.sender_id or 0,
                chain=components_of(element.chain or chat.MessageChain.of(*filter(None, [text]))),
                sender_nickname=element.sender_name or "",
                message_str=text,
                text=text,
            )
        case chat.Emoji():
            return parts.Face(element.emoji_id)
        case chat.Poke():
            return parts.Poke(id=element.pid)
        case chat.Json(data=dict(card)):
            return parts.Json(card)
        case chat.Forward(message_id=str(message_id)):
            return parts.Forward(id=message_id)
        case chat.Media() if type(element) in _ATTACHMENTS:
            return _attachment(element)
    unknown = parts.Unknown(text=element.repr)
    unknown._element = element
    return unknown


def _attachment(media: chat.Media) -> Attachment:
    url = media.file if media.file.startswith(("http://", "https://")) else ""
    file = url or media.path or (f"base64://{media.file}" if media.file_type == "base64" else media.file)
    if isinstance(media, chat.File):
        made: Attachment = parts.File(media.name or "", media.path or "", url)
    else:
        made = _ATTACHMENTS[type(media)](file, url=url, path=media.path or "")
    made._received = made._source(), media
    return made


def chain_of(message: Any) -> chat.MessageChain:
    """From a `MessageChain`, a list of components or a text. Raises ValueError for a file that is missing."""
    given = [message] if isinstance(message, str) else getattr(message, "chain", message)
    return chat.MessageChain([element for part in given or () for element in _elements(part)])


def _elements(part: Any) -> Iterator[chat.BaseMessageElement]:
    match part:
        case str(text) | parts.Plain(text=text):
            yield from [chat.Text(text)] if text else []
        case parts.At():
            yield chat.At(part.qq, part.name or None)
        case Attachment():
            media = part._media()
            media.name = getattr(part, "name", "") or media.name
            yield media
        case parts.Node() | parts.Nodes():
            nodes = part.nodes if isinstance(part, parts.Nodes) else [part]
            authors = [(str(node.uin).lstrip("0"), node.name) for node in nodes]
            yield chat.Forward([chain_of(node.content) for node in nodes], authors=authors)
        case _:
            yield _simple_element(part)


def _simple_element(part: Any) -> chat.BaseMessageElement:
    match part:
        case parts.Reply():
            return chat.Reply(part.id, part.message_str or None)
        case parts.Face():
            return chat.Emoji(part.id)
        case parts.Poke():
            return chat.Poke(part.target_id() or "")
        case parts.Json():
            return chat.Json(part.data)
        case parts.Forward():
            return chat.Forward(message_id=part.id)
        case parts.Unknown():
            return part._element or chat.Text(part.text)
        case parts.Share() | parts.Music() if vars(part)["url"]:
            return chat.Text(f"{vars(part)['title']} {vars(part)['url']}".strip())
    raise lacking(f"sending a {type(part).__name__}")


def with_text(chain: chat.MessageChain, text: str) -> chat.MessageChain:
    """With this in the place of its texts and mentions."""
    others = [element for element in chain if not isinstance(element, chat.Text | chat.At)]
    return chat.MessageChain([*others, chat.Text(text)])
