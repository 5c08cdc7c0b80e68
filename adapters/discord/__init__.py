"""Discord, through its gateway and REST API."""

from adapters.discord.adapter import DiscordAdapter

__all__ = ["DiscordAdapter"]
