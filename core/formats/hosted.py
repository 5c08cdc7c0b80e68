"""What the formats that run in a worker share: starting one, and offering its tools.

The worker's program has a method `call(tool, chat, arguments)`. It returns an object with any of:

    value      the result itself, tables included
    text       what the model reads; without it, the value is shown
    files      [{"name": ..., "path": ...}], to be sent to the chat; or with "data" in the place of "path"
    no_value   true if None is the result itself
    is_error   true for a failure, which `text` explains
"""

from __future__ import annotations

import asyncio
import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from core.base.errors import RoostError
from core.base.logs import log
from core.chat.events import ChatEvent
from core.formats.contract import Build, LoadError, Order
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
    tables: Sequence[str] = field(default=())
    """The parameters that take a table."""
    shown_as: str = ""
    """The name for the model. The default is `name`, in lower case; either is made legal."""
    pinned: bool = False


def legal_name(name: str) -> str:
    """A tool name that every provider takes."""
    legal = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_") if re.search(r"[^\w-]", name, re.A) else name
    legal = legal if re.match(r"[A-Za-z_]", legal) else f"_{legal}"
    if len(legal) > LONGEST_NAME or not name.isascii():
        return f"{legal[: LONGEST_NAME - 7]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return legal


def cache_of(order: Order) -> Path:
    return order.home / "data" / "cache" / legal_name(order.manifest.plugin_id)


def launch_of(order: Order, environment: Environment, program: str, /, **changes: Any) -> Launch:
    """A launch with the plugin's code, and with what the owner has set for its worker."""
    if environment.note:
        log.warning(environment.note, plugin=order.manifest.plugin_id)
    source, entry = order.source, order.entry
    launch = Launch(
        order.manifest.plugin_id,
        environment.python,
        program,
        source.folder,
        cache_of(order),
        sources={
            str(source.folder / name): code for name, code in source.files.items() if name.endswith(".py")
        },
        variables=entry.environment,
        idle_timeout=entry.idle_timeout,
        memory_mb=entry.memory_mb,
    )
    return replace(launch, **changes)


@contextmanager
def loading(order: Order, worker: Worker) -> Iterator[None]:
    """Around a worker's first calls. If they fail, it is closed, and the error says what to do."""
    try:
        yield
    except BaseException as error:
        worker.close()
        if isinstance(error, CallError):
            raise LoadError(f"{error}{advice_for(order.manifest.plugin_id, error.missing)}") from None
        raise


class WorkerPlugin(BasePlugin):
    """Subclass it to add commands, or to change how a tool is run."""

    order: Order
    worker: Worker
    tools: Sequence[WorkerTool]
    keeps_state = False
    """Whether the program remembers things for each chat, so that a restart is worth telling of."""

    @classmethod
    def build(cls, order: Order, worker: Worker, tools: Sequence[WorkerTool], **attributes: Any) -> Build:
        """The worker is closed with the build. `attributes` are set on the class that is made."""
        kind = type(cls.__name__, (cls,), {"order": order, "worker": worker, "tools": tools, **attributes})
        return Build(kind, worker.close)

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

    async def call(
        self, chat: str, tool: WorkerTool, arguments: dict[str, Any], losses: list[str]
    ) -> Mapping[str, Any]:
        """The worker's reply. If the chat's state has been lost, the reason is added to `losses`."""
        request = {"tool": tool.name, "chat": chat, "arguments": arguments}
        reply: Mapping[str, Any] = await self.worker.call(
            "call", request, chat=chat if self.keeps_state else None, on_loss=losses.append
        )
        return reply

    def _offer(self, tool: WorkerTool) -> None:
        async def run(event: ChatEvent, /, **arguments: Any) -> ToolResult:
            return await self.run(event, tool, arguments)

        name = legal_name(tool.shown_as or tool.name.lower())
        description, timeout = tool.description or name, self.order.entry.timeout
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
    return "".join(
        f"\n\nNote: what this tool remembered of this chat was lost when {why}." for why in losses[:1]
    )
