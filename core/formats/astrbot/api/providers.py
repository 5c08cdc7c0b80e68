"""Providers. To AstrBot, each is one model."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any

from core import chat, llm
from core.base.fastjson import Json
from core.formats.astrbot.api.components import Record
from core.formats.astrbot.api.entities import (
    LLMResponse,
    ProviderMeta,
    ProviderRequest,
    ProviderType,
    as_dict,
    messages_of,
    response_of,
)
from core.formats.astrbot.api.messages import session_of
from core.formats.astrbot.api.personas import Personality, PersonaManager
from core.formats.astrbot.api.tools import ToolSet
from core.formats.astrbot.lacking import View, lacking
from core.host import Host

__all__ = [
    *("EmbeddingProvider", "Provider", "ProviderManager", "ProviderNotFoundError", "RerankProvider"),
    *("STTProvider", "TTSProvider"),
]

OPTIONS = ("temperature", "top_p", "max_tokens")


class ProviderNotFoundError(LookupError):
    pass


async def messages_for(request: ProviderRequest, *, saved: bool = False) -> list[Json]:
    """The request's new message, if it has one. With `saved`, as the history keeps it."""
    extra = [part for part in request.extra_user_content_parts if not (saved and is_temporary(part))]
    texts = [request.prompt, *(part.get("text") for part in map(as_dict, extra))]
    message: Json = {"role": "user", "content": "\n".join(filter(None, texts))}
    if sources := images_in(request):
        message["images"] = [await chat.Image(source).to_path() for source in sources]
        message["content"] = message["content"] or "[Image]"
    return [message] if message["content"] else []


def images_in(request: ProviderRequest) -> list[str]:
    extra = map(as_dict, request.extra_user_content_parts)
    return [*(request.image_urls or ()), *(part["image_url"]["url"] for part in extra if "image_url" in part)]


def is_temporary(part: Any) -> bool:
    return bool(getattr(part, "_no_save", False))


class AbstractProvider(View):
    known_as = "provider"
    _kind: ProviderType

    def __init__(self, host: Host, client: Any) -> None:
        if not isinstance(host, Host):
            raise lacking("providers of a plugin's own")
        self._host, self._client = host, client

    def meta(self) -> ProviderMeta:
        model = self._client.model
        kind = f"{self._host.config.providers[model.provider_id].type}_{self._kind.value}"
        return ProviderMeta(f"{model.provider_id}/{model.model_id}", model.model_id, kind, self._kind)

    def get_model(self) -> str:
        return self.meta().model

    model_name = property(get_model)

    @property
    def provider_config(self) -> Json:
        """With its keys, because plugins make calls of their own to the provider."""
        meta, model = self.meta(), self._client.model
        table = self._host.config.providers[model.provider_id]
        return {
            "id": meta.id,
            "model": meta.model,
            "type": meta.type,
            "provider_type": self._kind.value,
            "enable": True,
            "api_base": table.base_url,
            "key": list(table.api_key),
            "modalities": [*model.modalities, "tool_use"],
            "max_context_tokens": model.context_size,
        }

    def get_keys(self) -> list[str]:
        return list(self.provider_config["key"])

    def get_current_key(self) -> str:
        return next(iter(self.get_keys()), "")


class Provider(AbstractProvider):
    _kind = ProviderType.CHAT_COMPLETION

    async def text_chat(
        self,
        prompt: str | None = None,
        session_id: str | None = None,
        image_urls: list[str] | None = None,
        audio_urls: list[str] | None = None,
        func_tool: Any = None,
        contexts: Iterable[Any] | None = None,
        system_prompt: str | None = None,
        model: str | None = None,
        extra_user_content_parts: list[Any] | None = None,
        **options: Any,
    ) -> LLMResponse:
        if audio_urls:
            raise lacking("audio_urls in a model's request")
        request = ProviderRequest(prompt, "", image_urls or [], [], extra_user_content_parts or [])
        system = [{"role": "system", "content": system_prompt}] if system_prompt else []
        messages = [*system, *messages_of(contexts), *await messages_for(request)]
        # Older plugins pass the tool manager itself, which has `func_list` too.
        tools = ToolSet(func_tool.func_list).openai_schema() if func_tool else None
        client = self._client if not model else self.with_model(model)
        known = {name: options[name] for name in OPTIONS if options.get(name) is not None}
        return response_of(await client.chat(llm.LLMRequest(messages, tools=tools), **known))

    async def text_chat_stream(self, *arguments: Any, **options: Any) -> AsyncIterator[LLMResponse]:
        """One chunk with all the text, then the whole answer."""
        whole = await self.text_chat(*arguments, **options)
        yield LLMResponse("assistant", whole.completion_text, is_chunk=True)
        yield whole

    def with_model(self, model: str) -> llm.LLMModelClient:
        return self._host.models.of([f"{self._client.model.provider_id}:{model}"])


