"""What one model API implements. Retries, fail-over and limits are the same for all, and live elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.chat import Image, Record, Video
from core.config import ModelSettings, ProviderSettings
from core.llm import LLMRequest, LLMResponse, ProviderAPIError
from core.llm.client import OnText
from core.provider.listing import ListedModel


@dataclass(eq=False, repr=False, slots=True)
class Call:
    model: str
    settings: ModelSettings
    key: str
    options: dict[str, Any]


@dataclass(eq=False, repr=False, slots=True)
class ChatCall(Call):
    request: LLMRequest
    on_text: OnText | None

    def parameters(self) -> dict[str, Any]:
        """The model's settings, with the caller's options over them. None means: do not send it."""
        settings = self.settings
        named = {"temperature": settings.temperature, "max_tokens": settings.max_tokens}
        return named | settings.extra_body | self.options


@dataclass(eq=False, repr=False, slots=True)
class Embeddings:
    vectors: list[list[float]]
    input_tokens: int | None = None


class ModelAPI(ABC):
    """One [providers.NAME]. Each call is one attempt, and raises ProviderAPIError."""

    def __init__(self, name: str, settings: ProviderSettings, home: Path) -> None:
        self.name = name
        self.settings = settings
        self.home = home
        self.blind_models: set[str] = set()
        """Those that were taken to see pictures, and have said that they cannot."""

    @abstractmethod
    async def chat(self, call: ChatCall) -> LLMResponse: ...

    async def embed(self, call: Call, texts: list[str]) -> Embeddings:
        raise self._lacks("embeddings")

    async def transcribe(self, call: Call, audio: bytes, mime: str) -> str:
        raise self._lacks("speech to text")

    async def speak(self, call: Call, text: str) -> Record:
        raise self._lacks("text to speech")

    async def draw(self, call: Call, prompt: str) -> Image:
        raise self._lacks("image generation")

    async def redraw(self, call: Call, prompt: str, pictures: list[bytes]) -> Image:
        raise self._lacks("image editing")

    async def film(self, call: Call, prompt: str) -> Video:
        raise self._lacks("video generation")

    async def list_models(self, call: Call) -> list[ListedModel]:
        """Empty where the API cannot tell. `call.model`, if any, is the one whose context size matters."""
        return []

    def ref(self, model: str) -> str:
        return f"{self.name}:{model}"

    def settings_of(self, model: str) -> ModelSettings:
        """An API that knows its models can fill in what the owner left out."""
        return self.settings.settings_of(model)

    def start(self, models: Collection[str]) -> None:
        """Begin slow preparations for the models in use, such as a download, in the background.

        It is called again when the configuration changes.
        """

    async def close(self) -> None:
        """Release connections and processes."""

    def _lacks(self, feature: str) -> ProviderAPIError:
        advice = "Choose a model of an OpenAI-compatible provider under [models]."
        return ProviderAPIError(
            f'A provider of type "{self.settings.type}" has no {feature}. {advice}', "setup"
        )
