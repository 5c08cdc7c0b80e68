from __future__ import annotations

import asyncio
from collections import defaultdict
from pathlib import Path

from core.config import Config
from core.formats.contract import Build, BuildRequest, Candidate, Format, Manifest
from core.formats.source import YAML_SUFFIXES, Source
from core.formats.workbench.config import LIST_FILE, PLUGIN_FILE, PluginFile
from core.formats.workbench.listing import read_listing
from core.formats.workbench.local import build_local
from core.formats.workbench.remote import build_remote
from core.formats.yaml_files import read_model


class WorkbenchFormat(Format):
    name = "workbench"

    def __init__(self) -> None:
        self._locks: defaultdict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)

    def find(self, source: Source) -> list[Candidate]:
        found = read_listing(source) if LIST_FILE in source.files else []
        if PLUGIN_FILE in source.files and not source.loose:
            file = read_model(source, PLUGIN_FILE, PluginFile, numbers=False)
            manifest = Manifest(source.folder.name, version=file.version, fields=file.model_dump())
            own = source.only(lambda name: name == PLUGIN_FILE or not name.endswith(YAML_SUFFIXES))
            found.append(Candidate(own, manifest, self))
        return found

    def configured(self, home: Path, config: Config) -> list[Candidate]:
        # A server that does not answer may only have been started later than the bot.
        return [
            Candidate(Source(home, {}), Manifest(plugin_id, retry_after=1), self)
            for plugin_id, entry in config.plugins.items()
            if entry.url
        ]

    async def build(self, request: BuildRequest) -> Build:
        if request.entry.url:
            return await build_remote(request, request.entry.url)
        return await build_local(request, self._locks[request.folder])
