"""`self.ctx`: a plugin's way to the rest of the bot."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Collection
from datetime import datetime, tzinfo
from pathlib import Path
from random import Random
from typing import Any, Protocol

import core.plugin.api as api
from core.base.clock import Clock
from core.base.net import Download, download
from core.chat import File, MessageChain, SendResult, Session
from core.chat.chain import Content
from core.chat.events import ChatEvent
from core.config import ChatSettings, Config
from core.llm import AgentStep, LLMRequest, LLMResponse
from core.plugin.records import Audit, Index, Usage


class Version(Protocol):
    """The version of a plugin that a context belongs to."""

    plugin_id: str
    folder: Path
    texts: dict[str, dict[str, str]]

    def settings_in(self, sid: str | None) -> Any: ...
    def all_settings(self) -> list[Any]: ...
    def attach(self, function: Callable[..., Any]) -> Callable[[], None]: ...


class PluginContext(ABC):
    plugin_id: str
    folder: Path
    home: Path
    clock: Clock
    random: Random
    store: api.KeyValueStore
    index: Index
    history: api.History
    audit: Audit
    usage: Usage
    chats: api.Chats
    messages: api.MessageActions
    members: api.Members
    models: api.Models
    tools: api.Tools
    plugins: api.Plugins
    personas: api.Personas
    schedule: api.Schedule
    _version: Version

    @property
    @abstractmethod
    def _config(self) -> Config: ...

    @property
    def language(self) -> str:
        return self._config.bot.language

    @property
    def timezone(self) -> tzinfo | None:
        """The bot's time zone. None stands for the machine's own."""
        return self._config.timezone

    def now(self) -> datetime:
        """The time in the bot's time zone."""
        return datetime.fromtimestamp(self.clock.now()).astimezone(self._config.timezone)

    def text(self, key: str, /, **fields: object) -> str:
        """The plugin's `texts[key]` in the bot's language, or as reworded under [messages.PLUGIN_ID]."""
        return self._config.plugin_text(self.plugin_id, key, self._version.texts[key], fields)

    @abstractmethod
    def redact(self, value: Any) -> Any:
        """A copy of a text or a JSON value, without the bot's secrets."""

    @abstractmethod
    def is_admin(self, event: ChatEvent) -> bool:
        """Whether everyone who is asking in this event is an admin."""

    def chat_settings(self, session: str | Session) -> ChatSettings:
        return self._config.for_chat(str(session))

    def settings_for(self, session: str | Session | None) -> Any:
        """The plugin's settings, with those under [chats."ID".plugins.PLUGIN_ID] laid over them."""
        return self._version.settings_in(str(session) if session else None)

    def all_settings(self) -> list[Any]:
        """All that `settings_for` can give. When the owner changes any, the plugin starts again."""
        return self._version.all_settings()

    def get_plugin_data_dir(self) -> Path:
        """A folder for the plugin's own files, which outlasts its updates and its removal."""
        name = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.', "_", self.plugin_id)
        folder = self.home / "data" / "plugin_data" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def attach(self, function: Callable[..., Any]) -> Callable[[], None]:
        """Add a function that carries an `@on` or `@register` mark. Call the result to remove it again."""
        return self._version.attach(function)

    @abstractmethod
    def set_idle(self, is_idle: bool) -> None:
        """While it is idle, its handlers from `im_message` to `final_result` are skipped at no cost."""

    async def send(self, session: str | Session, *content: Content) -> SendResult:
        """Send a message to any chat. Only `message_sending` fires. The chat's next turn is told of it."""
        return await self.chats.send(Session.parse(session), MessageChain.of(*content))

    @abstractmethod
    async def ask_model(self, event: ChatEvent, request: LLMRequest) -> LLMResponse:
        """One call to the model that would answer this turn. It shows in the trace, and fires no hooks.

        Raises ProviderAPIError.
        """

    @abstractmethod
    def run_agent(
        self, event: ChatEvent, request: LLMRequest, max_steps: int | None = None
    ) -> AsyncGenerator[AgentStep, None]:
        """Let the turn's model work on the request's messages with its `tool_set`, until it has answered.

        It fires `llm_response`, `tool_call` and `tool_result`, and sends and saves nothing.
        Raises ProviderAPIError.
        """

    async def publish_notice(self, session: str | Session, chain: Content, is_mentioned: bool = True) -> None:
        """Give the model something to react to, as an incoming notice in that chat."""
        await self.chats.notice(Session.parse(session), MessageChain.of(chain), is_mentioned)

    async def download(
        self, url: str, *, max_bytes: int, timeout: float = 30, trusted_hosts: Collection[str] = ()
    ) -> Download:
        """Fetch an address that a user or a model gave. Raises RoostError.

        A private one is refused, unless its host is trusted here or under [media].
        """
        media = self._config.media
        trusted = [*media.trusted_hosts, *trusted_hosts]
        return await download(
            url, max_bytes=max_bytes, timeout=timeout, trusted_hosts=trusted, proxy=media.proxy
        )

    @abstractmethod
    async def chat_file(self, session: str | Session, path: str) -> File | None:
        """The file in data/media at a `file_path` that a model gave, unless it is another chat's or gone."""

    @abstractmethod
    async def emit_custom_event(self, event_name: str, payload: Any = None) -> None: ...
