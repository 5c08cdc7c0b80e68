"""Where plugins' files go."""

import shutil
import time
from pathlib import Path
from uuid import uuid4

from core.base.owner import current_host
from core.formats.astrbot.declarations import calling_plugin


def home() -> Path:
    if host := current_host.get(None):
        return Path(host.home)
    return declared.home if (declared := calling_plugin()) else Path.cwd()


def temporary_file(suffix: str) -> Path:
    """It is kept for a day at least."""
    parent, today = home() / "data" / "temp", int(time.time() // 86400)
    if not (folder := parent / f"roost-{today}").is_dir():
        for old in set(parent.glob("roost-*")) - {parent / f"roost-{today - 1}"}:
            shutil.rmtree(old, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{uuid4().hex}{suffix}"
