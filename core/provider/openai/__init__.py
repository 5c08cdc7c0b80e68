"""OpenAI's API, and the many servers that copy it."""

from core.provider.openai.api import OpenAIAPI

__all__ = ["OpenAIAPI"]
