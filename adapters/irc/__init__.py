"""IRC, with TLS and SASL."""

from adapters.irc.adapter import IrcAdapter

__all__ = ["IrcAdapter"]
