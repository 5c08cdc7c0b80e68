"""Tables that tools returned, kept for each chat under a handle that a later call can pass."""

from __future__ import annotations

import hashlib
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from core.base.documents import read_document
from core.base.errors import RoostError
from core.base.text import digest
from core.workers.child.wire import Table, map_tables

KEPT_PER_CHAT = 50
HANDLE = re.compile(r"table_[0-9a-f]{8}")


class Tables:
    """It reads and writes files, so call it off the event loop."""

    def __init__(self, home: Path, sid: str) -> None:
        self._home = home
        self._folder = home / "data" / "tables" / digest(sid)

    def keep(self, table: Table) -> str:
        handle = f"table_{hashlib.sha256(table.data).hexdigest()[:8]}"
        self._folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # Another call in this chat is doing the same.
            newest_first = sorted(self._folder.iterdir(), key=lambda path: -path.stat().st_mtime)
            for old in newest_first[KEPT_PER_CHAT - 1 :]:
                old.unlink()
        (self._folder / f"{handle}.{'csv' if table.format == 'csv' else 'arrow'}").write_bytes(table.data)
        return handle

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def with_handles(self, value: Any) -> Any:
        """A value with a handle in the place of each table, as a tool's arguments must be."""
        return map_tables(value, self.keep)

    def get(self, handle: str) -> Table | None:
        found = next(self._folder.glob(f"{handle}.*"), None) if HANDLE.fullmatch(handle) else None
        return Table(found.read_bytes(), found.suffix[1:]) if found else None

    def resolve(self, text: str) -> Table:
        """A handle, the path of a CSV file that came from a chat, or CSV text. Raises RoostError."""
        if "\n" in text.strip():
            return Table(text.encode(), "csv")
        if table := self.get(text.strip()):
            return table
        if path := media_file(self._home, text):
            # Excel saves CSV in the encoding of the user's locale.
            return Table(read_document(path.read_bytes(), "text/csv").encode(), "csv")
        raise RoostError(
            f'there is no table "{text[:100]}" in this chat. Pass the handle of an earlier result,'
            " the file_path of a CSV file from the chat, or the rows themselves."
        )


def media_file(home: Path, text: str) -> Path | None:
    """The file from a chat that has this `file_path`, if there is one."""
    with suppress(OSError, ValueError):  # A text that cannot be a path.
        path = (home / text).resolve()
        if path.is_relative_to((home / "data" / "media").resolve()) and path.is_file():
            return path
    return None
