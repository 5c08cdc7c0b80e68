"""The transports to a server: stdio, streamable HTTP and SSE.

The SDK's own stdio transport is not used: its process outlives a cancelled task and a killed bot, and what
it prints would pass by the log, which hides secrets.
"""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import INTERNAL_ERROR, JSONRPCMessage, jsonrpc_message_adapter

from core.base import fastjson
from core.base.logs import log
from core.base.net import is_loopback
from core.base.text import shorten
from core.config.mcp import McpServer
from core.formats.contract import LoadError
from core.formats.mcp import PARENT_VARIABLE
from core.workers.processes import OutputLog, harmless_variables, running

LONGEST_MESSAGE = 64 * 2**20
LINES_A_SECOND = 20
"""Of what a server prints, no more than this reaches the log."""

_FOR_LAUNCHERS = re.compile(
    r"UV_(DEFAULT_INDEX|INDEX|INDEX_URL|CACHE_DIR)|NPM_CONFIG_(REGISTRY|CACHE)|NODE_EXTRA_CA_CERTS|XDG_\w+",
    re.I,
)


@asynccontextmanager
async def over_http(server: McpServer, on_status: Callable[[int], None]) -> AsyncIterator[Any]:
    http = await _http_client(server, on_status)
    transport = streamable_http_client(
        server.url or "",
        http_client=http,
        max_sse_event_size=LONGEST_MESSAGE,
        keep_open_on_network_error=True,
    )
    async with http, transport as (received, outgoing), _relayed(received) as incoming:
        yield incoming, outgoing


@asynccontextmanager
async def over_sse(server: McpServer, on_end: Callable[[str], None]) -> AsyncIterator[Any]:
    """The older transport, whose session lasts as long as one event stream."""

    def on_status(status: int) -> None:
        if status >= 400:  # The SDK sends nothing more after this, and tells no caller.
            on_end(f"the MCP server answered HTTP {status}. Check its headers, and that it is up.")

    http = await _http_client(server, on_status)
    transport = sse_client(
        server.url or "", httpx_client_factory=lambda *_, **__: http, max_sse_event_size=LONGEST_MESSAGE
    )
    on_close = partial(on_end, "the MCP server closed its event stream.")
    async with transport as (received, outgoing), _relayed(received, on_close) as incoming:
        yield incoming, outgoing


