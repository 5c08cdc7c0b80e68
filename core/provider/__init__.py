"""The model APIs. The names here are those that KiraAI's plugins import; they live in `core.llm`."""

from core.llm import (
    EmbeddingModelClient,
    ImageModelClient,
    LLMModelClient,
    LLMRequest,
    LLMResponse,
    ModelInfo,
    ModelType,
    ProviderAPIError,
    STTModelClient,
    ToolResult,
    TTSModelClient,
)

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
