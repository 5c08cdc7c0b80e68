"""Every configured provider, and clients for their models."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from core.base.clock import Clock
from core.base.fastjson import Json
from core.base.text import suggestion
from core.config import Config
from core.llm import LLMModelClient, ModelType, ProviderAPIError
from core.llm.client import CallRecord
from core.provider.catalog import APIFactory, build_api
from core.provider.client import ChatClient, MediaClient
from core.provider.context_sizes import ContextSizes
from core.provider.listing import ListedModel
from core.provider.model import Model, Observer, Veto
from core.provider.provider import Provider, ProviderHealth

if TYPE_CHECKING:
    from core.provider.probe import Report

MEDIA_ROLES = {
    "embedding": ModelType.EMBEDDING,
    "transcription": ModelType.STT,
    "speech": ModelType.TTS,
    "image": ModelType.IMAGE,
    "video": ModelType.VIDEO,
}


class Models:
    def __init__(
        self,
        config: Config,
        home: Path,
        apis: Mapping[str, APIFactory] | None = None,
        clock: Clock | None = None,
        observers: Sequence[Observer] = (),
        vetoes: Sequence[Veto] = (),
    ) -> None:
        """`apis` adds provider types. Raises ConfigError."""
        self.observers: list[Observer] = [self._called, *observers]
        """Each is told of every attempt at a call, in the caller's context."""
        self.vetoes = list(vetoes)
        """Each is given the model before an attempt, and may raise ProviderAPIError to prevent it."""
        self._home = home
        self._clock = clock or Clock()
        self._apis = apis or {}
        self._providers: dict[str, Provider] = {}
        self._models: dict[str, Model] = {}
        self._clients: dict[str | tuple[str, ...], ChatClient] = {}
        """By role, or by the models that they try."""
        self._media: dict[tuple[str, str | None], MediaClient] = {}
        self._retiring: set[asyncio.Task[None]] = set()
        self._context_sizes = ContextSizes()
        self._started = False
        self._apply(config)

    def start(self) -> None:
        self._started = True
        refs = [ref.partition(":") for refs in self._roles.values() for ref in refs]
        for name, provider in self._providers.items():
            provider.api.start([model for owner, _, model in refs if owner == name])
        self._context_sizes.start(map(self._model, [*self._chat_refs(), *self._roles["fast"]]))

    async def reconfigure(self, config: Config) -> None:
        """Calls in flight finish as they began. Raises ConfigError, and then nothing has changed."""
        before = set(self._providers.values())
        self._apply(config)
        after = set(self._providers.values())
        for provider in before - after:
            self._retiring.add(task := asyncio.create_task(provider.retire()))
            task.add_done_callback(self._retiring.discard)
        if self._started:
            self.start()

    def validate(self, config: Config) -> None:
        """Raises ConfigError where `reconfigure` would."""
        for name, settings in config.providers.items():
            build_api(name, settings, self._home, self._apis)

    async def close(self) -> None:
        await self._context_sizes.close()
        providers, self._providers = self._providers, {}
        self._rebind()
        await asyncio.sleep(0)  # A task that is cancelled before it has started would close nothing.
        for task in self._retiring:
            task.cancel()
        await asyncio.gather(*self._retiring, return_exceptions=True)
        await asyncio.gather(*(provider.api.close() for provider in providers.values()))

    def client(self, ref: str) -> LLMModelClient | None:
        return self.of([ref]) if self._has(ref) else None

    def role(self, role: str = "default") -> LLMModelClient | None:
        return self._client(role) if self._roles.get(role) else None

    def of(self, refs: Sequence[str]) -> LLMModelClient:
        """One client that tries these models, of which there is at least one, in order."""
        return self._client(tuple(refs))

    def group(self, clients: Sequence[LLMModelClient]) -> LLMModelClient:
        """One client that tries these clients, of which there is at least one, in order."""
        if len(clients) == 1:
            return clients[0]
        members = [m for c in clients for m in (c.members if isinstance(c, ChatClient) else [c])]
        return ChatClient(members, self._clock)

    def embedding(self, ref: str | None = None) -> MediaClient | None:
        return self._media_client("embedding", ref)

    def transcription(self, ref: str | None = None) -> MediaClient | None:
        return self._media_client("transcription", ref)

    def speech(self, ref: str | None = None) -> MediaClient | None:
        return self._media_client("speech", ref)

    def image(self, ref: str | None = None) -> MediaClient | None:
        return self._media_client("image", ref)

    def video(self, ref: str | None = None) -> MediaClient | None:
        return self._media_client("video", ref)

    def refs(self) -> list[str]:
        config = self._config
        media = {ref for role in MEDIA_ROLES for ref in self._roles[role]}
        tables = [f"{name}:{model}" for name, table in config.providers.items() for model in table.models]
        named = [*config.chat.model, *config.models.default, *config.models.fast, *config.models.vision]
        return list(dict.fromkeys([*named, *(ref for ref in tables if ref not in media)]))

    def health(self) -> list[ProviderHealth]:
        return [provider.health() for provider in self._providers.values()]

    async def listed(self, name: str) -> list[ListedModel]:
        """The provider's own list, which is empty where its API has none. Raises ProviderAPIError."""
        return await self._provider(name).list_models()

    async def check(self, name: str, tools: Callable[[bool], list[Json]] = lambda small: []) -> Report:
        """Try each model of a provider that is in use. Raises ProviderAPIError.

        `tools` gives the schemas that a chat's request holds, for a small model or for another.
        """
        from core.provider.probe import Report, probe

        self._provider(name)

        def own(refs: list[str]) -> list[Model]:
            return [self._model(ref) for ref in dict.fromkeys(refs) if ref.partition(":")[0] == name]

        chatting, helping = own(self._chat_refs()), own(self._roles["fast"] + self._roles["vision"])
        if not (chatting or helping):
            chatting = own(self.refs())[:1]
        reports = [await probe(model, tools(model.info.small)) for model in chatting]
        reports += [await probe(model, None) for model in helping if model not in chatting]
        for model in own(self._roles["embedding"]):
            started = time.monotonic()
            await model.attempt(lambda api, call: api.embed(call, ["OK"]), {})
            reports.append(Report(f"{model.ref} answered in {time.monotonic() - started:.1f} s."))
        if not reports:
            return Report("Not tried: the configuration names no chat or embedding model of it.")
        warnings = [warning for report in reports for warning in report.warnings]
        return Report("\n".join(report.text for report in reports), warnings)

    def _provider(self, name: str) -> Provider:
        if name not in self._providers:
            hint = suggestion(name, self._providers)
            raise ProviderAPIError(f"There is no [providers.{name}].{hint}", "setup")
        return self._providers[name]

    def _chat_refs(self) -> list[str]:
        chats = [self._config.chat, *self._config.chats.values()]
        return [*self._roles["default"], *(ref for chat in chats for ref in chat.model)]

    def _called(self, record: CallRecord) -> None:
        if record.error is None:
            self._context_sizes.answered(self._models[record.model])

    def _apply(self, config: Config) -> None:
        providers = {}
        for name, settings in config.providers.items():
            provider = self._providers.get(name)
            if provider is None or provider.settings != settings:
                provider = Provider(settings, build_api(name, settings, self._home, self._apis))
            providers[name] = provider
        self._providers, self._config = providers, config
        self._roles: dict[str, list[str]] = dict(config.models)
        self._rebind()

    def _rebind(self) -> None:
        for model in self._models.values():
            model.bind(self._providers.get(model.provider_name))
        for key, client in self._clients.items():
            client.use(self._members(key) or client.members)
        for (role, ref), media in self._media.items():
            if members := self._members((ref,) if ref else role):
                media.use(members)

    def _media_client(self, role: str, ref: str | None) -> MediaClient | None:
        if not (self._has(ref) if ref else self._roles[role]):
            return None
        if (role, ref) not in self._media:
            members = self._members((ref,) if ref else role)
            self._media[role, ref] = MediaClient(members, MEDIA_ROLES[role], self._clock)
        return self._media[role, ref]

    def _has(self, ref: str) -> bool:
        provider, _, model = ref.partition(":")
        return bool(model) and provider in self._providers

    def _client(self, key: str | tuple[str, ...]) -> ChatClient:
        if (client := self._clients.get(key)) is None:
            client = self._clients[key] = ChatClient(self._members(key), self._clock)
        return client

    def _members(self, key: str | tuple[str, ...]) -> list[Model]:
        return [self._model(ref) for ref in (self._roles[key] if isinstance(key, str) else key)]

    def _model(self, ref: str) -> Model:
        if (model := self._models.get(ref)) is None:
            model = self._models[ref] = Model(ref, self.observers, self.vetoes, self._clock)
            model.bind(self._providers.get(model.provider_name))
        return model
