"""One connection to a server, from its handshake to its end."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from httpx2 import HTTPStatusError
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.types import CallToolResult, Implementation, Tool, ToolListChangedNotification
from pydantic import ValidationError

from core import __version__
from core.base.errors import RoostError, describe
from core.config.mcp import McpServer
from core.formats.mcp.transports import over_http, over_sse, over_stdio

CONNECT_SECONDS = 60
RELIST_SECONDS = 60
"""Not every server says when its tools change, and an idle HTTP session shows no sign of a restart."""
CLOSE_SECONDS = 2
PROBE_SECONDS = 5
MAX_PAGES = 1000


class ServerError(RoostError):
    pass


class StaleSessionError(ServerError):
    """The server has forgotten the session, or is stuck. It did not get the call, so that can be repeated."""


class Session:
    """The SDK's contexts are entered and left in one task of its own, so no cancellation leaks out."""

    def __init__(
        self, server: McpServer, home: Path, on_tools: Callable[[list[Tool]], None], after: Session | None
    ) -> None:
        self.ending = ""
        """Why it is over, once it is."""
        self.was_stable = False
        self._server, self._home, self._on_tools = server, home, on_tools
        self._client: Client | None = None
        self._error_status = 0
        """The HTTP status of the latest request, if that was an error."""
        self._calls = 0
        self._may_be_stuck = False
        """A call was given up, and the server may still be stuck in it."""
        self._settled, self._wake = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] = asyncio.create_task(self._run(after._task if after else None))

    @property
    def is_over(self) -> bool:
        return bool(self.ending)

    async def opened(self) -> None:
        await self._settled.wait()
        if self.is_over:
            raise ServerError(self.ending)

    async def closed(self) -> None:
        await asyncio.wait([self._task])

    async def close(self) -> None:
        self._end("the connection was closed")
        if self._client:
            await asyncio.wait([self._task], timeout=CLOSE_SECONDS)
        self._task.cancel()
        await self.closed()

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        assert self._client is not None
        if self._may_be_stuck and self._server.command and not self._calls:
            await self._probe(self._client)
        self._calls += 1
        try:
            return await self._client.call_tool(name, arguments)
        except asyncio.CancelledError:
            self._may_be_stuck = True
            raise
        except ValidationError as error:
            raise ServerError(self._explain(error)) from None
        except ConnectionClosedError as error:
            self._end(self._explain(error))
            raise ServerError(f"{self.ending}\nThe call may or may not have taken effect.") from None
        except MCPError as error:
            if self._error_status in (400, 404):  # The specification says 404. Many servers say 400.
                self._end(self._explain(error))
                raise StaleSessionError(self.ending) from None
            raise ServerError(self._explain(error)) from None
        finally:
            self._calls -= 1

    async def _probe(self, client: Client) -> None:
        """A server that takes one request at a time would never answer again. Raises StaleSessionError."""
        try:
            async with asyncio.timeout(min(PROBE_SECONDS, (self._server.timeout or CONNECT_SECONDS) / 3)):
                with suppress(MCPError):  # An error response also shows that it is alive.
                    await client.list_tools()
        except TimeoutError:
            self._end("the MCP server is stuck in an earlier call.")
            raise StaleSessionError(self.ending) from None
        self._may_be_stuck = False

    async def _run(self, earlier: asyncio.Task[None] | None) -> None:
        try:
            if earlier:  # Its process may hold a port or a file.
                await asyncio.wait([earlier], timeout=CLOSE_SECONDS)
            async with AsyncExitStack() as stack:
                try:
                    await self._serve(stack)
                except Exception as error:
                    self._end(self._explain(error))
        except Exception as error:
            self._end(self._explain(error))
        finally:
            self._end("the connection was closed")

    async def _serve(self, stack: AsyncExitStack) -> None:
        seconds = self._server.timeout or CONNECT_SECONDS
        async with asyncio.timeout(seconds):
            client = await self._connect(stack)
            self._on_tools(await _tools_of(client))
        self._client = client
        self._settled.set()
        while not self.is_over:
            try:
                async with asyncio.timeout(RELIST_SECONDS):
                    await self._wake.wait()
            except TimeoutError:
                self.was_stable = True
            self._wake.clear()
            if not self.is_over:
                with suppress(TimeoutError):  # It may be busy with a long call.
                    async with asyncio.timeout(seconds):
                        self._on_tools(await _tools_of(client))

    async def _connect(self, stack: AsyncExitStack) -> Client:
        # The handshake is tried first, because old servers ignore or die of the newer probe.
        try:
            return await stack.enter_async_context(self._new_client(self._transport(), "legacy"))
        except* MCPError:
            if self.is_over:
                raise
        try:
            return await stack.enter_async_context(self._new_client(self._transport(), "auto"))
        except Exception as error:
            if self._error_status not in (400, 404, 405):  # The specification's sign of a server on SSE.
                raise
            reason, self._error_status = self._explain(error), 0
        try:
            return await stack.enter_async_context(
                self._new_client(over_sse(self._server, self._end), "legacy")
            )
        except Exception as error:
            raise ServerError(f"{reason} SSE failed too: {self._explain(error)}") from None

    def _transport(self) -> AbstractAsyncContextManager[Any]:
        server = self._server
        return over_http(server, self._on_status) if server.url else over_stdio(server, self._home, self._end)

    def _new_client(self, transport: AbstractAsyncContextManager[Any], mode: str) -> Client:
        return Client(
            transport,
            mode=mode,
            client_info=Implementation(name="Roost", version=__version__),
            message_handler=self._on_message,
            validate_tool_results=False,
            cache=None,
        )

    async def _on_message(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._wake.set()

    def _on_status(self, status: int) -> None:
        self._error_status = status if status >= 400 else 0

    def _end(self, reason: str) -> None:
        self.ending = self.ending or reason
        self._settled.set()
        self._wake.set()

    def _explain(self, error: BaseException) -> str:
        error = first_of(error)
        if isinstance(error, TimeoutError):
            return "the MCP server did not answer in time. Check that it is one, or raise its timeout."
        if isinstance(error, ConnectionClosedError):
            cause = f" ({describe(error.__cause__)})" if error.__cause__ else ""
            return f"the connection to the MCP server failed{cause}. Check that it is up."
        if isinstance(error, HTTPStatusError):  # Its own text holds the address, which may hold a key.
            return f"the MCP server answered HTTP {error.response.status_code}."
        if isinstance(error, ValidationError):
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            return f"the MCP server breaks the protocol ({place}: {problem['msg']}). Update the server."
        if self._error_status:
            advice = "its headers" if self._error_status in (401, 403) else "its url, and that it is up"
            return f"the MCP server answered HTTP {self._error_status} ({error}). Check {advice}."
        return f"the MCP server answered: {error}" if isinstance(error, MCPError) else describe(error)


def first_of(error: BaseException) -> BaseException:
    """The SDK's task groups wrap whatever passes through them."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


async def _tools_of(client: Client) -> list[Tool]:
    tools: dict[str, Tool] = {}
    cursors: list[str | None] = [None]
    while len(cursors) <= MAX_PAGES:
        try:
            page = await client.list_tools(cursor=cursors[-1])
        except MCPError as error:
            if client.server_capabilities.tools is None and not isinstance(error, ConnectionClosedError):
                break  # It has only prompts or resources.
            raise
        tools |= {tool.name: tool for tool in page.tools}
        if not page.next_cursor or page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return list(tools.values())
