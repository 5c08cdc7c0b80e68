"""The bot as an OpenAI-compatible endpoint, for chat clients and scripts."""

from adapters.http.adapter import HttpAdapter

__all__ = ["HttpAdapter"]
