"""Calling tools by hand, with no model: for the command line and the dashboard."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from core.chat import (
    AdapterInfo,
    BatchEvent,
    Media,
    MediaError,
    Message,
    MessageChain,
    SendResult,
    Session,
    User,
)
from core.chat.chain import Content
from core.config.plugins import PluginEntry
from core.host.host import Host
from core.llm import BaseTool, ToolSet

MAX_TOOLS = 64
"""The default of tool search."""

Caller = Literal["owner", "admin", "user"]
"""A call by the owner counts as approved. Other callers are not offered tools that need approval."""


@dataclass
class Outcome:
    """What a tool returned, and what it sent to its chat."""

    text: str = ""
    is_error: bool = False
    sent: list[str] = field(default_factory=list)
    files: list[Media] = field(default_factory=list)
    """Each has a `path`."""


class _Event(BatchEvent):
    """Its replies go to the caller, and not to a platform."""

    outcome: Outcome
    approve: Callable[[], object] | None = None
    """Set for a tool that needs approval. Its first message is the request for that."""

    async def reply(self, *content: Content) -> SendResult:
        chain = MessageChain.of(*content)
        if approve := self.approve:
            self.approve = None
            approve()
        else:
            self.outcome.sent += filter(None, [chain.plain_text.strip()])
            self.outcome.files += chain.find_all(Media)
        return SendResult()


class ManualCalls:
    """The tools that one caller may use. They see one private chat."""

    def __init__(self, host: Host, caller: Caller, adapter: str = "roost-cli") -> None:
        self._host = host
        self._caller = caller
        self._adapter = adapter
        if caller != "user":
            host.access.trusted_adapters.add(adapter)

    def offered(self) -> list[BaseTool]:
        offered = self._host.tools.offered(self._event())
        return [tool for tool in offered if self._caller == "owner" or not self._needs_approval(tool.name)]

    def as_in_a_chat(self, small: bool) -> list[dict[str, Any]]:
        """The schemas of as many tools as a chat's request would hold, which is at most `max_tools`."""
        tools = ToolSet(self._host.tools.offered(self._event(), bundled=not small)).to_list()
        search = self._host.config.plugins.get("tool_search") or PluginEntry()
        return tools if search.enabled is False else tools[-search.settings.get("max_tools", MAX_TOOLS) :]

    async def call(self, name: str, arguments: str | dict[str, Any]) -> Outcome:
        return await self._host.tasks.spawn(self._call(name, arguments))

    async def _call(self, name: str, arguments: str | dict[str, Any]) -> Outcome:
        outcome, event, redact = Outcome(), self._event(), self._host.secrets.redact
        event.outcome = outcome
        event.approve = partial(self._host.tools.decide, event, True) if self._needs_approval(name) else None
        result = await self._host.tools.call(event, name, arguments, ToolSet(self.offered()))
        await self._host.plugins.bus.emit("tool_result", event, result)
        outcome.text, outcome.is_error = redact(str(result.text)), result.is_error
        outcome.sent = [redact(text) for text in outcome.sent]
        files = [*outcome.files, *(each for each in result.attachments if isinstance(each, Media))]
        outcome.files = []
        for media in files:
            try:
                await media.to_path()
                outcome.files.append(media)
            except MediaError as error:
                outcome.text += f"\n({media.name or 'a file'} could not be saved: {error})"
        return outcome

    def _needs_approval(self, name: str) -> bool:
        handler = self._host.plugins.registry.live.tools.get(name)
        return handler is not None and self._host.access.needs_approval(handler)

    def _event(self) -> _Event:
        now, session = int(self._host.clock.now()), Session(self._adapter, "dm", "owner")
        user = User("owner", "owner")
        message = Message("0", "roost", MessageChain(), now, user, session, is_mentioned=True)
        info = AdapterInfo(True, self._adapter, self._adapter, "cli")
        return _Event([], now, info, session, [message])
