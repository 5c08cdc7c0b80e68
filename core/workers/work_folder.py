"""A chat's working folder, which its TaskWeaver plugins share, as those of one session do."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from core.base.text import digest


class WorkFolder:
    def __init__(self, home: Path, sid: str) -> None:
        self.path = home / "data" / "cache" / ".chats" / digest(sid)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    @asynccontextmanager
    async def holding(self, files: Mapping[str, bytes]) -> AsyncIterator[None]:
        """These files are there for a while. None replaces a plugin's own, or lands outside the folder."""
        written: list[Path] = []

        def write() -> None:
            self.path.mkdir(parents=True, exist_ok=True)
            for name, data in files.items():
                path = self.path / Path(name).name
                with suppress(FileExistsError), path.open("xb") as file:
                    written.append(path)
                    file.write(data)

        try:
            if files:
                await asyncio.to_thread(write)
            yield
        finally:
            for path in written:
                await asyncio.to_thread(path.unlink, missing_ok=True)
