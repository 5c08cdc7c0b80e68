"""A whole home as one zip file, made whether or not its bot is running."""

from __future__ import annotations

import json
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from core import __version__
from core.store.database import StoreError
from core.store.sqlite.file import COMPANIONS, DATABASE_FILE, IF_DAMAGED, is_intact, opened
from core.store.sqlite.lock import LOCK_FILE

BACKUPS_FOLDER = "data/backups"
MANIFEST = "roost-backup.json"
BACKUP_FORMAT = 1

LEFT_OUT = {BACKUPS_FOLDER, LOCK_FILE, MANIFEST, "data/envs", "data/cache"}
_REMADE_FOLDERS = {"__pycache__", ".cache", "lost+found"}
_REMADE_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
"""A folder that holds one of these is an environment or a cache."""
_PROGRAM = {
    *("main.py", "core", "adapters", "tests", "docs", "benchmarks", "examples", "schemas", "scripts"),
    *("deploy", "pyproject.toml", "requirements.txt", "README.md", "LICENSE", "build", "dist"),
    "CONTRIBUTING.md",
    *(".git", ".gitignore", ".gitattributes", ".dockerignore", ".github", ".ci", ".hypothesis"),
}


def program_in(home: Path) -> set[str]:
    """The names in a home that are Roost itself, which a backup neither takes nor replaces."""
    return _PROGRAM if (home / "main.py").is_file() and (home / "core" / "app.py").is_file() else set()


def new_backup_path(
    home: Path, label: str = "roost", suffix: str = ".zip", folder: Path | None = None
) -> Path:
    stem = f"{label}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (
        (folder or home / BACKUPS_FOLDER) / f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1)
    )
    return next(path for path in paths if not path.exists())


def back_up(home: Path, target: Path, fetch: Callable[[Path], None] | None = None) -> list[str]:
    """Write `target`, whole or not at all, for its owner alone. Returns notes on what it could not take.

    `fetch` writes a file that stands for the database, when that is a server's.
    Not for a bot's own process once it runs: closing a file there would drop its locks on that file.
    """
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as scratch:
            draft = Path(scratch, "backup.zip")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
                    packer = _Packer(home, archive, Path(scratch))
                    packer.pack(fetch)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except (OSError, sqlite3.Error) as error:
        advice = "Check that its disk is not full and that Roost may write there."
        raise StoreError(f"{target} cannot be written: {error}. {advice}") from None
    return packer.notes


class _Packer:
    def __init__(self, home: Path, archive: ZipFile, scratch: Path) -> None:
        self.notes: list[str] = []
        self._home, self._archive, self._scratch = home, archive, scratch.resolve()
        self._left_out = LEFT_OUT | program_in(home)
        self._covered: set[str] = set()

    def pack(self, fetch: Callable[[Path], None] | None) -> None:
        manifest = {
            "format": BACKUP_FORMAT,
            "roost": __version__,
            "made": time.time(),
            "home": str(self._home),
        }
        self._archive.writestr(MANIFEST, json.dumps(manifest))
        # First, so that the files to which it refers are there when their turn comes.
        database = self._home / DATABASE_FILE
        if fetch:
            if database.exists():
                self.notes.append(f"{DATABASE_FILE} is left out, since [store] names another database.")
            fetch(database := self._scratch / database.name)
        if database.exists():
            self._add_database(database, DATABASE_FILE)
        for path, name in self._walk(self._home, "", {self._scratch, self._home.resolve()}):
            if name not in self._covered:
                with suppress(FileNotFoundError):  # The running bot has removed it meanwhile.
                    self._add(path, name)

    def _walk(self, folder: Path, prefix: str, above: set[Path]) -> Iterator[tuple[Path, str]]:
        """Links are followed, since what they point to will not be there on another machine."""
        for path in sorted(folder.iterdir()):  # So a database comes before its companions.
            name = prefix + path.name
            if name in self._left_out:
                continue
            if not os.access(path, os.R_OK) or not _is_text(name):
                if os.path.lexists(path) and path.name not in _REMADE_FOLDERS:
                    self.notes.append(f"{name!r} is left out: it or its name cannot be read.")
            elif path.is_file():
                yield path, name
            elif path.is_dir() and path.resolve() not in above and not _is_remade(path):
                yield path, name
                with suppress(FileNotFoundError):  # The running bot has removed it meanwhile.
                    yield from self._walk(path, f"{name}/", above | {path.resolve()})

    def _add(self, path: Path, name: str) -> None:
        start = _start_of(path) if path.is_file() else b""
        # An earlier backup, wherever its owner put it. A zip's first name follows a header of 30 bytes.
        if start.startswith(b"PK") and start.startswith(MANIFEST.encode(), 30):
            return
        if start.startswith(b"SQLite format 3\0"):
            with suppress(StoreError):
                self._add_database(path, name)
                return
            self.notes.append(f"{name} is locked or damaged, so it is copied just as it lies.")
        self._archive.write(path, name, ZIP_STORED if name.startswith("data/media/") else None)

    def _add_database(self, path: Path, name: str) -> None:
        snapshot = self._scratch / "snapshot"
        with opened(path) as source, closing(sqlite3.connect(snapshot)) as copy:
            # Take the read lock here, where the wait has an end. `backup` would wait for it for ever.
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
            source.backup(copy)
            if name == DATABASE_FILE and not is_intact(copy):
                raise StoreError(f"{path} fails SQLite's check. {IF_DAMAGED}")
        entry = ZipInfo.from_file(path, name, strict_timestamps=False)
        entry.compress_type = ZIP_DEFLATED
        with snapshot.open("rb") as content, self._archive.open(entry, "w", force_zip64=True) as member:
            shutil.copyfileobj(content, member)
        snapshot.unlink()
        self._covered |= {name, *(name + suffix for suffix in COMPANIONS)}


def _is_text(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def _is_remade(folder: Path) -> bool:
    return folder.name in _REMADE_FOLDERS or any((folder / mark).exists() for mark in _REMADE_MARKS)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)
