"""Roost, a chat-bot host. docs/architecture.md is the map of these packages."""

__version__ = "0.1.0"
