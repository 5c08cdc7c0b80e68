"""What the formats that run in a worker share: starting one, and offering its tools."""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.base.logs import log
from core.base.text import digest
from core.chat.events import ChatEvent
from core.formats.contract import BuildRequest, LoadError
from core.formats.requirements import advice_for
from core.formats.results import prepare_arguments, present
from core.llm import ToolResult
from core.plugin import BasePlugin, on, register
from core.workers import CallError, Environment, Launch, Pool, Tables, Worker, WorkFolder

LONGEST_NAME = 64


@dataclass(frozen=True)
class WorkerTool:
    name: str
    """As the worker knows it."""
    description: str
    parameters: dict[str, Any]
    tables: Sequence[str] = ()
    """The parameters that take a table."""
    shown_as: str = ""
    """The name for the model. The default is `name`, in lower case; either is made legal."""
    pinned: bool = False


def legal_name(name: str) -> str:
    """A tool name that every provider takes."""
    legal = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_") if re.search(r"[^\w-]", name, re.A) else name
    legal = legal if re.match(r"[A-Za-z_]", legal) else f"_{legal}"
    if len(legal) > LONGEST_NAME or not name.isascii():
        return f"{legal[: LONGEST_NAME - 7]}_{digest(name, 6)}"
    return legal


def cache_of(request: BuildRequest) -> Path:
    return request.home / "data" / "cache" / legal_name(request.plugin_id)


def launch_of(request: BuildRequest, environment: Environment, program: str, /, **changes: Any) -> Launch:
    """A launch with the plugin's code, and with what the owner has set for its worker."""
    if environment.note:
        log.warning(environment.note, plugin=request.plugin_id)
    source, entry = request.source, request.entry
    launch = Launch(
        request.plugin_id,
        environment.python,
        program,
        source.folder,
        cache_of(request),
        sources={
            str(source.folder / name): code for name, code in source.files.items() if name.endswith(".py")
        },
        variables=entry.environment,
        idle_timeout=entry.idle_timeout,
        memory_mb=entry.memory_mb,
    )
    return replace(launch, **changes)


@contextmanager
def closing_on_failure(request: BuildRequest, worker: Worker) -> Iterator[None]:
    """Around a worker's first calls. If they fail, it is closed, and the error says what to do."""
    try:
        yield
    except BaseException as error:
        worker.close()
        if isinstance(error, CallError):
            raise LoadError(f"{error}{advice_for(request.plugin_id, error.missing)}") from None
        raise


class WorkerPlugin(BasePlugin):
    """Offers `tools` to the model. A subclass says how one is called."""

    request: BuildRequest
    tools: Sequence[WorkerTool]

    async def initialize(self) -> None:
        for tool in self.tools:
            self._offer(tool)

    async def run(self, event: ChatEvent, tool: WorkerTool, arguments: dict[str, Any]) -> ToolResult:
        arguments = await prepare_arguments(self.ctx.home, event.session.sid, arguments, tool.tables)
        losses: list[str] = []
        try:
            reply = await self.call(event.session.sid, tool, arguments, losses)
        except CallError as error:
            reason = error.reason + advice_for(self.ctx.plugin_id, error.missing)
            raise RoostError(reason + _note_of(losses)) from None
        result = await present(self.ctx.home, event, reply)
        result.text += _note_of(losses)
        return result

    async def call(self, chat: str, tool: WorkerTool, arguments: dict[str, Any], losses: list[str]) -> Json:
        """The worker's reply. If the chat's state has been lost, the reason is added to `losses`.

        A reply has any of these keys:

            value      the result itself, tables included
            text       what the model reads; without it, the value is shown
            files      [{"name": ..., "path": ...}] to send to the chat; "data" may take the place of "path"
            no_value   true if None is the result itself
            is_error   true for a failure, which `text` explains
        """
        raise NotImplementedError

    def _offer(self, tool: WorkerTool) -> None:
        async def run(event: ChatEvent, /, **arguments: Any) -> ToolResult:
            return await self.run(event, tool, arguments)

        name = legal_name(tool.shown_as or tool.name.lower())
        description, timeout = tool.description or name, self.request.entry.timeout
        mark = register.tool(name, description, tool.parameters, timeout=timeout, pinned=tool.pinned)
        self.ctx.attach(mark(run))


class PooledPlugin(WorkerPlugin):
    """Its program has an instance for each chat, and makes a new one when a call's `resets` has changed."""

    pool: Pool

    async def initialize(self) -> None:
        self.resets: Counter[str] = Counter()
        await super().initialize()

    @on.chat_reset
    async def forget(self, sid: str) -> None:
        self.resets[sid] += 1
        self.pool.forget(sid)
        await asyncio.to_thread(Tables(self.ctx.home, sid).remove)
        await asyncio.to_thread(WorkFolder(self.ctx.home, sid).remove)

    @on.user_erased
    async def erase(self, user: str, sids: set[str]) -> None:
        for sid in sids:
            await self.forget(sid)


def _note_of(losses: list[str]) -> str:
    return f"\n\nNote: what this tool remembered of this chat was lost when {losses[0]}." if losses else ""
