"""The whole of config.toml."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from datetime import tzinfo
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, model_validator

from core.base.text import suggestion
from core.chat import Session, parent_id
from core.config.access import Permissions, Role
from core.config.budgets import Caps
from core.config.chat import ChatSettings
from core.config.mcp import McpServer
from core.config.plugins import PluginEntry
from core.config.providers import ModelRoles, ModelSettings, ProviderSettings
from core.config.texts import TEXTS, Wording, fill
from core.config.validation import Address, Proxy, Section, Strings, config_error
from core.config.webhooks import Webhook


@cache  # Listing the zones reads hundreds of files.
def _timezone(name: str) -> str:
    from zoneinfo import available_timezones

    if name not in (known := available_timezones()):
        raise ValueError(f'expected a time zone such as "Europe/Oslo".{suggestion(name, known)}')
    return name


def _adapter_name(name: str) -> str:
    if not name or ":" in name:
        raise ValueError("an adapter's name starts the ids of its chats, so it cannot hold a colon")
    return name


def _public_url(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError('expected an address such as "https://bot.example.org"')
    return url.rstrip("/")


def _index_url(url: str) -> str:
    if url and not (url.startswith(("http://", "https://")) and urlsplit(url).hostname):
        raise ValueError('expected an address such as "https://example.org/plugins.json", or "" for none')
    return url


def _database_url(url: str) -> str:
    if url and not url.startswith(("postgresql://", "postgres://")):
        raise ValueError('expected an address such as "postgresql://roost@db/roost", or "" for data/roost.db')
    return url


def _is_bare(user: str) -> bool:
    """Whether it lacks its adapter's name. A Matrix id, "@ada:example.org", has a colon of its own."""
    return ":" not in user or user.startswith("@")


def _adapter_table(table: dict[str, Any]) -> dict[str, Any]:
    """`enabled` is read before the adapter is imported, and a variable gives it as text."""
    if "enabled" not in table:
        return table
    try:
        return table | {"enabled": TypeAdapter(bool).validate_python(table["enabled"])}
    except ValidationError:
        raise ValueError("expected true or false for enabled") from None


AdapterName = Annotated[str, AfterValidator(_adapter_name)]
AdapterTable = Annotated[dict[str, Any], AfterValidator(_adapter_table)]


class BotSettings(Section):
    admins: Strings = []
    language: Literal["en", "zh"] = "en"
    timezone: Annotated[str, AfterValidator(_timezone)] | None = None


class Limits(Section):
    message_chars: int = Field(100_000, gt=0)
    batch_messages: int = Field(50, gt=0)
    reply_messages: int = Field(100, gt=0)
    tool_result_chars: int = Field(30_000, ge=100)
    parallel_calls: int = Field(8, gt=0)
    queue_per_chat: int = Field(1000, gt=0)
    queue_total: int = Field(50_000, gt=0)
    hook_timeout: float = Field(30, gt=0)
    tool_timeout: float = Field(60, gt=0)
    start_timeout: float = Field(30, gt=0)
    reload_timeout: float = Field(10, gt=0)
    drain_timeout: float = Field(5, gt=0)
    block_timeout: float = Field(5, gt=0)
    shutdown_timeout: float = Field(8, ge=0)


class MediaSettings(Section):
    attachment_mb: float = Field(50, gt=0)
    folder_mb: float = Field(1000, gt=0)
    trusted_hosts: Strings = []
    proxy: Proxy = None
    render_url: Annotated[str, AfterValidator(_public_url)] | None = None
    """A service that makes pictures of HTML for AstrBot's plugins, in the place of a local Chromium."""

    @property
    def attachment_bytes(self) -> int:
        return int(min(self.attachment_mb * 2**20, sys.maxsize))  # TOML has inf.


class Retention(Section):
    """In days; 0 is for ever."""

    history: float = Field(0, ge=0)
    transcript: float = Field(0, ge=0)
    """It never outlasts the history."""
    traces: float = Field(14, ge=0)
    media: float = Field(30, ge=0)
    audit: float = Field(90, ge=0)
    outbox: float = Field(7, ge=0)


