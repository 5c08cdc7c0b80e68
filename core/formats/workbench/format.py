from __future__ import annotations

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from core.config import Config
from core.formats.contract import Build, Candidate, Format, LoadError, Manifest, Order
from core.formats.source import Source
from core.formats.workbench.config import LIST_FILE, PLUGIN_FILE, PluginFile
from core.formats.workbench.listing import read_listing
from core.formats.workbench.local import build_local
from core.formats.workbench.remote import build_remote
from core.formats.yaml_files import read_model

LONGEST_PAUSE = 300


@dataclass
class _Retries:
    """Of a server that did not answer. It may only have been started later than the bot."""

    made: int = 0
    pause: float = 1
    due: float | None = None


class WorkbenchFormat(Format):
    name = "workbench"

    def __init__(self) -> None:
        self._retries: dict[str, _Retries] = {}
        self._locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    def find(self, source: Source) -> list[Candidate]:
        found = read_listing(source) if LIST_FILE in source.files else []
        if PLUGIN_FILE in source.files and not source.loose:
            file = read_model(source, PLUGIN_FILE, PluginFile)
            manifest = Manifest(source.folder.name, version=file.version, fields=file.model_dump())
            own = source.only(lambda name: name == PLUGIN_FILE or not name.endswith((".yaml", ".yml")))
            found.append(Candidate(own, manifest, self))
        return found

    def configured(self, home: Path, config: Config) -> list[Candidate]:
        found = []
        for plugin_id in (key for key, entry in config.plugins.items() if entry.url):
            retries = self._retries.setdefault(plugin_id, _Retries())
            if retries.due and retries.due < monotonic():
                retries.made, retries.due = retries.made + 1, None
            # The loader tries a candidate again when it differs from the last.
            manifest = Manifest(plugin_id, fields={"retries": retries.made})
            found.append(Candidate(Source(home, {}), manifest, self))
        return found

    async def build(self, order: Order) -> Build:
        if not order.entry.url:
            return await build_local(order, self._locks[order.source.folder])
        retries = self._retries.setdefault(order.manifest.plugin_id, _Retries())
        try:
            build = await build_remote(order, order.entry.url)
        except LoadError:
            retries.due, retries.pause = monotonic() + retries.pause, min(retries.pause * 2, LONGEST_PAUSE)
            raise
        retries.due, retries.pause = None, 1
        return build
