"""A fetched folder on its way into data/plugins: its name, its origin, and the swap with an older one."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from core.base.errors import RoostError
from core.base.files import read_text, write_atomically
from core.formats import Candidate
from core.formats.catalog import entry_file
from core.formats.git import split_ref
from core.formats.source import is_defining, is_skipped
from core.formats.yaml_files import parse_yaml
from core.loader.discovery import ADAPTER_FILE, Discovery
from core.loader.fetching import is_zip_url

ORIGIN_FILE = ".roost-origin.json"


class Origin(NamedTuple):
    """Where an installed folder came from, and which files it came with. None is unknown."""

    source: str | None = None
    files: set[str] | None = None


def arrange(home: Path, fetched: Path, source: str | bytes, name: str | None, file: str = "") -> Path:
    """Move the fetched plugin to a folder of the name that it is to have, and note its origin there."""
    root = _unwrapped(fetched)
    if name is None:
        declared = [each.manifest.fields.get("plugin_id") for each in Discovery(home).read(root)]
        own = _name_in(file or source) if root == fetched else root.name
        name = str(
            next(filter(None, declared), None) or _astrbot_name(root) or re.sub("-(main|master)$", "", own)
        )
    if not is_folder_name(name):
        raise RoostError(f'"{name}" cannot be the name of a plugin\'s folder. Give one with --name.')
    (root / ORIGIN_FILE).unlink(missing_ok=True)
    origin = {"source": source if isinstance(source, str) else None, "files": sorted(files_in(root))}
    write_atomically(root / ORIGIN_FILE, json.dumps(origin).encode())
    (parent := fetched.with_name("new")).mkdir()
    return root.rename(parent / name)


def is_folder_name(name: str) -> bool:
    return re.fullmatch(r"[^\W_][\w .+@()-]*", name) is not None and not is_skipped(name)


def fault_in_code(candidate: Candidate) -> str | None:
    """Only a native plugin is sure to run under this Python's grammar."""
    source = candidate.source
    if not candidate.format or candidate.format.name != "native":
        return None
    entry = entry_file(source)
    try:
        compile(source.files[entry], entry, "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{source.folder / entry}, line {error.lineno or 1}: {error.msg}."
    except ValueError as error:
        return f"{source.folder / entry}: {error}."
    if ADAPTER_FILE not in source.files and not any(b"BasePlugin" in code for code in source.files.values()):
        return f"{source.folder / entry} defines no plugin: there is no subclass of core.plugin.BasePlugin."
    return None


def origin_of(folder: Path) -> Origin:
    try:
        origin = json.loads((folder / ORIGIN_FILE).read_bytes())
        return Origin(origin["source"], set(origin["files"]))
    except (OSError, ValueError, KeyError, TypeError):
        return Origin()


def swap(target: Path, new: Path, old: Path) -> None:
    """Put `new` in the place of `target`, with the files that the plugin itself wrote there."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        new.rename(target)
        return
    copy_own_files(target, new, origin_of(target).files)
    target.rename(old)
    try:
        new.rename(target)
    except OSError:
        if not target.exists():  # Else a running bot has seen the gap, and finished the update.
            old.rename(target)
            raise


def copy_own_files(target: Path, new: Path, shipped: set[str] | None) -> None:
    for file in own_files(target, new, shipped):
        (new / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(target / file, new / file, follow_symlinks=False)


def own_files(target: Path, new: Path, shipped: set[str] | None) -> set[str]:
    """Those that the plugin wrote into `target`: all that it was not `shipped` with, and that `new` lacks."""
    return {
        file
        for file in files_in(target)
        if not (is_defining(file) if shipped is None else file in shipped)
        and file != ORIGIN_FILE
        and not os.path.lexists(new / file)
    }


def _astrbot_name(folder: Path) -> str | None:
    """AstrBot gives the folder this name, and the plugin's imports and saved settings count on that."""
    for path in sorted(folder.glob("metadata.y*ml")):
        with suppress(RoostError):
            metadata = parse_yaml(read_text(path), path, numbers=False)
            name = metadata.get("name") if isinstance(metadata, dict) else None
            if isinstance(name, str) and name.isidentifier() and is_folder_name(name):
                return name
    return None


def _name_in(source: str | bytes) -> str:
    place = "" if isinstance(source, bytes) else source if is_zip_url(source) else split_ref(source)[0]
    last = re.split(r"[/\\:]", place.partition("?")[0].rstrip("/\\"))[-1]
    return re.sub(r"\.(git|zip)$", "", last, flags=re.I)


def _unwrapped(folder: Path) -> Path:
    """A zip often holds one folder, such as dice-main, and the plugin inside that."""
    entries = [path for path in folder.iterdir() if not is_skipped(path.name)]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink() else folder


def files_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in ("__pycache__", ".git")]
        yield from (Path(parent, file).relative_to(folder).as_posix() for file in files)
