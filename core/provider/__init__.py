"""The model APIs. The names here are those that KiraAI's plugins import; they live in `core.llm`."""

from core.llm import (
    LLMModelClient,
    LLMRequest,
    LLMResponse,
    ModelInfo,
    ModelType,
    ProviderAPIError,
    ToolResult,
)
from core.llm.client import EmbeddingModelClient, ImageModelClient, STTModelClient, TTSModelClient

__all__ = [
    "EmbeddingModelClient",
    "ImageModelClient",
    "LLMModelClient",
    "LLMRequest",
    "LLMResponse",
    "ModelInfo",
    "ModelType",
    "ProviderAPIError",
    "STTModelClient",
    "TTSModelClient",
    "ToolResult",
]
