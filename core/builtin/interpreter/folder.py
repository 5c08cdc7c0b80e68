"""One chat's folder from the outside. Code controls what is in it, so no link in it is ever followed."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

SMALLEST_ENTRY = 4096
"""What an empty file counts for, which bounds their number."""


class Folder:
    """Its methods read the disk, so call them off the event loop."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.work = root / "work"
        self.home = root / "home"
        """For libraries' caches and temporary files."""
        self._last_use = root / "last_use"

    @classmethod
    def of(cls, parent: Path, sid: str) -> Folder:
        return cls(parent / hashlib.sha256(sid.encode()).hexdigest()[:16])

    def use(self) -> bool:
        """Returns whether it has been used before."""
        was_used = self._last_use.exists()
        for folder in (self.work, self.home):
            folder.mkdir(parents=True, exist_ok=True)
        self._last_use.touch()
        return was_used

    def is_unused_since(self, time: float) -> bool:
        return self._last_use.exists() and self._last_use.stat().st_mtime < time

    def names(self, limit: int) -> list[str]:
        with suppress(OSError):
            return sorted(path.name for path in self.work.iterdir() if path.name[0] != ".")[:limit]
        return []

    def exceeds(self, limit: int) -> bool:
        """A folder that cannot be measured counts as too large."""
        try:
            for _, status in self._entries():
                if (limit := limit - _size_of(status)) < 0:
                    return True
        except OSError:
            return True
        return False

    def trim(self, limit: int) -> None:
        """Keep the oldest files that fit in most of the limit. Call it only when no code is running."""
        try:
            files = [entry for entry in self._entries() if not stat.S_ISDIR(entry[1].st_mode)]
            room = limit * 0.9
            for path, status in sorted(files, key=lambda entry: entry[1].st_ctime_ns):
                if _size_of(status) > room:
                    path.unlink()
                else:
                    room -= _size_of(status)
        except OSError:
            pass
        if self.exceeds(limit):
            self.remove()

    def remove(self) -> None:
        """Call it only when no code is running."""
        for parent, folders, _ in os.walk(self.root):
            for path in (Path(parent, name) for name in folders):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(self.root, ignore_errors=True)

    def _entries(self) -> Iterator[tuple[Path, os.stat_result]]:
        waiting = [self.work, self.home]
        while waiting:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        yield Path(entry.path), entry.stat(follow_symlinks=False)
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(Path(entry.path))


def _size_of(status: os.stat_result) -> int:
    return max(status.st_size, SMALLEST_ENTRY)
