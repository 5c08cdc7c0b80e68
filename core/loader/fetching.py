"""Getting a plugin's files from a folder, a zip or a git repository, and nothing from outside them."""

from __future__ import annotations

import asyncio
import io
import os
import re
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from core.base.errors import RoostError
from core.base.net import download
from core.formats.git import clone
from core.formats.source import GIT_URL

LARGEST_DOWNLOAD = 200 * 2**20
LARGEST_UNPACKED = 1000 * 2**20
MOST_ENTRIES = 50_000
UTF8_FLAG = 0x800
LEFT_OUT = (".git", ".venv", "__pycache__", "__MACOSX", ".DS_Store")


def is_address(source: str) -> bool:
    return GIT_URL.match(source) is not None


def is_zip_url(source: str) -> bool:
    return re.fullmatch(r"https?://[^?#]*\.zip([?#].*)?", source, re.I) is not None


async def fetch(source: str | bytes, target: Path, proxy: str | None) -> None:
    """Make `target` hold the source's files. Bytes are a zip. Raises RoostError and OSError."""
    if isinstance(source, str) and is_zip_url(source):
        host = urlsplit(source).hostname or ""  # The owner has named it, so it may be a private one.
        source = (
            await download(source, max_bytes=LARGEST_DOWNLOAD, timeout=600, trusted_hosts=[host], proxy=proxy)
        ).data
    if isinstance(source, bytes):
        await asyncio.to_thread(_unzip, io.BytesIO(source), target)
    elif is_address(source) or await asyncio.to_thread(_is_bare_repository, Path(source)):
        await clone(source, checkout := target.with_name("checkout"))
        await asyncio.to_thread(_copy, checkout, target)
    else:
        await asyncio.to_thread(_take_local, Path(source), target)


def _is_bare_repository(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir()


def _take_local(path: Path, target: Path) -> None:
    if path.is_dir():
        _copy(path, target)
    elif path.is_file():
        _unzip(path, target)
    else:
        raise RoostError(f"There is no {path}. Name a folder, a zip or a git URL.")


def _copy(folder: Path, target: Path) -> None:
    root = folder.resolve()
    if target.resolve().is_relative_to(root):
        raise RoostError(f"{folder} holds the bot's own plugins folder. Name the folder of one plugin.")

    def left_out(parent: str, names: list[str]) -> set[str]:
        for path in (Path(parent, name) for name in names if name not in LEFT_OUT):
            if path.is_symlink() and (
                path.readlink().is_absolute() or not Path(os.path.realpath(path)).is_relative_to(root)
            ):
                raise RoostError(f"{path.relative_to(root)} links out of the plugin. Replace it with a copy.")
        return set(LEFT_OUT)

    shutil.copytree(root, target, symlinks=True, ignore=left_out)
    for parent, _, _ in os.walk(target):  # A read-only folder could be neither moved nor removed.
        Path(parent).chmod(0o755)


def _unzip(file: Path | io.BytesIO, target: Path) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            if len(entries) > MOST_ENTRIES or sum(entry.file_size for entry in entries) > LARGEST_UNPACKED:
                raise RoostError(
                    f"The zip holds over {LARGEST_UNPACKED >> 20} MB or {MOST_ENTRIES} files."
                    " If that is meant, unpack it yourself and install the folder."
                )
            target.mkdir()
            for entry in entries:
                _extract(archive, entry, target)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        # For a password, zipfile's own text is the repr of an entry.
        reason = "it needs a password" if "encrypted" in str(error) else "it is not a zip, or it is damaged"
        raise RoostError(f"It cannot be unpacked: {reason}. Name a folder, a zip or a git URL.") from None


def _name_of(entry: zipfile.ZipInfo) -> str:
    """macOS and Chinese Windows do not say how they encode names, and zipfile then takes them for cp437."""
    for encoding in () if entry.flag_bits & UTF8_FLAG else ("utf-8", "gb2312"):
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode(encoding)
    return entry.filename


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, target: Path) -> None:
    name = PureWindowsPath(_name_of(entry))  # It knows both kinds of slash, and drives.
    if name.anchor or ".." in name.parts or ":" in entry.filename:
        raise RoostError(f'The zip is refused: its entry "{entry.filename}" leads out of its folder.')
    if entry.filename.endswith(("/", "\\")) or not set(name.parts).isdisjoint(LEFT_OUT):
        return
    path = target.joinpath(*name.parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(entry) as packed, path.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    if entry.external_attr >> 16 & 0o100:
        path.chmod(0o755)
