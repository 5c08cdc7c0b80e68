"""A plugin's base class, and its helpers."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

from core.formats.astrbot.api.context import Context
from core.formats.astrbot.api.events import AstrMessageEvent
from core.formats.astrbot.api.messages import AstrBotMessage, MessageMember, MessageType
from core.formats.astrbot.api.rendering import html_renderer
from core.formats.astrbot.declarations import calling_plugin
from core.formats.astrbot.files import home
from core.formats.astrbot.lacking import lacking
from core.formats.compat.bot import running_host
from core.plugin.api import KeyValueStore

__all__ = ["Star", "StarTools", "logger", "register", "register_star"]

logger = logging.getLogger("roost")


def register(
    name: str, author: str = "", desc: str = "", version: str = "", repo: str | None = None
) -> Callable[[type], type]:
    """metadata.yaml comes before it."""
    if declared := calling_plugin():
        declared.details = {
            "name": name,
            "author": author,
            "desc": desc,
            "version": version,
            "repo": repo or "",
        }
        declared.name = declared.name or name
    return lambda kind: kind


register_star = register


class CommandTokens:
    def __init__(self, text: str) -> None:
        self.tokens = re.split(r"\s+", text)
        self.len = len(self.tokens)

    def get(self, idx: int) -> str | None:
        return self.tokens[idx].strip() if idx < self.len else None


class Star:
    logger = logger
    _roost_store: KeyValueStore
    """It is set on the class before an instance is made, as are `name`, `author` and `plugin_id`."""

    def __init__(self, context: Context, config: Any = None) -> None:
        self.context = context

    async def initialize(self) -> None: ...
    async def terminate(self) -> None: ...

    def parse_commands(self, message: str) -> CommandTokens:
        return CommandTokens(message)

    async def put_kv_data(self, key: str, value: Any) -> None:
        await self._roost_store.set(key, value)

    async def get_kv_data(self, key: str, default: Any = None) -> Any:
        return await self._roost_store.get(key, default)

    async def delete_kv_data(self, key: str) -> None:
        await self._roost_store.delete(key)

    async def html_render(
        self, tmpl: str, data: dict[str, Any], return_url: bool = True, options: dict[str, Any] | None = None
    ) -> str:
        return await html_renderer.render_custom_template(tmpl, data, return_url, options)

    async def text_to_image(self, text: str, return_url: bool = True) -> str:
        return await html_renderer.render_t2i(text)


def _context() -> Context:
    return running_host().view(Context)


def _as_on_the_context(name: str) -> Any:
    return staticmethod(lambda *args, **kwargs: getattr(_context(), name)(*args, **kwargs))


class StarTools:
    send_message = _as_on_the_context("send_message")
    activate_llm_tool = _as_on_the_context("activate_llm_tool")
    deactivate_llm_tool = _as_on_the_context("deactivate_llm_tool")
    register_llm_tool = _as_on_the_context("register_llm_tool")
    unregister_llm_tool = _as_on_the_context("unregister_llm_tool")

    @staticmethod
    def get_data_dir(plugin_name: str | None = None) -> Path:
        declared = calling_plugin()
        if not (name := plugin_name or (declared and declared.name)):
            raise lacking("StarTools.get_data_dir() without a name, outside a plugin's own code")
        (folder := home() / "data" / "plugin_data" / name).mkdir(parents=True, exist_ok=True)
        return folder.resolve()

    @staticmethod
    async def create_message(
        type: str,
        self_id: str,
        session_id: str,
        sender: MessageMember,
        message: list[Any],
        message_str: str,
        message_id: str = "",
        raw_message: Any = None,
        group_id: str = "",
    ) -> AstrBotMessage:
        ids = self_id, session_id, message_id or uuid4().hex
        made = AstrBotMessage(MessageType(type), *ids, None, sender, message, message_str, raw_message)
        made.group_id = group_id
        return made

    @staticmethod
    async def create_event(abm: AstrBotMessage, platform: str = "aiocqhttp", is_wake: bool = True) -> None:
        if (found := _context().get_platform(platform)) is None:
            raise ValueError(f"No adapter is of the type {platform}.")
        event = AstrMessageEvent(abm.message_str, abm, found.meta(), abm.session_id)
        await _context().get_event_queue().put(event)
