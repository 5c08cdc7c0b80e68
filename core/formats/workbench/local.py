"""A plugin in a folder: its environment, its model_setup.py, and its worker."""

from __future__ import annotations

import asyncio
import hashlib
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from string import Formatter
from typing import Any

from core.base.fastjson import Json
from core.base.files import write_atomically
from core.base.logs import log
from core.base.text import shorten
from core.config import validate
from core.formats.contract import Build, BuildRequest, LoadError, subclass_of
from core.formats.workbench.config import KINDS, PLUGIN_FILE, Kind, PluginFile, Settings
from core.formats.workbench.container import build_image, find_engine
from core.formats.workbench.dependencies import Dependencies, read_dependencies
from core.formats.workbench.plugin import WorkbenchPlugin
from core.formats.workbench.tools import tool_of
from core.formats.worker_plugins import WorkerTool, cache_of, closing_on_failure, launch_of
from core.workers import Environment, InstallError, Launch, Worker, ensure_environment, run_command

PROGRAM = "core.formats.workbench.child.program"
SETUP_FILE = "model_setup.py"
SETUP_TIMEOUT = 2 * 3600
LIMITS = {"THREADS": 1, "BATCH_SIZE": 32, "CACHE_SIZE": 0}


class LocalPlugin(WorkbenchPlugin):
    worker: Worker

    async def call(self, chat: str, tool: WorkerTool, arguments: dict[str, Any], losses: list[str]) -> Json:
        return {"value": await self.worker.call("run", {"kind": tool.name, "arguments": arguments})}


async def build_local(request: BuildRequest, folder_lock: asyncio.Lock) -> Build:
    """Entries of one source share `folder_lock`, since their setups write to the same places."""
    source, plugin_id = request.source, request.plugin_id
    file = PluginFile.model_validate(request.manifest.fields)
    settings = validate(Settings, request.entry.settings, "plugins", plugin_id, "settings")
    variables = file.metadata | request.entry.environment
    name, present = _name_of(request, file, variables), _kinds_in(request, settings.kind)
    kinds = [settings.kind] if settings.kind else present
    limits = {key.lower(): _limit(plugin_id, key, variables) for key in LIMITS}
    launch, installed = await _prepare(request, settings)
    for_setup = {key: value for key, value in variables.items() if key not in settings.run_time_only}
    await _set_up_once(request, replace(launch, variables=for_setup), installed, folder_lock)
    setup = {"folder": str(source.folder), "kinds": kinds, **limits}
    worker = Worker(replace(launch, variables=variables, setup=setup, calls_at_once=limits["threads"]))
    with closing_on_failure(request, worker):
        described = await worker.call("describe")
    # Entries of one source that has a fixed name would otherwise hide each other's tool.
    is_variant = name == file.name and request.entry.environment and plugin_id != source.folder.name
    stem = f"{name}_{plugin_id}" if is_variant and not settings.kind else name
    tools, metadata = [], dict[str, Any](file.metadata)
    for kind in kinds:
        own = file.metadata | described[kind]["metadata"]
        shown = f"{stem}_{kind}" if len(present) > 1 else stem
        tools.append(tool_of(kind, name, own, described[kind]["schema"], shown))
        metadata |= described[kind]["metadata"]
    plugin_class = subclass_of(LocalPlugin, request=request, tools=tools, worker=worker)
    return Build(plugin_class, worker.close, display_name=name, metadata=metadata)


def _name_of(request: BuildRequest, file: PluginFile, variables: Mapping[str, str]) -> str:
    path = request.folder / PLUGIN_FILE
    try:
        keys = [key for _, key, _, _ in Formatter().parse(file.name) if key is not None]
        if missing := [key for key in keys if key not in variables]:
            raise LoadError(
                f'{path}: its name, "{file.name}", needs the variable {missing[0]}. In config.toml, put'
                f' environment = {{ {missing[0]} = "..." }} under [plugins.{request.plugin_id}].'
            )
        return file.name.format_map(variables)
    except (ValueError, LookupError, AttributeError) as error:
        raise LoadError(f"{path}: its name is not a format string: {error}.") from None


