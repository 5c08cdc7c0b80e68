from __future__ import annotations

from importlib import import_module
from pathlib import Path

from core.base.errors import RoostError
from core.base.logs import log
from core.formats.catalog import stray_plugins
from core.formats.contract import Build, BuildRequest, Candidate, Finding, Format, Manifest
from core.formats.native.entry import plugin_class_in
from core.formats.native.manifest import read_manifest, with_schema
from core.formats.source import Source

WORKER_LIMITS = {"timeout", "memory_mb", "idle_timeout"}


class NativeFormat(Format):
    name = "native"

    def __init__(self) -> None:
        self._ids: dict[Path, str] = {}

    def find(self, source: Source) -> list[Candidate]:
        if source.loose:
            return [self._stray(source.folder / name) for name in stray_plugins(source)]
        manifest = read_manifest(source)
        if manifest.problem and "plugin_id" not in manifest.fields:
            # A plugin keeps its id through a fault, so that its last good version goes on serving.
            manifest.plugin_id = self._ids.get(source.folder, manifest.plugin_id)
        self._ids[source.folder] = manifest.plugin_id
        # While its manifest is broken, the owner may know it by its folder's name.
        aliases = (source.folder.name,) if manifest.problem else ()
        own = source.only(lambda name: name.endswith((".py", ".json", ".txt")))
        try:
            return [Candidate(own, with_schema(manifest, source), self, aliases=aliases)]
        except RoostError as error:
            return [Candidate(own, manifest, self, str(error), aliases=aliases)]

    def _stray(self, file: Path) -> Candidate:
        error = f"{file} needs a folder of its own. Move it to {file.with_suffix('') / 'main.py'}."
        return Candidate(Source(file.parent, {}), Manifest(file.name), self, error)

    async def build(self, request: BuildRequest) -> Build:
        if request.source.bundled:
            return _build_bundled(request)
        from core.formats.native.building import build_plugin

        return await build_plugin(request)

    def lacks(self, source: Source) -> list[Finding]:
        from core.formats.kira.checking import findings_in

        return findings_in(source)


def _build_bundled(request: BuildRequest) -> Build:
    """It has no worker, so a worker's limit can only mean its own setting of that name."""
    plugin_class = plugin_class_in(import_module(f"core.builtin.{request.folder.name}.main"))
    limits = request.entry.model_dump(include=WORKER_LIMITS, exclude_unset=True)
    declared = getattr(getattr(plugin_class, "Settings", None), "model_fields", ())
    for key in [key for key in limits if key not in declared]:
        del limits[key]
        log.warning(f"plugins.{request.plugin_id}.{key} has no effect: this plugin has no worker.")
    return Build(plugin_class, settings=limits)
