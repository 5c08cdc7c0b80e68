"""Holds the plugin's instance, and calls its handlers with copies of the host's objects."""

from __future__ import annotations

import inspect
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from core.base.awaiting import awaited
from core.base.errors import RoostError, is_for_user
from core.base.owner import current_host
from core.chat.events import ChatEvent
from core.formats.importing import Package
from core.formats.kira.aliases import install_aliases
from core.formats.source import Source
from core.plugin import BasePlugin
from core.plugin.marks import CommandMark, Mark, ToolMark, marked_methods

from ....workers.child.host import Host
from ..entry import plugin_class_in
from . import signatures
from .calls import HostCalls, Questions, Remote, calling_chat
from .context import Context
from .mirror import Mirror, freeze_error


class Runner:
    def __init__(self, host: Host, entry: str, folder: str) -> None:
        install_aliases()
        files = {Path(path).relative_to(folder).as_posix(): code for path, code in host.sources.files.items()}
        self._package = Package(Source(Path(folder), files))
        self._entry = entry
        self._host = HostCalls(host)
        self._ask = host.ask
        self._as_bot = SimpleNamespace(
            home=Path.cwd(),
            chats=self._host,
            media=self._host,
            questions=Questions(self._host),
            actions=Remote(self._host, "messages"),
        )
        """What the plugin API reads of the running bot."""
        host.plain_errors += (RoostError,)
        self._kind: Any = BasePlugin
        self._plugin: Any = None
        self._tools: dict[str, Any] = {}
        """Those whose parameters have types that only this side knows, by method."""

    async def load(self) -> dict[str, Any]:
        """Import the plugin, and describe it."""
        self._enter()
        self._kind = plugin_class_in(await self._package.load(self._entry))
        handlers = [self._describe(*each) for each in marked_methods(object.__new__(self._kind))]
        return {"handlers": handlers, "texts": self._kind.texts}

    async def initialize(self, facts: dict[str, Any]) -> None:
        self._enter()
        self._ctx = Context(self._host, facts, self._checked)
        settings = self._ctx.settings_for(None)
        self._plugin = self._kind(self._ctx, settings if isinstance(settings, dict) else dict(settings))
        uses_init = self._kind.initialize is BasePlugin.initialize and hasattr(self._kind, "init")
        await awaited(self._plugin.init() if uses_init else self._plugin.initialize())

    async def terminate(self) -> None:
        self._enter()
        if self._plugin:
            await awaited(self._plugin.terminate())

    async def handle(
        self,
        name: str,
        args: Any,
        kwargs: Any,
        is_admin: bool,
        settings: Any,
        chat: str | None,
        announce: bool = False,
    ) -> Any:
        """Returns the arguments, if the handler changed them, its result, and any error for the user."""
        if announce:
            self._ask("started")
        self._enter()
        calling_chat.set(chat)
        mirror = Mirror(in_host=False)
        received = args
        args, kwargs = mirror.thaw([args, kwargs])
        if args and isinstance(event := args[0], ChatEvent):
            if is_admin:
                self._ctx.admins_events.add(event)
            if settings or event.session.sid in self._ctx.chats_settings:
                self._ctx.chats_settings[event.session.sid] = settings
        method = getattr(self._plugin, name)
        result = refusal = None
        try:
            if tool := self._tools.get(name):
                result = await method(*args[: _takes_event(method)], **await tool.check(kwargs))
            else:
                result = await method(*args, **kwargs)
        except RoostError as error:
            if not is_for_user(error):
                raise
            refusal = freeze_error(error)
        left, result = mirror.freeze([args, result])
        return [[] if left == received else left, result, refusal]

    def _describe(self, name: str, method: Any, marks: tuple[Mark, ...]) -> dict[str, Any]:
        if not any(map(inspect.iscoroutinefunction, (method, inspect.unwrap(method)))):
            raise RoostError(f"{name}() cannot be used: write it as `async def`, with no `yield`.")
        try:
            signature = signatures.describe(method, typed=any(map(_reads_hints, marks)))
        except RoostError:
            mark = marks[0]
            if len(marks) > 1 or not isinstance(mark, ToolMark) or import_module("pydantic").VERSION < "2":
                raise
            from core.tools.function import FunctionTool

            tool = self._tools[name] = FunctionTool(method, mark)
            marks = (replace(mark, description=tool.description, params=tool.parameters),)
            signature = signatures.describe(lambda event, /, **arguments: None, typed=False)
        described = [[type(mark).__name__, asdict(mark)] for mark in marks]
        return {"name": name, "doc": inspect.getdoc(method), "marks": described, "signature": signature}

    def _enter(self) -> None:
        current_host.set(self._as_bot)

    def _checked(self, values: dict[str, Any]) -> Any:
        model: Any = getattr(self._kind, "Settings", None)
        if not any(base.__name__ == "BaseModel" for base in getattr(model, "__mro__", ())):
            return values
        try:
            return model(**values)
        except import_module("pydantic").ValidationError as error:
            problems = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
            raise RoostError(f"its settings in config.toml are wrong: {'; '.join(problems)}") from None


def _reads_hints(mark: object) -> bool:
    return isinstance(mark, CommandMark) or (isinstance(mark, ToolMark) and mark.params is None)


def _takes_event(method: Any) -> bool:
    return next(iter(inspect.signature(method).parameters), "").lstrip("_") == "event"
