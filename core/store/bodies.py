"""A message as the text of a row, which stays small whatever the message holds."""

from typing import Any

from core.base.fastjson import Json, as_text
from core.chat.nesting import map_strings

SMALL_BODY = 1500
"""Characters. Nothing in a body of this size can be too large, or nested too deeply for SQLite to read."""
MAX_ATTACHED = 2**18
"""Characters of `raw_message`, of `extra`, and of all attachments that are not in the media folder."""
MAX_ATTACHED_STRING = 2**16


def body_text(body: Json) -> str:
    """`body` is from `encode_message`, and may be changed. What is left out matters only after a restart."""
    _drop_content(body["chain"], MAX_ATTACHED)
    try:
        is_small = len(text := as_text(body)) <= SMALL_BODY
    except RecursionError:
        is_small = False
    if is_small:
        return text
    for name in ("raw_message", "extra"):
        body[name] = _bounded(body[name])
    return as_text(body)


def _bounded(value: Any) -> Any:
    def shortened(text: str) -> str:
        return text if len(text) <= MAX_ATTACHED_STRING else f"[{len(text)} characters left out]"

    value = map_strings(value, shortened)
    return value if len(as_text(value)) <= MAX_ATTACHED else None


def _drop_content(chain: list[Json], room: int) -> int:
    """Returns the room that is left."""
    for index, element in enumerate(chain):
        if element["type"] == "text":
            continue
        if (size := len(element.get("file") or "")) > room and not element["path"]:
            chain[index] = {"type": "text", "text": f"[{element['type'].title()}: it was not kept]"}
        elif not element.get("path"):
            room -= size
        for inner in element.get("chains") or [element.get("chain") or []]:
            room = _drop_content(inner, room)
    return room
