"""Hidden folders in which something is built, so that a rename makes it appear whole or not at all."""

from __future__ import annotations

import asyncio
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

DRAFT_PREFIX = ".draft-"
ABANDONED_SECONDS = 24 * 3600


@asynccontextmanager
async def draft_in(parent: Path, prefix: str = DRAFT_PREFIX) -> AsyncIterator[Path]:
    """Whatever is still there at the end is removed. Raises OSError."""
    draft = await asyncio.to_thread(_new_draft, parent, prefix)
    try:
        yield draft
    finally:
        await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)


def _new_draft(parent: Path, prefix: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for draft in parent.glob(f"{prefix}*"):  # Left by a process that was killed.
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(draft)
    return Path(tempfile.mkdtemp(dir=parent, prefix=prefix))