async def _http_client(server: McpServer, on_status: Callable[[int], None]) -> httpx2.AsyncClient:
    async def observe(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            on_status(response.status_code)

    return await asyncio.to_thread(  # It reads the system's certificates.
        httpx2.AsyncClient,
        headers=server.headers,
        timeout=httpx2.Timeout(30, read=None),
        event_hooks={"response": [observe]},
        trust_env=not is_loopback(urlsplit(server.url or "").hostname or ""),
    )


@asynccontextmanager
async def _relayed(
    received: AsyncIterable[SessionMessage | Exception], on_close: Callable[[], None] = lambda: None
) -> AsyncIterator[Any]:
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()

    async def relay() -> None:
        with to_session, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for item in received:
                if isinstance(item, SessionMessage):
                    _complete_schemas(item.message)
                await to_session.send(item)
            on_close()

    relaying = asyncio.create_task(relay())
    try:
        yield incoming
    finally:
        relaying.cancel()


@asynccontextmanager
async def over_stdio(server: McpServer, home: Path, on_exit: Callable[[str], None]) -> AsyncIterator[Any]:
    variables = _variables(server, home)
    command = [await asyncio.to_thread(_find, server.command or "", home, variables["PATH"]), *server.args]
    to_session, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_session = anyio.create_memory_object_stream[SessionMessage]()
    async with running(
        command, env=variables, cwd=home, stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=LONGEST_MESSAGE
    ) as process:
        pipes = _Pipes(process)
        tasks = [
            pipes.logging,
            asyncio.create_task(pipes.read(to_session, on_exit)),
            asyncio.create_task(pipes.write(from_session)),
        ]
        try:
            yield incoming, outgoing
            await pipes.close()
        finally:
            for task in tasks:
                task.cancel()


class _Pipes:
    def __init__(self, process: Process) -> None:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
        self._output = OutputLog(lambda line: log.info("the MCP server printed", line=line), LINES_A_SECOND)
        self.logging = asyncio.create_task(self._output.follow(process.stderr))

    async def read(
        self, session: MemoryObjectSendStream[SessionMessage], on_exit: Callable[[str], None]
    ) -> None:
        with session, suppress(anyio.BrokenResourceError):
            try:
                while line := await self._stdout.readline():
                    await self._take(line, session)
            except ValueError:
                on_exit(f"the MCP server sent a message of over {LONGEST_MESSAGE >> 20} MB.")
                return
            await self._wait()
            code, output = self._process.returncode, shorten("\n".join(self._output.last_lines), 1000)
            on_exit(
                f"the MCP server exited{'' if code is None else f' with code {code}'}."
                + (output and f" Its last output:\n{output}")
            )

    async def write(self, session: MemoryObjectReceiveStream[SessionMessage]) -> None:
        with session:
            async for item in session:
                text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                with suppress(OSError, RuntimeError):  # It has exited, which `read` reports.
                    self._stdin.write(f"{text}\n".encode())
                    await self._stdin.drain()

    async def close(self) -> None:
        """The end of its input asks a server to exit. It has a moment for that before it is killed."""
        self._stdin.close()
        await self._wait()

    async def _wait(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await asyncio.wait([self.logging])
                await self._process.wait()

    async def _take(self, line: bytes, session: MemoryObjectSendStream[SessionMessage]) -> None:
        text = line.decode(errors="replace").strip()
        noise, message = _split(text)
        if noise:
            self._output.add(noise)
        if message:
            _complete_schemas(message)
            await session.send(SessionMessage(message))
        else:
            await asyncio.sleep(0)


def _split(line: str) -> tuple[str, JSONRPCMessage | None]:
    """A banner or a stray print, and a message. A print without a line end has both on one line."""
    noise, brace, rest = line.partition("{")
    try:
        fields = fastjson.loads(brace + rest)  # The SDK's parser refuses half an emoji.
    except (ValueError, RecursionError):
        return line, None
    if noise and "method" in fields:  # It logs the requests that it gets.
        return line, None
    with suppress(ValueError):
        return noise, jsonrpc_message_adapter.validate_python(fields, by_name=False)
    if "jsonrpc" in fields and "method" not in fields:  # Its call would otherwise wait until it times out.
        error = {"code": INTERNAL_ERROR, "message": f"a reply that breaks the protocol, {shorten(line, 300)}"}
        with suppress(ValueError):
            reply = {"jsonrpc": "2.0", "id": fields.get("id"), "error": error}
            return noise, jsonrpc_message_adapter.validate_python(reply)
    return line, None


def _complete_schemas(message: JSONRPCMessage) -> None:
    """Some servers give `{}` or nothing for a tool without arguments, and the SDK refuses such a list."""
    result = getattr(message, "result", None)
    tools = result.get("tools") if isinstance(result, dict) else None
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict) and isinstance(schema := tool.get("inputSchema") or {}, dict):
            tool["inputSchema"] = {"type": "object", **schema}


def _variables(server: McpServer, home: Path) -> dict[str, str]:
    """The bot's own variables may hold its secrets, so a server gets only those that are known not to."""
    mirrors = {
        name: value
        for name, value in os.environ.items()
        if _FOR_LAUNCHERS.fullmatch(name) and "@" not in value
    }
    # `uvx` is installed with Roost, in an environment that need not be on the PATH.
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    own = {"PATH": path, PARENT_VARIABLE: str(home)}
    return get_default_environment() | harmless_variables() | mirrors | own | server.env


def _find(command: str, home: Path, path: str) -> str:
    is_bare = Path(command).name == command
    if found := shutil.which(command if is_bare else home / Path(command).expanduser(), path=path):
        return str(found)
    advice = "Put its arguments in args." if " " in command else "Install it, or give its whole path."
    raise LoadError(f'there is no program "{command}". {advice}')