class EmbeddingProvider(AbstractProvider):
    _kind = ProviderType.EMBEDDING
    _dimensions = 0

    async def get_embeddings(self, text: list[str], *_: Any, **__: Any) -> list[list[float]]:
        vectors: list[list[float]] = await self._client.embed(text)
        self._dimensions = len(vectors[0]) if vectors else self._dimensions
        return vectors

    async def get_embeddings_batch(self, texts: list[str], *_: Any, **__: Any) -> list[list[float]]:
        return await self.get_embeddings(texts)

    async def get_embedding(self, text: str) -> list[float]:
        return (await self.get_embeddings([text]))[0]

    def get_dim(self) -> int:
        """0 until it has embedded something."""
        return self._dimensions


class STTProvider(AbstractProvider):
    _kind = ProviderType.SPEECH_TO_TEXT

    async def get_text(self, audio_url: str) -> str:
        return str(await self._client.speech_to_text(chat.Record(audio_url)))


class TTSProvider(AbstractProvider):
    _kind = ProviderType.TEXT_TO_SPEECH

    async def get_audio(self, text: str) -> str:
        spoken = Record()
        spoken._received = "", await self._client.text_to_speech(text)
        return await spoken.convert_to_file_path()


class RerankProvider(AbstractProvider):
    """For `isinstance`. Roost has none."""

    _kind = ProviderType.RERANK


_MEDIA_ROLES: dict[str, type[AbstractProvider]] = {
    "embedding": EmbeddingProvider,
    "speech": TTSProvider,
    "transcription": STTProvider,
}


class ProviderManager(View):
    known_as = "context.provider_manager"

    def __init__(self, host: Host) -> None:
        self._host = host
        self._known: dict[object, Any] = {}
        self.rerank_provider_insts: list[RerankProvider] = []

    def using(self, umo: object = None) -> Provider | None:
        """The chat's own, with its fail-over."""
        config, sid = self._host.config, ""
        with suppress(ValueError):
            sid = session_of(umo).sid
        refs = config.for_chat(sid).model or config.models.default
        chosen = getattr(self._host.plugins.instance("model"), "chosen_client", None)  # By /model.
        if chosen and (client := chosen(sid)):
            refs = [client.model.ref]
        return self._view(Provider, self._host.models.of(refs)) if refs else None

    def of_role(self, role: str) -> list[Any]:
        client = getattr(self._host.models, role)()
        return [self._view(_MEDIA_ROLES[role], client)] if client else []

    def find(self, provider_id: str) -> Any:
        """By "PROVIDER/MODEL", "PROVIDER:MODEL" or "PROVIDER"."""
        known = self.inst_map
        name = next(
            (n for n in self._host.config.providers if str(provider_id)[: len(n) + 1] in _prefixes_of(n)),
            None,
        )
        if name is None:
            return None
        if not (model := provider_id[len(name) + 1 :]):
            return next((each for key, each in known.items() if key.startswith(f"{name}/")), None)
        return known.get(f"{name}/{model}") or self._view(Provider, self._host.models.of([f"{name}:{model}"]))

    async def get_provider_by_id(self, provider_id: str) -> Any:
        return self.find(provider_id)

    def get_using_provider(self, provider_type: ProviderType, umo: object = None) -> Any:
        roles = [role for role, kind in _MEDIA_ROLES.items() if kind._kind is provider_type]
        return next(iter(self.of_role(roles[0])), None) if roles else self.using(umo)

    @property
    def provider_insts(self) -> list[Provider]:
        return [self._view(Provider, self._host.models.of([ref])) for ref in self._host.models.refs()]

    @property
    def inst_map(self) -> dict[str, Any]:
        media = [each for role in _MEDIA_ROLES for each in self.of_role(role)]
        return {each.meta().id: each for each in (*self.provider_insts, *media)}

    @property
    def providers_config(self) -> list[Json]:
        return [each.provider_config for each in self.inst_map.values()]

    curr_provider_inst = property(using)
    embedding_provider_insts = property(lambda self: self.of_role("embedding"))
    tts_provider_insts = property(lambda self: self.of_role("speech"))
    stt_provider_insts = property(lambda self: self.of_role("transcription"))

    @property
    def personas(self) -> list[Personality]:
        return self._host.view(PersonaManager).personas_v3

    @property
    def selected_default_persona(self) -> Personality:
        return self._host.view(PersonaManager).selected_default_persona_v3

    def _view(self, kind: type[AbstractProvider], client: object) -> Any:
        return self._known.setdefault((kind, id(client)), kind(self._host, client))


def _prefixes_of(name: str) -> tuple[str, ...]:
    return name, f"{name}/", f"{name}:"