def _kinds_in(request: BuildRequest, wanted: Kind | None) -> list[Kind]:
    files = request.source.files
    present = [kind for kind in KINDS if f"{kind}.py" in files or f"{kind}/__init__.py" in files]
    if not present or (wanted and wanted not in present):
        names = " or ".join(f"{kind}.py" for kind in ([wanted] if wanted else KINDS))
        raise LoadError(f"{request.folder} has no {names}, and no package of that name. Add one.")
    return present


def _limit(plugin_id: str, key: str, variables: Mapping[str, str]) -> int:
    text, least = variables.get(key, str(LIMITS[key])).strip(), min(LIMITS[key], 1)
    if not text.isdecimal() or int(text) < least:
        raise LoadError(f"{key} in the environment of {plugin_id} must be a whole number, {least} or more.")
    return int(text)


async def _prepare(request: BuildRequest, settings: Settings) -> tuple[Launch, object]:
    """Where it runs, and a value that changes whenever its packages have been installed anew."""
    needs = read_dependencies(request)
    if settings.image or "Dockerfile" in request.source.files:
        if engine := await find_engine():
            container = await build_image(request, engine, settings.image, needs.lines)
            launch = launch_of(request, Environment(Path(sys.prefix)), PROGRAM, wrap=container.wrap)
            return launch, (settings.image, request.source.files.get("Dockerfile"), needs.lines)
        log.warning(
            "neither Docker nor Podman runs here, so the plugin gets a plain environment, without what"
            " its Dockerfile or image would add",
            plugin=request.plugin_id,
        )
    environment = await _install(request, needs)
    made = await asyncio.to_thread((environment.folder / "pyvenv.cfg").stat)
    return launch_of(request, environment, PROGRAM), (environment.folder.name, made.st_mtime_ns)


async def _install(request: BuildRequest, needs: Dependencies) -> Environment:
    install = partial(
        ensure_environment,
        request.home,
        progress=request.progress,
        python=needs.python,
        folder=request.folder,
    )
    if needs.unlocked is None:
        return await install(needs.lines)
    # Finding out can take minutes of compiling, so it is not done again at each start.
    known, digest = cache_of(request) / ".unusable-lock", _digest(needs)
    if not await asyncio.to_thread(_file_has, known, digest):
        try:
            return await install(needs.lines)
        except InstallError as error:
            log.info(f"Pipfile.lock: {error}", plugin=request.plugin_id)
    environment = await install(needs.unlocked)
    await asyncio.to_thread(write_atomically, known, digest)
    note = "The versions in Pipfile.lock could not be installed, so others are used."
    return replace(environment, note=f"{environment.note} {note}".strip())


async def _set_up_once(request: BuildRequest, launch: Launch, installed: object, lock: asyncio.Lock) -> None:
    """Once for each version of the plugin, of the script, of its variables and of its packages."""
    script, folder = request.source.files.get(SETUP_FILE, b""), request.folder
    if not script.strip():
        return
    variables = sorted(item for item in launch.variables.items() if item[0] not in LIMITS)
    # What the script wrote beside itself is lost when an update replaces the folder.
    place = (await asyncio.to_thread(folder.stat)).st_ino
    done = launch.cache / ".model-setup"
    digest = _digest((request.manifest.version, script, variables, installed, place))
    if await asyncio.to_thread(_file_has, done, digest):
        return
    request.progress(f"running {SETUP_FILE}")
    await asyncio.to_thread(write_atomically, done, b"")
    command, given = [str(launch.python), SETUP_FILE], launch.all_variables()
    try:
        async with lock, asyncio.timeout(SETUP_TIMEOUT):
            code, output = await run_command(
                launch.wrap(command, given) if launch.wrap else command,
                given,
                folder,
                partial(log.info, plugin=launch.name),
            )
    except TimeoutError:
        raise LoadError(f"{folder / SETUP_FILE} did not end within {SETUP_TIMEOUT // 3600} hours.") from None
    if code:
        raise LoadError(f"{folder / SETUP_FILE} failed with exit code {code}: {shorten(output, 2000)}")
    await asyncio.to_thread(write_atomically, done, digest)


def _digest(value: object) -> bytes:
    return hashlib.sha256(repr(value).encode()).hexdigest().encode()


def _file_has(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data
