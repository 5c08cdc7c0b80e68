"""Bringing a backup back, here or on another machine, without destroying what is in its way."""

from __future__ import annotations

import json
import os
import shutil
import stat
import tempfile
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath
from zipfile import BadZipFile, ZipFile

from core.store.database import StoreError
from core.store.records import Restored
from core.store.sqlite.backup import (
    BACKUP_FORMAT,
    BACKUPS_FOLDER,
    LEFT_OUT,
    MANIFEST,
    new_backup_path,
    program_in,
)
from core.store.sqlite.file import COMPANIONS, DATABASE_FILE, is_intact, opened
from core.store.sqlite.lock import lock_home
from core.store.sqlite.schema import format_of

_WITH_PATHS = "SELECT name FROM sqlite_master WHERE name IN ('inbox', 'outbox', 'turns', 'transcript')"


def restore(backup: Path, home: Path) -> Restored:
    """Nothing in the home changes until all of the backup is unpacked and checked. Raises RoostError."""
    try:
        with ZipFile(backup) as archive:
            made, old_home = _read_manifest(archive)
            _check_names(archive)
            with closing(lock_home(home)):
                (backups := home / BACKUPS_FOLDER).mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=backups, prefix=".restore-") as scratch:
                    _unpack(archive, unpacked := Path(scratch))
                    if (database := unpacked / DATABASE_FILE).exists():
                        _adopt(database, f"The database in {backup}", old_home, home)
                    return _swap(unpacked, home, made)
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        problem = f"{backup} is damaged, or is not a backup of Roost's: {error}."
    except OSError as error:
        problem = f"{backup} cannot be unpacked: {error}. Check the disk's free space and the permissions."
    raise StoreError(f"{problem} Nothing was changed.")


def _read_manifest(archive: ZipFile) -> tuple[float, str]:
    try:
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] > BACKUP_FORMAT:
            raise StoreError(f"{archive.filename} was made by a newer Roost. Upgrade this one first.")
        return float(manifest["made"]), str(manifest["home"])
    except (KeyError, ValueError, TypeError):
        raise BadZipFile(f"it has no readable {MANIFEST}") from None


def _check_names(archive: ZipFile) -> None:
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # It takes both kinds of slash, and drives.
        if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
            raise StoreError(
                f"{archive.filename} holds {member.filename!r}, which could lead out of the home."
                " `roost backup` writes no such thing, so nothing was changed. Use another backup."
            )


def _unpack(archive: ZipFile, folder: Path) -> None:
    for member in archive.infolist():
        path = Path(archive.extract(member, folder))
        mode = member.external_attr >> 16 & 0o777
        path.chmod(mode | (0o700 if member.is_dir() else 0o600))
        changed = time.mktime((*member.date_time, 0, 0, -1))
        os.utime(path, (changed, changed))  # Media expires by it.


def _adopt(database: Path, name: str, old_home: str, home: Path) -> None:
    """Check the database, and point its absolute paths into the new home. Relative ones need nothing."""
    with opened(database) as connection:
        if not is_intact(connection):
            raise StoreError(f"{name} is damaged. Nothing was changed. Use another backup.")
        format_of(connection, name)
        slash = "\\" if PureWindowsPath(old_home).drive else "/"
        old, new = (
            json.dumps(folder, ensure_ascii=False)[1:-1]
            for folder in (slash.join([old_home, "data", "media", ""]), f"{home / 'data' / 'media'}{os.sep}")
        )
        for (table,) in connection.execute(_WITH_PATHS).fetchall():  # An older backup has no transcript.
            column = "messages" if table == "turns" else "body"
            sql = f"UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
            connection.execute(sql, (old, new))
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _swap(unpacked: Path, home: Path, made: float) -> Restored:
    """Each thing in the home or in data/ is replaced whole. What the backup does not name stays."""
    found = sorted([*unpacked.glob("*"), *unpacked.glob("data/*")])
    names = [path.relative_to(unpacked).as_posix() for path in found]
    skipped = [name for name in names if name in program_in(home)]
    names = [name for name in names if name not in {"data", *LEFT_OUT, *skipped}]
    kept = new_backup_path(home, "replaced", "")
    try:
        for name in (name + suffix for name in names for suffix in ("", *COMPANIONS)):
            if os.path.lexists(home / name):
                kept.mkdir(0o700, exist_ok=True)
                _move(home / name, kept / name)
        for name in names:
            _move(unpacked / name, home / name)
    except OSError as error:
        raise StoreError(
            f"The restore stopped half-way: {error}. What it had replaced is in {kept}."
            " Fix that, and run it again."
        ) from None
    return Restored(made, kept if kept.exists() else None, skipped)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except OSError:  # One of them is a mount point, or they are on different disks. Move the content.
        if source.is_dir() and not source.is_symlink():
            target.mkdir(exist_ok=True)
            for child in list(source.iterdir()):
                _move(child, target / child.name)
            with suppress(OSError):
                source.rmdir()
        else:
            shutil.copy2(source, target, follow_symlinks=False)
            with suppress(OSError):
                source.unlink()
