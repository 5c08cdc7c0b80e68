"""One server as a plugin: its tools stay on offer while the connection comes and goes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp.types import Tool

from core.base.backoff import backoff
from core.base.logs import log
from core.chat.events import ChatEvent
from core.config.mcp import McpServer
from core.formats.contract import BuildRequest
from core.formats.mcp.convert import as_result, names_for
from core.formats.mcp.session import ServerError, Session, StaleSessionError
from core.llm import ToolResult
from core.plugin import BasePlugin, register

START_WAIT = 3
"""Seconds for which the bot's start waits for a server."""
LONGEST_PAUSE = 60


class McpPlugin(BasePlugin):
    request: BuildRequest
    _session: Session | None = None
    _reconnecting: asyncio.Task[None] | None = None

    async def initialize(self) -> None:
        self._server: McpServer = self.request.manifest.fields["server"]
        self._tools: list[Tool] = []
        self._detachers: list[Callable[[], None]] = []
        with self.request.progress_after(START_WAIT, "waiting for the MCP server to answer"):
            await self._connected()
        self._reconnecting = asyncio.create_task(self._keep_connected())

    async def terminate(self) -> None:
        if self._reconnecting:
            self._reconnecting.cancel()
        if self._session:
            await self._session.close()

    async def _connected(self) -> Session:
        """The open session, or a new one. Raises ServerError."""
        if self._session is None or self._session.is_over:
            self._session = Session(self._server, self.request.home, self._offer, after=self._session)
        session = self._session
        await session.opened()
        return session

    async def _keep_connected(self) -> None:
        """Calls reconnect for themselves. This is for the tools that a restarted server has gained."""
        failures = 0
        while session := self._session:
            await session.closed()
            log.warning("the MCP server is away", error=session.ending)
            await self.ctx.clock.sleep(backoff(failures, 1, LONGEST_PAUSE))
            failures = 0 if session.was_stable else failures + 1
            with suppress(ServerError):
                await self._connected()
                log.info("the MCP server is back")

    def _offer(self, tools: list[Tool]) -> None:
        if tools == self._tools:
            return
        for detach in self._detachers:
            detach()
        names = names_for(self.request.manifest.display_name, [tool.name for tool in tools])
        self._tools, self._detachers = tools, [self._attach(tool, names[tool.name]) for tool in tools]

    def _attach(self, tool: Tool, name: str) -> Callable[[], None]:
        async def call(event: ChatEvent, /, **arguments: Any) -> ToolResult:
            try:
                result = await (await self._connected()).call(tool.name, arguments)
            except StaleSessionError:
                result = await (await self._connected()).call(tool.name, arguments)
            return as_result(result)

        timeout = self.request.entry.timeout or self._server.timeout
        description = tool.description or tool.title or tool.name
        only_reads = bool(tool.annotations and tool.annotations.read_only_hint)
        mark = register.tool(name, description, tool.input_schema, timeout=timeout, parallel=only_reads)
        return self.ctx.attach(mark(call))
