"""Which plugins there are: the bundled ones, and the folders in data/plugins."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import core.builtin
from core.base.errors import RoostError
from core.config import Config, PluginEntry
from core.formats import Format, Manifest, Source
from core.formats.native import NativeFormat
from core.formats.source import is_skipped

PLUGINS_FOLDER = "data/plugins"
ADAPTER_FILE = "adapter.py"


@dataclass
class Candidate:
    """A plugin that could run. Two that are equal need no reload between them."""

    source: Source
    manifest: Manifest
    format: Format | None = field(default=None, compare=False)
    error: str | None = None
    entry: PluginEntry = field(default_factory=PluginEntry)

    @property
    def enabled(self) -> bool:
        return self.manifest.enabled if self.entry.enabled is None else self.entry.enabled


class Discovery:
    """It reads files, so call it off the event loop."""

    def __init__(self, home: Path) -> None:
        self.folder = home / PLUGINS_FOLDER
        self._formats: list[Format] = [NativeFormat()]
        self._bundled: list[Candidate] = []
        self._known: dict[Path, Candidate] = {}

    def scan(self, config: Config) -> dict[str, Candidate]:
        """By plugin id. A dropped-in plugin replaces a bundled one of its id."""
        self._bundled = self._bundled or self._read_bundled()
        found = {candidate.manifest.plugin_id: candidate for candidate in self._bundled}
        self._known = {folder: self._read(folder) for folder in self._folders()}
        for folder, candidate in self._known.items():
            if candidate.format is None and ADAPTER_FILE in candidate.source.files:
                continue
            plugin_id = candidate.manifest.plugin_id
            if (other := found.get(plugin_id)) and not other.source.bundled:
                error = (
                    f'{folder} has the id "{plugin_id}", as {other.source.folder} does. Remove one of them.'
                )
                plugin_id = f"{folder.name} (duplicate)"
                candidate = Candidate(candidate.source, Manifest(plugin_id), error=error)
            found[plugin_id] = candidate
        return {
            plugin_id: Candidate(
                c.source, c.manifest, c.format, c.error, config.plugins.get(plugin_id, c.entry)
            )
            for plugin_id, c in found.items()
        }

    def _folders(self) -> list[Path]:
        if not self.folder.is_dir():
            return []
        return [
            path
            for path in sorted(self.folder.iterdir())
            if not (path.name.startswith("_") or is_skipped(path.name)) and path.is_dir()
        ]

    def _read(self, folder: Path) -> Candidate:
        known = self._known.get(folder)
        source = Source.read(folder, known.source if known and known.source.folder == folder else None)
        candidate = self._examine(source, known)
        wrapped = {name.partition("/")[0] for name in source.files}
        if candidate.format is None and len(wrapped) == 1 and (inner := folder / wrapped.pop()).is_dir():
            # As an unpacked zip leaves it: dice/dice-main/main.py.
            return self._examine(Source.read(inner, known.source if known else None), known)
        return candidate

    def _examine(self, source: Source, known: Candidate | None = None) -> Candidate:
        if known and known.source == source:
            known.source.stamps = source.stamps
            return known
        # A plugin keeps its id through a fault, so that its last good version goes on serving.
        fallback = Manifest(known.manifest.plugin_id if known else source.folder.name)
        found = next((each for each in self._formats if each.claims(source)), None)
        if found is None:
            return Candidate(source, fallback, error=f"{source.folder} holds no plugin. Add a main.py.")
        try:
            manifest = found.describe(source)
        except RoostError as error:
            return Candidate(source, fallback, found, str(error))
        if "manifest.json" in source.files and not manifest.fields:
            manifest.plugin_id = fallback.plugin_id
        return Candidate(source, manifest, found)

    def _read_bundled(self) -> list[Candidate]:
        return [
            self._examine(Source(path.parent, {path.name: path.read_bytes()}, bundled=True))
            for path in sorted(Path(core.builtin.__file__).parent.glob("*/manifest.json"))
        ]
