"""Every configured provider, and clients for their models."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from core.base.text import suggestion
from core.config import Config
from core.llm import LLMModelClient, LLMRequest, ProviderAPIError
from core.provider.catalog import APIFactory, build_api
from core.provider.client import ChatClient
from core.provider.model import Model, Observer
from core.provider.provider import Provider, ProviderHealth


class Models:
    def __init__(self, config: Config, home: Path, apis: Mapping[str, APIFactory] | None = None) -> None:
        """`apis` adds provider types. Raises ConfigError."""
        self.observers: list[Observer] = []
        """Each is told of every attempt at a call, in the caller's context."""
        self._home = home
        self._apis = apis or {}
        self._providers: dict[str, Provider] = {}
        self._models: dict[str, Model] = {}
        self._clients: dict[str | tuple[str, ...], ChatClient] = {}
        """By role, or by the models that they try."""
        self._retiring: set[asyncio.Task[None]] = set()
        self._started = False
        self._apply(config)

    def start(self) -> None:
        self._started = True
        refs = [ref.partition(":") for refs in self._roles.values() for ref in refs]
        for name, provider in self._providers.items():
            provider.api.start([model for owner, _, model in refs if owner == name])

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

    async def close(self) -> None:
        providers, self._providers = self._providers, {}
        self._rebind()
        await asyncio.sleep(0)  # A task that is cancelled before it has started would close nothing.
        for task in self._retiring:
            task.cancel()
        await asyncio.gather(*self._retiring, return_exceptions=True)
        await asyncio.gather(*(provider.api.close() for provider in providers.values()))

    def client(self, ref: str) -> LLMModelClient | None:
        provider, _, model = ref.partition(":")
        return self.of([ref]) if model and provider in self._providers else None

    def role(self, role: str = "default") -> LLMModelClient | None:
        return self._client(role) if self._roles.get(role) else None

    def of(self, refs: Sequence[str]) -> LLMModelClient:
        """One client that tries these models, of which there is at least one, in order."""
        return self._client(tuple(refs))

    def group(self, clients: Sequence[LLMModelClient]) -> LLMModelClient:
        """One client that tries these clients, of which there is at least one, in order."""
        if len(clients) == 1:
            return clients[0]
        return ChatClient([m for c in clients for m in (c.members if isinstance(c, ChatClient) else [c])])

    def health(self) -> list[ProviderHealth]:
        return [provider.health() for provider in self._providers.values()]

    async def check(self, name: str) -> str:
        """Make one small call to a provider, and say how it went. Raises ProviderAPIError."""
        if name not in self._providers:
            raise ProviderAPIError(
                f"There is no [providers.{name}].{suggestion(name, self._providers)}", "setup"
            )
        refs = [ref for refs in self._roles.values() for ref in refs if ref.startswith(f"{name}:")]
        if not refs:
            return "Not tried: no model of it is in use."
        response = await self._model(refs[0]).chat(
            LLMRequest([{"role": "user", "content": "Say OK."}]), None, {}
        )
        return f"{refs[0]} answered in {response.time_consumed:.1f} s."

    def _apply(self, config: Config) -> None:
        providers = {}
        for name, settings in config.providers.items():
            provider = self._providers.get(name)
            if provider is None or provider.settings != settings:
                provider = Provider(settings, build_api(name, settings, self._home, self._apis))
            providers[name] = provider
        self._providers = providers
        self._roles: dict[str, list[str]] = dict(config.models)
        self._rebind()

    def _rebind(self) -> None:
        for model in self._models.values():
            model.bind(self._providers.get(model.provider_name))
        for key, client in self._clients.items():
            client.use(self._members(key) or client.members)

    def _client(self, key: str | tuple[str, ...]) -> ChatClient:
        if (client := self._clients.get(key)) is None:
            client = self._clients[key] = ChatClient(self._members(key))
        return client

    def _members(self, key: str | tuple[str, ...]) -> list[Model]:
        return [self._model(ref) for ref in (self._roles[key] if isinstance(key, str) else key)]

    def _model(self, ref: str) -> Model:
        if (model := self._models.get(ref)) is None:
            model = self._models[ref] = Model(ref, self.observers)
            model.bind(self._providers.get(model.provider_name))
        return model
