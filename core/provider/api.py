"""What one model API implements. Retries, fail-over and limits are the same for all, and live elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.config import ModelSettings, ProviderSettings
from core.llm import LLMRequest, LLMResponse
from core.llm.client import OnText


@dataclass(slots=True)
class Call:
    model: str
    settings: ModelSettings
    key: str


@dataclass(slots=True)
class ChatCall:
    model: str
    settings: ModelSettings
    request: LLMRequest
    key: str
    on_text: OnText | None
    options: dict[str, Any]


class ModelAPI(ABC):
    """One [providers.NAME]."""

    def __init__(self, name: str, settings: ProviderSettings, home: Path) -> None:
        self.name = name
        self.settings = settings
        self.home = home

    @abstractmethod
    async def chat(self, call: ChatCall) -> LLMResponse:
        """One attempt. Raises ProviderAPIError."""

    def settings_of(self, model: str) -> ModelSettings:
        """An API that knows its models can fill in what the owner left out."""
        return self.settings.settings_of(model)

    def start(self, models: Collection[str]) -> None:
        """Begin slow preparations for the models in use, such as a download, in the background.

        It is called again when the configuration changes.
        """

    async def close(self) -> None:
        """Release connections and processes."""
