"""Virtual environments under data/envs: one for each set of requirements and version of Python."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.base.errors import RoostError
from core.base.logs import log
from core.base.text import digest, shorten
from core.workers.drafts import DRAFT_PREFIX, draft_in
from core.workers.processes import harmless_variables, run_command

ENVIRONMENTS_FOLDER = "data/envs"
NOTE_FILE = "note.txt"
UNUSED_DAYS = 30

_FOR_INSTALLS = re.compile(r"UV_\w+|XDG_\w+|HOME|USERPROFILE|\w*APPDATA|\w+_PROXY|SSH_AUTH_SOCK|CC|CXX", re.I)
_PIP_TO_UV = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
}
_LOCAL_PATH = re.compile(r"(^|[\s=])(\.|file:)|^[\w-]+/|\.whl$")


class InstallError(RoostError):
    pass


@dataclass(frozen=True)
class Environment:
    folder: Path
    note: str = ""
    """What the owner should know, such as that the Python which was asked for could not be had."""

    @property
    def python(self) -> Path:
        return self.folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

    @property
    def packages(self) -> Path:
        return next(
            self.folder.glob("Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages")
        )


async def ensure_environment(
    home: Path,
    requirements: Sequence[str],
    progress: Callable[[str], None],
    *,
    python: str | None = None,
    folder: Path | None = None,
    options: Sequence[str] = (),
) -> Environment:
    """The environment for these lines of a requirements file, built if need be. Raises InstallError.

    `python` is a version such as "3.10". Paths in the lines start at `folder`. `options` are for
    `uv pip install`. `progress` is called only when something has to be installed.
    """
    python = None if python == "{}.{}".format(*sys.version_info) else python
    local = folder if any(_LOCAL_PATH.search(line) for line in requirements) else None
    identity = repr(
        (sorted(set(requirements)), python or (sys.base_prefix, sys.version), local, list(options))
    )
    target = home / ENVIRONMENTS_FOLDER / digest(identity)
    if found := await asyncio.to_thread(existing_environment, target):
        return found
    # Built in a temporary folder and renamed, so that no other process sees it half built.
    async with draft_in(target.parent) as place:
        draft = Environment(place)
        await _create(home, draft, python, progress)
        if requirements:
            progress(f"installing {names_in(requirements)}")
            await _install(home, draft, requirements, folder, options, progress)
        return await asyncio.to_thread(_publish, draft.folder, target)


def remove_unused_environments(home: Path) -> None:
    """Call it once in a run, off the event loop, when the plugins have loaded and so asked for theirs."""
    for folder in (home / ENVIRONMENTS_FOLDER).glob("[0-9a-f]" * 16):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > UNUSED_DAYS * 24 * 3600:
                # Renamed first, so that a half-deleted environment is never used.
                shutil.rmtree(folder.rename(folder.with_name(DRAFT_PREFIX + folder.name)))


async def run_uv(
    home: Path, *arguments: str | Path, folder: Path | None = None, on_line: Callable[[str], None] = log.debug
) -> tuple[int, str]:
    from uv import find_uv_bin

    variables = harmless_variables()
    variables |= {ours: os.environ[theirs] for theirs, ours in _PIP_TO_UV.items() if os.environ.get(theirs)}
    variables |= {name: value for name, value in os.environ.items() if _FOR_INSTALLS.fullmatch(name)}
    variables.setdefault("UV_PYTHON_INSTALL_DIR", str(home / ENVIRONMENTS_FOLDER / "pythons"))
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: ASYNC240, PTH111 - Path.home() may raise
        variables.setdefault("UV_CACHE_DIR", str(home / ENVIRONMENTS_FOLDER / "downloads"))
    command = [find_uv_bin(), "--color=never", "--no-progress", *arguments]
    return await run_command(command, variables, folder, on_line)


def names_in(requirements: Sequence[str]) -> str:
    """For people to read: a few, and no address, which may hold a password."""
    names = [line.split()[0].rpartition("/")[2] for line in requirements if not line.startswith("-")]
    return ", ".join(names[:6]) + (" and more" if len(names) > 6 else "") or "its requirements"


def install_error(output: str) -> InstallError:
    reason = " ".join(line.strip(" ×╰─▶│├") for line in output.splitlines() if not line.startswith("Using "))
    return InstallError(f"its requirements could not be installed: {shorten(reason.strip(), 1500)}")


async def _create(
    home: Path, draft: Environment, python: str | None, progress: Callable[[str], None]
) -> None:
    create = ("venv", "--quiet", "--relocatable", "--no-project", "--allow-existing", str(draft.folder))
    if python:
        progress(f"looking for Python {python}")
        code, output = await run_uv(home, *create, f"--python={python}")
        if code == 0:
            return
        log.debug(output)
        ours = sys.version.split()[0]
        note = f"Python {python} is not installed and could not be downloaded, so {ours} is used."
        await asyncio.to_thread((draft.folder / NOTE_FILE).write_text, note)
    code, output = await run_uv(home, *create, f"--python={sys.executable}")
    if code:
        raise InstallError(f"No environment could be made in {draft.folder.parent}: {output}")


async def _install(
    home: Path,
    draft: Environment,
    requirements: Sequence[str],
    folder: Path | None,
    options: Sequence[str],
    progress: Callable[[str], None],
) -> None:
    def on_line(line: str) -> None:
        if line.lstrip().startswith(("Downloading ", "Building ")):
            progress(line.strip().lower())

    listing = draft.folder / "requirements.txt"
    await asyncio.to_thread(listing.write_text, "\n".join(requirements), "utf-8")
    arguments = ("pip", "install", f"--python={draft.python}", f"--requirement={listing}", *options)
    code, output = await run_uv(home, *arguments, folder=folder or draft.folder, on_line=on_line)
    if code:
        raise install_error(f"{output}\n{await asyncio.to_thread(_note_in, draft.folder)}")


def existing_environment(target: Path) -> Environment | None:
    if not Environment(target).python.exists():
        return None
    with suppress(OSError):
        os.utime(target)  # Its time is that of its last use.
    return Environment(target, _note_in(target))


def _note_in(folder: Path) -> str:
    return (folder / NOTE_FILE).read_text() if (folder / NOTE_FILE).exists() else ""


def _publish(draft: Path, target: Path) -> Environment:
    if target.exists() and not existing_environment(target):  # Its Python has been removed.
        shutil.rmtree(target)
    try:
        draft.rename(target)
    except OSError:
        if not existing_environment(target):
            raise
    return Environment(target, _note_in(target))
