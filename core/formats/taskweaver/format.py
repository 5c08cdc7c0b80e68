from __future__ import annotations

from pathlib import Path

from core.base.errors import RoostError
from core.base.secrets import is_secret_name
from core.formats.catalog import is_taskweaver_spec
from core.formats.contract import Build, BuildRequest, Candidate, Finding, Format, Manifest
from core.formats.scanning import imports
from core.formats.source import YAML_SUFFIXES, Source
from core.formats.taskweaver.plugin import build_plugin, run_tests
from core.formats.taskweaver.spec import Spec
from core.formats.yaml_files import read_model


class TaskWeaverFormat(Format):
    """Each YAML file is a plugin. Its id is its `name`, or the folder's if it has a folder to itself.

    The other of those two names works in config.toml as well.
    """

    name = "taskweaver"

    def __init__(self) -> None:
        self._names: dict[Path, str] = {}
        """By YAML file. A plugin keeps its id through a fault, so its last good version goes on serving."""

    def find(self, source: Source) -> list[Candidate]:
        files = sorted(name for name in source.files if self._is_spec(source, name))
        if not files:
            code = next(name for name, data in source.files.items() if imports(data, "taskweaver"))
            error = f"{source.folder / code} has no YAML file beside it that describes it. Add one."
            return [
                Candidate(
                    source, Manifest(Path(code).stem if source.loose else source.folder.name), self, error
                )
            ]
        return [self._candidate(source, file, alone=len(files) == 1) for file in files]

    async def build(self, request: BuildRequest) -> Build:
        return await build_plugin(request)

    async def check(self, request: BuildRequest) -> list[Finding]:
        return [
            Finding(f"test {name}: {failure or 'passed'}", ok=failure is None)
            for name, failure in await run_tests(request)
        ]

    def _is_spec(self, source: Source, name: str) -> bool:
        """A plugin may keep other YAML files, and write to them."""
        if "/" in name or not name.endswith(YAML_SUFFIXES):
            return False
        return (
            is_taskweaver_spec(name, source.files[name])
            or imports(source.files.get(f"{Path(name).stem}.py", b""), "taskweaver")
            or source.folder / name in self._names
        )

    def _candidate(self, source: Source, file: str, *, alone: bool) -> Candidate:
        path, error, code_file = source.folder / file, None, ""
        try:
            spec = read_model(source, file, Spec)
            self._names[path], manifest, code_file = spec.name, _manifest_of(spec), spec.code_file
            if code_file not in source.files:
                error = f"{path} needs its code in {source.folder / code_file}, which is missing."
        except RoostError as failure:
            manifest, error = Manifest(self._names.get(path, path.stem)), str(failure)
        own = source.only(lambda name: name in (file, code_file) or _is_shared(source, name, code_file))
        ids = [manifest.plugin_id] if source.loose else [manifest.plugin_id, source.folder.name]
        manifest.plugin_id = ids.pop(-1 if alone else 0)
        return Candidate(own, manifest, self, error, aliases=tuple(ids))


def _is_shared(source: Source, name: str, code_file: str) -> bool:
    """Requirements and helpers are part of every plugin. A neighbour's code is only if it is imported."""
    if name.endswith(".py") and b"register_plugin" in source.files[name]:
        return imports(source.files.get(code_file, b""), Path(name).stem)
    return name.endswith((".py", ".txt"))


def _manifest_of(spec: Spec) -> Manifest:
    return Manifest(
        spec.name,
        display_name=spec.name,
        description=spec.description.strip(),
        enabled=spec.enabled,
        defaults=spec.configurations,
        secret_keys=set(filter(is_secret_name, spec.configurations)),
        fields=spec.model_dump(),
    )
