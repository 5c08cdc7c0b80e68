"""Between a tool call as the model makes and reads it, and the values that a worker takes and gives."""

from __future__ import annotations

import asyncio
import json
import mimetypes
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from core.chat import File, Image, Media, MediaError
from core.chat.events import ChatEvent
from core.chat.media import media_backend, sniff_mime
from core.llm import ToolResult
from core.workers import Table, Tables
from core.workers.child.wire import map_tables
from core.workers.tables import HANDLE

TABLE_SCHEMA = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}]}
TABLE_HINT = (
    "A table: the handle of an earlier result (table_…), the file_path of a CSV file, or a list of rows."
)


async def prepare_arguments(
    home: Path, sid: str, arguments: dict[str, Any], tables: Sequence[str]
) -> dict[str, Any]:
    """A handle becomes its table in any argument, and so does any text in one that takes a table."""
    texts = {
        name: value
        for name, value in arguments.items()
        if isinstance(value, str) and (name in tables or HANDLE.fullmatch(value))
    }

    def resolve() -> dict[str, Any]:
        kept = Tables(home, sid)
        return {
            name: kept.resolve(text) if name in tables else kept.get(text) or text
            for name, text in texts.items()
        }

    return arguments | await asyncio.to_thread(resolve) if texts else arguments


async def present(home: Path, event: ChatEvent, reply: Mapping[str, Any]) -> ToolResult:
    """Keep the reply's tables, send its files, and word it for the model."""
    value, tables = reply.get("value"), list[Table]()
    map_tables(value, tables.append)
    handles = await asyncio.to_thread(Tables(home, event.session.sid).with_handles, tables) if tables else []
    text = reply.get("text")
    if text is None:
        text = (
            "" if isinstance(value, Table) else as_text(map_tables(value, lambda t: handles[tables.index(t)]))
        )
    parts = [text]
    parts += [
        f"Table {handle} (pass that handle to a tool that takes a table): {table.preview}"
        for handle, table in zip(handles, tables, strict=True)
    ]
    parts += [await _send(event, file) for file in reply.get("files", ())]
    return ToolResult("\n\n".join(filter(None, parts)), is_error=bool(reply.get("is_error")), value=value)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=lambda data: f"({len(data)} bytes)")


async def _send(event: ChatEvent, file: Mapping[str, Any]) -> str:
    """From a copy in the media folder, since the message may wait in the outbox."""
    name = file["name"]
    try:
        data = file["data"] if "data" in file else await asyncio.to_thread(Path(file["path"]).read_bytes)
        sniffed = sniff_mime(data) or ""
        mime = sniffed or mimetypes.guess_type(name)[0]
        kept = await media_backend.get().keep(data, name, mime)
    except (OSError, MediaError) as error:
        return f"{name} could not be sent: {error}"
    media: Media = (
        Image(kept, mime, name) if sniffed.startswith("image/") else File(kept, name, len(data), mime)
    )
    sent = await event.reply(media)
    return (
        f"Sent to the chat: {name} (file_path: {kept})"
        if sent.ok
        else f"{name} could not be sent: {sent.err}"
    )
