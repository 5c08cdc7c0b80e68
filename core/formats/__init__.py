"""One package per plugin format. Each turns a folder into a `BasePlugin` subclass."""

from core.formats.contract import Build, Candidate, Finding, Format, LoadError, Manifest, Order
from core.formats.source import Source

__all__ = ["Build", "Candidate", "Finding", "Format", "LoadError", "Manifest", "Order", "Source"]
