"""Getting at an incoming file. A path is never opened: it is the OneBot side's, and untrusted."""

import base64
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl, urlencode

from adapters.onebot.client import Client, number
from core.adapter import Json
from core.chat import MediaError

LOOK_UP_TIMEOUT = 30.0
_WEB = ("http://", "https://")


def reference(kind: str, data: Json, group_id: str | None) -> str:
    """The file's link where that is enough, else what the OneBot side must be asked for it."""
    link = _link(data)
    if link and kind != "record":  # QQ's own recordings are SILK, which no speech model reads.
        return link
    fields = {"file": data.get("file_id") or data.get("id") or data.get("file"), "url": link}
    if kind == "file":
        fields |= {"group_id": group_id, "busid": data.get("busid")}
    return f"{kind}?{urlencode({key: value for key, value in fields.items() if value})}"


async def fetch(ref: str, client: Client, download: Callable[[str], Awaitable[bytes]]) -> bytes:
    if ref.startswith(_WEB):
        return await download(ref)
    kind, _, query = ref.partition("?")
    fields = dict(parse_qsl(query))
    if (file := fields.get("file", "")).startswith("base64://"):
        return base64.b64decode(file.removeprefix("base64://"))
    for action, params in _lookup_actions(kind, file, fields):
        found = await client.look_up(action, params, LOOK_UP_TIMEOUT)
        if found.get("base64"):
            return base64.b64decode(found["base64"])
        if link := _link(found):
            return await download(link)
    if link := _link(fields):
        return await download(link)
    raise MediaError("The OneBot side gave neither a link to this file nor its content.")


def _lookup_actions(kind: str, file: str, fields: Json) -> list[tuple[str, Json]]:
    if kind == "record":
        return [("get_record", {"file": file, "out_format": "mp3"})]
    if kind in ("image", "mface"):
        return [("get_image", {"file": file})]
    content = ("get_file", {"file": file, "file_id": file})
    if group_id := fields.get("group_id"):
        place = {"group_id": number(group_id), "busid": number(fields.get("busid", "0"))}
        return [("get_group_file_url", {"file_id": file, **place}), content]
    return [("get_private_file_url", {"file_id": file}), content] if kind == "file" else [content]


def _link(data: Json) -> str | None:
    return next((link for key in ("url", "file") if (link := str(data.get(key))).startswith(_WEB)), None)
