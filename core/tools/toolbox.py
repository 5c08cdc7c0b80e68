"""Which tools are on offer, and calling one."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from core.base import fastjson
from core.base.text import fix_surrogates, shorten, suggestion
from core.bus import Bus
from core.chat import Media, MediaError
from core.chat.events import ChatEvent
from core.chat.media import MediaBackend
from core.config import Config
from core.llm import BaseTool, ToolResult, ToolSet
from core.plugin.marks import ToolMark
from core.runtime.access import Access
from core.runtime.guard import Guard, PluginError
from core.runtime.registry import Registry
from core.runtime.scope import Handler, Scope
from core.runtime.trace import record
from core.tools.approvals import Approvals
from core.tools.arguments import ArgumentError, check_schema, check_signature, parse
from core.tools.function import FunctionTool

NOT_PERMITTED = "those who are asking may not use it here"


class RefusalError(LookupError):
    pass


@dataclass(eq=False, repr=False)
class Toolbox:
    _config: Callable[[], Config]
    _registry: Registry
    _guard: Guard
    _bus: Bus
    _access: Access
    _approvals: Approvals
    _media: MediaBackend

    def __post_init__(self) -> None:
        self.decide = self._approvals.decide

    def offered(self, event: ChatEvent, *, bundled: bool = True) -> list[BaseTool]:
        handlers = self._access.permitted(event, self._registry.live.tools.values())
        return [handler.item for handler in handlers if bundled or not handler.scope.bundled]

    def withhold(self, event: ChatEvent, tools: ToolSet) -> None:
        """Take out those that plugins added to one request, and that its askers may not use."""
        for name, owner in tools.owners.items():
            if isinstance(owner, Scope) and (tool := tools.get(name)):
                handler = Handler(owner, name, tool.execute, item=tool)
                if not self._access.permits(event, handler):
                    tools.remove(name)

    def is_parallel(self, name: str, tools: ToolSet) -> bool:
        """One that needs an admin's yes runs alone, so that the admin has one question at a time."""
        handler = self._registry.live.tools.get(name)
        if handler is None or not isinstance(tools.get(name), FunctionTool):
            return False
        is_marked = isinstance(handler.mark, ToolMark) and handler.mark.parallel
        return is_marked and not self._access.needs_approval(handler)

    async def call(
        self, event: ChatEvent, name: str, arguments: str | dict[str, Any], tools: ToolSet | None = None
    ) -> ToolResult:
        """Run a tool, one of `tools` if they are given. Whatever goes wrong becomes text for the model."""
        began, error, outcome = perf_counter(), None, "failed"
        try:
            result = await self._run(event, name, arguments, tools or ToolSet(self.offered(event)))
        except RefusalError as refusal:
            error, outcome = f"{name} was not run: {refusal}.", "refused"
        except LookupError as unknown:
            error = str(unknown)
        except ArgumentError as wrong:
            error = f"{name} was not run, because of its arguments: {wrong}. Correct them and call it again."
        except PluginError as failure:
            error = f"{name} failed: {failure.reason}"
            await self._bus.report(event, failure.as_event("tool_call", "tool"))
        except asyncio.CancelledError:
            self._access.audit(event, f"tool:{name}", "stopped", arguments)
            raise
        self._access.audit(event, f"tool:{name}", outcome if error or result.is_error else "ran", arguments)
        if error:
            record("tool", name, began, error=error)
            return ToolResult(f"Error: {error}", is_error=True)
        record("tool", name, began)
        return result

    async def as_text(self, result: ToolResult) -> str:
        """The result as the model reads it: bounded, free of secrets, and listing its saved attachments."""
        text = fix_surrogates(self._guard.secrets.redact(str(result.text)))
        text = shorten(text, self._config().limits.tool_result_chars)
        if files := [element for element in result.attachments or () if isinstance(element, Media)]:
            saved = "\n".join([await _save(media, self._media) for media in files])
            text += f"\n\nAttachments; to send one, write <msg><file>PATH</file></msg>:\n{saved}"
        return text

    async def _run(
        self, event: ChatEvent, name: str, raw: str | dict[str, Any], tools: ToolSet
    ) -> ToolResult:
        is_approved = False
        while True:
            handler = await self._handler_of(event, name, tools)
            tool: BaseTool = handler.item
            arguments = await _checked(tool, raw)
            if not is_approved and self._access.needs_approval(handler):
                if objection := await self._approvals.objection(event, name, fastjson.as_text(parse(raw))):
                    raise RefusalError(objection)
                is_approved = True
            elif handler.scope.is_open:  # Else a reload began while the arguments were checked.
                break
        value = await self._guard.run(handler, event, **arguments)
        if isinstance(value, ToolResult):
            return value
        text = fastjson.as_text(value) if isinstance(value, dict | list) else str(value)
        return ToolResult(text, value=value)

    async def _handler_of(self, event: ChatEvent, name: str, tools: ToolSet) -> Handler:
        tool, owner = tools.get(name), tools.owners.get(name)
        if tool is None:
            live = self._registry.live.tools.get(name)
            if owner or (live and not self._access.permits(event, live)):
                raise RefusalError(NOT_PERMITTED)
            raise LookupError(f'there is no tool "{name}".{suggestion(name, [tool.name for tool in tools])}')
        handler = None
        if isinstance(tool, FunctionTool):
            handler = await self._registry.find("tools", name)
        elif isinstance(owner, Scope) and owner.is_open:
            handler = Handler(owner, name, tool.execute, item=tool)
        if handler is None:
            raise LookupError(f"{name} is no longer available.")
        if not self._access.permits(event, handler):
            raise RefusalError(NOT_PERMITTED)
        return handler


async def _checked(tool: BaseTool, raw: str | dict[str, Any]) -> dict[str, Any]:
    given = parse(raw)
    try:
        if isinstance(tool, FunctionTool):
            return await tool.check(given)
        arguments = await check_schema(tool.parameters, given)
        check_signature(tool.execute, arguments)
        return arguments
    except ArgumentError as error:
        if given.keys() <= set(names := tool.parameters.get("properties") or ()):
            raise
        raise ArgumentError(f"{error}. It takes {', '.join(names) or 'none'}") from None


async def _save(media: Media, backend: MediaBackend) -> str:
    """A copy in the media folder, because the model may send files from there and not from anywhere."""
    try:
        return await backend.keep(await media.to_bytes(), media.name, media.mime)
    except MediaError as error:
        return f"({media.name or 'a file'} could not be saved: {error})"