class StoreSettings(Section):
    url: Annotated[str, AfterValidator(_database_url)] = Field("", repr=False)
    """A PostgreSQL database, in the place of data/roost.db."""


class ClusterSettings(Section):
    name: str = ""
    """How the dashboard and the logs call this process. The default is the machine's name and the pid."""
    address: Annotated[str, AfterValidator(_public_url)] | None = None
    """Where the other processes reach this one's web server."""
    timeout: float = Field(10, ge=1, le=600)
    """Seconds after which a process that is frozen or cut off loses its adapters."""


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["text", "json"] = "text"


class WebSettings(Section):
    enabled: bool = True
    listen: Address = "127.0.0.1:6180"
    token: str = Field("", repr=False)
    public_url: Annotated[str, AfterValidator(_public_url)] | None = None
    """Where browsers reach it, behind a reverse proxy."""


class Config(Section):
    # A table that is left out is validated as {}. Its class as the factory would build a second validator.
    bot: BotSettings = Field(default_factory=dict, validate_default=True)
    chat: ChatSettings = Field(default_factory=dict, validate_default=True)
    chats: dict[str, ChatSettings] = {}
    models: ModelRoles = Field(default_factory=dict, validate_default=True)
    providers: dict[str, ProviderSettings] = {}
    adapters: dict[AdapterName, AdapterTable] = {}
    """Each is checked by its own adapter's `Settings`."""
    plugins: dict[str, PluginEntry] = {}
    indexes: dict[str, Annotated[str, AfterValidator(_index_url)]] = {}
    """Lists of plugins to search, by name. "" switches off `astrbot` or `kiraai`."""
    mcp: dict[str, McpServer] = {}
    webhooks: dict[str, Webhook] = {}
    roles: dict[str, Role] = {}
    permissions: Permissions = Field(default_factory=dict, validate_default=True)
    budget: Caps = Field(default_factory=dict, validate_default=True)
    messages: dict[str, str | dict[str, str]] = {}
    limits: Limits = Field(default_factory=dict, validate_default=True)
    media: MediaSettings = Field(default_factory=dict, validate_default=True)
    retention: Retention = Field(default_factory=dict, validate_default=True)
    store: StoreSettings = Field(default_factory=dict, validate_default=True)
    cluster: ClusterSettings = Field(default_factory=dict, validate_default=True)
    log: LogSettings = Field(default_factory=dict, validate_default=True)
    web: WebSettings = Field(default_factory=dict, validate_default=True)

    def for_chat(self, sid: str) -> ChatSettings:
        """[chat] with this chat's own settings over it. A thread has its group's unless it has its own."""
        own = self._own_chat_settings
        return (own.get(sid) or own.get(parent_id(sid)) or self.chat) if own else self.chat

    def adapter_problem(self, sid: str) -> str | None:
        """What to tell the owner of a chat whose adapter has no table."""
        if (name := sid.partition(":")[0]) in self.adapters:
            return None
        hint = suggestion(name, self.adapters) or " A chat's id starts with the NAME of an [adapters.NAME]."
        return f'There is no adapter "{name}".{hint}'

    def chat_overrides(self, plugin_id: str) -> dict[str, dict[str, Any]]:
        """A plugin's settings in the chats that have some. Those under [chat] have the key ""."""
        chats = {"": self.chat, **self._own_chat_settings}
        return {sid: chat.plugins[plugin_id] for sid, chat in chats.items() if plugin_id in chat.plugins}

    def text(self, key: str, /, **fields: object) -> str:
        """One of the host's messages in the owner's language or wording. Empty means: say nothing."""
        return self._worded(self.messages.get(key), TEXTS[key], fields)

    def plugin_text(self, plugin_id: str, key: str, wording: Wording, fields: dict[str, object]) -> str:
        table = self.messages.get(plugin_id)
        return self._worded(table.get(key) if isinstance(table, dict) else None, wording, fields)

    def has_admin_on(self, adapter: str) -> bool:
        return any(admin.startswith(f"{adapter}:") for admin in self.admins)

    @cached_property
    def admins(self) -> frozenset[str]:
        """As "ADAPTER:USER". A bare id belongs to the one platform that there is."""
        return frozenset(
            f"{name}:{admin}" if _is_bare(admin) else admin
            for admin in self.bot.admins
            for name in self._platforms
        )

    @cached_property
    def timezone(self) -> tzinfo | None:
        """None stands for the machine's own."""
        from zoneinfo import ZoneInfo

        return ZoneInfo(self.bot.timezone) if self.bot.timezone else None

    @cached_property
    def has_rules(self) -> bool:
        return any(
            rules.allow or rules.deny for rules in (self.chat, *self.chats.values(), *self.roles.values())
        )

    @cached_property
    def has_caps(self) -> bool:
        return any(getattr(caps, key) for caps in self._caps() for key in Caps.model_fields)

    def _caps(self) -> list[Caps]:
        return [self.budget, self.chat, *self.chats.values(), *self.roles.values(), *self._model_tables()]

    def _model_tables(self) -> list[ModelSettings]:
        return [table for own in self.providers.values() for table in (own, *own.models.values())]

    def _worded(self, own: object, wording: Wording, fields: dict[str, object]) -> str:
        return fill(own if isinstance(own, str) else wording.get(self.bot.language, wording["en"]), fields)

    @property
    def _platforms(self) -> list[str]:
        return [name for name, table in self.adapters.items() if table.get("type") != "console"]

    @cached_property
    def _own_chat_settings(self) -> dict[str, ChatSettings]:
        return {
            sid: self.chat.model_copy(update=own.model_dump(exclude_unset=True))
            for sid, own in self.chats.items()
        }

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for index, admin in enumerate(self.bot.admins):
            if _is_bare(admin) and len(self._platforms) > 1:
                problem = f'say which adapter this user is on, such as "{self._platforms[0]}:{admin}".'
                raise config_error(["bot", "admins", index], problem)
        for sid in self.chats:
            try:
                Session.parse(sid)
            except ValueError as error:
                raise config_error(["chats", sid], str(error)) from None
        for path, refs in self._model_refs():
            for provider in (ref.partition(":")[0] for ref in refs):
                if provider not in self.providers:
                    hint = suggestion(provider, self.providers) or " Add that table."
                    raise config_error(path, f"there is no [providers.{provider}].{hint}")
        for key, wording in self.messages.items():
            if isinstance(wording, str) and key not in TEXTS:
                raise config_error(["messages", key], f"there is no such message.{suggestion(key, TEXTS)}")
        return self

    @model_validator(mode="after")
    def _check_webhooks(self) -> Self:
        others = [value for table in self.adapters.values() for value in table.values()]
        for name, hook in self.webhooks.items():
            if not re.fullmatch(r"[\w-][\w.-]*", name):
                advice = "its name is part of an address. Use letters, digits, dots, - and _."
                raise config_error(["webhooks", name], advice)
            if hook.token in (self.web.token, *others):
                advice = "this token also opens the dashboard or an adapter. Give the webhook its own."
                raise config_error(["webhooks", name, "token"], advice)
            for sid in hook.chats:
                if problem := self.adapter_problem(sid):
                    raise config_error(["webhooks", name, "chats"], problem)
        return self

    @model_validator(mode="after")
    def _check_prices(self) -> Self:
        is_priced = any(table.input_price or table.output_price for table in self._model_tables())
        for period in ("daily", "monthly"):
            if not is_priced and any(getattr(caps, f"{period}_cost") for caps in self._caps()):
                advice = f"Set input_price and output_price under [providers.NAME], or use {period}_tokens."
                problem = f"no model has a price, so it would cap nothing. {advice}"
                raise config_error([f"{period}_cost"], problem)
        return self

    def _model_refs(self) -> Iterator[tuple[list[str], list[str]]]:
        yield ["chat", "model"], self.chat.model
        yield from ((["models", role], refs) for role, refs in self.models)
        yield from ((["chats", sid, "model"], own.model) for sid, own in self.chats.items())
