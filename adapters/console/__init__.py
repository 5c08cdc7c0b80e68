"""A chat with the owner, in the terminal or through pipes."""

from adapters.console.adapter import ConsoleAdapter

__all__ = ["ConsoleAdapter"]
