"""What KiraAI's plugins expect beyond Roost's own API."""

from core.formats.kira.aliases import install_aliases

__all__ = ["install_aliases"]
