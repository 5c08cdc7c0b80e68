"""A native plugin in a worker, and the stand-in that the host runs for it."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from time import monotonic
from typing import Any

import core
from core.base.clock import Clock
from core.base.logs import current_chat, log
from core.base.owner import current_host
from core.chat.events import ChatEvent
from core.formats.catalog import entry_file
from core.formats.contract import Build, BuildRequest, subclass_of
from core.formats.native.child import signatures
from core.formats.native.child.mirror import Mirror, refuse, thaw_error
from core.formats.native.worker_calls import WorkerCalls
from core.formats.worker_plugins import closing_on_failure, launch_of
from core.plugin import BasePlugin
from core.plugin.marks import CommandMark, HookMark, JobMark, MatchMark, ToolMark
from core.runtime.scope import current_scope
from core.workers import Environment, Worker, ensure_environment
from core.workers.connection import CallError, Connection, WorkerError
from core.workers.environments import ENVIRONMENTS_FOLDER

MARKS = {kind.__name__: kind for kind in (HookMark, MatchMark, ToolMark, CommandMark, JobMark)}
BLOCKED = "the worker was stopped, because it was blocked while a hook waited (block_timeout)"


class PluginProcess:
    """The worker. After a crash, it imports and initializes the plugin again."""

    def __init__(self, request: BuildRequest, environment: Environment) -> None:
        self.offers: dict[str, Callable[..., Awaitable[Any]]] = {}
        self.facts: dict[str, Any] | None = None
        """What the plugin's context knows, while an instance runs."""
        self.description: dict[str, Any] = {}
        others = str(request.home / ENVIRONMENTS_FOLDER)
        path = [str(Path(core.__file__).parents[1]), *(p for p in sys.path if p and not p.startswith(others))]
        entry = request.entry
        launch = launch_of(
            request,
            environment,
            "core.formats.native.child.program",
            setup={"path": path, "entry": entry_file(request.source), "folder": str(request.folder)},
            folder=request.home,
            is_async=True,
            # It may have tasks of its own, which the host cannot see.
            idle_timeout=entry.idle_timeout if "idle_timeout" in entry.model_fields_set else 0,
        )
        self.worker = Worker(launch, self.offers, self._on_start)

    async def call_hook(self, payload: dict[str, Any], block_timeout: float) -> Any:
        """A worker that is too blocked to start the call is ended, and the call goes to the next one."""
        started = asyncio.Event()

        async def note_start() -> None:
            started.set()

        def end_if_blocked(connection: Connection) -> None:
            if not started.is_set():
                connection.end(BLOCKED)

        while True:
            connection = await self.worker.start()
            timer = asyncio.get_running_loop().call_later(block_timeout, end_if_blocked, connection)
            try:
                return await connection.call("handle", payload | {"announce": True}, {"started": note_start})
            except WorkerError as error:
                if started.is_set() or isinstance(error, CallError):
                    raise
            finally:
                timer.cancel()

    async def _on_start(self, connection: Connection) -> None:
        self.description = await connection.call("load", {}, {})
        if self.facts:
            await connection.call("initialize", {"facts": self.facts}, {})


class IsolatedPlugin(BasePlugin):
    _process: PluginProcess

    async def initialize(self) -> None:
        ctx, process = self.ctx, self._process
        self._guard = current_host.get().plugins.guard
        process.offers.update(WorkerCalls(ctx).offers())
        facts = {
            "plugin_id": ctx.plugin_id,
            "folder": ctx.folder,
            "home": ctx.home,
            "data": await asyncio.to_thread(ctx.get_plugin_data_dir),
            "language": ctx.language,
            "timezone": getattr(ctx.timezone, "key", None),
            "has_real_clock": type(ctx.clock) is Clock,
            "texts": {key: ctx.text(key) for key in self.texts},
            "settings": self.plugin_cfg,
        }
        await process.worker.call("initialize", {"facts": facts})
        process.facts = facts

    async def terminate(self) -> None:
        self._process.facts, worker = None, self._process.worker
        try:
            if worker.is_running:
                await worker.call("terminate")
        finally:
            worker.stop()  # This also ends the plugin's tasks.

    async def _relay(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], is_hook: bool) -> Any:
        event = args[0] if args and isinstance(args[0], ChatEvent) else None
        settings = self.ctx.settings_for(event.session if event else None)
        mirror = Mirror(in_host=True)
        payload = {
            "name": name,
            "args": mirror.freeze(args),
            "kwargs": mirror.freeze(kwargs),
            "is_admin": bool(event and self.ctx.is_admin(event)),
            "settings": None if settings is self.settings else settings,
            "chat": current_chat.get(),
        }
        changed, result, refusal = mirror.thaw(
            await (self._call_hook(payload) if is_hook else self._process.worker.call("handle", payload))
        )
        for original, copy in zip(args, changed, strict=False):
            if isinstance(original, list):
                original[:] = copy
        if refusal is not None:
            raise thaw_error(refusal)
        return result

    async def _call_hook(self, payload: dict[str, Any]) -> Any:
        guard, scope, began = self._guard, current_scope(), monotonic()
        limits = guard.config().limits
        try:
            # The rest of a hook's time is for the next worker to start in.
            return await self._process.call_hook(payload, min(limits.block_timeout, limits.hook_timeout / 4))
        except WorkerError as error:
            for handler in scope.handlers if scope and str(error) == BLOCKED else ():
                if handler.name == payload["name"]:
                    guard.strike_once(handler, monotonic() - began)
            raise


async def build_isolated(request: BuildRequest, requirements: list[str], clash: str | None) -> Build:
    if clash:
        log.info(f"the plugin gets a process of its own: {clash}", plugin=request.plugin_id)
    environment = await ensure_environment(
        request.home, requirements, request.progress, folder=request.folder
    )
    process = PluginProcess(request, environment)
    with closing_on_failure(request, process.worker):
        await process.worker.start()
        handlers = {each["name"]: _stand_in(each) for each in process.description["handlers"]}
    kind = subclass_of(IsolatedPlugin, **handlers, _process=process, texts=process.description["texts"])
    return Build(kind, process.worker.close)


def _stand_in(handler: dict[str, Any]) -> Callable[..., Any]:
    """A method with the marks and the signature of the plugin's own."""

    is_hook = any(kind == HookMark.__name__ for kind, _ in handler["marks"])

    async def method(self: IsolatedPlugin, /, *args: Any, **kwargs: Any) -> Any:
        return await self._relay(handler["name"], args, kwargs, is_hook)

    method.__name__, method.__doc__ = handler["name"], handler["doc"]
    signatures.impose(method, [{"name": "_self", "kind": "POSITIONAL_ONLY"}, *handler["signature"]])
    for kind, fields in handler["marks"]:
        if kind not in MARKS:
            refuse(f"@register.{kind.removesuffix('Mark').lower()}, on {handler['name']}(),")
        MARKS[kind](**fields)(method)
    return method
