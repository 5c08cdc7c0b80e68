"""Anthropic's Messages API."""

from core.provider.anthropic.api import AnthropicAPI

__all__ = ["AnthropicAPI"]
