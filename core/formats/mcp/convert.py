"""A server's names and results, as the bot has them."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence

from mcp import types

from core.base.text import digest
from core.chat import File, Image, Record
from core.formats.worker_plugins import LONGEST_NAME
from core.llm import ToolResult

_PLAIN_SERVER = re.compile(r"[A-Za-z][A-Za-z0-9-]*(_[A-Za-z0-9-]+)*")
"""No two such names give the same `SERVER__TOOL`."""


def names_for(server: str, tools: Sequence[str]) -> dict[str, str]:
    """`SERVER__TOOL`; or, where that is illegal or could be another's, the tool's name and a digest."""
    legal = {tool: re.sub(r"[^a-z0-9_-]", "_", tool.lower()) for tool in tools}
    uses = Counter(legal.values())

    def name_of(tool: str) -> str:
        name, is_own = f"{server}__{legal[tool]}", uses[legal[tool]] == 1 or legal[tool] == tool
        if is_own and len(name) <= LONGEST_NAME and _PLAIN_SERVER.fullmatch(server):
            return name
        start = legal[tool] if re.match("[a-z_]", legal[tool]) else f"_{legal[tool]}"
        return f"{start[: LONGEST_NAME - 9]}_{digest(f'{server} {tool}', 8)}"

    return {tool: name_of(tool) for tool in tools}


def as_result(reply: types.CallToolResult) -> ToolResult:
    result = ToolResult(is_error=bool(reply.is_error), value=reply.structured_content)
    texts = []
    for part in reply.content:
        match part.resource if isinstance(part, types.EmbeddedResource) else part:
            case types.TextContent(text=text):
                texts.append(text)
            case types.ImageContent(data=data, mime_type=mime):
                result.attachments.append(Image(f"base64://{data}", mime=mime))
            case types.AudioContent(data=data, mime_type=mime):
                result.attachments.append(Record(f"base64://{data}", mime=mime))
            case types.TextResourceContents(uri=uri, text=text):
                texts.append(f"Resource {uri}:\n{text}")
            case types.BlobResourceContents(uri=uri, blob=data, mime_type=kind):
                media = Image if (kind or "").startswith("image/") else File
                result.attachments.append(media(f"base64://{data}", name=uri.rpartition("/")[2], mime=kind))
            case types.ResourceLink(name=name, uri=uri, description=description):
                texts.append(f"Link to {name}: {uri} {description or ''}".rstrip())
    if result.value is not None and not _is_repeated(result.value, texts):
        texts.append(json.dumps(result.value, ensure_ascii=False))
    text = "\n".join(texts) or ("" if result.attachments else "The tool gave no output.")
    result.text = f"Error: {text}" if result.is_error and not text.startswith("Error") else text
    return result


def _is_repeated(value: object, texts: list[str]) -> bool:
    """Most servers give it as text too. The SDKs put a value that is no object under "result"."""
    if isinstance(value, dict) and list(value) == ["result"] and _is_repeated(value["result"], texts):
        return True
    parsed = list(map(_parsed, texts))
    return bool(texts) and any(value == forms or value in forms for forms in (texts, parsed))


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
