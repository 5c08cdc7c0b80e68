"""The working folder from the inside. Files cross as bytes, so the host never follows a path made here."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

SENT_FILES = 10
SENT_BYTES = 64 * 2**20


class Files:
    def __init__(self) -> None:
        self.folder = Path.cwd()
        self._known = self._scan()

    def receive(self, name: str, data: bytes) -> None:
        """A file from the chat, which is not sent back."""
        path = self.put(name, data)
        self._known[path] = _stamp(path)

    def put(self, name: str, data: bytes) -> Path:
        path = self.folder / name
        path.write_bytes(data)
        return path

    def named_in(self, values: Iterable[object]) -> dict[str, bytes]:
        """The files whose names are among a tool's arguments. The tool cannot see this folder."""
        found = {}
        for name in (Path(value) for value in values if isinstance(value, str)):
            with suppress(OSError, ValueError):
                path = self.folder / name
                if len(name.parts) == 1 and path.is_file() and path.stat().st_size <= SENT_BYTES:
                    found[name.name] = path.read_bytes()
        return found

    def made(self) -> list[dict[str, Any]]:
        """The files that are new or changed. Those that are too many or too large have no `data`."""
        before, self._known = self._known, self._scan()
        changed = sorted(path for path, stamp in self._known.items() if stamp != before.get(path))
        files: list[dict[str, Any]] = []
        room = SENT_BYTES
        for path in changed[: SENT_FILES * 3]:
            file: dict[str, Any] = {"name": path.relative_to(self.folder).as_posix()}
            with suppress(OSError):
                if len(files) < SENT_FILES and 0 < path.stat().st_size <= room:
                    file["data"] = path.read_bytes()
                    room -= len(file["data"])
            files.append(file)
        return files

    def _scan(self) -> dict[Path, tuple[int, int]]:
        found = {}
        for parent, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if not name.startswith((".", "__"))]
            for path in (Path(parent, name) for name in names if not name.startswith(".")):
                with suppress(OSError):
                    if path.is_file() and not path.is_symlink():
                        found[path] = _stamp(path)
        return found


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
