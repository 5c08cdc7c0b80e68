"""A plugin's folder, as it was at one moment."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from core.base.files import decode

DEFINING_FILES = {"manifest.json", "schema.json", "requirements.txt"}
"""With Python code, all that a version consists of. Other files are the plugin's own to change."""
SKIPPED_FOLDERS = {"__pycache__", "__MACOSX", "node_modules", "site-packages", "venv"}
UNSETTLED_SECONDS = 3
"""Some file systems keep coarse times, so a file this fresh may have changed without its time changing."""

Stamps = dict[str, tuple[int, int, int]]


@dataclass
class Source:
    folder: Path
    files: dict[str, bytes]
    """By their path in the folder, with forward slashes."""
    bundled: bool = False
    stamps: Stamps | None = field(default=None, compare=False)

    @classmethod
    def read(cls, folder: Path, known: Source | None = None) -> Source:
        """`known` is returned as it is when no file seems to have changed since it was read."""
        stamps = _stamps(folder)
        if known and known.stamps == stamps:
            return known
        files = {}
        for name in stamps:
            with suppress(OSError):
                files[name] = (folder / name).read_bytes()
        newest = max((max(stamp[:2]) for stamp in stamps.values()), default=0)
        settled = abs(time.time() - newest / 1e9) > UNSETTLED_SECONDS
        return cls(folder, files, stamps=stamps if settled else None)

    def text(self, name: str) -> str:
        return decode(self.files[name], self.folder / name)


def is_defining(name: str) -> bool:
    *folders, file = name.split("/")
    if any(is_skipped(part) for part in (*folders, file)):
        return False
    return file.endswith(".py") or name in DEFINING_FILES


def is_skipped(name: str) -> bool:
    """Hidden files, editors' leftovers, and folders that hold no code of the plugin's."""
    return (
        name.startswith((".", "#", "~"))
        or name.endswith(("~", ".bak", ".tmp", ".swp"))
        or name in SKIPPED_FOLDERS
    )


def _stamps(folder: Path) -> Stamps:
    stamps = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not is_skipped(name)]
        prefix = parent[len(str(folder)) + 1 :].replace(os.sep, "/")
        for file in files:
            if is_defining(name := f"{prefix}/{file}" if prefix else file):
                with suppress(OSError):
                    status = Path(parent, file).stat()
                    stamps[name] = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
    return stamps
