from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from core.base.fastjson import Json
from core.base.logs import log
from core.formats.contract import Build, BuildRequest, Candidate, Format, LoadError, Manifest, subclass_of
from core.formats.requirements import PACKAGE_OF_MODULE, requirements_of
from core.formats.scanning import imported_packages, is_test
from core.formats.source import YAML_SUFFIXES, Source
from core.formats.worker_plugins import PooledPlugin, WorkerTool, closing_on_failure, launch_of
from core.formats.yaml_files import parse_yaml
from core.workers import Environment, Pool, Worker, ensure_environment

_TOOLS = re.compile(rb"\b(be_tool|function_to_tool|ToolFactory)\b")
_REGISTERS = re.compile(rb"\b(be_tool|function_to_tool)\b|Factory(\.register| as )")

PROVIDED = ("aiohttp", "bs4", "dotenv", "httpx", "loguru", "numpy", "openai", "PIL", "requests", "yaml")
"""Modules that tools take for granted, because they come with AWorld."""
NO_SCREEN = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
"""AWorld's gym tool draws its game in a window unless it is told not to."""


class AWorldFormat(Format):
    """A folder is one plugin. So is each file that lies loose and registers a tool."""

    name = "aworld"

    def find(self, source: Source) -> list[Candidate]:
        if not source.loose:
            return [Candidate(_own_part(source, set()), Manifest(source.folder.name), self)]
        files = {name for name in _registering(source) if _TOOLS.search(source.files[name])}
        return [
            Candidate(_own_part(source, files - {name}), Manifest(name.removesuffix(".py")), self)
            for name in sorted(files)
        ]

    async def build(self, request: BuildRequest) -> Build:
        source, packages = request.source, _Packages(request)
        setup = {
            "folder": str(source.folder),
            "files": _registering(source),
            "configs": {
                name: _read_config(source, name) for name in source.files if name.endswith(YAML_SUFFIXES)
            },
        }
        launch = launch_of(
            request,
            await packages.environment(),
            "core.formats.aworld.child.program",
            setup=setup,
            variables=NO_SCREEN | request.entry.environment,
        )
        worker = Worker(launch, {"install": packages.install})
        with closing_on_failure(request, worker):
            described = await worker.call("describe")
        packages.progress = log.info
        tools = [WorkerTool(name, **tool, shown_as=name) for name, tool in described["tools"].items()]
        pool, functions = Pool(worker), set(described["functions"])
        kind = subclass_of(AWorldPlugin, request=request, tools=tools, pool=pool, functions=functions)
        return Build(kind, pool.close)


class AWorldPlugin(PooledPlugin):
    functions: set[str]
    """The tools that keep nothing for a chat."""

    async def call(self, chat: str, tool: WorkerTool, arguments: dict[str, Any], losses: list[str]) -> Json:
        payload = {
            "tool": tool.name,
            "chat": chat,
            "arguments": arguments,
            "settings": self.ctx.settings_for(chat),
            "resets": self.resets[chat],
        }
        # A function may run in any worker, and not only in the one that has the chat's environments.
        affinity = f"{chat} {tool.name}" if tool.name in self.functions else chat
        try:
            reply: Json = await self.pool.call("call", payload, affinity, losses.append)
        finally:
            if affinity != chat:
                self.pool.forget(affinity)
        return reply


class _Packages:
    """A plugin's requirements, and those that it asks for through `import_package` while it runs."""

    def __init__(self, request: BuildRequest) -> None:
        self.progress: Callable[[str], None] = request.progress
        self._request = request
        used = imported_packages(request.source.files.values())
        provided = [PACKAGE_OF_MODULE.get(module, module) for module in PROVIDED if module in used]
        self._requirements = [*requirements_of(request), *provided, "pydantic>=2"]

    async def environment(self, *more: str) -> Environment:
        request = self._request
        lines = [*self._requirements, *more]
        return await ensure_environment(request.home, lines, self.progress, folder=request.folder)

    async def install(self, package: str) -> str:
        """Returns a folder to import from, so that the worker keeps its chats' state."""
        package = PACKAGE_OF_MODULE.get(package, package)
        environment = await self.environment(package)
        self._requirements.append(package)
        return str(environment.packages)


def _registering(source: Source) -> list[str]:
    """The files to import. The others are libraries for these, or scripts that must not run."""
    code = {name: data for name, data in sorted(source.files.items()) if name.endswith(".py")}
    found = [name for name, data in code.items() if _REGISTERS.search(data)]
    return [name for name in found if not is_test(name)] or found


def _own_part(source: Source, others: set[str]) -> Source:
    """Without the YAML files that configure no tool, since a plugin may write to those."""
    mentions = b"".join(re.findall(rb"conf_file_name.*", b"\n".join(source.files.values())))

    def is_own(name: str) -> bool:
        if name.endswith(YAML_SUFFIXES):
            return name.endswith("_tool.yaml") or PurePosixPath(name).name.encode() in mentions
        return name.endswith((".py", ".txt")) and name not in others

    return source.only(is_own)


def _read_config(source: Source, name: str) -> dict[str, Any]:
    config = parse_yaml(source.text(name), source.folder / name) or {}
    if not isinstance(config, dict):
        raise LoadError(f"{source.folder / name}: expected the tool's settings, as lines of `key: value`.")
    return config
