"""A plugin's worker in the image of its Dockerfile. The image gets the plugin's requirements on top."""

from __future__ import annotations

import asyncio
import os
import re
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from core.base.logs import log
from core.base.text import digest
from core.formats.contract import BuildRequest, LoadError
from core.formats.worker_plugins import cache_of
from core.workers import run_command
from core.workers.launch import BOOT_SCRIPT
from core.workers.processes import harmless_variables

ENGINES = ("docker", "podman")
CORE = BOOT_SCRIPT.parents[2]
ANSWER_TIMEOUT = 20

_FOR_ENGINES = re.compile(r"HOME|PATH|XDG_\w+|DOCKER_\w+|CONTAINERS?_\w+")


@dataclass(frozen=True)
class Container:
    engine: str
    image: str
    request: BuildRequest

    def wrap(self, command: list[str], variables: dict[str, str]) -> list[str]:
        """Variables are passed by name, so that their values appear in no list of processes."""
        folder, memory = self.request.folder, self.request.entry.memory_mb
        inherited = harmless_variables()
        own = [name for name, value in variables.items() if inherited.get(name) != value]
        return [
            *("env", *(f"{name}={value}" for name, value in _engine_variables().items())),
            *(self.engine, "run", "--rm", "--interactive", "--init", f"--workdir={folder}"),
            *(f"--volume={CORE}:{CORE}:ro", f"--volume={folder}:{folder}"),
            f"--volume={cache_of(self.request)}:/root",
            *([f"--memory={memory:.0f}m"] if memory else []),
            *(f"--env={name}" for name in own if not _FOR_ENGINES.fullmatch(name)),
            *("--entrypoint=python", self.image, *command[1:]),
        ]


async def find_engine() -> str | None:
    """One that answers. A client is often installed where no engine runs."""
    if sys.platform == "win32":  # A worker needs its files at the same paths inside as outside.
        return None
    for name in ENGINES:
        if engine := await asyncio.to_thread(shutil.which, name):
            try:
                async with asyncio.timeout(ANSWER_TIMEOUT):
                    if (await _run(engine, "info"))[0] == 0:
                        return engine
            except (OSError, TimeoutError):
                continue
    return None


async def build_image(
    request: BuildRequest, engine: str, base: str | None, requirements: list[str]
) -> Container:
    """`base` is an image to use in the place of the Dockerfile's. Raises LoadError."""
    folder = request.folder
    request.progress("building its container image")
    own = digest(f"{folder} {request.plugin_id}")
    if base is None:
        base = f"localhost/roost-base:{own}"
        await _build(engine, base, folder / "Dockerfile", folder)
    # The plugin's folder comes along only if a requirement is in it, since any edit then installs anew.
    local = "COPY . .\n" if any(line.startswith(".") for line in requirements) else ""
    listing = shlex.join(requirements)
    recipe = (
        f"FROM {base}\nWORKDIR /roost-build\n{local}RUN printf '%s\\n' {listing} > /tmp/requirements.txt"
        " && python -m pip install --no-cache-dir --requirement /tmp/requirements.txt\n"
    )
    image = f"localhost/roost-plugin:{own}"
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "Dockerfile")
        await asyncio.to_thread(file.write_text, recipe, "utf-8")
        await _build(engine, image, file, folder)
    return Container(engine, image, request)


async def _build(engine: str, tag: str, file: Path, folder: Path) -> None:
    code, output = await _run(engine, "build", f"--tag={tag}", f"--file={file}", str(folder))
    if code:
        raise LoadError(f"The image for {folder} could not be built: {output}")


async def _run(*command: str) -> tuple[int, str]:
    return await run_command(command, harmless_variables() | _engine_variables(), on_line=log.debug)


def _engine_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _FOR_ENGINES.fullmatch(name)}
