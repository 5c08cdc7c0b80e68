"""Running the bot as this process's one job."""

from __future__ import annotations

import asyncio
import gc
import io
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from core import __version__
from core.app import Bot
from core.base.logs import Logs, Record, Redacted, as_json, as_text, log, to_stderr
from core.base.secrets import Secrets

EXIT_SECONDS = 3
MAX_THREADS = 512


def run(home: Path) -> None:
    if _is_empty(home):
        from core.cli.setup.home import write_blank

        write_blank(home)
        print(f"Made a new bot in {home}. To set it up, open the dashboard's link below.", file=sys.stderr)
    secrets = Secrets()
    bot = Bot(home, secrets=secrets)
    loop = _new_loop()
    asyncio.set_event_loop(loop)

    def render(record: Record) -> str:
        return (as_json if bot.host.config.log.format == "json" else as_text)(record)

    logs = Logs(secrets, to_stderr(render))
    if any(table.get("type") == "console" for table in bot.host.config.adapters.values()):
        from core.cli.console import prepare_console

        bot = prepare_console(bot, logs, render, loop)

    logs.sinks.append(bot.web.log.add)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Else a plugin's prints reach a log file hours late, or fail on a character that the locale lacks.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    sys.stdout, sys.stderr = Redacted(sys.stdout, secrets), Redacted(sys.stderr, secrets)

    def set_level() -> None:
        logs.set_level(bot.host.config.log.level)

    set_level()
    loop.call_soon(bot.host.tasks.spawn, bot.host.settings.config.changed.follow(set_level))
    serving = loop.create_task(serve(bot))
    serving.add_done_callback(lambda _: loop.stop())
    try:
        while not serving.done():
            try:
                loop.run_forever()
            except SystemExit as error:  # From a callback that no guard stands around.
                log.error("something called sys.exit(); the bot goes on", exc_info=error)
        serving.result()
    except asyncio.CancelledError:
        log.info("stopped before the start was complete")
    finally:
        end_despite_threads(1 if sys.exception() else 0)


async def serve(bot: Bot) -> None:
    loop, serving = asyncio.get_running_loop(), asyncio.current_task()
    # Threads are made as they are needed. With the usual handful, a few that a plugin never gives back
    # would leave none for reloads and downloads.
    loop.set_default_executor(ThreadPoolExecutor(MAX_THREADS))

    def stop() -> None:
        bot.stop()
        if serving and not bot.host.lifecycle.ready.is_set():  # A plugin may be hanging in initialize().
            serving.cancel()

    def on_signal(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # A second Ctrl-C does not wait.
        loop.call_soon_threadsafe(stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    gc.freeze()  # What the imports made stays for good, so no collection need look at it again.
    gc.set_threshold(20_000)  # A turn in flight holds hundreds of objects, and hardly any is garbage.
    gc.enable()
    async with bot:
        log.info("Roost is running", version=__version__, home=bot.host.home)
        for code in bot.host.claims.codes():
            log.warning(bot.host.claims.instruction(code))
        await bot.wait()
        log.info("stopping")


def _is_empty(home: Path) -> bool:
    """Hidden files do not count. A folder that is missing, or holds other files, may be the wrong one."""
    with suppress(OSError):
        return all(path.name.startswith(".") for path in home.iterdir())
    return False


def _new_loop() -> asyncio.AbstractEventLoop:
    with suppress(ImportError):
        import uvloop

        return uvloop.new_event_loop()
    return asyncio.new_event_loop()


def end_despite_threads(status: int) -> None:
    """All is saved by now. A thread that a plugin left behind must not keep the process alive."""

    def end() -> None:
        sys.stdout.flush()
        os._exit(status)

    timer = threading.Timer(EXIT_SECONDS, end)
    timer.daemon = True
    timer.start()
