"""A plugin's share of the host."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from types import SimpleNamespace
from typing import Any, NoReturn

from core.agent import Conversation
from core.base.text import suggestion
from core.chat import BatchEvent, ChatEvent, CustomEvent, File, MessageEvent, Session
from core.config import Config
from core.host.host import Host
from core.host.schedule import Schedule
from core.llm import AgentStep, LLMRequest, LLMResponse
from core.plugin import api, records
from core.plugin.context import PluginContext, Version
from core.runtime.scope import Scope
from core.tools import FunctionTool


class HostContext(PluginContext):
    def __init__(self, host: Host, version: Version, scope: Scope, schedule: Schedule) -> None:
        self._host, self._version, self._scope = host, version, scope
        self.plugin_id, self.folder, self.home = version.plugin_id, version.folder, host.home
        self.clock, self.random = host.clock, host.random
        self.store = _only(api.KeyValueStore, host.store.values_of(version.plugin_id))
        self.index = _only(records.Index, host.store.index_of(version.plugin_id, host.models.embedding))
        self.history = _only(api.History, host.history)
        self.audit = _only(records.Audit, host.store.ledger)
        self.usage = _only(records.Usage, host.usage)
        self.chats = _only(api.Chats, host.chats)
        self.messages = _only(api.MessageActions, host.actions)
        self.members = _only(api.Members, host.actions)
        self.models = _only(api.Models, host.models)
        self.tools = _only(api.Tools, host.tools)
        self.plugins = _only(api.Plugins, host.plugins)
        self.personas = _only(api.Personas, host.personas)
        self.schedule = _only(api.Schedule, schedule)

    @property
    def _config(self) -> Config:
        return self._host.config

    def redact(self, value: Any) -> Any:
        return self._host.secrets.redact_all(value)

    def is_admin(self, event: ChatEvent) -> bool:
        return self._host.access.is_admin(event)

    def set_idle(self, is_idle: bool) -> None:
        if self._scope.is_idle != is_idle:
            self._scope.is_idle = is_idle
            self._host.plugins.registry.changed()

    async def ask_model(self, event: ChatEvent, request: LLMRequest) -> LLMResponse:
        return await self._host.agent.ask(self._host.agent.model_for(_as_batch(event)), request)

    def run_agent(
        self, event: ChatEvent, request: LLMRequest, max_steps: int | None = None
    ) -> AsyncGenerator[AgentStep, None]:
        if not (messages := request.message_dicts()):
            raise ValueError("The request has no messages. To add its prompts, call its assemble_prompt().")
        for tool in request.tool_set:
            if not isinstance(tool, FunctionTool):  # It runs in its owner's scope, and only `add` sets one.
                request.tool_set.owners.setdefault(tool.name, self._scope)
        tools = LLMRequest(tool_set=request.tool_set, tool_choice=request.tool_choice)
        steps = self.chat_settings(event.session).max_steps if max_steps is None else max_steps
        return self._host.agent.run(_as_batch(event), Conversation(tools, messages, steps))

    async def chat_file(self, session: str | Session, path: str) -> File | None:
        found = await self._host.store.media.find(path, str(session))
        return File(found) if found else None

    async def emit_custom_event(self, event_name: str, payload: Any = None) -> None:
        await self._host.plugins.bus.emit("custom_event", CustomEvent(event_name, self.plugin_id, payload))


def _as_batch(event: ChatEvent) -> BatchEvent:
    """Hooks and tools expect a batch, and a command has a single message."""
    if isinstance(event, MessageEvent):
        return BatchEvent(event.message_types, event.timestamp, event.adapter, event.session, [event.message])
    if not isinstance(event, BatchEvent):
        raise TypeError("Pass the event that your hook, tool or command was given.")
    return event


class _Part(SimpleNamespace):
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f'This part of self.ctx has no "{name}".{suggestion(name, vars(self))}')


def _only(protocol: type, target: object) -> Any:
    """The methods of `target` that the protocol names, so that nothing else of it becomes public."""
    return _Part(**{name: getattr(target, name) for name in vars(protocol) if name[0] != "_"})
