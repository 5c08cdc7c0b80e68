"""Which sandbox this machine has, and the command that runs the interpreter in it."""

from __future__ import annotations

import asyncio
import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from core.builtin.interpreter.settings import InterpreterSettings
from core.plugin import RoostError
from core.workers import run_command

CONFINE = Path(__file__).resolve().parent / "child" / "confine.py"
CORE = CONFINE.parents[3]
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts", "/etc/localtime", "/etc/mime.types"),
)
PASSED_ON = ("HOME", "TMPDIR", "PYTHONUNBUFFERED", "PYTHONUTF8", "MPLBACKEND")
VARIABLES = {
    "LANG": "C.UTF-8",
    # Each thread and memory pool reserves address space, which counts against the limit on memory.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "2",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


@dataclass(frozen=True)
class Sandbox:
    kind: str
    readable: list[Path]
    """The system and Python, without the bot's home."""
    bwrap: str = ""
    has_sized_tmp: bool = False

    def wrap(
        self,
        command: list[str],
        variables: dict[str, str],
        writable: list[Path],
        settings: InterpreterSettings,
    ) -> list[str]:
        """`command` starts with a Python, whose environment it may read. It starts in `writable[0]`."""
        if sys.platform != "linux":
            return command
        python = Path(command[0])
        readable = [*self.readable, *([python.parents[1]] if python.is_symlink() else [])]
        rules = {
            "kind": self.kind,
            "readable": list(map(str, readable)),
            "writable": list(map(str, writable)),
            "memory": settings.memory_mb * 2**20,
            "file_size": settings.disk_mb * 2**20,
            "processes": settings.max_processes,
        }
        own = {name: variables[name] for name in PASSED_ON if name in variables}
        own |= {**VARIABLES, "PATH": f"{python.parent}:/usr/bin:/bin"}
        # Before bubblewrap and not through it, because its own environment can be read from inside.
        start = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in own.items())]
        if self.kind == "bubblewrap":
            start += self._bubblewrap(python, readable, writable, settings)
        return [*start, str(python), "-IS", str(CONFINE), json.dumps(rules), *command]

    def _bubblewrap(
        self, python: Path, readable: list[Path], writable: list[Path], settings: InterpreterSettings
    ) -> list[str]:
        options = [self.bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        options += ["--proc", "/proc", "--dev", "/dev"]
        for folder in ("/tmp", "/dev/shm") if self.has_sized_tmp else ():
            options += ["--size", str(settings.disk_mb * 2**20), "--tmpfs", folder]
        for path in readable:
            options += ["--ro-bind", str(path), str(path)]
        # An environment's Python may lead through a link that lies elsewhere, as in ~/.local/bin.
        link = python.parent / python.readlink() if python.is_symlink() else python
        if not any(link.is_relative_to(path) for path in readable):
            options += ["--symlink", str(python.resolve()), str(link)]
        for path in writable:
            options += ["--bind", str(path), str(path)]
        for folder in ("/proc", "/dev", "/"):
            options += ["--remount-ro", folder]
        return [*options, "--chdir", str(writable[0]), "--"]


async def find_sandbox(home: Path, folder: Path, settings: InterpreterSettings) -> Sandbox:
    """The first that really runs a Python here, in `folder`. Raises RoostError."""
    if settings.sandbox == "none":
        return Sandbox("none", [])
    problems = []
    if sys.platform == "linux":
        for kind in ("bubblewrap", "landlock") if settings.sandbox == "auto" else (settings.sandbox,):
            try:
                return await _try(kind, home, folder, settings)
            except (OSError, RoostError) as error:
                problems.append(f"{kind}: {error}")
    raise RoostError(
        f"there is no sandbox for the interpreter ({'; '.join(problems) or 'both kinds need Linux'})."
        ' Install bubblewrap, or set `settings = { sandbox = "none" }` under [plugins.interpreter]'
        " to let code do all that the bot's account can."
    )


async def _try(kind: str, home: Path, folder: Path, settings: InterpreterSettings) -> Sandbox:
    readable = await asyncio.to_thread(readable_paths, home)
    sandbox = Sandbox(kind, readable)
    if kind == "bubblewrap":
        if not (bwrap := await asyncio.to_thread(shutil.which, "bwrap")):
            raise RoostError("bwrap is not installed")
        lines: list[str] = []
        await run_command([bwrap, "--help"], {}, on_line=lines.append)
        sandbox = Sandbox(kind, readable, bwrap, any("--size" in line for line in lines))
    python = await asyncio.to_thread(os.path.realpath, sys.executable)
    code, output = await run_command(sandbox.wrap([python, "-IS", "-c", ""], {}, [folder], settings), {})
    if code:
        raise RoostError(output.rpartition("\n")[2] or f"exit code {code}")
    return sandbox


def readable_paths(home: Path) -> list[Path]:
    python = Path(sys.executable).resolve()
    wanted = [*map(Path, SYSTEM), Path(sys.base_prefix), Path(sys.base_prefix).resolve(), python, CORE]
    found: list[Path] = []
    for path in (part for each in wanted for part in _around(each, home.resolve())):
        if not any(path.is_relative_to(other) for other in found):
            found.append(path)
    return found


def _around(path: Path, home: Path) -> Iterator[Path]:
    """All of `path` but the bot's home, which may lie in /usr or beside Python."""
    if not path.exists():
        return
    if not home.is_relative_to(path.resolve()):
        yield path
    elif path.resolve() != home:
        for entry in path.iterdir():
            if not (entry.is_symlink() and _overlap(entry.resolve(), home)):
                yield from _around(entry, home)


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
