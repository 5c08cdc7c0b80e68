"""One package per plugin format. Each turns a folder into a `BasePlugin` subclass."""

from core.formats.contract import Build, BuildRequest, Candidate, Finding, Format, LoadError, Manifest
from core.formats.source import Source

__all__ = ["Build", "BuildRequest", "Candidate", "Finding", "Format", "LoadError", "Manifest", "Source"]
