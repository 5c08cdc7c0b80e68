"""The clients that plugins and the agent hold."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any, TypeVar

from core.base.clock import Clock
from core.chat import Image, Record, Video
from core.llm import LLMModelClient, LLMRequest, LLMResponse, ModelType, VideoModelClient
from core.llm.client import EmbeddingModelClient, ImageModelClient, OnText, STTModelClient, TTSModelClient
from core.provider.api import Call, ModelAPI
from core.provider.failover import fail_over
from core.provider.model import Model

T = TypeVar("T")

EMBEDDING_BATCH = 64
"""Texts in one request. Services allow between this and a few thousand."""


class ChatClient(LLMModelClient):
    def __init__(self, members: Sequence[Model | LLMModelClient], clock: Clock) -> None:
        self._clock = clock
        self.use(members)

    def use(self, members: Sequence[Model | LLMModelClient]) -> None:
        self.members = members
        self.model = members[0].info if isinstance(members[0], Model) else members[0].model

    async def chat(
        self, request: LLMRequest, *, on_text: OnText | None = None, **options: Any
    ) -> LLMResponse:
        ask = methodcaller("chat", request, on_text=on_text, **options)
        response: LLMResponse = await fail_over(self.members, ask, self._clock)
        return response


class MediaClient(EmbeddingModelClient, STTModelClient, TTSModelClient, ImageModelClient, VideoModelClient):
    def __init__(self, members: Sequence[Model], model_type: ModelType, clock: Clock) -> None:
        self._clock = clock
        self._type = model_type
        self.use(members)

    def use(self, members: Sequence[Model]) -> None:
        self._members = members
        self.model = replace(members[0].info, model_type=self._type)

    async def embed(self, texts: list[str], **options: Any) -> list[list[float]]:
        async def batch(start: int) -> list[list[float]]:
            some = texts[start : start + EMBEDDING_BATCH]
            return (await self._run(lambda api, call: api.embed(call, some), options)).vectors

        return [vector for start in range(0, len(texts), EMBEDDING_BATCH) for vector in await batch(start)]

    async def speech_to_text(self, record: Record, **options: Any) -> str:
        audio = await record.to_bytes()
        mime = record.mime or "application/octet-stream"
        return await self._run(lambda api, call: api.transcribe(call, audio, mime), options)

    async def text_to_speech(self, text: str, **options: Any) -> Record:
        record = await self._run(lambda api, call: api.speak(call, text), options)
        record.transcript = text
        return record

    async def text_to_image(self, prompt: str, **options: Any) -> Image:
        return await self._run(lambda api, call: api.draw(call, prompt), options)

    async def image_to_image(self, prompt: str, image: Image | list[Image], **options: Any) -> Image:
        pictures = [await each.to_bytes() for each in (image if isinstance(image, list) else [image])]
        return await self._run(lambda api, call: api.redraw(call, prompt, pictures), options)

    async def generate_video(self, prompt: str, **options: Any) -> Video:
        return await self._run(lambda api, call: api.film(call, prompt), options)

    async def _run(self, operation: Callable[[ModelAPI, Call], Awaitable[T]], options: dict[str, Any]) -> T:
        return await fail_over(self._members, lambda model: model.attempt(operation, options), self._clock)
