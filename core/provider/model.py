"""One model of one provider: a single attempt at a call, and its cooldown after a failure."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from core.base.backoff import backoff
from core.base.clock import Clock
from core.base.logs import log
from core.config import ModelSettings
from core.llm import LLMRequest, LLMResponse, ModelInfo, ProviderAPIError
from core.llm.client import CallRecord, OnText
from core.provider.api import Call, ChatCall, Embeddings, ModelAPI
from core.provider.provider import Provider

T = TypeVar("T")

FIRST_COOLDOWN = 10.0
LONGEST_COOLDOWN = 120.0


Observer = Callable[[CallRecord], None]
Veto = Callable[[str], None]


class Model:
    """Outlives changes to the configuration, because the clients that plugins hold point to it."""

    def __init__(self, ref: str, observers: list[Observer], vetoes: list[Veto], clock: Clock) -> None:
        self.ref = ref
        self.provider_name, _, self.name = ref.partition(":")
        self.info = ModelInfo(self.name, self.provider_name, self.provider_name)
        self.provider: Provider | None = None
        self.cooldown_until = 0.0
        """Until then, the other models of a list are tried first."""
        self._failures = 0
        self._observers = observers
        self._vetoes = vetoes
        self._clock = clock

    def bind(self, provider: Provider | None) -> None:
        if provider is self.provider:
            return
        self.provider, self.cooldown_until, self._failures = provider, 0, 0
        if provider:
            self._settings = settings = provider.api.settings_of(self.name)
            self.info = ModelInfo(
                self.name,
                self.provider_name,
                self.provider_name,
                model_config=settings.model_dump(include=set(ModelSettings.model_fields) - {"headers"}),
                provider_config={"type": provider.settings.type, "base_url": provider.api.settings.base_url},
                context_size=settings.context_size,
                max_tokens=settings.max_tokens,
                modalities=tuple(settings.modalities),
                small=settings.small,
            )

    def chat(
        self, request: LLMRequest, *, on_text: OnText | None = None, **options: Any
    ) -> Awaitable[LLMResponse]:
        return self.attempt(partial(_chat, request, on_text), options)

    async def attempt(
        self, operation: Callable[[ModelAPI, Call], Awaitable[T]], options: dict[str, Any]
    ) -> T:
        if (provider := self.provider) is None:
            problem = f"There is no [providers.{self.provider_name}] in config.toml. Choose another model."
            raise ProviderAPIError(problem, "setup")
        for veto in self._vetoes:
            veto(self.ref)
        settings, started = self._settings, time.monotonic()
        try:
            result = await provider.call(operation, Call(self.name, settings, "", options))
        except ProviderAPIError as error:
            self._cool_down(error)
            self._report(CallRecord(self.ref, time.monotonic() - started, error=error))
            raise
        self.cooldown_until, self._failures = 0, 0
        record = CallRecord(self.ref, time.monotonic() - started)
        if isinstance(result, LLMResponse):
            result.model, result.time_consumed = self.ref, record.seconds
            record.input_tokens, record.output_tokens = result.input_tokens, result.output_tokens
            record.cached_tokens, record.cache_write_tokens = result.cached_tokens, result.cache_write_tokens
            if result.cached_tokens or result.cache_write_tokens:
                self.info.caches = True
            if self.name in provider.api.blind_models:
                self.info.modalities = tuple(kind for kind in settings.modalities if kind != "image")
        elif isinstance(result, Embeddings):
            record.input_tokens = result.input_tokens
        self._report(record)
        return result

    def _cool_down(self, error: ProviderAPIError) -> None:
        now = self._clock.monotonic()
        # Calls that fail together count as one failure.
        if error.kind in ("unavailable", "key") and now >= self.cooldown_until:
            cooldown = backoff(self._failures, FIRST_COOLDOWN, LONGEST_COOLDOWN)
            self.cooldown_until = now + max(cooldown, error.retry_after or 0)
            self._failures += 1

    def _report(self, record: CallRecord) -> None:
        for observer in self._observers:
            try:
                observer(record)
            except Exception:
                log.exception("An observer of model calls failed")


def _chat(request: LLMRequest, on_text: OnText | None, api: ModelAPI, call: Call) -> Awaitable[LLMResponse]:
    if call.settings.tool_examples and request.tool_choice in (None, "auto", "none"):
        from core.provider.coaching import coached

        tools = [] if request.tool_choice == "none" else request.tools or []
        messages, tools = coached(request.message_dicts(), tools)
        request = LLMRequest(messages, tools=tools)
    return api.chat(ChatCall(call.model, call.settings, call.key, call.options, request, on_text))
