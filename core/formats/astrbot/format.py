from __future__ import annotations

import asyncio
from contextlib import suppress
from importlib import import_module

from core.base.errors import RoostError
from core.base.fastjson import Json
from core.formats.astrbot.settings import SCHEMA_FILE, form_of, values_of
from core.formats.contract import Build, BuildRequest, Candidate, Finding, Format, Manifest
from core.formats.json_files import parse_object
from core.formats.source import Source
from core.formats.yaml_files import parse_yaml

METADATA_FILES = ("metadata.yaml", "metadata.yml")


class AstrBotFormat(Format):
    name = "astrbot"

    def find(self, source: Source) -> list[Candidate]:
        """Plugins keep data in YAML files of their own, and those make no new version."""
        own = source.only(
            lambda name: name.endswith((".py", ".txt")) or name in (*METADATA_FILES, SCHEMA_FILE)
        )
        fields = _metadata(source)
        manifest = Manifest(
            source.folder.name,
            str(fields.get("display_name") or fields.get("name") or ""),
            str(fields.get("version") or ""),
            str(fields.get("desc") or fields.get("description") or ""),
            fields=fields,
        )
        if SCHEMA_FILE in source.files:
            try:
                schema = parse_object(source.text(SCHEMA_FILE), source.folder / SCHEMA_FILE)
            except RoostError as error:
                return [Candidate(own, manifest, self, str(error))]
            manifest.defaults, manifest.schema = values_of(schema), form_of(schema)
        return [Candidate(own, manifest, self)]

    async def build(self, request: BuildRequest) -> Build:
        building = await asyncio.to_thread(import_module, "core.formats.astrbot.building")
        made: Build = await building.build(request)
        return made

    def lacks(self, source: Source) -> list[Finding]:
        from core.formats.astrbot.checking import findings_in

        return findings_in(source)


def _metadata(source: Source) -> Json:
    """One that is not valid is passed over, and `@register` then names the plugin."""
    for file in (name for name in METADATA_FILES if name in source.files):
        with suppress(RoostError):
            if isinstance(fields := parse_yaml(source.text(file), source.folder / file, numbers=False), dict):
                return fields
    return {}
