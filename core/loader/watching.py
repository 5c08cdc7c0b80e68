"""Noticing that plugins or the configuration may have changed."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from time import monotonic

from core.base.backoff import backoff
from core.base.logs import log
from core.config import CONFIG_FILE, ENV_FILE
from core.formats.source import is_defining, is_skipped
from core.host.settings import Rescans

POLL_SECONDS = 2.0
"""Bind mounts and network shares give no file events, so the files are looked at this often regardless."""
AGAIN_SECONDS = 0.2
LONGEST_PAUSE = 600
STEP_MS = 100
"""How often the listening threads wake, which is much of what an idle bot costs."""


async def watch(home: Path, plugins: Path, rescans: Rescans, look: Callable[[bool], Awaitable[bool]]) -> None:
    """Call `look` after a change, on request, and now and then. It returns True to be called again soon.

    Its argument is False on request, when no file can be in the middle of being saved.
    """
    loop, changed, stop = asyncio.get_running_loop(), rescans.wanted, threading.Event()

    def in_a_plugin(_change: object, path: str) -> bool:
        parts = Path(path).parts[len(plugins.parts) :]
        return is_defining("/".join(parts[1:])) if len(parts) > 1 else not is_skipped("".join(parts))

    def is_config(_change: object, path: str) -> bool:
        return Path(path).name in (CONFIG_FILE, ENV_FILE)

    def tell() -> None:
        with suppress(RuntimeError):  # The loop may have closed.
            loop.call_soon_threadsafe(changed.set)

    async def wait(seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await changed.wait()

    await wait(AGAIN_SECONDS)  # What has waited through a restart is answered first.
    for folder, matters, recursive in ((plugins, in_a_plugin, True), (home, is_config, False)):
        arguments = folder, matters, tell, stop
        threading.Thread(target=_listen, args=arguments, kwargs={"recursive": recursive}).start()
    again = False
    try:
        while True:
            await wait(AGAIN_SECONDS if again else POLL_SECONDS)
            was_told, waiters = changed.is_set(), list(rescans.waiters)
            changed.clear()
            try:
                # Once more after any change, for one that came just as a listener was starting.
                again = await look(not waiters) or was_told
            except Exception as error:
                log.error("looking for changed files failed", exc_info=error)
            rescans.release(waiters)
    finally:
        rescans.release(list(rescans.waiters))
        stop.set()  # The threads end within STEP_MS. Nothing needs to wait for that.


def _listen(
    folder: Path,
    matters: Callable[[object, str], bool],
    tell: Callable[[], None],
    stop: threading.Event,
    *,
    recursive: bool,
) -> None:
    """Blocks until `stop`. File events are lost for a folder that is linked in or made anew, and end at a
    name that is not UTF-8, so after any of those it listens afresh."""
    from watchfiles import watch as changes_in

    pause, failures, has_warned = 0.0, 0, False
    while not stop.wait(pause):
        began = monotonic()
        try:
            entries_changed = folder.stat().st_ctime_ns
            tell()  # Of whatever happened while nobody listened.
            for _ in changes_in(
                folder, watch_filter=matters, debounce=300, step=STEP_MS, stop_event=stop, recursive=recursive
            ):
                tell()
                if folder.stat().st_ctime_ns != entries_changed:
                    break
            pause = failures = 0
        except FileNotFoundError:
            pause = AGAIN_SECONDS
        except Exception as error:
            failures = failures + 1 if monotonic() - began < 1 else 0
            pause = backoff(failures, AGAIN_SECONDS, LONGEST_PAUSE)
            if pause > POLL_SECONDS and not has_warned:
                has_warned = True
                log.warning(
                    f"{folder} gives no file events, so a change takes a few seconds", error=str(error)
                )
