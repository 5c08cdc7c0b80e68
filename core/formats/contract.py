from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from core.base.errors import RoostError
from core.config import Config, PluginEntry
from core.formats.source import Source
from core.plugin import BasePlugin


class LoadError(RoostError):
    """A plugin cannot be loaded. The message has the file and the reason."""


@dataclass
class Manifest:
    """What is known of a plugin without running any of its code."""

    plugin_id: str
    display_name: str = ""
    version: str = ""
    description: str = ""
    enabled: bool = True
    """Whether it runs when config.toml does not say."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Its settings, before those of config.toml are laid over them."""
    secret_keys: set[str] = field(default_factory=set)
    schema: dict[str, Any] | None = None
    """Its settings as a JSON Schema, where its format has a way of its own to describe them."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The whole of its manifest file."""
    problem: str = ""
    """Why its manifest file could not be read whole."""
    retry_after: float | None = None
    """Seconds until a failed start is first retried, for a plugin whose failures are temporary."""


@dataclass(eq=False, repr=False)
class BuildRequest:
    """What a format needs to build one version of a plugin."""

    home: Path
    source: Source
    manifest: Manifest
    entry: PluginEntry
    progress: Callable[[str], None]
    """Say what slow thing is being done, such as an install. The bot then starts without waiting for it."""

    @property
    def plugin_id(self) -> str:
        return self.manifest.plugin_id

    @property
    def folder(self) -> Path:
        return self.source.folder

    @contextmanager
    def progress_after(self, seconds: float, text: str) -> Iterator[None]:
        """Report progress only if the block takes longer than this."""
        timer = asyncio.get_running_loop().call_later(seconds, self.progress, text)
        try:
            yield
        finally:
            timer.cancel()


@dataclass(eq=False, repr=False)
class Build:
    plugin_class: type[BasePlugin]
    close: Callable[[], None] = lambda: None
    """Called when no instance will be made or run any more."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Laid over the manifest's defaults, and under the settings in config.toml."""
    display_name: str = ""
    """In the place of the manifest's, where that is known only once it is built."""
    metadata: dict[str, Any] = field(default_factory=dict)


def subclass_of(base: type[BasePlugin], /, **attributes: Any) -> type[BasePlugin]:
    """A plugin is constructed from `(ctx, cfg)` alone, so what else a build gives it goes on its class."""
    return type(base.__name__, (base,), attributes)


@dataclass
class Candidate:
    """A plugin that could run. Two that are equal need no reload between them."""

    source: Source
    """Only the files that make up a version of it."""
    manifest: Manifest
    format: Format | None = field(default=None, compare=False)
    error: str | None = None
    entry: PluginEntry = field(default_factory=PluginEntry)
    """What config.toml says is laid over this. With a `source` and no format, it stands for that source."""
    aliases: tuple[str, ...] = ()
    """Other ids under which config.toml may speak of it."""
    chats: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Its settings that differ in single chats, by chat."""

    @property
    def enabled(self) -> bool:
        return self.manifest.enabled if self.entry.enabled is None else self.entry.enabled


@dataclass
class Finding:
    """A line in the report of `roost plugin check`."""

    text: str
    ok: bool = True


class Format(ABC):
    """catalog.py says when each is used. `find` and `configured` are called off the event loop."""

    name: str

    def find(self, source: Source) -> list[Candidate]:
        """The plugins in a folder. Raises LoadError for a fault that fails all of them."""
        return []

    def configured(self, home: Path, config: Config) -> list[Candidate]:
        """The plugins that config.toml alone defines. Give each `Source(home, {})`."""
        return []

    @abstractmethod
    async def build(self, request: BuildRequest) -> Build:
        """Do all that can be done while the old version still serves. Any exception fails the load."""

    def lacks(self, source: Source) -> list[Finding]:
        """What it uses and Roost lacks, told from its text. A check ends at one that is not ok."""
        return []

    async def check(self, request: BuildRequest) -> list[Finding]:
        """What loading does not show, such as how the plugin's own tests go. It may have failed to load."""
        return []
