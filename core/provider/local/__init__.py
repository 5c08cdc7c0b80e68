"""Models that run on this machine, each served by llama.cpp in a child process."""

from core.provider.local.api import LocalAPI

__all__ = ["LocalAPI"]
