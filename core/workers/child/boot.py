"""The script that a worker's Python runs: `boot.py PROGRAM`, a module or a file that defines `Program`."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

ALIAS = "_roost"
"""Stands for `core`, which a plugin may use as the name of a module of its own."""
CORE = Path(__file__).resolve().parents[2]


def reach(name: str) -> ModuleType:
    """Import a module of a `child` package without running the host's packages above it."""
    parts = name.split(".")[1:]
    for depth in range(parts.index("child") + 1):
        package = ModuleType(".".join([ALIAS, *parts[:depth]]))
        package.__path__ = [str(CORE.joinpath(*parts[:depth]))]
        sys.modules.setdefault(package.__name__, package)
    return import_module(".".join([ALIAS, *parts]))


if __name__ == "__main__":
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != CORE / "workers" / "child"]
    program = sys.argv.pop()
    host = reach("core.workers.child.host").Host()
    host.serve(
        lambda: (
            (host.sources.load("_program", program) if program.endswith(".py") else reach(program)).Program
        )
    )
